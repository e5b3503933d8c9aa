package hystrixhttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestBodyThatComesAfterRoundTripReadsWhole(t *testing.T) {
	inEachWorld(t, func(w *world) {
		chunk := strings.Repeat("x", 1<<17)
		w.serve("a", inTurn(answer(503, ""), hang, func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "")
			for range 8 {
				time.Sleep(59 * time.Second)
				flush(rw, chunk)
			}
		}))
		client := w.client(with(command.Retries(1), command.HedgeAfter(100*time.Millisecond)))
		resp := w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		synctest.Wait()
		assert.Equal(w, 1, w.slotsInUse("a"))
		n, err := io.Copy(io.Discard, resp.Body)
		require.NoError(w, err)
		assert.EqualValues(w, 1<<20, n)
		assert.Zero(w, w.slotsInUse("a"))
		assert.Equal(w, counts{"success": 1}, w.outcomes("a"))
	})
}

func TestCloseReturnsTheSlotAndReleasesTheContext(t *testing.T) {
	inEachWorld(t, func(w *world) {
		left := false
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			stall(200, "x")(rw, r)
			left = true
		})
		resp := w.open(w.client(), newRequest(w, http.MethodGet, "http://a", nil))
		require.Equal(w, 1, w.slotsInUse("a"))
		require.NoError(w, resp.Body.Close())
		assert.Zero(w, w.slotsInUse("a"))
		assert.Equal(w, counts{"success": 1}, w.outcomes("a"))
		synctest.Wait()
		assert.True(w, left)
	})
}

func TestEveryEndOfAResponseReleasesItsContext(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		for _, resp := range []*http.Response{{StatusCode: 200, Body: track("x")}, {StatusCode: 500, Body: track("x")}, {StatusCode: 204}} {
			var ctx context.Context
			w.base = roundTripper(func(req *http.Request) (*http.Response, error) { ctx = req.Context(); return resp, nil })
			require.NoError(w, w.get(w.client(), "http://a").err)
			assert.Error(w, ctx.Err(), resp.StatusCode)
		}
	})
}

func TestCloseInterruptsAReadAndIsNoFailure(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", stall(200, ""))
		resp := w.open(w.client(), newRequest(w, http.MethodGet, "http://a", nil))
		time.AfterFunc(time.Second, func() { _ = resp.Body.Close() })
		_, err := io.ReadAll(resp.Body)
		require.Error(w, err)
		assert.Equal(w, counts{"success": 1}, w.outcomes("a"))
	})
}

func TestStalledBodyTimesOut(t *testing.T) {
	for status, outcome := range map[int]string{200: "timeout", 500: "failure"} {
		inEachWorld(t, func(w *world) {
			w.serve("a", stall(status, "start"))
			start := time.Now()
			got := w.get(w.client(), "http://a")
			assert.Equal(w, time.Minute, time.Since(start))
			assert.Equal(w, "start", got.body)
			assert.ErrorIs(w, got.err, command.ErrTimeout)
			assert.ErrorContains(w, got.err, `command "a" timed out after 1m0s without another value (raise command.IdleTimeout)`)
			assert.True(w, got.err.(net.Error).Timeout()) //nolint:errorlint // as users do
			assert.Equal(w, counts{outcome: 1}, w.outcomes("a"))
			assert.Zero(w, w.slotsInUse("a"))
		})
	}
}

func TestBodyCutShortNeverPassesForWhole(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		// This one ignores the context, and says io.EOF once it is closed.
		r, feed := io.Pipe()
		w.base = roundTripper(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: struct {
				io.Reader
				io.Closer
			}{r, feed}}, nil
		})
		assert.ErrorIs(w, w.get(w.client(with(command.IdleTimeout(time.Second))), "http://a").err, command.ErrTimeout)
	})
}

func TestBrokenBodyIsAFailureWithNoRetryOrFallback(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "start")
			time.Sleep(time.Millisecond)
			panic(http.ErrAbortHandler)
		})
		got := w.get(w.client(spare, with(command.Retries(3))), "http://a")
		assert.Equal(w, "start", got.body)
		require.Error(w, got.err)
		assert.Equal(w, counts{"failure": 1}, w.outcomes("a"))
		assert.EqualValues(w, 1, hits.Load())
		assert.Zero(w, w.slotsInUse("a"))
	})
}

func TestTimeBetweenReadsDoesNotCount(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", answer(200, "abc"))
		resp := w.open(w.client(), newRequest(w, http.MethodGet, "http://a", nil))
		for range 3 {
			time.Sleep(time.Hour)
			_, err := io.ReadFull(resp.Body, make([]byte, 1))
			require.NoError(w, err)
		}
	})
}

func TestCallerLeavingMidBodyReturnsTheSlot(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", stall(200, "x"))
		client := w.client()
		ctx, cancel := context.WithCancel(w.Context())
		resp := w.open(client, newRequest(w, http.MethodGet, "http://a", nil).WithContext(ctx))
		cancel()
		synctest.Wait()
		assert.Zero(w, w.slotsInUse("a"))
		_, err := io.ReadAll(resp.Body)
		assert.ErrorIs(w, err, context.Canceled)

		client.Timeout = 14 * time.Second
		assert.True(w, w.get(client, "http://a").err.(net.Error).Timeout()) //nolint:errorlint // as users do
		assert.Equal(w, counts{"cancelled": 2}, w.outcomes("a"))
		assert.Equal(w, 1, w.reg.Breaker("a").Health().Errors, "only the long stall counts against the server")
	})
}

func TestResponseWithNoBodyReturnsItsSlotAtOnce(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(answer(200, "text"), answer(204, ""), answer(304, ""), answer(200, "")))
		client := w.client()
		for i, method := range []string{http.MethodHead, http.MethodGet, http.MethodGet, http.MethodGet} {
			w.open(client, newRequest(w, method, "http://a", nil))
			assert.Zero(w, w.slotsInUse("a"))
			assert.Equal(w, counts{"success": i + 1}, w.outcomes("a"))
			awaitDials()
		}
		assert.EqualValues(w, 1, w.dials.Load())
	})
}

func TestEventStreamHasNoIdleTimeoutUnlessOneIsSet(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Content-Type", "Text/Event-Stream; charset=utf-8")
			flush(rw, "")
			after(time.Hour, func(rw http.ResponseWriter, _ *http.Request) { flush(rw, "data: 1\n\n") })(rw, r)
		})
		client := w.client(hystrixhttp.EvictAfter(command.Forever))
		assert.Equal(w, ok("data: 1\n\n"), w.get(client, "http://a"))
		require.NoError(w, w.reg.Update("a", command.IdleTimeout(time.Minute)))
		assert.ErrorIs(w, w.get(client, "http://a").err, command.ErrTimeout)
	})
}

func TestLongBodyAsAProbeClosesTheCircuit(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(answer(500, ""), stall(200, "x")))
		client := w.client(with(command.ConsecutiveFailures(1)))
		w.get(client, "http://a")
		pass(5 * time.Second)
		w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		require.Equal(w, breaker.HalfOpen, w.reg.Breaker("a").State())
		pass(5 * time.Second)
		assert.Equal(w, breaker.Closed, w.reg.Breaker("a").State())
	})
}

func TestCallRunsUntilItsBodyIsFinished(t *testing.T) {
	for _, isolation := range []command.Strategy{command.Goroutine, command.Semaphore} {
		inEachWorld(t, func(w *world) {
			w.serve("one", stall(200, "x"))
			ctx := request.NewScope(w.Context())
			client := w.client(w.balance("one"), eager, with(command.Isolation(isolation)))
			resp := w.open(client, newRequest(w, http.MethodGet, "http://service", nil).WithContext(ctx))
			pass(time.Hour)
			for _, c := range w.reg.Snapshot().Commands {
				assert.Equal(w, 1, c.Running, c.Name)
				assert.Zero(w, c.Total.Calls, c.Name)
			}
			assert.Equal(w, "service[EMIT, PENDING][3600000ms]", request.LogOf(ctx).String())
			require.NoError(w, resp.Body.Close())
			for _, c := range w.reg.Snapshot().Commands {
				assert.Zero(w, c.Running, c.Name)
			}
			assert.Equal(w, "service[EMIT, SUCCESS][3600000ms]", request.LogOf(ctx).String())
		})
	}
}

// The answer, the timeout, a hedge, the caller's leaving and Close all fall on one instant.
func TestEveryCallEndsOnceWhateverCoincides(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		var begun, ended, unclosed atomic.Int32
		w.reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
			begun.Add(1)
			return ctx, func(command.Report) { ended.Add(1) }
		})
		w.base = roundTripper(func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Second)
			unclosed.Add(1)
			return &http.Response{StatusCode: http.StatusOK, Body: onClose(func() { unclosed.Add(-1) })}, nil
		})
		client := w.client(hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed("a", "b"), hystrixhttp.InstanceOptions(command.BreakerEnabled(false)))),
			with(command.BreakerEnabled(false), command.Budget(100, 100)))
		for i := range 400 {
			require.NoError(w, w.reg.Load("test", map[string]string{
				"hystrix.command.service.execution.isolation.thread.timeoutInMilliseconds": strconv.Itoa(1000 + i%2*1000),
				"hystrix.command.service.hedge.delayInMilliseconds":                        strconv.Itoa(i % 3 * 500),
			}))
			ctx, cancel := context.WithCancel(w.Context())
			time.AfterFunc(time.Second, cancel)
			do(client, newRequest(w, http.MethodGet, "http://service", nil).WithContext(ctx))
		}
		pass(time.Minute)
		assert.Equal(w, begun.Load(), ended.Load())
		assert.EqualValues(w, 400, w.total("service").Calls)
		assert.Zero(w, unclosed.Load())
		assert.Zero(w, w.slotsInUse("service"))
		pass(time.Hour)
		assert.NotContains(w, w.reg.Commands(), "service")
	})
}

// onClose is an empty body.
type onClose func()

func (onClose) Read([]byte) (int, error) { return 0, io.EOF }
func (f onClose) Close() error           { f(); return nil }

func TestTrailersPassBothWays(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.Path == "/declared" {
				rw.Header().Set("Trailer", "Sum")
			}
			flush(rw, "text")
			time.Sleep(time.Millisecond)
			rw.Header().Set(http.TrailerPrefix+"Sum", r.Trailer.Get("Sum"))
		})
		for _, path := range []string{"/declared", "/undeclared"} {
			upload, feed := io.Pipe()
			req := newRequest(w, http.MethodPost, "http://a"+path, upload)
			req.Trailer = http.Header{"Sum": nil}
			go func() {
				_, _ = io.WriteString(feed, "text")
				time.Sleep(time.Millisecond)
				_, _ = io.WriteString(feed, "more")
				req.Trailer.Set("Sum", "42")
				_ = feed.Close()
			}()
			resp := w.open(w.client(), req)
			_, err := io.ReadAll(resp.Body)
			require.NoError(w, err)
			assert.Equal(w, "42", resp.Trailer.Get("Sum"), path)
		}
	})
}

func TestUpgradeGivesAConnectionWithNoSlotOrIdleTimeout(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(rw).Hijack()
			if assert.NoError(w, err) {
				_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
				_, _ = io.Copy(conn, conn)
			}
		})
		req := newRequest(w, http.MethodGet, "http://a", nil)
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
		conn, writable := w.open(w.client(), req).Body.(io.ReadWriteCloser)
		require.True(w, writable)
		assert.Zero(w, w.slotsInUse("a"))
		assert.Equal(w, counts{"success": 1}, w.outcomes("a"))

		time.AfterFunc(time.Hour, func() { _, _ = io.WriteString(conn, "ping") })
		got := make([]byte, 4)
		_, err := io.ReadFull(conn, got)
		require.NoError(w, err)
		assert.Equal(w, "ping", string(got))
	})
}

// A cleanup that touched a bubble's channels would kill the test binary.
func TestBodyForgottenInABubbleDoesNoHarm(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			req.Context().Done()
			return &http.Response{StatusCode: http.StatusBadGateway, Body: track("x")}, nil
		})
		resp, err := w.client().Get("http://a") //nolint:bodyclose // forgotten on purpose
		require.NoError(w, err)
		assert.Equal(w, http.StatusBadGateway, resp.StatusCode)
	})
	for range 3 {
		runtime.GC()
	}
}
