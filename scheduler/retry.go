package scheduler

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// A RetryPolicy says how [Retry] repeats a stream.
type RetryPolicy struct {
	Retries int              // attempts after the first
	Backoff Backoff          // the waits between them; default none
	If      func(error) bool // which errors are worth a retry; default all
	Budget  *Budget          // default: one for this stream, of the default size
}

// A Backoff is a wait that doubles with each retry.
type Backoff struct {
	First  time.Duration
	Max    time.Duration // the cap; default none
	Jitter float64       // up to this share of each wait, from 0 to 1, is taken off at random
}

// Delay returns the wait before the nth retry, counted from 1.
func (b Backoff) Delay(n int) time.Duration {
	limit := b.Max
	if limit == 0 {
		limit = call.Forever
	}
	delay := limit
	if doublings := max(n, 1) - 1; b.First <= limit>>doublings {
		delay = b.First << doublings
	}
	return delay - time.Duration(b.Jitter*rand.Float64()*float64(delay))
}

// A Delayer is an error that asks for a wait before the next attempt, as HTTP's
// Retry-After does. [Retry] finds it with errors.As, and waits at least that long.
// If that is over ten minutes, and over [Backoff.Max] too, it gives up at once.
type Delayer interface {
	error
	RetryAfter() time.Duration
}

// longestAskedWait keeps a dependency from parking a caller who has no deadline.
const longestAskedWait = 10 * time.Minute

// Retry subscribes to src again when it fails, so src must be safe to repeat.
// When it gives up, the stream fails with the last attempt's error.
//
// It never retries a bad request, after the context has ended, or once src has
// sent a value, and it never starts a wait that the deadline won't outlast. It
// panics if policy is invalid.
func Retry[T any](src observable.Observable[T], policy RetryPolicy) observable.Observable[T] {
	need(policy.Retries >= 0, "RetryPolicy.Retries must not be negative", policy.Retries)
	need(policy.Backoff.First >= 0 && policy.Backoff.Max >= 0, "a Backoff must not be negative", policy.Backoff)
	need(policy.Backoff.Jitter >= 0 && policy.Backoff.Jitter <= 1, "Backoff.Jitter must be from 0 to 1", policy.Backoff.Jitter)
	policy.Budget = policy.Budget.orDefault()
	return call.Operator(src, call.Protection{Stage: call.Retry, Run: policy.run})
}

func (p *RetryPolicy) run(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	if c.Root() == c { // in a hedge attempt, the hedge has credited the budget
		p.Budget.earn()
	}
	for {
		err := inner.Run(c, next)
		if err == nil || !p.allows(c, err) {
			return err
		}
		wait, ok := p.afford(c, err)
		if !ok {
			return err
		}
		stream.LogLost(c.Context, err)
		if ended := sleep(c.Run(), wait); ended != nil {
			return ended
		}
		if !c.NoteRetry(p.Retries) { // another hedge attempt has taken the last one
			return err
		}
	}
}

func (p *RetryPolicy) allows(c *call.Call, err error) bool {
	return c.Sent() == 0 && c.Run().Err() == nil && !c.IsBadRequest(err) &&
		(fault.IsUnsent(err) || c.Repeatable()) &&
		(p.If == nil || p.If(err))
}

// afford returns the wait before the next attempt, if the call has a retry, the
// time and the budget left for one.
func (p *RetryPolicy) afford(c *call.Call, err error) (time.Duration, bool) {
	now, made := clock.Now(), c.Retries()
	asked := heed(c, err)
	wait := max(p.Backoff.Delay(made+1), asked)
	if made >= p.Retries || asked > max(longestAskedWait, p.Backoff.Max) || !c.Outlasts(now.Add(wait)) || !p.Budget.spend(c) {
		return 0, false
	}
	c.BackOff(now.Add(wait))
	return wait, true
}

// heed returns the wait that err asks for, and holds c's hedges back as long.
func heed(c *call.Call, err error) (asked time.Duration) {
	if delayer, ok := errors.AsType[Delayer](err); ok {
		asked = delayer.RetryAfter()
	}
	if asked > 0 {
		c.BackOff(clock.Now().Add(asked))
	}
	return asked
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	stream.Attached(ctx)
	if d == 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
