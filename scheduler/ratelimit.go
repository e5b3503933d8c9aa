package scheduler

import (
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
	turns   uint64 // the number of the latest turn given out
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
		l.turns++ // a turn at the old rate can't be taken back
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

// reserve promises a turn after wait, if that is within MaxWait and before deadline.
func (l *RateLimiter) reserve(deadline clock.Instant) (wait time.Duration, turn uint64, refusal error) {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fillLocked(now)
	// Rounding to whole nanoseconds keeps float error from refusing a punctual call.
	nanoseconds := max(0, math.Round((1-l.tokens)/l.rate.PerSecond*float64(time.Second)))
	if nanoseconds > 0 && nanoseconds > float64(min(deadline.Sub(now)-1, l.rate.MaxWait, math.MaxInt64/2)) {
		return 0, 0, l.refusal
	}
	l.tokens--
	l.turns++
	return time.Duration(nanoseconds), l.turns, nil
}

// forgo takes back a turn if it is the last in line. An earlier one is lost:
// giving it to a newcomer would put two calls on one turn.
func (l *RateLimiter) forgo(turn uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if turn == l.turns {
		l.turns--
		l.tokens = min(l.tokens+1, float64(l.rate.Burst))
	}
}

// RateLimit subscribes to src when l gives it a turn. If that is further off than
// the limiter's MaxWait or the context's deadline, it fails at once with an error
// that matches [ErrRateLimited] and [ErrRejected]. It panics if l is nil.
func RateLimit[T any](src observable.Observable[T], l *RateLimiter) observable.Observable[T] {
	need(l != nil, "RateLimit needs a limiter", l)
	return call.Operator(src, call.Protection{Stage: call.RateLimit, Run: l.admit})
}

func (l *RateLimiter) admit(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	deadline := clock.Never
	if d, ok := c.Deadline(); ok {
		deadline = clock.At(d)
	}
	wait, turn, refusal := l.reserve(deadline)
	if refusal != nil {
		return c.Refuse(event.RateLimited, refusal)
	}
	if wait > 0 {
		if err := sleep(c.Context, wait); err != nil {
			l.forgo(turn)
			return err
		}
		c.Waited()
	}
	return inner.Run(c, next)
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
