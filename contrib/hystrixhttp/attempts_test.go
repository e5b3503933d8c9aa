package hystrixhttp_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

var timedAttempts = with(command.AttemptTimeout(200*time.Millisecond), command.Retries(1))

func TestAHungAttemptIsRetriedOnlyIfTheRequestIsSafeToRepeat(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits, client := w.serve("a", inTurn(hang, answer(200, "second"), hang)), w.client(timedAttempts)
		assert.Equal(w, ok("second"), w.get(client, "http://a"))
		assert.ErrorIs(w, do(client, newRequest(w, http.MethodPost, "http://a", track("once"))).err, command.ErrTimeout)
		assert.EqualValues(w, 3, hits.Load())
		assert.Equal(w, counts{"success": 1, "timeout": 1}, w.outcomes("a"))
	})
}

func TestAnAttemptsTimeoutSparesUploadsAndBodies(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(echo, func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "slow ")
			time.Sleep(5 * time.Second)
			flush(rw, "body")
		}))
		client := w.client(timedAttempts, w.balance("a"))
		assert.Equal(w, ok("first second"), do(client, newRequest(w, http.MethodPost, "http://service", paused(5*time.Second))))
		assert.Equal(w, ok("slow body"), w.get(client, "http://service"))
	})
}

func TestAHungInstanceIsRetriedElsewhereAndPassedOver(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", hang)
		w.serveNames("b")
		assert.Equal(w, "bbbbbbbbbbbbbbbbbbbb", w.bodies(w.client(timedAttempts, w.balance("a", "b")), 20))
		assert.EqualValues(w, 5, hits.Load())
		assert.Equal(w, breaker.Open, w.reg.Breaker("service/a").State())
		assert.Equal(w, breaker.Closed, w.reg.Breaker("service").State())
	})
}

func TestFaultsAreInjectedBeforeAHostsFirstCall(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.reg = command.NewRegistry(command.AllowFaults())
		require.NoError(w, w.reg.Set("hystrix.command.a.example:8080.fault.failurePercentage", "100"))
		hits, body := w.serve("a.example:8080", echo), track("unsent")
		assert.ErrorIs(w, do(w.client(), newRequest(w, http.MethodPost, "http://a.example:8080", body)).err, command.ErrInjected)
		assert.Zero(w, hits.Load())
		assert.EqualValues(w, 1, body.closes.Load())
	})
}

func TestADefaultFaultHitsABalancedRequestOnce(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.reg = command.NewRegistry(command.AllowFaults())
		require.NoError(w, w.reg.Set("hystrix.command.default.fault.delayInMilliseconds", "300"))
		w.serveNames("a", "b")
		client, start := w.client(w.balance("a", "b")), time.Now()
		assert.Equal(w, "a", w.bodies(client, 1))
		assert.Equal(w, 300*time.Millisecond, time.Since(start))

		require.NoError(w, w.reg.Set("hystrix.command.service/a.fault.failurePercentage", "100"))
		assert.Equal(w, "bbbbbbbbbbbb", w.bodies(client, 12), "an instance's own property still applies")
	})
}
