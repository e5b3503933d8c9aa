package hystrixhttp

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// OtherHosts is the command that counts the requests of hosts which find [MaxCommands]
// reached, and no other host idle.
const OtherHosts = "(other hosts)"

// A Transport is an http.RoundTripper that makes each request a call of a command.
// It is safe for concurrent use, and needs no closing.
type Transport struct {
	config
	base        http.RoundTripper
	connections connections
	openBodies  atomic.Int64
	command     *hystrix.Command[*exchange, *attempt]
}

// withDefaults suits a client that was busy before it was wrapped. Any option or property overrides them.
func withDefaults(options ...command.Option) []command.Option {
	return append([]command.Option{command.Defaults(command.ColdBurst(500), command.MaxConcurrentIfQueued(1000), command.IdleTimeout(time.Minute))}, options...)
}

// NewTransport protects the requests that go through base, or through http.DefaultTransport
// if that is nil. It panics if an option is invalid.
//
// Each host gets a command in reg, named after it, at its first request. If other code
// defines that command with options that disagree, its requests fail with an error that
// names the setting.
//
// With an *http.Transport as the base, a request runs on the caller's goroutine, still
// within the pool's limit. With any other base, or a body that has no GetBody, it gets a
// goroutine, so that the caller can leave at the timeout even if the base doesn't.
//
// After requests on a reused connection have gone unanswered for half a second, the next
// one to that host asks for its connection to be closed. So an HTTP/2 connection that has
// died silently is replaced, and no request on a live one is cut off.
func NewTransport(reg *command.Registry, base http.RoundTripper, options ...Option) *Transport {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &Transport{base: base}
	for _, option := range options {
		option.apply(&t.config)
	}
	run := func(ctx context.Context, x *exchange) (*attempt, error) { return x.run(ctx) }
	t.command = hystrix.NewCommand(reg, OtherHosts, run, withDefaults(append(t.options, command.Template())...)...).
		WithKey(func(x *exchange) string { return x.name }, t.keyOptions...).
		WithRepeatable((*exchange).repeatable).
		WithInline(func(x *exchange) bool { return x.standard() != nil && x.replayable() }).
		WithDiscard((*attempt).discard)
	if t.fallback != nil {
		t.command = t.command.WithFallback(fallBack)
	}
	return t
}

// RoundTrip returns the response, whatever its status, or else the fallback's. With
// neither, the error is a net.Error that wraps a *command.Error, so errors.Is finds
// command.ErrTimeout, breaker.ErrOpen or the base's own error, and url.Error's Timeout
// works as usual. If the request's context ended, the error is its cause. Every response
// that the caller doesn't get is closed.
//
// # Until the headers
//
// The timeout bounds each wait on the server until the response's headers. It starts anew:
//
//   - at each 32 KB of the request's body that the connection takes;
//   - at each 1xx response, up to 1,000;
//   - while the request waits for one of MaxConnsPerHost connections, whenever the host
//     makes progress with another of the transport's requests.
//
// It is stopped while the request's body waits for your code, which the request's context
// bounds, and while the base waits for 100 Continue, which ExpectContinueTimeout bounds.
//
// # The body
//
// The idle timeout bounds each Read of the response's body. Time between reads doesn't
// count. Unless an option or a property sets the idle timeout, neither does time in which
// the request's body waits for your code, and a text/event-stream has none.
//
// The call keeps its slot until the body ends, fails or is closed, or the request's context
// ends, and its outcome and latency are recorded then. It is over before RoundTrip returns
// if the response:
//
//   - has no body: HEAD, 204, 304 or a length of zero;
//   - is a failure, whose body still has the idle timeout;
//   - is a 101, whose body can be written to and has no idle timeout.
//
// Once 100 bodies are unfinished, the transport reads up to 32 KB of each new one ahead, so
// short bodies that nobody closes don't fill the pool. A longer one that is forgotten is
// closed within five seconds of its garbage collection, and its call is cancelled.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		closeBody(req.Body)
		return nil, errors.New("hystrixhttp: the request has no URL")
	}
	host := strings.ToLower(req.URL.Host)
	x := newExchange(req, t.base, &t.connections)
	x.transport, x.name, x.balancer = t, t.commandName(req, host), t.balancers[host]
	defer x.end()
	ctx := req.Context()
	switch a, lease, err := t.command.Hold(ctx, x); {
	case a != nil:
		return a.handOver(lease), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return nil, netError{err}
	}
}

func (t *Transport) commandName(req *http.Request, host string) string {
	if t.name != nil {
		if name := t.name(req); name != "" {
			return name
		}
	}
	return host
}

// CloseIdleConnections is passed on to the base transport, if that has the method.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}
