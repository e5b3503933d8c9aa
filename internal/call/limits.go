package call

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/fault"
)

// Forever is a timeout that never expires.
const Forever time.Duration = math.MaxInt64

// Limits bound the wait for a call's first value and for each later one.
type Limits struct {
	first, idle       time.Duration
	firstErr, idleErr error
	quiet             bool // the user has turned the idle timeout off, so any pause is normal
	ofAttempt         bool // it bounds one attempt, and leaves later values to the limits around it
}

// NewLimits returns limits to be shared by many calls. idleSet says that the user chose idle.
func NewLimits(first, idle time.Duration, idleSet bool) *Limits {
	kinds := []error{fault.ErrTimeout}
	return &Limits{
		first: first, idle: idle, quiet: idleSet && idle == Forever,
		firstErr: &fault.Limit{Kinds: kinds, Option: "command.Timeout", Text: fmt.Sprintf("timed out after %v", first)},
		idleErr:  &fault.Limit{Kinds: kinds, Option: "command.IdleTimeout", Text: fmt.Sprintf("timed out after %v without another value", idle)},
	}
}

// NewAttemptLimits returns limits on the wait for one attempt's first value.
func NewAttemptLimits(first time.Duration) *Limits {
	return &Limits{first: first, idle: Forever, ofAttempt: true, firstErr: &fault.Limit{
		Kinds: []error{fault.ErrTimeout}, Option: "command.AttemptTimeout", Text: fmt.Sprintf("timed out after %v in one attempt", first),
	}}
}

// Protection returns the timeout that keeps the limits.
func (l *Limits) Protection() Protection {
	return Protection{Stage: Timeout, Limits: l, Run: func(c *Call, inner *Link, next func(Value) bool) error {
		c.deadline = c.readyLocked().Add(l.first) // nobody else reads it until the function starts
		return c.Settle(inner.Run(c, next))
	}}
}

func (l *Limits) isQuiet() bool { return l != nil && l.quiet }

// attemptOf returns the call that c is one timed attempt of, or nil.
func (c *Call) attemptOf() *Call {
	if limits := c.link.limits; limits == nil || !limits.ofAttempt {
		return nil
	}
	return c.relatives().enclosing
}

// attempter returns the call or the hedge that made c, if c is a timed attempt, and otherwise c.
func (c *Call) attempter() *Call {
	if c.attemptOf() == nil {
		return c
	}
	return recordIn(c.Context)
}

// quiet reports whether the user has said that any pause between c's values is normal.
func (c *Call) quiet() bool { return cmp.Or(c.attemptOf(), c).link.limits.isQuiet() }

// Timeout returns the limit on the wait for the first value, which may be Forever.
// An instance has its service's.
func (c *Call) Timeout() time.Duration {
	if service := c.relatives().service; service != nil {
		return service.Root().Timeout()
	}
	limits := c.link.limits
	if whole := c.attemptOf(); whole != nil {
		return min(limits.first, whole.Timeout())
	}
	if command := c.link.command; limits == nil && command != nil {
		limits = command.Limits
	}
	switch m := c.link.monitor; {
	case limits != nil:
		return limits.first
	case m != nil && c.link.command == nil:
		return cmp.Or(time.Duration(m.timeout.Load()), Forever)
	}
	return Forever
}

// Outlasts reports whether time would be left at t.
func (c *Call) Outlasts(t clock.Instant) bool { return t < c.expiry() }

// expiry returns when time runs out, by the caller's deadline and the timeouts of the
// call and of those that enclose it.
func (c *Call) expiry() clock.Instant {
	c = c.Root()
	expiry := clock.Never
	c.mu.Lock()
	if !c.sending {
		expiry = c.deadline
	}
	c.mu.Unlock()
	if d, ok := c.Deadline(); ok {
		expiry = min(expiry, clock.At(d))
	}
	if outer := c.relatives().enclosing; outer != nil {
		expiry = min(expiry, outer.expiry())
	}
	return expiry
}

// limitLocked returns the limit on the current wait, and its error.
func (c *Call) limitLocked() (time.Duration, error) {
	limits := c.link.limits
	if c.sent > 0 {
		return limits.idle, limits.idleErr
	}
	return limits.first, limits.firstErr
}

// expiredLocked reports whether the current wait has outlasted its limit.
func (c *Call) expiredLocked(now clock.Instant) bool {
	return c.timedOut || !c.sending && now >= c.deadline
}
