package observable

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Throttle sends a value, then leaves out those that come within d of it.
func (o Observable[T]) Throttle(d time.Duration) Observable[T] {
	atLeast("Throttle", "d", d, 0)
	return perSubscriber(func() Observable[T] {
		var last time.Time
		return o.Filter(func(T) bool {
			now := time.Now()
			if !last.IsZero() && now.Sub(last) < d {
				return false
			}
			last = now
			return true
		})
	})
}

// Debounce sends a value once quiet has passed without a newer one. When o
// completes, a value that is still waiting is sent at once.
func (o Observable[T]) Debounce(quiet time.Duration) Observable[T] {
	atLeast("Debounce", "quiet", quiet, 1)
	return typed[T](debounce(untyped(o), quiet))
}

//go:noinline
func debounce(o Observable[any], quiet time.Duration) Observable[any] {
	return grouped(func(ctx context.Context, g *stream.Group, next func(any) bool) error {
		items := stream.Feed(g, o.run)
		stream.Attached(ctx)
		timer := time.NewTimer(quiet)
		defer timer.Stop()
		var latest any
		waiting := false
		for {
			select {
			case item := <-items:
				if item.End {
					if waiting && item.Err == nil {
						next(latest)
					}
					return item.Err
				}
				latest, waiting = item.Value, true
				timer.Reset(quiet)
			case <-when(waiting, timer.C):
				waiting = false
				if !next(latest) {
					return nil
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}

// Sample sends o's latest value each time ticks sends one, unless it has sent
// that value already. It ends when either does, and never makes o wait.
func Sample[T, U any](o Observable[T], ticks Observable[U]) Observable[T] {
	return grouped(func(ctx context.Context, g *stream.Group, next func(T) bool) error {
		var latest atomic.Pointer[T]
		ended := drive(g, o.run, func(v T) bool {
			latest.Store(&v)
			return true
		})
		signals := stream.Feed(g, ticks.run)
		stream.Attached(ctx)
		for {
			select {
			case tick := <-signals:
				if tick.End {
					return tick.Err
				}
				if v := latest.Swap(nil); v != nil && !next(*v) {
					return nil
				}
			case end := <-ended:
				return end.Err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}
