package scheduler

import (
	"errors"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// A slot is a call's place in a pool or a semaphore.
type slot struct {
	gate   *limit.Gate
	ticket limit.Ticket
}

// awaitSlot is for a call that didn't get straight in. If g refuses it, that is its outcome.
func awaitSlot(c *call.Call, g *limit.Gate, rejection event.Event) (ticket limit.Ticket, refused bool, err error) {
	ticket, place, err := g.Enter(c.Caller())
	if place == nil && err == nil {
		c.Admitted(ticket.Mark)
		return ticket, false, nil
	}
	if place != nil {
		stream.Attached(c.Run())
		err = c.AwaitTurn(func() (err error) {
			ticket, err = g.Await(c.Run(), place)
			return err
		})
	}
	switch {
	case err == nil:
		c.Waited()
		c.Admitted(ticket.Mark)
		if !c.Outlasts(clock.Now()) { // the slot came free at the very instant that time ran out
			g.Return(ticket)
			err = observable.ErrTimeout
		}
	case errors.Is(err, ErrRejected):
		return ticket, true, c.Refuse(rejection, err)
	}
	return ticket, false, err
}

// report tells an adaptive limit how the call's wait for its first answer has ended.
func (s slot) report(c *call.Call, err error) {
	if s.gate.Watches(s.ticket) {
		took, how := c.FirstWait(&s.ticket, err)
		s.gate.End(s.ticket, took, how)
	}
}

// stream calls run. The first value is the stream's answer, and parks the slot for the rest of it.
func (s slot) stream(c *call.Call, next func(call.Value) bool, run func(next func(call.Value) bool) error) error {
	answered := false
	defer func() {
		if answered {
			s.gate.Park(-1)
		}
	}()
	err := run(func(v call.Value) bool {
		if !answered {
			answered = true
			s.report(c, nil)
			s.gate.Park(1)
		}
		return next(v)
	})
	if !answered {
		s.report(c, err)
	}
	return err
}

// runInline runs the rest of the link on this goroutine, and then returns the slot to b.
func (s slot) runInline(c *call.Call, b call.Bulkhead, inner *call.Link, next func(call.Value) bool) error {
	defer c.ReleaseSlot(b)
	if next != nil {
		return s.stream(c, next, func(next func(call.Value) bool) error { return inner.Run(c, next) })
	}
	err := inner.Run(c, nil)
	s.report(c, err)
	return err
}
