package hystrixhttp_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// These tests check that a handler can't tell that it is behind a door.

func blowUp(value any) { panic(value) }

func TestAHandlersPanicPassesTheDoorWithItsStack(t *testing.T) {
	for _, value := range []any{"oops", http.ErrAbortHandler} {
		for _, written := range []bool{false, true} {
			inWorld(t, "HTTP1", func(w *world) {
				h := w.shed(func(rw http.ResponseWriter, _ *http.Request) {
					if written {
						flush(rw, "x")
					}
					blowUp(value)
				})
				defer func() {
					assert.Equal(w, value, recover())
					assert.Contains(w, string(debug.Stack()), "blowUp")
					assert.Equal(w, counts{"failure": 1}, w.outcomes("door"))
					assert.Zero(w, w.door().Slots.InUse)
				}()
				knock(h, http.MethodGet, "/", nil)
			})
		}
	}
}

func TestAHandlerThatExitsItsGoroutineReturnsItsSlot(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.occupy(w.shed(func(http.ResponseWriter, *http.Request) { runtime.Goexit() }), "/")
		assert.Zero(w, w.door().Slots.InUse)
	})
}

func TestTheDoorLeavesAHandlersContextScopeAndPatternAlone(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		runs := 0
		user := hystrix.NewCommand(w.reg, "GetUser", func(context.Context, string) (int, error) {
			runs++
			return runs, nil
		}).WithCacheKey(func(id string) string { return id })
		ctx, cancel := context.WithCancelCause(w.Context())
		var seen context.Context
		mux := http.NewServeMux()
		mux.HandleFunc("GET /users/{id}", func(_ http.ResponseWriter, r *http.Request) {
			seen = r.Context()
			for range 2 {
				_, _ = user.Execute(seen, r.PathValue("id"))
			}
			assert.Equal(w, http.NoBody, r.Body)
		})
		var log strings.Builder
		h := hystrixhttp.Middleware(mux, hystrixhttp.LogTo(slog.New(slog.NewTextHandler(&log, nil))), hystrixhttp.Shed(w.reg, "door"))
		req := httptest.NewRequestWithContext(ctx, http.MethodGet, "/users/7", nil)
		h.ServeHTTP(httptest.NewRecorder(), req)

		assert.Equal(w, 1, runs)
		assert.Equal(w, "GET /users/{id} 7", req.Pattern+" "+req.PathValue("id"))
		assert.Contains(w, log.String(), `commands="GetUser[`)
		assert.NotContains(w, log.String(), "door")
		require.NoError(w, seen.Err())
		cause := errors.New("shutting down")
		cancel(cause)
		assert.Equal(w, cause, context.Cause(seen))
	})
}

// A plainWriter has no optional method, and an unwrapper only leads to those beneath it.
type (
	plainWriter struct{ http.ResponseWriter }
	unwrapper   struct{ http.ResponseWriter }
	hijackOnly  struct {
		http.ResponseWriter
		http.Hijacker
	}
)

func (w unwrapper) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestAWriterFlushesAndHijacksOnlyIfTheServersDoes(t *testing.T) {
	type abilities struct{ flushes, hijacks bool }
	for _, c := range []struct {
		protocol string
		wrap     func(http.ResponseWriter) http.ResponseWriter
		want     abilities
	}{
		{"HTTP1", func(rw http.ResponseWriter) http.ResponseWriter { return rw }, abilities{true, true}},
		{"HTTP2", func(rw http.ResponseWriter) http.ResponseWriter { return rw }, abilities{true, false}},
		{"HTTP1", func(rw http.ResponseWriter) http.ResponseWriter { return unwrapper{rw} }, abilities{true, true}},
		{"HTTP1", func(rw http.ResponseWriter) http.ResponseWriter { return hijackOnly{rw, rw.(http.Hijacker)} }, abilities{false, true}},
		{"HTTP1", func(rw http.ResponseWriter) http.ResponseWriter { return plainWriter{rw} }, abilities{}},
	} {
		inWorld(t, c.protocol, func(w *world) {
			h := w.shed(func(rw http.ResponseWriter, _ *http.Request) {
				var got abilities
				_, got.flushes = rw.(http.Flusher)
				_, got.hijacks = rw.(http.Hijacker)
				assert.Equal(w, c.want, got)
				controller := http.NewResponseController(rw)
				assert.Equal(w, c.want.flushes, controller.SetWriteDeadline(time.Now().Add(time.Hour)) == nil)
				assert.Equal(w, c.want.flushes, rw.(interface{ CloseNotify() <-chan bool }).CloseNotify() != nil)
				assert.ErrorIs(w, rw.(http.Pusher).Push("/style.css", nil), http.ErrNotSupported)
				_, err := rw.(io.ReaderFrom).ReadFrom(paused(0))
				assert.NoError(w, err)
				assert.Equal(w, c.want.flushes, controller.Flush() == nil)
			})
			w.serve("a", func(rw http.ResponseWriter, r *http.Request) { h(c.wrap(rw), r) })
			assert.Equal(w, ok("first second"), w.get(&http.Client{Transport: w.base}, "http://a"))
		})
	}
}

func TestAHandlerMayAnswerWhileItsUploadIsPaused(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", w.shed(func(rw http.ResponseWriter, r *http.Request) {
			read := make(chan []byte)
			go func() {
				text, _ := io.ReadAll(r.Body)
				read <- text
			}()
			time.Sleep(time.Second)
			flush(rw, "got ")
			_, _ = rw.Write(<-read)
		}))
		before := w.door().Slots.Limit
		req := newRequest(w, http.MethodPost, "http://a", paused(time.Minute))
		assert.Equal(w, ok("got first second"), do(&http.Client{Transport: w.base}, req))
		assert.Equal(w, counts{"success": 1}, w.outcomes("door"))
		assert.Equal(w, before, w.door().Slots.Limit, "a slot is still parked")
	})
}

func TestWithoutShedAHandlerGetsTheServersOwnWriterAndBody(t *testing.T) {
	recorder, body := httptest.NewRecorder(), track("x")
	hystrixhttp.Middleware(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		assert.Same(t, recorder, rw)
		assert.Same(t, body, r.Body)
	}), hystrixhttp.MiddlewareOption{}, hystrixhttp.Prioritize(func(*http.Request) command.Priority { return command.Low })).
		ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", body))
}
