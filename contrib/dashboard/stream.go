package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

const (
	defaultDelay       = 500 * time.Millisecond
	minDelay, maxDelay = 100 * time.Millisecond, time.Hour
	pingAfter          = 2 * time.Second  // of silence
	stallLimit         = 10 * time.Second // for a client to take one event
	goodbyeLimit       = time.Second      // for it to take the end of the response
)

// A StreamOption configures [NewStream].
type StreamOption func(*stream)

// MaxClients sets how many clients may read the stream at once. Others get status
// 503. The default is 5, as in Hystrix. HEAD takes no slot. It panics unless n is positive.
func MaxClients(n int) StreamOption {
	if n < 1 {
		panic(fmt.Sprintf("dashboard: MaxClients must be at least 1, got %d", n))
	}
	return func(s *stream) { s.slots = make(chan struct{}, n) }
}

// NewStream returns a handler for hystrix.stream: server-sent events in Hystrix's
// format, one for each command, pool and collapser every 500ms, or as often as the
// query parameter "delay" asks, in milliseconds, from 100 to an hour's. A "ping:" line
// fills any two seconds of silence.
//
// A stream outlasts the server's WriteTimeout. It ends when ctx does, when the
// server shuts down, and when its client leaves or blocks a write for ten seconds.
// Middleware that wraps the ResponseWriter must give it an Unwrap method, as for
// [http.ResponseController]. With only Flush, WriteTimeout cuts the stream; with
// neither, the answer is status 500. A stuck client holds up a shutdown for a second at most.
func NewStream(ctx context.Context, reg *command.Registry, options ...StreamOption) http.Handler {
	s := &stream{life: ctx, reg: reg, slots: make(chan struct{}, 5), servers: map[*http.Server]context.Context{}}
	for _, option := range options {
		option(s)
	}
	return s
}

type stream struct {
	life  context.Context
	reg   *command.Registry
	slots chan struct{}

	mu      sync.Mutex
	servers map[*http.Server]context.Context
}

func (s *stream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !allowMethods(w, r, http.MethodGet, http.MethodHead) {
		return
	}
	serving := s.untilShutdown(r)
	if serving.Err() != nil {
		http.Error(w, "the stream has stopped", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream;charset=UTF-8")
	w.Header().Set("Cache-Control", "no-cache, no-store, max-age=0, must-revalidate")
	w.Header().Set("Pragma", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.Method == http.MethodHead {
		return
	}
	select {
	case s.slots <- struct{}{}:
	default:
		http.Error(w, fmt.Sprintf("the stream has its limit of %d clients; dashboard.MaxClients raises it", cap(s.slots)),
			http.StatusServiceUnavailable)
		return
	}
	c := connect(r.Context(), w, func() { <-s.slots })
	defer c.close()
	defer context.AfterFunc(serving, c.drop)()

	if err := c.flush(); errors.Is(err, http.ErrNotSupported) {
		http.Error(w, fmt.Sprintf("can't stream through %T, which has no Unwrap or Flush method", w), http.StatusInternalServerError)
	} else if err == nil {
		s.serve(c, delayOf(r))
	}
}

// untilShutdown returns a context that ends with the handler's own, or when the
// request's server shuts down: Shutdown waits for requests, and cancels none.
func (s *stream) untilShutdown(r *http.Request) context.Context {
	server, ok := r.Context().Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return s.life
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.servers[server] == nil {
		ctx, cancel := context.WithCancel(s.life)
		server.RegisterOnShutdown(cancel)
		s.servers[server] = ctx
	}
	return s.servers[server]
}

// delayOf ignores what isn't a number, as Hystrix does.
func delayOf(r *http.Request) time.Duration {
	ms, err := strconv.ParseInt(r.URL.Query().Get("delay"), 10, 32)
	if err != nil {
		return defaultDelay
	}
	return min(max(time.Duration(ms)*time.Millisecond, minDelay), maxDelay)
}

func (s *stream) serve(c *client, delay time.Duration) {
	due, quiet := time.NewTicker(delay), time.NewTimer(pingAfter)
	defer due.Stop()
	defer quiet.Stop()
	for err := s.sendSnapshot(c); err == nil && c.flush() == nil; {
		quiet.Reset(pingAfter)
		select {
		case <-due.C:
			err = s.sendSnapshot(c)
		case <-quiet.C:
			err = c.send("ping", nil)
		case <-c.ctx.Done():
			return
		}
	}
}

func (s *stream) sendSnapshot(c *client) error {
	snapshot := s.reg.Snapshot()
	if len(snapshot.Commands)+len(snapshot.Pools)+len(snapshot.Collapsers) == 0 {
		return c.send("ping", nil)
	}
	for event := range classicEvents(&snapshot) {
		data, err := json.Marshal(event) // on one line, whatever the names hold
		if err != nil {
			return err
		}
		if err := c.send("data", data); err != nil {
			return err
		}
	}
	return nil
}
