package call

import (
	"cmp"
	"errors"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Finding is what a call has shown of its dependency.
type Finding uint8

// The findings.
const (
	Nothing    Finding = iota // a refusal, a bad request, or a caller who left while nobody waited on the dependency
	Answered                  // it answered, or had delivered when its reader left
	Failed                    // it gave an error, or had the whole timeout and used it up
	Unanswered                // the caller left before its first answer
	Stalled                   // it had delivered, and the caller's deadline ended a wait for more
	CutShort                  // its time ran out, but some had gone on waiting for a turn
	CrowdedOut                // the call, or one that it made, found no room
)

// Evidence is what a settled call can tell a breaker. The breaker weighs it.
type Evidence struct {
	Finding Finding
	// Latency is the wait for the first answer, if there was one.
	Latency time.Duration
	// Took is the wait that the call's end cut off.
	Took time.Duration
	// Gap is the longest wait after the first answer that did end.
	Gap       time.Duration
	Delivered bool // something had come before the end
	Left      bool // the caller left, and didn't see the end
	TimedOut  bool
	Deadline  bool // it left because its deadline expired
}

// A wait is the state of a call's waiting on its dependency.
type wait struct {
	since      clock.Instant // zero if it isn't waiting
	heldUp     time.Duration // how much of it went on nested calls' waits for their turn
	delivered  bool
	first, gap time.Duration // the wait before the first delivery, and the longest since
	hasResult  bool          // a lease, whose result is an answer of a kind
	quiet      bool          // the user has said that any pause is normal
}

// currentWait returns how c is waiting, or was at its end. An instance's caller is its
// service's function, so it waits as that does.
func (c *Call) currentWait() wait {
	if service := c.relatives().service; service != nil {
		w := service.Root().currentWait()
		if w.since != 0 {
			w.since = max(w.since, c.start)
		}
		return w
	}
	if lease := c.lease(); lease != nil {
		if w, open := lease.currentWait(); open {
			return w
		}
	}
	if inner := c.oldestEnclosed(); inner != nil { // it knows best when the dependency is at work
		return inner.currentWait()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := wait{delivered: c.sent > 0, gap: c.gap, quiet: c.quiet()}
	if c.began && !c.sending && !c.enclosed.idle() {
		w.since = max(c.readyLocked(), c.resumed)
		if c.nested != nil {
			w.heldUp = c.nested.within(w.since, cmp.Or(c.end, clock.Now()))
		}
	}
	return w
}

// Evidence returns what a settled call has shown.
func (c *Call) Evidence() Evidence {
	w, latency, events := c.currentWait(), c.Latency(), c.Events()
	c.mu.Lock()
	began, queued, answered, end, cause, inner := c.began, c.queued, c.answered, c.end, c.cause, c.enclosed.evidence()
	e := Evidence{Latency: latency + w.first, Gap: w.gap, Delivered: w.delivered, Left: c.left || c.satisfied, TimedOut: events.Has(event.Timeout), Deadline: c.overdue}
	switch {
	case inner == nil:
	case c.enclosed.attempts && (!e.TimedOut || c.sent > 0):
		inner = nil // an attempt knows only its part of the wait, and may be a hedge that lost
	case !e.TimedOut && len(c.enclosed.running) > 0:
		inner = nil // the caller has left a hedged attempt that has yet to say so, and this is an earlier one's
	}
	c.mu.Unlock()
	if w.since != 0 {
		e.Took = max(0, end.Sub(w.since)-w.heldUp)
	}

	switch timedOut := e.TimedOut; {
	case answered, events.Has(event.Success):
		e.Finding = Answered
	case events.Has(event.PoolRejected), events.Has(event.SemaphoreRejected), events.Has(event.Failure) && fault.IsLocalRefusal(cause):
		e.Finding = CrowdedOut
	case events.Has(event.Failure) && w.heldUp > 0 && errors.Is(cause, fault.ErrTimeout):
		e.Finding = CutShort
	case events.Has(event.Failure):
		e.Finding = Failed
	case !timedOut && !events.Has(event.Cancelled):
	case inner != nil && (!timedOut || inner.TimedOut):
		return *inner // it was closer to the function
	case !began && (timedOut || queued):
		e.Finding = CrowdedOut
	case w.heldUp > 0 && (timedOut || !w.delivered), timedOut && !w.delivered && c.hadPartOfTimeout():
		e.Finding = CutShort
	case timedOut:
		e.Finding = Failed
	default:
		e.Finding = w.abandoned(e.Deadline)
	}
	return e
}

// abandoned says what it shows that a caller has left during w.
func (w wait) abandoned(byDeadline bool) Finding {
	switch waiting := w.since != 0; {
	case w.delivered && waiting && byDeadline && !w.quiet:
		return Stalled
	case w.delivered, w.hasResult && (!waiting || w.quiet):
		return Answered
	case waiting:
		return Unanswered
	}
	return Nothing
}

// hadPartOfTimeout reports whether some of the timeout went on a wait for a slot, or,
// for an instance, on the attempts at other instances.
func (c *Call) hadPartOfTimeout() bool {
	c.mu.Lock()
	queued, overtaken := c.queued, c.cause == errOvertaken //nolint:errorlint // never wrapped
	c.mu.Unlock()
	service := c.relatives().service
	if service == nil || overtaken {
		return queued
	}
	return service.Root().sharedTimeout()
}

// sharedTimeout reports whether the timeout that ended a service's call had gone in part on
// something other than its latest instance.
func (c *Call) sharedTimeout() bool {
	c.mu.Lock()
	shared, timedOut := c.queued || c.instances > 1, c.timedOut
	c.mu.Unlock()
	whole := c.attemptOf()
	return shared || whole != nil && !timedOut && whole.sharedTimeout()
}

// Allowance returns how long the caller is ready to wait for the first answer, by its
// deadline and the timeout.
func (c *Call) Allowance() time.Duration {
	allowance := c.Timeout()
	if until := scope.WantedUntil(c.Context, c.start); until != clock.Never {
		allowance = min(allowance, until.Sub(c.start))
	}
	return allowance
}

// Delivering reports whether a call that is going on has had an answer, and is in no
// pause that began before since. With lenient, a held result will do for an answer even
// if the dependency has yet to speak, as long as nobody is waiting for that.
func (c *Call) Delivering(now, since clock.Instant, lenient bool) bool {
	if inner := c.oldestEnclosed(); inner != nil && !inner.Delivering(now, since, lenient) {
		return false
	}
	w := c.currentWait()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.leased && !w.delivered && !w.hasResult: // its deadline may still be being set, without the lock
		return false
	case !c.leased && (c.end != 0 || c.expiredLocked(now)):
		return false
	case w.since == 0, w.quiet:
		return w.delivered || w.hasResult || c.leased && lenient
	}
	return w.delivered && w.since >= since
}

// Callers returns the calls from within whose functions c was made, innermost first.
func (c *Call) Callers() (callers []*Call) {
	for caller := recordIn(c.Context); caller != nil; caller = recordIn(caller.Context) {
		callers = append(callers, caller.Root())
	}
	return callers
}
