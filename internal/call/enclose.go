package call

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// enclosed is what a call has learnt from the links beneath its function. Their
// errors reach it through operators that know nothing of outcomes.
type enclosed struct {
	running  []*Call // those that have yet to return
	outlived error   // the timeout of one that expired before the caller left, and returned after
	begun    bool
	attempts bool                  // they are the call's own timed attempts, so its wait runs through them all
	last     *Evidence             // of the latest that timed out or was left
	refusals map[event.Event]error // the latest error of each way in which a protection stepped in
}

func (e *enclosed) evidence() *Evidence {
	if e == nil {
		return nil
	}
	return e.last
}

// idle reports whether the function may be busy with something other than the dependency.
// It holds only while no enclosed call is running.
func (e *enclosed) idle() bool { return e != nil && !e.attempts && e.last == nil }

type recordKey struct{}

// recordIn returns the call whose function was given ctx, or one that ctx derives from.
func recordIn(ctx context.Context) *Call {
	c, _ := ctx.Value(recordKey{}).(*Call)
	return c
}

// newCall returns the record for a subscription to l that is not a command's whole chain.
func (l *Link) newCall(ctx context.Context) *Call {
	all := &struct {
		call   Call
		link   Link
		detail detail
		alarm  Alarm
	}{link: *l, alarm: Alarm{single: true}}
	c := &all.call
	all.link.alarm = &all.alarm
	c.Init(ctx, &all.link)
	c.detail = &all.detail

	outer := recordIn(ctx)
	if l.owner != nil && (outer == nil || !outer.link.encloses || outer.top() != l.owner) {
		outer = l.owner
	}
	if outer == nil || !outer.link.encloses { // what a command's function does is its own business
		return c
	}
	c.relate().enclosing = outer.Root()
	defer c.join() // once the record is complete
	if c.attemptOf() != nil && l.discard == nil {
		all.link.discard = outer.link.discard
	}
	if command := outer.link.command; command != nil {
		top := outer.top()
		c.commandTop, c.holder = top, top.lease()
		c.Frame, c.Inline = top.Frame, top.Inline && !l.encloses
		all.link.command, all.link.alarm = command, command.Alarm
		all.link.monitor = cmp.Or(l.monitor, outer.link.monitor)
	}
	return c
}

// join lists c in the enclosing call, until leave.
func (c *Call) join() {
	for outer := c.enclosing; outer != nil && c.link.limits != nil; outer = outer.relatives().enclosing {
		if m := outer.link.monitor; m != nil {
			m.timeout.Store(int64(c.link.limits.first))
		}
	}
	outer := c.enclosing
	outer.mu.Lock()
	defer outer.mu.Unlock()
	inner := outer.enclosedLocked()
	inner.running, inner.attempts = append(inner.running, c), c.attemptOf() != nil
	// The dependency's work begins when c's protections let it, which may be never.
	if !inner.begun && outer.end == 0 && outer.sent == 0 {
		outer.began = false
	}
}

func (c *Call) leave() {
	if outer := c.relatives().enclosing; outer != nil {
		outer.mu.Lock()
		defer outer.mu.Unlock()
		outer.enclosed.running = slices.DeleteFunc(outer.enclosed.running, func(other *Call) bool { return other == c })
		outer.parkLocked()
	}
}

// oldestEnclosed returns the first of the enclosed calls that are running, or nil.
// Timed attempts are left out, since the oldest may be a hedge that has lost.
func (c *Call) oldestEnclosed() *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.enclosed == nil || c.enclosed.attempts || len(c.enclosed.running) == 0 {
		return nil
	}
	return c.enclosed.running[0]
}

// top returns the command's own record, or outside a command c's root.
func (c *Call) top() *Call {
	if top := c.relatives().commandTop; top != nil {
		return top
	}
	return c.Root()
}

func (c *Call) enclosedLocked() *enclosed {
	if c.enclosed == nil {
		c.detailLocked().enclosed = new(enclosed)
	}
	return c.enclosed
}

// tellBegun tells the enclosing calls that the dependency's work began at ready, so
// that the wait for it doesn't pass for latency.
func (c *Call) tellBegun(ready clock.Instant, waited bool) {
	for outer := c.relatives().enclosing; outer != nil; outer = outer.relatives().enclosing {
		outer.mu.Lock()
		inner := outer.enclosedLocked()
		if inner.last = nil; !inner.begun && outer.end == 0 {
			inner.begun, outer.began = true, true
			if outer.sent == 0 {
				outer.queued = outer.queued || outer.deadline != clock.Never && waited
				outer.waited = ready.Sub(outer.start)
			}
		}
		outer.mu.Unlock()
	}
}

// tellOutcome tells the enclosing call, if any, that a protection has stepped in or the caller has left.
func (c *Call) tellOutcome(e event.Event, cause error) {
	outer := c.relatives().enclosing
	nestedTimeout := outer != nil && e == event.Failure && errors.Is(cause, fault.ErrTimeout) // it may have waited for a slot
	if outer == nil || e != event.Timeout && e != event.Cancelled && !event.Refusals.Has(e) && !nestedTimeout {
		return
	}
	evidence, outlived := c.Evidence(), e == event.Timeout && outer.Err() != nil
	outer.mu.Lock()
	defer outer.mu.Unlock()
	inner := outer.enclosedLocked()
	if !event.Refusals.Has(e) {
		inner.last = &evidence
	}
	if outlived {
		inner.outlived = cause
	}
	if e == event.Cancelled || nestedTimeout {
		return
	}
	if inner.refusals == nil {
		inner.refusals = map[event.Event]error{}
	}
	inner.refusals[e] = cause
}

// enclosedEvent returns the event of the enclosed protection whose error err is.
func (c *Call) enclosedEvent(err error) (event.Event, bool) {
	var causes [event.Count]error
	c.mu.Lock()
	if c.enclosed != nil {
		for e, cause := range c.enclosed.refusals {
			causes[e] = cause
		}
	}
	c.mu.Unlock()
	for e, cause := range causes {
		if cause != nil && fault.Carries(err, cause) {
			return event.Event(e), true
		}
	}
	return 0, false
}

func (c *Call) enclosedTimedOut(err error) bool {
	if err == nil || !c.link.encloses {
		return false
	}
	e, enclosed := c.enclosedEvent(err)
	return enclosed && e == event.Timeout
}

// around returns the call that c is a part of: the one that encloses it, or an instance's service. It may be nil.
func (c *Call) around() *Call {
	own := c.Root().relatives()
	return cmp.Or(own.enclosing, own.service)
}

// Abandoned returns a channel that is closed when the caller has left. An enclosing
// call that has merely had enough is still there.
func (c *Call) Abandoned() <-chan struct{} {
	for c.relatives().enclosing != nil && stream.HadEnough(c) {
		c = c.enclosing
	}
	return c.Done()
}
