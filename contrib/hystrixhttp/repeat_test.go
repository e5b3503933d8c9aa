package hystrixhttp_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

var eager = with(command.Retries(2), command.HedgeAfter(100*time.Millisecond), command.Budget(100, 100))

func TestOnlySafeRequestsAreRepeated(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", answer(503, "no"))
		client := w.client(eager, with(command.BreakerEnabled(false)))
		for _, c := range []struct {
			method string
			header http.Header
			want   int
		}{
			{"GET", nil, 3}, {"HEAD", nil, 3}, {"OPTIONS", nil, 3}, {"PUT", nil, 3}, {"DELETE", nil, 3},
			{"POST", nil, 1}, {"PATCH", nil, 1}, {"PURGE", nil, 1},
			{"POST", http.Header{"Idempotency-Key": {"k"}}, 3},
			{"PATCH", http.Header{"X-Idempotency-Key": {"k"}}, 3},
			{"POST", http.Header{"Idempotency-Key": nil}, 3},
			{"POST", http.Header{"Idempotency-Key": {""}}, 1},
		} {
			req := newRequest(w, c.method, "http://a", nil)
			req.Header = c.header
			assert.Equal(w, 503, do(client, req).status)
			assert.EqualValues(w, c.want, hits.Swap(0), c)
		}
	})
}

func TestSlowPostReachesTheServerOnceUnlessItHasAKey(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", after(500*time.Millisecond, echo))
		client := w.client(eager)
		req := newRequest(w, http.MethodPost, "http://a", strings.NewReader("pay"))
		assert.Equal(w, ok("pay"), do(client, req))
		assert.EqualValues(w, 1, hits.Swap(0))

		req = newRequest(w, http.MethodPost, "http://a", strings.NewReader("pay"))
		req.Header.Set("Idempotency-Key", "k")
		assert.Equal(w, ok("pay"), do(client, req))
		assert.EqualValues(w, 2, hits.Load())
	})
}

func TestBodyIsReplayedWholeOrSentOnce(t *testing.T) {
	inEachWorld(t, func(w *world) {
		content := bytes.Repeat([]byte("0123456789abcdef"), 4096)
		respond := inTurn(answer(500, ""), answer(500, ""), answer(200, "stored"), answer(500, "again"))
		hits := w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			got, _ := io.ReadAll(r.Body)
			assert.True(w, bytes.Equal(content, got))
			respond(rw, r)
		})
		client := w.client(eager)
		assert.Equal(w, ok("stored"), do(client, newRequest(w, http.MethodPut, "http://a", bytes.NewReader(content))))
		assert.EqualValues(w, 3, hits.Swap(0))
		assert.Equal(w, reply{status: 500, body: "again"}, do(client, newRequest(w, http.MethodPut, "http://a", track(string(content)))))
		assert.EqualValues(w, 1, hits.Load())
	})
}

func TestFailingGetBodyIsReported(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", answer(500, ""))
		req, gone := newRequest(w, http.MethodPut, "http://a", track("x")), errors.New("the file is gone")
		req.GetBody = func() (io.ReadCloser, error) { return nil, gone }
		assert.ErrorIs(w, do(w.client(eager), req).err, gone)
	})
}

func TestPostIsRetriedOnlyIfItWasNeverSent(t *testing.T) {
	inEachWorld(t, func(w *world) {
		client := w.client(with(command.Retries(2), command.Backoff(100*time.Millisecond, time.Second)))
		time.AfterFunc(time.Millisecond, func() { w.serve("starting", echo) })
		assert.Equal(w, ok("pay"), do(client, newRequest(w, http.MethodPost, "http://starting", strings.NewReader("pay"))))
		time.AfterFunc(time.Millisecond, func() { w.serve("next", echo) })
		assert.Equal(w, ok("once"), do(client, newRequest(w, http.MethodPost, "http://next", track("once"))))

		hits := w.serve("crashing", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		require.Error(w, do(client, newRequest(w, http.MethodPost, "http://crashing", strings.NewReader("pay"))).err)
		assert.EqualValues(w, 1, hits.Load())
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	busy := func(wait func() string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", wait())
			answer(429, "busy")(w, r)
		}
	}
	inEachWorld(t, func(w *world) {
		client := w.client(eager, with(command.Timeout(time.Minute)))
		w.serve("a", inTurn(
			busy(func() string { return "7" }),
			busy(func() string { return time.Now().Add(3 * time.Second).UTC().Format(http.TimeFormat) }),
			answer(200, "at last"),
			busy(func() string { return "99999999999999999999999" })))
		start := time.Now()
		assert.Equal(w, ok("at last"), w.get(client, "http://a"))
		assert.Equal(w, 10*time.Second, time.Since(start))
		assert.Equal(w, reply{status: 429, body: "busy"}, w.get(client, "http://a"), "a wait that the timeout won't outlast")
		assert.Equal(w, 10*time.Second, time.Since(start))
	})
}

func TestRetryAfterOfYearsIsNotWaitedFor(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Retry-After", "1800000000")
			answer(503, "later")(rw, r)
		})
		start := time.Now()
		assert.Equal(w, reply{status: 503, body: "later"}, w.get(w.client(with(command.Retries(1), command.Timeout(command.Forever))), "http://a"))
		assert.Zero(w, time.Since(start))
	})
}

func TestHedgeNeverTurnsAWriteThatWorkedIntoAnError(t *testing.T) {
	slow := func(h http.HandlerFunc) http.HandlerFunc {
		return func(rw http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			after(500*time.Millisecond, h)(rw, r)
		}
	}
	for name, c := range map[string]struct {
		method        string
		first, second http.HandlerFunc
		want          int
		took          time.Duration
	}{
		"duplicate in flight": {"POST", slow(answer(201, "1")), answer(409, ""), 201, 500},
		"deleted already":     {"DELETE", slow(answer(200, "1")), answer(404, ""), 200, 500},
		"changed already":     {"PUT", slow(answer(200, "1")), answer(412, ""), 200, 500},
		"the hedge did it":    {"POST", after(200*time.Millisecond, answer(409, "")), slow(answer(201, "1")), 201, 600},
		"the hedge is quick":  {"POST", hang, answer(201, "1"), 201, 100},
		"refused anyway":      {"POST", slow(answer(422, "")), answer(409, ""), 422, 500},
		"the first fails":     {"POST", slow(answer(503, "")), answer(409, ""), 409, 500},
		"a read":              {"GET", slow(answer(200, "1")), answer(404, ""), 404, 100},
	} {
		t.Run(name, func(t *testing.T) {
			inEachWorld(t, func(w *world) {
				hedge := command.HedgeAfter(100 * time.Millisecond)
				w.serve("a", inTurn(c.first, c.second, c.first, c.second))
				req, start := newRequest(w, c.method, "http://service", nil), time.Now()
				req.Header.Set("Idempotency-Key", "k")
				assert.Equal(w, c.want, do(w.client(w.balance("a"), with(hedge)), req).status)
				assert.Equal(w, c.took*time.Millisecond, time.Since(start))

				_, err := hystrixhttp.JSON[string, int](w.reg, "E", w.service("http://a"), c.method+" / Idempotency-Key:{key}", hedge).Execute(w.Context(), "k")
				if status, refused := errors.AsType[*hystrixhttp.StatusError](err); refused {
					assert.Equal(w, c.want, status.Code)
				} else {
					assert.NoError(w, err)
					assert.Less(w, c.want, 300)
				}
				assert.Equal(w, 2*c.took*time.Millisecond, time.Since(start))
			})
		})
	}
}

func TestUnusableRetryAfterIsNoWait(t *testing.T) {
	for _, value := range []string{"", "-5", "1.5", "soon", "Mon, 02 Jan 2006 15:04:05 GMT"} {
		assert.Zero(t, (&hystrixhttp.StatusError{Header: http.Header{"Retry-After": {value}}}).RetryAfter(), value)
	}
}

func TestEveryResponseNotHandedOverIsClosed(t *testing.T) {
	type step struct {
		delay  time.Duration
		status int
	}
	for name, c := range map[string]struct {
		steps  []step
		option hystrixhttp.Option
		handed int
	}{
		"retries":           {[]step{{0, 503}, {0, 503}, {0, 200}}, eager, 2},
		"retries that fail": {[]step{{0, 503}, {0, 503}, {0, 503}}, eager, 2},
		"losing hedge":      {[]step{{200 * time.Millisecond, 200}, {time.Minute, 200}}, eager, 0},
		"overtaken attempt": {[]step{{time.Minute, 503}, {0, 200}}, eager, 1},
		"hedges that fail":  {[]step{{time.Second / 2, 503}, {0, 503}}, with(command.HedgeAfter(time.Millisecond)), 0},
		"after the timeout": {[]step{{time.Minute, 200}}, with(), -1},
		"replaced":          {[]step{{0, 503}}, spare, -1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "HTTP1", func(w *world) {
				var bodies []*tracked
				for range c.steps {
					bodies = append(bodies, track("text"))
				}
				var attempts atomic.Int32
				w.base = roundTripper(func(*http.Request) (*http.Response, error) {
					n := attempts.Add(1) - 1
					time.Sleep(c.steps[n].delay)
					return &http.Response{StatusCode: c.steps[n].status, Body: bodies[n]}, nil
				})
				resp, err := w.client(c.option).Get("http://a")
				pass(time.Hour)
				for n, body := range bodies {
					assert.Equal(w, n != c.handed, body.closes.Load() == 1, "attempt %d", n)
				}
				if err == nil {
					require.NoError(w, resp.Body.Close())
				}
				for _, body := range bodies {
					assert.EqualValues(w, 1, body.closes.Load())
				}
			})
		})
	}
}

func TestRetryFreesTheOnlyConnectionFirst(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.base.(*http.Transport).MaxConnsPerHost = 1
		w.serve("a", inTurn(answer(503, "short"), stall(503, "endless"), answer(200, "fine")))
		assert.Equal(w, ok("fine"), w.get(w.client(with(command.Retries(2))), "http://a"))
		assert.EqualValues(w, 2, w.dials.Load())
	})
}
