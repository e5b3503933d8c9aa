package breaker

import (
	"errors"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/observable"
)

// ErrOpen matches the error of a call that a circuit refused, an [*OpenError].
var ErrOpen = errors.New("the circuit is open")

// An OpenError is a circuit's refusal.
type OpenError struct {
	// NextProbe is when another call will be admitted, unless a probe that is
	// running ends sooner. It is zero if the circuit is forced open.
	NextProbe time.Time
}

func (e *OpenError) Error() string {
	if e.NextProbe.IsZero() {
		return "short-circuited: the circuit is forced open"
	}
	return "short-circuited: the circuit is open, and the next probe is due at " +
		e.NextProbe.UTC().Format("2006-01-02T15:04:05.000Z")
}

// Unwrap returns [ErrOpen].
func (e *OpenError) Unwrap() error { return ErrOpen }

// Protect subscribes to src if b admits the call, and otherwise fails at once with
// an [*OpenError]. Each subscription counts once, by how it ends: completing, or
// a subscriber having had enough, is a success and an error is an error. A bad
// request, a refusal by a rate limit or by command.Reject, or the end of the context,
// counts neither way. It panics if b is nil.
func Protect[T any](src observable.Observable[T], b *Breaker) observable.Observable[T] {
	if b == nil {
		panic("breaker: Protect needs a breaker, got nil" + fault.BreakerLookup.Hint())
	}
	return call.Operator(src, call.Protection{Stage: call.Breaker, Run: b.protect})
}

func (b *Breaker) protect(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	g, p, refusal := b.admit(c)
	if refusal != nil {
		return c.Refuse(event.ShortCircuited, refusal)
	}
	defer b.record(c, g, p)
	return c.Settle(inner.Run(c, next))
}

func (b *Breaker) admit(c *call.Call) (g *gate, p *probe, refusal error) {
	g = b.gate.Load()
	switch {
	case g.state == Closed:
		return g, nil, nil
	case c.Start() < g.shutUntil:
		return g, nil, g.refusal
	}
	return b.admitProbe(c)
}

func (b *Breaker) record(c *call.Call, g *gate, p *probe) {
	if c.Leased() {
		c.AfterLease(func(error) { b.record(c, g, p) })
		return
	}
	c.Unwind()
	if p == nil && g.slowCall == 0 && c.Events().Has(event.Success) && b.countClean(g.generation, c.End()) {
		return
	}
	switch t := g.tally(c); {
	case p != nil:
		b.judge(p, c.End(), t)
	case t != tally{}:
		b.count(g.generation, c.End(), t)
	}
}

// unhealthy are the events that count against the dependency.
const unhealthy event.Set = 1<<event.Failure | 1<<event.Timeout | 1<<event.PoolRejected | 1<<event.SemaphoreRejected

// tally says what a settled call means for health.
func (g *gate) tally(c *call.Call) tally {
	events := c.Events()
	switch {
	case events.Has(event.Success):
		return g.timed(c, tally{calls: 1})
	case events&unhealthy != 0:
		return g.timed(c, tally{calls: 1, errors: 1})
	case events.Outcome() == event.OutcomeCancelled:
		t := g.timed(c, tally{})
		t.abandoned = t.slow
		return t
	}
	return tally{}
}

// timed marks t as slow if c was.
func (g *gate) timed(c *call.Call, t tally) tally {
	if g.slowCall > 0 && c.Latency() >= g.slowCall {
		t.slow = 1
	}
	return t
}
