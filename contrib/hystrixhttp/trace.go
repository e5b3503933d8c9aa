package hystrixhttp

import (
	"context"
	"fmt"
	"net/http/httptrace"
	"net/textproto"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/command"
)

// maxInterim takes the place of net/http's limit on 1xx responses, which a trace turns off.
const maxInterim = 1000

var errInterim = fmt.Errorf("hystrixhttp: the server sent over %d interim responses", maxInterim)

// A tracer tells an attempt how far net/http has got with it. Tracers are used again,
// since making the hooks would cost each request a dozen allocations.
type tracer struct {
	values  context.Context // has the hooks
	attempt atomic.Pointer[attempt]
}

// newTracer keeps any hooks that ctx has.
func newTracer(ctx context.Context) *tracer {
	t := new(tracer)
	tell := func(event func(*attempt)) {
		if a := t.attempt.Load(); a != nil {
			event(a)
		}
	}
	t.values = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:         func(string) { tell((*attempt).seek) },
		DNSStart:        func(httptrace.DNSStartInfo) { tell((*attempt).dial) },
		ConnectStart:    func(_, _ string) { tell((*attempt).dial) },
		GotConn:         func(info httptrace.GotConnInfo) { tell(func(a *attempt) { a.connect(info.Reused) }) },
		Wait100Continue: func() { tell((*attempt).pause) }, // for as long as the base has chosen to
		Got1xxResponse: func(int, textproto.MIMEHeader) (err error) {
			tell(func(a *attempt) {
				if a.restartTimeout(); a.interim.Add(1) > maxInterim {
					err = errInterim
				}
			})
			return err
		},
	})
	return t
}

// startTrace sets the context for the attempt's request.
func (a *attempt) startTrace(ctx context.Context) {
	var t *tracer
	if a.ctx.shared = httptrace.ContextClientTrace(ctx) == nil; !a.ctx.shared {
		t = newTracer(ctx)
	} else if t, _ = a.exchange.connections.tracers.Get().(*tracer); t == nil {
		t = newTracer(context.Background())
	}
	a.ctx.Context, a.ctx.tracer = ctx, t
	t.attempt.Store(a)
}

// endTrace doesn't pass on a tracer that a dial has, since that may outlive the attempt.
func (a *attempt) endTrace() {
	if a.ctx.tracer.attempt.Store(nil); a.ctx.shared && !a.dialed.Load() {
		a.exchange.connections.tracers.Put(a.ctx.tracer)
	}
}

func (a *attempt) restartTimeout() { command.AwaitCaller(a.ctx.Context)() }

// A tracedContext adds a tracer's hooks to a context.
type tracedContext struct {
	context.Context
	tracer *tracer
	shared bool // the tracer has nothing of this context's, so it may serve another
}

func (c *tracedContext) Value(key any) any {
	if v := c.tracer.values.Value(key); v != nil {
		return v
	}
	return c.Context.Value(key)
}

// AfterFunc lets package context derive from this one without a goroutine, as from a command's.
func (c *tracedContext) AfterFunc(f func()) (stop func() bool) {
	if parent, ok := c.Context.(interface{ AfterFunc(func()) func() bool }); ok {
		return parent.AfterFunc(f)
	}
	return context.AfterFunc(c.Context, f)
}
