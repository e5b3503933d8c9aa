package behavior

import (
	"context"
	"log/slog"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

func TestRequestLogListsCallsWithEventsAndDurations(t *testing.T) {
	log := captureLog(t)
	eachWay(t, func(r *rig) {
		user, rating := r.define("GetUser").WithCacheKey(sameCacheKey), r.guarded("GetRating", command.Timeout(300*ms))
		ctx := request.NewScope(r.Context())
		cacheValue(r, ctx, user, after(12*ms, answer("ada")))
		cacheValue(r, ctx, rating, hang)
		cacheValue(r, ctx, user, answer("unused"))
		cacheValue(r, ctx, rating, hang)

		got := request.LogOf(ctx)
		assert.Equal(r, r.finished(), got.Calls)
		assert.Equal(r, 12*ms, got.Calls[0].RunTime)
		assert.ErrorIs(r, got.Calls[1].Cause, command.ErrTimeout)
		const line = "GetUser[SUCCESS][12ms], GetRating[TIMEOUT, FALLBACK_SUCCESS][600ms]x2, GetUser[SUCCESS, RESPONSE_FROM_CACHE][0ms]"
		assert.Equal(r, line, got.String())
		slog.Info("served", "calls", got)
		assert.Contains(r, log(), `calls="`+line+`"`)
	})
}

func TestRequestLogHasNestedAndUnfinishedCallsInTheOrderTheyBegan(t *testing.T) {
	eachWay(t, func(r *rig) {
		outer, inner, ctx := r.define("Outer"), r.define("Inner"), request.NewScope(r.Context())
		wait := r.start(ctx, outer, func(ctx context.Context) (string, error) {
			_, _ = r.call(ctx, inner, after(5*ms, fail(errBoom)))
			return after(100*ms, answer("ok"))(ctx)
		})
		time.Sleep(20 * ms)
		early := request.LogOf(ctx)
		cacheAnswer(r, wait)
		assert.Equal(r, "Outer[PENDING][20ms], Inner[FAILURE, FALLBACK_MISSING][5ms]", early.String())
		assert.Equal(r, "Outer[SUCCESS][105ms], Inner[FAILURE, FALLBACK_MISSING][5ms]", request.LogOf(ctx).String())
	})
}

func TestRequestLogOfAStreamCountsItsValues(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		ctx := request.NewScope(r.Context())
		c := r.guardedStream("K").WithCacheKey(sameCacheKey)
		hot := c.Observe(ctx, sequence(answer("a"), after(10*ms, fail(errBoom))))
		synctest.Wait()
		assert.Equal(r, "K[EMIT, PENDING][0ms]", request.LogOf(ctx).String())
		_, err := hot.ToSlice(ctx)
		require.NoError(r, err)
		call := request.LogOf(ctx).Calls[0]
		assert.Equal(r, []int{1, 2}, []int{call.Values, call.FallbackValues})
	})
}

func TestRequestLogHoldsOnlyItsOwnRequest(t *testing.T) {
	eachWay(t, func(r *rig) {
		ctx := request.NewScope(r.Context())
		cacheValue(r, request.NewScope(ctx), r.define("InnerScope"), answer("ok"))
		cacheValue(r, ctx, r.define("Quiet", command.LogEnabled(false)), answer("ok"))
		r.value(r.define("NoScope"), answer("ok"))
		assert.Empty(r, request.LogOf(ctx).Calls)
		assert.Empty(r, request.LogOf(r.Context()).String())
	})
}

func TestRequestLogIsBounded(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, ctx := r.define("K"), request.NewScope(r.Context())
		for range 1005 {
			_, err := c.Execute(ctx, answer("ok"))
			require.NoError(r, err)
		}
		log := request.LogOf(ctx)
		assert.Len(r, log.Calls, 1000)
		assert.Equal(r, 5, log.Dropped)
		assert.Equal(r, "K[SUCCESS][0ms]x1000, and 5 more", log.String())
	})
}

func TestRequestLogKeepsANameOnItsLine(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		ctx := request.NewScope(r.Context())
		for _, name := range []string{"two\nlines", "A[SUCCESS][1ms], B", "api.example.com:443"} {
			cacheValue(r, ctx, r.define(name), answer("ok"))
		}
		assert.Equal(r, `"two\nlines"[SUCCESS][0ms], "A[SUCCESS][1ms], B"[SUCCESS][0ms], api.example.com:443[SUCCESS][0ms]`,
			request.LogOf(ctx).String())
	})
}

func TestRequestLogLetsGoOfInputsAndResults(t *testing.T) {
	type payload [1024]byte
	echo := func(_ context.Context, p *payload) (*payload, error) { return p, nil }
	c := hystrix.NewCommand(command.NewRegistry(), "K", echo, command.Isolation(command.Semaphore), command.Timeout(command.Forever))
	ctx := request.NewScope(t.Context())
	p, err := c.Execute(ctx, new(payload))
	require.NoError(t, err)
	ref := weak.Make(p)
	runtime.GC()
	assert.Nil(t, ref.Value())
	assert.Len(t, request.LogOf(ctx).Calls, 1)
}
