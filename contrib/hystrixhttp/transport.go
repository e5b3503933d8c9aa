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

// NewTransport protects the requests that go through base, or through
// http.DefaultTransport if that is nil. Each host gets a command in reg, named
// after it, at its first request. It panics if an option is invalid.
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
// neither, the error is a net.Error that wraps a *command.Error, or is the cause
// with which the request's context ended.
//
// The timeout bounds each wait on the server until the response's headers, and the idle
// timeout each Read of its body. The call keeps its slot until the body ends, fails or is
// closed. It is over at once if the response is a failure or an upgrade, or has no body.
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
