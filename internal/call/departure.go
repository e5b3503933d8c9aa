package call

import (
	"context"
	"errors"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A departure says why a caller left. Its err is nil if the caller is still there.
type departure struct {
	err     error
	enough  bool
	overdue bool  // its deadline has expired
	blame   error // for an instance, the timeout that this counts as
}

// departure asks the caller's context. A function can fail from the caller's
// deadline a moment before the context knows, so a failure asks the clock too.
func (c *Call) departure(now clock.Instant, failed bool) departure {
	err := c.Err()
	if err == nil && !failed {
		return departure{}
	}
	if d, ok := c.Deadline(); err == nil && ok && c.start < clock.At(d) && clock.At(d) <= now {
		err = context.DeadlineExceeded
	}
	if err == nil {
		return departure{}
	}
	gone, cause := departure{err: err, overdue: errors.Is(err, context.DeadlineExceeded)}, context.Cause(c.Context)
	switch service := c.relatives().service; {
	case service != nil && errors.Is(cause, ErrOvertaken):
		gone.blame = errOvertaken
	case service != nil && service.Root().endedByTimeout():
		gone.blame = cause
	default:
		gone.enough = errors.Is(cause, stream.ErrEnough)
	}
	return gone
}

// endedByTimeout reports whether one of the call's own timeouts has expired. An attempt has its call's too.
func (c *Call) endedByTimeout() bool {
	if lease := c.lease(); lease != nil && lease.endedByTimeout() {
		return true
	}
	if whole := c.attemptOf(); whole != nil && whole.endedByTimeout() {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timedOut
}

var errOvertaken = &fault.Limit{
	Kinds:  []error{fault.ErrTimeout},
	Text:   "timed out: a later attempt answered first",
	Option: "the service's command.HedgeAfter",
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
