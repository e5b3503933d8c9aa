package call

import (
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/limit"
)

// A Bulkhead has slots that can be had without waiting.
type Bulkhead interface {
	TryAcquire() bool
	Release()
	// These are limit.Gate's.
	Park(delta int)
	Pause(mark limit.Mark, admitted clock.Instant)
}

// TakeSlot makes its caller responsible for the call's slot, and returns the bulkhead, if any.
func (c *Call) TakeSlot() Bulkhead {
	c.slotTaken = true
	return c.link.bulkhead
}

// EnclosingBulkhead returns the bulkhead of the link around this one, or nil.
func (c *Call) EnclosingBulkhead() Bulkhead {
	if outer := c.relatives().enclosing; outer != nil {
		return outer.link.bulkhead
	}
	return nil
}

// ReleaseSlot returns the call's slot, unless a hedge has taken charge of it.
func (c *Call) ReleaseSlot(b Bulkhead) {
	if !c.slotTaken {
		c.Release(b)
	}
}

// Release returns a slot that the call or one of its hedges held, unless its lease needs it.
func (c *Call) Release(slot Bulkhead) {
	if lease := c.lease(); lease == nil || !lease.keepSlot(slot) {
		slot.Release()
	}
}

// parkLocked parks the call's slot for as long as its function waits on its caller.
func (c *Call) parkLocked() {
	running := c.functions > 0 || c.enclosed != nil && len(c.enclosed.running) > 0
	switch paused := c.pauses > 0 && c.sent == 0 && running && c.link.bulkhead != nil; {
	case paused && !c.parked:
		c.parked = true
		if c.mark != 0 {
			c.link.bulkhead.Pause(c.mark, c.readyLocked())
			c.mark = 0
		}
		c.link.bulkhead.Park(1)
	case !paused && c.parked:
		c.parked = false
		c.link.bulkhead.Park(-1)
	}
}

// Caller describes the call to its bulkhead.
func (c *Call) Caller() limit.Caller {
	holdsSlot := func(outer *Call) bool { return outer.link.bulkhead == c.link.bulkhead && outer.runningAt(c.start) }
	caller := limit.Caller{
		Priority: limit.PriorityOf(c), Deadline: c.expiry(), ColdBurst: limit.ColdBurst,
		Nested: slices.ContainsFunc(c.Callers(), holdsSlot),
	}
	if command := c.link.command; command != nil {
		caller.ColdBurst = command.ColdBurst
	}
	return caller
}

// Admitted is given the mark of the call's ticket, before its function starts.
func (c *Call) Admitted(mark limit.Mark) { c.mark = mark }

// FirstWait returns how the wait for the first answer has ended, just now and with err, and how
// long the dependency had by then. It brings the ticket's mark up to date.
func (c *Call) FirstWait(ticket *limit.Ticket, err error) (took time.Duration, how limit.Ending) {
	now := clock.Now()
	c.mu.Lock()
	took, expired := now.Sub(c.readyLocked()), c.expiredLocked(now)
	ticket.Mark, c.mark = c.mark, 0
	c.mu.Unlock()
	switch {
	case expired || c.enclosedTimedOut(err) || c.departure(now, err != nil).err != nil:
		return took, limit.Lost
	case err == nil || c.isAnswer(err):
		return took, limit.Answered
	}
	return took, limit.Failed
}
