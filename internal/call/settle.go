package call

import (
	"context"
	"errors"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
)

// Refuse settles a call that one of its own protections turned away, and returns err.
func (c *Call) Refuse(e event.Event, err error) error {
	c.mu.Lock()
	c.recordLocked(c.readyLocked(), e, err)
	rest := c.closeWatchLocked(ending{})
	c.mu.Unlock()
	rest.run()
	c.tellOutcome(e, err)
	return err
}

// Settle is given the error with which the function, or the wait for it, ended.
// It decides the outcome, ends the function's context, and returns the error for
// the next stage out. On a settled call it just returns err.
func (c *Call) Settle(err error) error {
	if c.end != 0 {
		return err
	}
	return c.settle(err)
}

func (c *Call) settle(err error) error {
	now := c.overAt()
	if err == nil && c.Err() == nil && c.succeed(now) {
		return nil
	}
	return c.judge(now, err)
}

// succeed is judge's fast path. It records success unless the timeout has passed.
func (c *Call) succeed(now clock.Instant) bool {
	c.mu.Lock()
	if c.expiredLocked(now) {
		c.mu.Unlock()
		return false
	}
	c.recordLocked(now, event.Success, nil)
	if w := c.watch.Load(); w != nil && !w.ended.Load() {
		defer w.endLocked(c.endingLocked(ending{})).run()
	}
	c.mu.Unlock()
	return true
}

// recordLocked ends the call. A held call that went well gets its outcome from its lease.
func (c *Call) recordLocked(now clock.Instant, e event.Event, cause error) {
	c.end, c.cause, c.plain = now, cause, c.detail == &noDetail
	if e == event.Success && c.ownsLease() {
		c.leased, e = true, event.Emit
		if c.sent == 0 {
			c.sent, c.firstValue = 1, now
		}
	}
	c.Note(e)
}

func (c *Call) judge(now clock.Instant, err error) error {
	gone, kind, answered := c.departure(now, err != nil), event.Success, false
	var theirs ending
	if gone.err != nil {
		theirs = c.leaving(c.Err() != nil)
	} else if err != nil && c.runningAt(now) {
		kind, answered = c.classify(err)
	}

	c.mu.Lock()
	e, cause := c.judgeLocked(now, gone, err, kind)
	c.recordLocked(now, e, cause)
	// A value that its caller didn't wait for is an answer all the same, if it came in time.
	c.answered = answered && e == kind || e == event.Cancelled && c.result != nil && !c.expiredLocked(now)
	if gone.overdue {
		c.detailLocked().overdue = true
	}
	var late Value
	if e != event.Success {
		late, c.result = c.result, nil
	}
	left, rest := c.left, c.closeWatchLocked(theirs)
	c.mu.Unlock()

	rest.run()
	c.tellOutcome(e, cause)
	if late != nil {
		c.Discard(late)
	}
	if e != event.Success && c.ownsLease() {
		c.holder.forfeit()
	}
	if left {
		return gone.err
	}
	return cause
}

// classify returns the event that an error of the function stands for, and whether it is an answer.
func (c *Call) classify(err error) (_ event.Event, answered bool) {
	switch e, enclosed := c.enclosedEvent(err); {
	case enclosed:
		return e, false
	case fault.IsRejection(err):
		return event.Rejected, false
	case c.isAnswer(err):
		return event.BadRequest, true
	case c.IsBadRequest(err):
		return event.BadRequest, false
	}
	return event.Failure, false
}

// judgeLocked is given the kind of err, which holds unless something came first.
func (c *Call) judgeLocked(now clock.Instant, gone departure, err error, kind event.Event) (event.Event, error) {
	switch {
	case err == ErrUnwound && c.sending: //nolint:errorlint // never wrapped
		return event.Cancelled, context.Canceled
	case c.satisfied:
		return event.Success, nil
	case c.timedOut || gone.err == nil && c.expiredLocked(now):
		c.timedOut = true
		_, cause := c.limitLocked()
		return event.Timeout, cause
	case c.enclosed != nil && c.enclosed.outlived != nil:
		return event.Timeout, c.enclosed.outlived
	case gone.err != nil:
		c.left = true
		return gone.verdict(c.sent > 0)
	}
	return kind, err
}

// ErrUnwound is the error of a call that never returned to its caller.
var ErrUnwound = errors.New("the call was cut short by runtime.Goexit or its subscriber's panic")

// Unwind is deferred by whoever needs the call settled. It does that for a call
// which a subscriber's panic, or runtime.Goexit, has cut short.
func (c *Call) Unwind() {
	if c.end == 0 {
		_ = c.Settle(ErrUnwound)
	}
}

func (c *Call) closeWatchLocked(theirs ending) (rest aftermath) {
	if w := c.watch.Load(); w != nil {
		rest = w.endLocked(c.endingLocked(theirs))
	}
	return rest
}

// NeedsFallback reports whether a settled call went wrong with its caller still there.
func (c *Call) NeedsFallback() bool {
	switch c.Events().Outcome() {
	case event.OutcomeFailure, event.OutcomeTimeout, event.OutcomeRejected, event.OutcomeShortCircuited:
		return !c.left
	}
	return false
}

// Failure describes a call that went wrong, for the error that its caller or its fallback gets.
func (c *Call) Failure(cause, fallbackErr error) fault.Failure {
	f := fault.Failure{Command: c.Name(), Events: c.Events(), Cause: cause, FallbackErr: fallbackErr}
	if c.countsValues() {
		f.Sent = c.Sent()
	}
	return f
}
