package hystrixhttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// shed puts handler behind a door, whose command is "door".
func (w *world) shed(handler http.HandlerFunc, options ...command.Option) http.HandlerFunc {
	return hystrixhttp.Middleware(handler, hystrixhttp.Shed(w.reg, "door", options...)).ServeHTTP
}

func (w *world) door() metrics.Command {
	for _, c := range w.reg.Snapshot().Commands {
		if c.Name == "door" {
			return c
		}
	}
	w.Fatal("there is no door")
	return metrics.Command{}
}

// knock sends a request straight to a handler, and returns the status.
func knock(h http.Handler, method, target string, body io.Reader) int {
	rw := httptest.NewRecorder()
	h.ServeHTTP(rw, httptest.NewRequest(method, target, body))
	return rw.Code
}

// occupy sends a request that stays until the test ends, if its handler waits for that.
func (w *world) occupy(h http.Handler, target string) {
	go h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(w.Context(), http.MethodGet, target, nil))
	pass(0)
}

// hangAt hangs at one path, and answers at the rest.
func hangAt(path string) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			hang(rw, r)
		}
	}
}

// limited serves 200 requests a second, ten at a time, and queues the rest.
func limited(then http.HandlerFunc) http.HandlerFunc {
	workers := make(chan struct{}, 10)
	return func(rw http.ResponseWriter, r *http.Request) {
		workers <- struct{}{}
		time.Sleep(50 * time.Millisecond)
		<-workers
		then(rw, r)
	}
}

// overload sends three times what limited serves for 20 seconds. It returns the share
// of those 4,000 requests that got 200 within a second.
func overload(send func(i int) (status int)) float64 {
	const n = 12_000
	missed := traffic(n, time.Second/600, func(i int) bool {
		start := time.Now()
		return send(i) == http.StatusOK && time.Since(start) <= time.Second
	})
	return float64(n-missed) / (n / 3)
}

func TestA3AnOverloadedServerStaysBusyWithRequestsThatFinishInTime(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		bare, guarded := hystrixhttp.Middleware(limited(echo)), w.shed(limited(echo))
		assert.Less(w, overload(func(int) int { return knock(bare, http.MethodGet, "/", nil) }), 0.1)
		assert.Greater(w, overload(func(int) int { return knock(guarded, http.MethodGet, "/", nil) }), 0.9)
		assert.True(w, w.door().Slots.Adaptive)
		assert.Greater(w, w.outcomes("door")["rejected"], 7000)
		assert.Zero(w, w.door().Slots.InUse)
	})
}

// A server isn't told an HTTP client's deadline. It only sees the client leave.
func TestA3ClientsWhoLeaveUnannouncedAreAnsweredOrRefusedInTime(t *testing.T) {
	for _, patience := range []time.Duration{300 * time.Millisecond, time.Second} {
		inWorld(t, "HTTP1", func(w *world) {
			h := w.shed(limited(echo))
			assert.Greater(w, overload(func(int) int {
				ctx, leave := context.WithCancel(w.Context())
				defer time.AfterFunc(patience, leave).Stop()
				rw := httptest.NewRecorder()
				if h(rw, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)); ctx.Err() != nil {
					return 0
				}
				return rw.Code
			}), 0.85, patience)
			assert.Less(w, w.outcomes("door")["cancelled"], 1200, patience)
		})
	}
}

func TestRequestsThatWaitForTheCPUCountAsInFlight(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	inWorld(t, "HTTP1", func(w *world) {
		h := w.shed(func(http.ResponseWriter, *http.Request) {})
		traffic(80, 0, func(int) bool { return knock(h, http.MethodGet, "/", nil) == 200 })
		assert.Greater(w, w.door().PeakRunning, 10)
	})
}

func TestReadingABodyHidesNoSlownessBeforeIt(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		h := w.shed(limited(echo))
		assert.Greater(w, overload(func(int) int { return knock(h, http.MethodPost, "/", strings.NewReader("{}")) }), 0.9)
	})
}

func TestAnEarlyStatusHidesNoSlownessAfterIt(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		work := limited(echo)
		h := w.shed(func(rw http.ResponseWriter, r *http.Request) {
			rw.WriteHeader(http.StatusOK)
			work(rw, r)
		})
		assert.Greater(w, overload(func(int) int { return knock(h, http.MethodGet, "/", nil) }), 0.9)
	})
}

func TestARefusalIs503WithRetryAfter(t *testing.T) {
	inEachWorld(t, func(w *world) {
		h := w.shed(hangAt("/hang"), command.MaxConcurrent(1))
		w.serve("a", h)
		w.occupy(h, "/hang")

		resp := w.open(&http.Client{Transport: w.base}, newRequest(w, http.MethodGet, "http://a", nil))
		assert.Equal(w, http.StatusServiceUnavailable, resp.StatusCode)
		assert.Equal(w, []string{"1"}, resp.Header.Values("Retry-After"))
		text, _ := io.ReadAll(resp.Body)
		assert.Equal(w, "the server is overloaded\n", string(text))
		assert.Equal(w, counts{"rejected": 1}, w.outcomes("door"))
	})
}

func TestOurTransportWaitsAsARefusalAsks(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		h := w.shed(after(300*time.Millisecond, answer(200, "fine")), command.MaxConcurrent(1))
		hits := w.serve("a", h)
		w.occupy(h, "/")
		start := time.Now()
		assert.Equal(w, ok("fine"), w.get(w.client(with(command.Retries(3), command.Timeout(5*time.Second))), "http://a"))
		assert.Equal(w, 1300*time.Millisecond, time.Since(start))
		assert.EqualValues(w, 2, hits.Load())
	})
}

func TestHealthChecksAndExemptRequestsPassAFullDoor(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		at := func(path string) hystrixhttp.MiddlewareOption {
			return hystrixhttp.Exempt(func(r *http.Request) bool { return r.URL.Path == path })
		}
		h := hystrixhttp.Middleware(hangAt("/hang"), at("/poll"), hystrixhttp.Shed(w.reg, "door", command.MaxConcurrent(1)), at("/ping"))
		w.occupy(h, "/hang")
		for _, path := range []string{"/health", "/healthcheck", "/healthz", "/livez", "/readyz?verbose", "/poll", "/ping"} {
			assert.Equal(w, 200, knock(h, http.MethodGet, path, nil), path)
			assert.Equal(w, 200, knock(h, http.MethodHead, path, nil), path)
		}
		assert.Empty(w, w.outcomes("door"))
		assert.Equal(w, 503, knock(h, http.MethodPost, "/health", nil))
		assert.Equal(w, 503, knock(h, http.MethodGet, "/health/records", nil))
	})
}

func TestA3HighPriorityRequestsAreServedUnderOverload(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		h := hystrixhttp.Middleware(limited(echo), hystrixhttp.Shed(w.reg, "door"), prioritizeByPath)
		assert.GreaterOrEqual(w, shareOfHighServed(h), 0.99)
	})
}

func TestPriorityReachesTheHandlersCommands(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		backend := limited(echo)
		call := hystrix.NewCommand(w.reg, "Backend", func(context.Context, struct{}) (int, error) {
			return knock(backend, http.MethodGet, "/", nil), nil
		})
		h := hystrixhttp.Middleware(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if _, err := call.Execute(r.Context(), struct{}{}); err != nil {
				rw.WriteHeader(http.StatusBadGateway)
			}
		}), prioritizeByPath)
		assert.Greater(w, shareOfHighServed(h), 0.9)
	})
}

var prioritizeByPath = hystrixhttp.Prioritize(func(r *http.Request) command.Priority {
	if r.URL.Path == "/high" {
		return command.High
	}
	return command.Normal
})

// shareOfHighServed overloads h with requests of which a fifth are for /high.
func shareOfHighServed(h http.Handler) float64 {
	return overload(func(i int) int {
		if i%5 == 0 {
			return knock(h, http.MethodGet, "/high", nil)
		}
		knock(h, http.MethodGet, "/", nil)
		return 0
	}) * 5 / 3
}

func TestA2LongStreamsAreNeitherRefusedNorSlowness(t *testing.T) {
	for name, begin := range map[string]func(http.ResponseWriter){
		"Write":       func(rw http.ResponseWriter) { _, _ = rw.Write([]byte("x")) },
		"WriteString": func(rw http.ResponseWriter) { _, _ = io.WriteString(rw, "x") },
		"ReadFrom":    func(rw http.ResponseWriter) { _, _ = rw.(io.ReaderFrom).ReadFrom(paused(time.Minute)) },
		"Flush":       func(rw http.ResponseWriter) { rw.(http.Flusher).Flush() },
		"FlushError":  func(rw http.ResponseWriter) { _ = http.NewResponseController(rw).Flush() },
		"Hijack": func(rw http.ResponseWriter) {
			conn, _, _ := http.NewResponseController(rw).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
			_ = conn.Close()
		},
		"Flush on another goroutine": func(rw http.ResponseWriter) {
			var flusher sync.WaitGroup
			flusher.Go(rw.(http.Flusher).Flush)
			flusher.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "HTTP1", func(w *world) {
				var open atomic.Int32
				w.serve("a", w.shed(func(rw http.ResponseWriter, _ *http.Request) {
					open.Add(1)
					begin(rw)
					time.Sleep(time.Minute)
				}))
				client := &http.Client{Transport: w.base}
				time.AfterFunc(2*time.Second, func() { assert.EqualValues(w, 150, open.Load()) })
				assert.Zero(w, traffic(150, 10*time.Millisecond, func(int) bool { return w.get(client, "http://a").status == 200 }))
				pass(time.Minute)
				assert.Zero(w, w.door().Slots.InUse)
			})
		})
	}
}

func TestA2StreamsPastACommandsCeilingLeaveRoomForRequests(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.reg = command.NewRegistry(command.ConcurrencyCeiling(20))
		h := w.shed(func(rw http.ResponseWriter, r *http.Request) {
			flush(rw, "")
			hangAt("/events")(rw, r)
		})
		for range 50 {
			w.occupy(h, "/events")
		}
		assert.Equal(w, 200, knock(h, http.MethodGet, "/", nil))
		assert.Equal(w, 50, w.door().Slots.InUse)
	})
}

func TestA2SlowUploadsAreNeitherRefusedNorSlowness(t *testing.T) {
	for name, body := range map[string]func() io.Reader{
		"one long pause": func() io.Reader { return paused(30 * time.Second) },
		"many short ones": func() io.Reader {
			var parts []io.Reader
			for range 600 {
				parts = append(parts, pause(5*time.Millisecond), strings.NewReader("x"))
			}
			return io.MultiReader(parts...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "HTTP1", func(w *world) {
				h := w.shed(after(20*time.Millisecond, echo))
				assert.Zero(w, traffic(1000, 5*time.Millisecond, func(i int) bool {
					if i%2 == 0 {
						return knock(h, http.MethodPost, "/", body()) == 200
					}
					start := time.Now()
					return knock(h, http.MethodGet, "/", nil) == 200 && time.Since(start) == 20*time.Millisecond
				}))
				assert.Zero(w, w.door().Slots.InUse)
			})
		})
	}
}

func TestAServersErrorsAreFailuresAndRaiseNoLimit(t *testing.T) {
	const coldBurst = 250 // is admitted before any call has ended
	for status, outcome := range map[int]string{200: "success", 404: "success", 429: "failure", 500: "failure"} {
		for _, body := range []bool{false, true} {
			inWorld(t, "HTTP1", func(w *world) {
				h := w.shed(after(10*time.Millisecond, func(rw http.ResponseWriter, _ *http.Request) {
					rw.WriteHeader(http.StatusEarlyHints)
					if rw.WriteHeader(status); body {
						_, _ = io.WriteString(rw, "text")
					}
				}))
				traffic(1000, 0, func(int) bool { return knock(h, http.MethodGet, "/", nil) > 0 })
				assert.Equal(w, counts{outcome: 1000}, w.outcomes("door"), status)
				assert.Equal(w, outcome == "success", w.door().Slots.Limit > coldBurst, status)
			})
		}
	}
}

func TestAHandlerKeepsItsSlotAfterItsClientHasLeft(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		h := w.shed(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) }, command.MaxConcurrent(1))
		w.serve("a", h)
		require.Error(w, w.get(&http.Client{Transport: w.base, Timeout: time.Second}, "http://a").err)
		pass(time.Second)
		assert.Equal(w, 503, knock(h, http.MethodGet, "/", nil))
		pass(time.Minute)
		assert.Equal(w, counts{"cancelled": 1, "rejected": 1}, w.outcomes("door"))
	})
}

func TestARequestWhoseClientLeavesAsItWaitsIsNeverHandled(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		var handled atomic.Int32
		h := w.shed(func(http.ResponseWriter, *http.Request) {
			handled.Add(1)
			time.Sleep(time.Second)
		}, command.ConcurrencyCeiling(1))
		w.serve("a", h)
		w.occupy(h, "/")
		require.Error(w, w.get(&http.Client{Transport: w.base, Timeout: 100 * time.Millisecond}, "http://a").err)
		pass(5 * time.Second)
		assert.EqualValues(w, 1, handled.Load())
		assert.Equal(w, counts{"cancelled": 1, "success": 1}, w.outcomes("door"))
	})
}

func TestSettingsMeantForClientsLeaveTheDoorAlone(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.reg = command.NewRegistry(command.Timeout(time.Millisecond), command.IdleTimeout(time.Millisecond),
			command.Retries(3), command.HedgeAfter(time.Millisecond), command.RateLimit(1, 1), command.MaxQueue(0),
			command.AttemptTimeout(time.Millisecond), command.AllowFaults())
		require.NoError(w, w.reg.Set("hystrix.command.default.fault.failurePercentage", "50"))
		require.NoError(w, w.reg.Set("hystrix.command.default.circuitBreaker.forceOpen", "true"))
		var handled atomic.Int32
		h := w.shed(func(rw http.ResponseWriter, r *http.Request) {
			handled.Add(1)
			time.Sleep(2 * time.Second)
			if r.URL.Path == "/fail" {
				rw.WriteHeader(http.StatusInternalServerError)
			}
			flush(rw, "")
			time.Sleep(2 * time.Second)
		})
		assert.Zero(w, traffic(50, 0, func(int) bool { return knock(h, http.MethodGet, "/fail", nil) == 500 }))
		assert.Zero(w, traffic(50, 0, func(int) bool { return knock(h, http.MethodGet, "/", nil) == 200 }))
		assert.EqualValues(w, 100, handled.Load())
		assert.Equal(w, counts{"failure": 50, "success": 50}, w.outcomes("door"))
	})
}

func TestALimitMeantForClientsDoesNotReachTheDoor(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.reg = command.NewRegistry(command.Classic())
		h := w.shed(hangAt("/hang"))
		require.NoError(w, w.reg.Set("hystrix.command.default.execution.isolation.semaphore.maxConcurrentRequests", "1"))
		w.occupy(h, "/hang")
		assert.Equal(w, 200, knock(h, http.MethodGet, "/", nil))
		assert.True(w, w.door().Slots.Adaptive)

		require.NoError(w, w.reg.Set("hystrix.command.door.execution.isolation.semaphore.maxConcurrentRequests", "1"))
		assert.Equal(w, 503, knock(h, http.MethodGet, "/", nil))
	})
}

func TestADoorMayHaveAFixedQueue(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		h := w.shed(after(time.Second, echo), command.Isolation(command.Goroutine), command.MaxConcurrent(2), command.MaxQueue(3))
		assert.Equal(w, 5, traffic(10, 0, func(int) bool { return knock(h, http.MethodGet, "/", nil) == 200 }))
	})
}

func TestSheddingOptionsRefuseBadArguments(t *testing.T) {
	assert.Panics(t, func() { hystrixhttp.Shed(nil, "door") })
	assert.Panics(t, func() { hystrixhttp.Shed(command.NewRegistry(), "") })
	assert.Panics(t, func() { hystrixhttp.Shed(command.NewRegistry(), "door", command.MaxConcurrent(0)) })
	assert.Panics(t, func() { hystrixhttp.Exempt(nil) })
	assert.Panics(t, func() { hystrixhttp.Prioritize(nil) })
}
