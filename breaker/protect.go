package breaker

import (
	"errors"
	"fmt"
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
	// Reason and Health are the rule and the counts that opened the circuit.
	Reason Reason
	Health Health
	// NextProbe is when another call will be admitted, at the latest. It is zero if the circuit is forced open.
	NextProbe time.Time
}

func (e *OpenError) Error() string {
	if e.NextProbe.IsZero() {
		return "short-circuited: the circuit is forced open"
	}
	return fmt.Sprintf("short-circuited: the circuit is open (%s: %v), and the next probe is due by %s",
		e.Reason, e.Health, e.NextProbe.UTC().Format("2006-01-02T15:04:05.000Z"))
}

// Unwrap returns [ErrOpen].
func (e *OpenError) Unwrap() error { return ErrOpen }

// Protect subscribes to src if b admits the call, and otherwise fails at once with
// an [*OpenError]. Each subscription counts once, by what it shows of the dependency, as
// a command's call does. It panics if b is nil.
//
// Streams that share a breaker share a circuit. Put Timeout inside Protect, so that it
// counts as an error. From outside, it is the caller cancelling.
func Protect[T any](src observable.Observable[T], b *Breaker) observable.Observable[T] {
	if b == nil {
		panic("breaker: Protect needs a breaker, got nil" + fault.BreakerLookup.Hint())
	}
	return call.Operator(src, call.Protection{Stage: call.Breaker, Monitor: &b.monitor, Run: b.protect})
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
	if int64(c.Start()) >= b.nextLook.Load() && b.gate.Load().state == Closed {
		b.look(c)
	}
	switch g = b.gate.Load(); {
	case g.state == Closed:
		return g, nil, nil
	case g.state == Open && !g.isDue(c):
		return g, nil, g.refusal
	}
	return b.admitProbe(c, g)
}
