package scheduler

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/observable"
)

// Faults say which subscriptions [InjectFaults] spoils. The two shares are drawn
// apart, so one subscription may be delayed and then fail. The zero value spoils none.
type Faults struct {
	FailPercent  float64 // from 0 to 100
	DelayPercent float64 // from 0 to 100; it and Delay are set together
	Delay        time.Duration
}

// InjectFaults makes src look slow or broken, to test what is built around it. A delay
// comes before src is subscribed to, and ends with the context. A failure is
// [ErrInjected], and src doesn't run at all.
//
// The protections around it take both for the dependency's doing, and each retry or
// hedge draws anew. It panics if faults is invalid.
func InjectFaults[T any](src observable.Observable[T], faults Faults) observable.Observable[T] {
	need(isPercent(faults.FailPercent) && isPercent(faults.DelayPercent), "the shares of Faults must be from 0 to 100", faults)
	need(faults.Delay >= 0 && (faults.Delay > 0) == (faults.DelayPercent > 0), "Faults needs a positive Delay and a DelayPercent, or neither", faults)
	return call.Operator(src, call.Protection{Stage: call.Faults, Run: faults.inject})
}

func isPercent(share float64) bool { return share >= 0 && share <= 100 }

func (f Faults) inject(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	delayed, failed := 100*rand.Float64() < f.DelayPercent, 100*rand.Float64() < f.FailPercent
	if !delayed && !failed {
		return inner.Run(c, next)
	}
	c.NoteAttempt(event.FaultInjected)
	err := c.StandIn(func(ctx context.Context) (err error) {
		if delayed {
			err = sleep(ctx, f.Delay)
		}
		if failed && err == nil {
			return ErrInjected
		}
		return err
	})
	if err != nil {
		return err
	}
	return inner.Run(c, next)
}
