package scheduler

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/observable"
)

// AttemptTimeout fails with observable.ErrTimeout if src takes d or longer to send its
// first value or to end. It goes inside [Retry], so that an attempt which hangs is
// followed by another. It panics unless d is positive.
//
// It ends src's context and waits for src to return. Inside a [Bulkhead] it waits only
// 10 milliseconds, if the pool has a free slot: an attempt that ignores its context is
// then left behind in that slot.
func AttemptTimeout[T any](src observable.Observable[T], d time.Duration) observable.Observable[T] {
	need(d > 0, "AttemptTimeout must be positive", d)
	detached := call.Operator(src, call.Protection{Stage: call.Isolation, Run: detachAttempt})
	return call.Operator(detached, call.NewAttemptLimits(d).Protection())
}

// detachAttempt gives an attempt a goroutine, if there is a pool that could count it once it is left behind.
func detachAttempt(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	pool, pooled := c.EnclosingBulkhead().(poolSlots)
	if !pooled || c.Inline {
		return inner.Run(c, next)
	}
	a := &detachedAttempt{returned: make(chan struct{}), drop: c.RetainCommand()}
	defer a.await(c, pool)
	if next != nil {
		return relayValues(c, a, inner, next)
	}
	return awaitValue(c, a, inner)
}

// A detachedAttempt runs in its call's slot, unless it is left behind.
type detachedAttempt struct {
	returned chan struct{} // closed by then
	drop     func()
}

func (a *detachedAttempt) vacate(*call.Call) {
	a.drop()
	close(a.returned)
}

// await returns when the attempt no longer needs its call's slot.
func (a *detachedAttempt) await(c *call.Call, pool poolSlots) {
	if linger(c, a.returned) {
		return
	}
	if c.Err() != nil || !pool.TryAcquire() { // nothing more would come of the call, or there is no room
		<-a.returned
		return
	}
	go func() {
		<-a.returned
		pool.Release()
	}()
}
