package observable

import (
	"context"
	"time"
)

// Timer sends 0 after d and completes. With d zero or less it does so at once.
func Timer(d time.Duration) Observable[int] {
	if d <= 0 {
		return Just(0)
	}
	return FromFunc(func(ctx context.Context) (int, error) {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
			return 0, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	})
}

// Interval sends 0, 1, 2 and so on, one each period, the first after one period.
// As with a time.Ticker, ticks don't pile up behind a slow subscriber; the
// numbers stay consecutive.
func Interval(period time.Duration) Observable[int] {
	atLeast("Interval", "period", period, 1)
	return of(func(ctx context.Context, next func(int) bool) error {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		return Scan(FromChannel(ticker.C), -1, func(n int, _ time.Time) int { return n + 1 }).run(ctx, next)
	})
}

// A Timestamped is a value and when it happened.
type Timestamped[T any] struct {
	Value T
	Time  time.Time
}

// Timestamp sends each value with the time at which it arrived.
func Timestamp[T any](o Observable[T]) Observable[Timestamped[T]] {
	return Map(o, func(v T) Timestamped[T] { return Timestamped[T]{v, time.Now()} })
}

// A Timed is a value and how long it took to come.
type Timed[T any] struct {
	Value   T
	Elapsed time.Duration
}

// TimeInterval sends each value with the time since the one before arrived, or
// for the first since the subscription.
func TimeInterval[T any](o Observable[T]) Observable[Timed[T]] {
	return perSubscriber(func() Observable[Timed[T]] {
		last := time.Now()
		return Map(o, func(v T) Timed[T] {
			before := last
			last = time.Now()
			return Timed[T]{v, last.Sub(before)}
		})
	})
}
