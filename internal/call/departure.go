package call

import (
	"context"
	"errors"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A departure says why a caller left. Its err is nil if the caller is still there.
type departure struct {
	err      error
	enough   bool
	deadline clock.Instant // when its deadline expired, if that is why
	blame    error         // the timeout that it counts as, if the dependency is at fault
}

// departure asks the caller's context. A function can fail from the caller's
// deadline a moment before the context knows, so a failure asks the clock too.
func (c *Call) departure(now clock.Instant, failed bool) departure {
	err := c.Err()
	if err == nil && !failed {
		return departure{}
	}
	at := now
	if d, ok := c.Deadline(); ok && c.start < clock.At(d) && clock.At(d) <= now {
		at = clock.At(d)
		if err == nil {
			err = context.DeadlineExceeded
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return departure{err: err, deadline: at}
	}
	return departure{err: err, enough: err != nil && stream.HadEnough(c.Context)}
}

var errOvertaken = &fault.Limit{
	Kinds:  []error{fault.ErrTimeout},
	Text:   "timed out: a later attempt answered first",
	Option: "the service's command.HedgeAfter",
}

// weigh sets the blame for a caller's leaving c, where that is the dependency's fault.
// An instance has no timeout of its own, and is measured by its service's.
func (c *Call) weigh(gone departure) departure {
	service := c.relatives().service
	switch {
	case gone.err == nil:
	case service != nil && errors.Is(context.Cause(c.Context), ErrOvertaken):
		gone.blame = errOvertaken
	case gone.deadline == 0:
	case c.keptWaiting(0, gone.deadline), service != nil && service.Root().keptWaiting(c.start, gone.deadline):
		gone.blame = gone.err
	}
	return gone
}

// keptWaiting reports whether the dependency had kept the caller waiting long enough,
// between from and deadline, to take the blame. That is a quarter of the limit on the wait.
func (c *Call) keptWaiting(from, deadline clock.Instant) bool {
	since, limit := c.currentWait()
	return since != 0 && deadline.Sub(max(from, since)) >= limit/4
}

// currentWait returns when the wait on the dependency began, or zero if there is none,
// and the limit on it. A call that is over keeps its last.
func (c *Call) currentWait() (since clock.Instant, limit time.Duration) {
	if lease := c.lease(); lease != nil {
		if since, limit, open := lease.currentWait(); open {
			return since, limit
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.enclosed != nil && c.enclosed.keptWaiting:
		return c.start, 0 // an enclosed call has decided, by its own limit
	case c.link.limits == nil || !c.began || c.sending:
		return 0, 0
	}
	limit, _ = c.limitLocked()
	return max(c.readyLocked(), c.resumed), limit
}

// verdict returns the event and the cause of a call whose caller has left.
func (gone departure) verdict(gotValue bool) (event.Event, error) {
	switch {
	case gone.enough && gotValue:
		return event.Success, nil
	case gone.blame != nil:
		return event.Timeout, gone.blame
	}
	return event.Cancelled, gone.err
}
