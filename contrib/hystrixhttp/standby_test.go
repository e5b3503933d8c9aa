package hystrixhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// A standby is a service with twenty preferred instances and "far". All answer alike, by the path.
type standby struct {
	*world
	service hystrixhttp.Service
	client  *http.Client
	far     *atomic.Int32 // its requests
}

var isStatusError = command.AnswerIf(func(err error) bool { return errors.As(err, new(*hystrixhttp.StatusError)) })

func newStandby(w *world, more ...string) *standby {
	mux := http.NewServeMux()
	mux.Handle("/", after(10*time.Millisecond, answer(200, "12345")))
	mux.Handle("/fail", answer(500, ""))
	mux.Handle("/garbled", answer(200, "{"))
	mux.Handle("/stream", stall(200, "1\n"))
	entries := append([]string{"far priority=1"}, more...)
	for n := range 20 {
		entries = append(entries, fmt.Sprint("near", n))
		w.serve(entries[len(entries)-1], mux.ServeHTTP)
	}
	b := w.balancer(hystrixhttp.Fixed(entries...))
	return &standby{
		world: w, far: w.serve("far", mux.ServeHTTP), client: w.client(hystrixhttp.Balance(b)),
		service: hystrixhttp.Service{URL: "http://service", Balancer: b, Client: &http.Client{Transport: w.base}},
	}
}

func (s *standby) request(ctx context.Context, path string) *http.Request {
	return newRequest(s, http.MethodGet, "http://service"+path, nil).WithContext(ctx)
}

func (s *standby) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), d)
	s.Cleanup(cancel)
	return ctx
}

func (s *standby) json(path string, options ...command.Option) {
	_, _ = hystrixhttp.JSON[struct{}, int](s.reg, "json", s.service, "GET "+path, options...).Execute(s.Context(), struct{}{})
}

func (s *standby) stream(ctx context.Context, values int) {
	_, _ = hystrixhttp.NDJSON[struct{}, int](s.reg, "stream", s.service, "GET /stream").ToObservable(struct{}{}).Take(values).ToSlice(ctx)
}

// callsAStandby reports whether "far" gets any request, during or after ten of these calls.
func callsAStandby(t *testing.T, call func(*standby)) (called bool) {
	inWorld(t, "HTTP1", func(w *world) {
		s := newStandby(w)
		w.bodies(s.client, 20)
		for range 10 {
			call(s)
			pass(100 * time.Millisecond)
		}
		w.bodies(s.client, 5)
		called = s.far.Load() > 0
	})
	return called
}

func TestWhatIsNoFaultOfThePreferredSendsNothingToAStandby(t *testing.T) {
	for name, call := range map[string]func(*standby){
		"a caller in a hurry": func(s *standby) { do(s.client, s.request(s.within(time.Millisecond), "/")) },
		"a deadline that ends a stream": func(s *standby) {
			do(s.client, s.request(s.within(time.Second), "/stream"))
		},
		"a deadline that ends an endpoint's stream": func(s *standby) { s.stream(s.within(time.Second), 2) },
		"a subscriber who has had enough":           func(s *standby) { s.stream(s.Context(), 1) },
		"a body that is never closed":               func(s *standby) { s.open(s.client, s.request(s.within(50*time.Millisecond), "/")) },
		"a cancellation with a cause": func(s *standby) {
			ctx, cancel := context.WithCancelCause(s.Context())
			time.AfterFunc(time.Millisecond, func() { cancel(fmt.Errorf("another call: %w", command.ErrTimeout)) })
			do(s.client, s.request(ctx, "/stream"))
		},
		"a response over our own limit": func(s *standby) { s.service.MaxResponseBytes = 2; s.json("/") },
		"an endpoint's AnswerIf":        func(s *standby) { s.json("/fail", isStatusError) },
		"a transport's AnswerIf": func(s *standby) {
			named := hystrixhttp.Name(func(*http.Request) string { return "lenient" })
			do(s.world.client(hystrixhttp.Balance(s.service.Balancer), named, with(isStatusError)), s.request(s.Context(), "/fail"))
		},
	} {
		t.Run(name, func(t *testing.T) { assert.False(t, callsAStandby(t, call)) })
	}
}

func TestWhatGoesWrongAfterTheHeadersSendsCallsToAStandby(t *testing.T) {
	for name, call := range map[string]func(*standby){
		"an endpoint's status": func(s *standby) { s.json("/fail") },
		"a garbled body":       func(s *standby) { s.json("/garbled") },
		"an endpoint's stall":  func(s *standby) { s.json("/stream") },
		"a stream's stall":     func(s *standby) { s.stream(s.Context(), 2) },
		"a body's stall":       func(s *standby) { do(s.client, s.request(s.Context(), "/stream")) },
	} {
		t.Run(name, func(t *testing.T) { assert.True(t, callsAStandby(t, call)) })
	}
}

func TestStreamsThatStayOpenWinAPriorityBack(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		s := newStandby(w)
		for range 5 {
			s.json("/fail")
		}
		for range 40 {
			w.open(s.client, s.request(w.Context(), "/stream"))
		}
		assert.Less(w, s.far.Load(), int32(5))
	})
}

func TestAPriorityThatHangsIsLeftThoughCallersCancelBeforeTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 50)
		s.run(20, 20)
		s.behave(hung, well)
		served := 0
		for range 100 {
			ctx, cancel := context.WithCancelCause(t.Context())
			time.AfterFunc(200*time.Millisecond, func() { cancel(io.ErrClosedPipe) })
			if do(s.client, newRequest(t, http.MethodGet, "http://service", nil).WithContext(ctx)).err == nil {
				served++
			}
		}
		require.Greater(t, served, 85)
	})
}

func TestAFewInstancesThatRefuseConnectionsSendNothingToAStandby(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		var gone []string
		for n := range 5 {
			gone = append(gone, fmt.Sprint("gone", n))
		}
		s := newStandby(w, gone...)
		for range 200 {
			w.bodies(s.client, 1)
			pass(100 * time.Millisecond)
		}
		assert.Zero(w, s.far.Load())
	})
}

func TestARedirectStaysInItsPriority(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		for _, host := range []string{"a", "b", "far"} {
			mux := http.NewServeMux()
			mux.Handle("/old", http.RedirectHandler("/new", http.StatusFound))
			mux.Handle("/new", answer(200, `"`+host+`"`))
			w.serve(host, mux.ServeHTTP)
		}
		for want, b := range map[string]*hystrixhttp.Balancer{
			"a": w.balancer(hystrixhttp.Fixed("a", "far priority=1")),
			"b": w.balancer(hystrixhttp.Fixed("a", "b", "far priority=1")),
		} {
			service := hystrixhttp.Service{URL: "http://service", Balancer: b, Client: &http.Client{Transport: w.base}}
			got, err := hystrixhttp.JSON[struct{}, string](w.reg, want, service, "GET /old").Execute(w.Context(), struct{}{})
			require.NoError(w, err)
			assert.Equal(w, want, got)
		}
	})
}
