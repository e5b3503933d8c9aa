package scheduler

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/observable"
)

// A HedgePolicy says when [Hedge] starts another attempt. It needs Delay,
// Percentile or both.
type HedgePolicy[T any] struct {
	Delay      time.Duration // the wait before each further attempt
	Percentile *Percentile   // replaces Delay once it has a value
	Hedges     int           // attempts beside the first; default 1
	Budget     *Budget       // default: one for this stream, of the default size
	Discard    func(T)       // is given each value that nobody will get, so that it can be closed
}

// Hedge subscribes to src again, on another goroutine, each time the delay passes
// with no answer, so src must be safe to repeat. The first attempt to send a
// value or to complete wins. The others are cancelled and not waited for.
//
// A hedge that the budget refuses is skipped. A failed attempt starts no hedge:
// the stream fails once no attempt is left running, with the last error, or at the
// first bad request. When the context ends the subscriber leaves, even if src
// ignores it. It panics if policy is invalid.
func Hedge[T any](src observable.Observable[T], policy HedgePolicy[T]) observable.Observable[T] {
	p := newHedger(policy.Delay, policy.Percentile, policy.Hedges, policy.Budget).protection()
	if policy.Discard != nil {
		p.Discard = func(v call.Value) {
			if late, ok := v.(*T); ok {
				policy.Discard(*late)
			}
		}
	}
	return call.Operator(src, p)
}

// A hedger is a HedgePolicy without its type, and with its defaults filled in.
type hedger struct {
	fixedDelay time.Duration
	percentile *Percentile
	hedges     int
	budget     *Budget
}

func newHedger(delay time.Duration, percentile *Percentile, hedges int, budget *Budget) *hedger {
	need(delay > 0 || delay == 0 && percentile != nil, "HedgePolicy needs a positive Delay or a Percentile", delay)
	need(hedges >= 0, "HedgePolicy.Hedges must not be negative", hedges)
	return &hedger{delay, percentile, max(hedges, 1), budget.orDefault()}
}

func (h *hedger) protection() call.Protection {
	return call.Protection{Stage: call.Hedge, Run: func(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
		h.budget.earn()
		if !c.Repeatable() {
			// Run once, inline. As a hedge attempt, it keeps an inner Retry from crediting the budget twice.
			return inner.Run(c.HedgeAttempt(c.Run()), func(v call.Value) bool { return c.Deliver(next, v) })
		}
		return newRace(c, h, inner).run(next)
	}}
}

func (h *hedger) delay() time.Duration {
	if h.percentile != nil {
		if d := h.percentile.above.Load(); d > 0 {
			return time.Duration(d)
		}
	}
	if h.fixedDelay == 0 {
		return call.Forever
	}
	return h.fixedDelay
}
