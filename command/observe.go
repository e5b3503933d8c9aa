package command

import (
	"context"
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// Snapshot returns the figures of every command, pool and collapser as they are now. A pool
// is left out if nothing has run in it and its commands all use semaphores.
func (r *Registry) Snapshot() metrics.Snapshot { return r.core().Snapshot() }

// Snapshots is a cold stream of a snapshot now and then one at each interval, that
// never ends. A slow subscriber gets fewer, and never an old one. It panics unless
// interval is positive.
func (r *Registry) Snapshots(interval time.Duration) observable.Observable[metrics.Snapshot] {
	if interval <= 0 {
		panic(fmt.Sprintf("hystrix: Snapshots needs a positive interval, got %v", interval))
	}
	return observable.Create(func(ctx context.Context, next func(metrics.Snapshot) bool) error {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for next(r.Snapshot()) {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}

// Calls is a hot stream of every call as it ends, that never ends itself. A subscriber
// never holds up a call, or another subscriber. If it falls 1,024 behind it loses the
// oldest, and the next that it gets says how many. To keep that count, read Missed before
// any Filter.
func (r *Registry) Calls() observable.Observable[metrics.Call] {
	return observable.Observable[metrics.Call](stream.Of(r.core().CallFeed.Stream(func(c *metrics.Call, missed int) { c.Missed = missed })))
}

// Changes is a hot stream of every command's changes of state, in order, that never ends. A
// subscriber never holds up a call, and may run commands. Each change has the command in
// its Name.
func (r *Registry) Changes() observable.Observable[breaker.Change] { return r.core().Board.Changes() }
