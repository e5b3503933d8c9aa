package scheduler

import (
	"container/list"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// A Rate is the setting of a [RateLimiter].
type Rate struct {
	PerSecond float64       // the steady rate; must be positive
	Burst     int           // how many may start at once after a lull; default 1
	MaxWait   time.Duration // how long one may wait for its turn; default not at all
}

// A RateLimiter is a token bucket, which starts full. It is safe for concurrent use.
type RateLimiter struct {
	mu      sync.Mutex
	rate    Rate
	refusal error
	tokens  float64 // negative while turns are promised to waiters
	filled  clock.Instant

	// The nth waiter gets the nth turn, so when one leaves, those behind it move up.
	waiters list.List   // of chan struct{}, closed when its turn has come
	turns   []turn      // one for each waiter, earliest first
	timer   *time.Timer // for the first turn; nil if there is none
}

// A turn is a token that is promised.
type turn struct {
	at        clock.Instant
	perSecond float64 // the rate at which it was promised
}

// NewRateLimiter returns a limiter. It panics if rate is invalid.
func NewRateLimiter(rate Rate) *RateLimiter {
	l := new(RateLimiter)
	l.SetRate(rate)
	l.tokens = float64(l.rate.Burst)
	return l
}

// SetRate changes the rate. Turns that are promised are kept, and the new rate
// starts after them. It panics if rate is invalid.
func (l *RateLimiter) SetRate(rate Rate) {
	need(rate.PerSecond > 0 && !math.IsInf(rate.PerSecond, 1), "Rate.PerSecond must be positive and finite", rate.PerSecond)
	need(rate.Burst >= 0, "Rate.Burst must not be negative", rate.Burst)
	need(rate.MaxWait >= 0, "Rate.MaxWait must not be negative", rate.MaxWait)
	rate.Burst = max(rate.Burst, 1)
	refusal := &fault.Limit{
		Kinds:  []error{ErrRejected, ErrRateLimited},
		Text:   fmt.Sprintf("rejected: the rate limit of %v a second, with a burst of %d, is reached", rate.PerSecond, rate.Burst),
		Option: "command.RateLimit",
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fillLocked(clock.Now())
	if l.tokens < 0 && rate.PerSecond != l.rate.PerSecond {
		l.tokens *= rate.PerSecond / l.rate.PerSecond
	}
	l.rate, l.refusal = rate, refusal
	l.tokens = min(l.tokens, float64(rate.Burst))
}

func (l *RateLimiter) fillLocked(now clock.Instant) {
	if now > l.filled {
		l.tokens = min(l.tokens+now.Sub(l.filled).Seconds()*l.rate.PerSecond, float64(l.rate.Burst))
		l.filled = now
	}
}

// reserve takes a turn now, or else a place in line to be passed to await, if its turn
// is within MaxWait and before deadline.
func (l *RateLimiter) reserve(deadline clock.Instant) (place *list.Element, refusal error) {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fillLocked(now)
	// Rounding to whole nanoseconds keeps float error from refusing a punctual call.
	nanoseconds := max(0, math.Round((1-l.tokens)/l.rate.PerSecond*float64(time.Second)))
	if nanoseconds > 0 && nanoseconds > float64(min(deadline.Sub(now)-1, l.rate.MaxWait, math.MaxInt64/2)) {
		return nil, l.refusal
	}
	l.tokens--
	if nanoseconds == 0 {
		return nil, nil
	}
	wait := time.Duration(nanoseconds)
	l.turns = append(l.turns, turn{now.Add(wait), l.rate.PerSecond})
	if l.timer == nil {
		l.timer = time.AfterFunc(wait, l.callWaiters)
	}
	return l.waiters.PushBack(make(chan struct{})), nil
}

// callWaiters hands out the turns that have come.
func (l *RateLimiter) callWaiters() {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.turns) > 0 && l.turns[0].at <= now {
		l.turns = l.turns[1:]
		close(l.waiters.Remove(l.waiters.Front()).(chan struct{}))
	}
	if len(l.turns) > 0 {
		l.timer.Reset(l.turns[0].at.Sub(now))
	} else {
		l.stopTimerLocked()
	}
}

func (l *RateLimiter) stopTimerLocked() {
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer, l.turns = nil, nil
}

// await waits in line. If ctx ends first, the last turn goes back in the bucket.
func (l *RateLimiter) await(ctx context.Context, place *list.Element) error {
	stream.Attached(ctx)
	called := place.Value.(chan struct{})
	select {
	case <-called:
		return ctx.Err()
	case <-ctx.Done():
	}
	l.giveUp(place)
	return ctx.Err()
}

func (l *RateLimiter) giveUp(place *list.Element) {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiters.Remove(place); l.waiters.Len() == len(l.turns) {
		return // its turn came meanwhile
	}
	last := len(l.turns) - 1
	l.fillLocked(now)
	l.tokens = min(l.tokens+l.rate.PerSecond/l.turns[last].perSecond, float64(l.rate.Burst))
	if l.turns = l.turns[:last]; last == 0 {
		l.stopTimerLocked()
	}
}

// RateLimit subscribes to src when l gives it a turn. If that is further off than
// the limiter's MaxWait or the context's deadline, it fails at once with an error
// that matches [ErrRateLimited] and [ErrRejected]. It panics if l is nil.
//
// When a subscriber leaves the line, those behind it move up.
func RateLimit[T any](src observable.Observable[T], l *RateLimiter) observable.Observable[T] {
	need(l != nil, "RateLimit needs a limiter", l)
	return call.Operator(src, call.Protection{Stage: call.RateLimit, Run: l.admit})
}

func (l *RateLimiter) admit(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	deadline := clock.Never
	if d, ok := c.Deadline(); ok {
		deadline = clock.At(d)
	}
	place, refusal := l.reserve(deadline)
	if refusal != nil {
		return c.Refuse(event.RateLimited, refusal)
	}
	if place != nil {
		if err := c.AwaitTurn(func() error { return l.await(c.Context, place) }); err != nil {
			return err
		}
		c.Waited()
	}
	return inner.Run(c, next)
}
