package observable

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Delay sends each value, and the completion, d later than it came. An error
// isn't delayed, and overtakes the values still held. When it holds 1,024
// values, or [MaxBuffered], o waits.
func (o Observable[T]) Delay(d time.Duration, options ...BufferOption) Observable[T] {
	atLeast("Delay", "d", d, 0)
	limit := limitOf(options, defaultBuffered)
	return typed[T](delay(untyped(o), d, limit))
}

//go:noinline
func delay(o Observable[any], d time.Duration, limit int) Observable[any] {
	type delayed = Timestamped[stream.Item[any]]
	// Stamping on o's goroutine keeps a busy subscriber from adding to the delay.
	stamped := func(ctx context.Context, next func(delayed) bool) error {
		more, err := stream.Guard(ctx, o.run, func(v any) bool { return next(delayed{stream.Item[any]{Value: v}, time.Now()}) })
		if more && err == nil {
			next(delayed{stream.Item[any]{End: true}, time.Now()})
		}
		return err
	}
	return grouped(func(ctx context.Context, g *stream.Group, next func(any) bool) error {
		arrivals, end := split(g, stamped)
		stream.Attached(ctx)
		var oldest alarm
		defer oldest.stop()
		var held queue[delayed]
		for {
			select {
			case arrival := <-when(len(held) < limit, arrivals):
				if held = append(held, arrival); len(held) > 1 {
					continue
				}
			case <-when(len(held) > 0, oldest.due):
				if item := held.pop().Value; item.End || !next(item.Value) {
					return nil
				}
			case item := <-end:
				if item.Err != nil {
					return item.Err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
			if len(held) > 0 {
				oldest.set(d - time.Since(held.first().Time))
			}
		}
	})
}

// An alarm is a timer that stays away from the runtime when it is due already:
// in a synctest bubble, such timers can crash Go 1.26's race detector.
type alarm struct {
	due   <-chan time.Time
	timer *time.Timer
	now   chan time.Time // closed
}

func (a *alarm) set(d time.Duration) {
	switch {
	case d <= 0:
		if a.now == nil {
			a.now = make(chan time.Time)
			close(a.now)
		}
		a.due = a.now
	case a.timer == nil:
		a.timer = time.NewTimer(d)
		a.due = a.timer.C
	default:
		a.timer.Reset(d)
		a.due = a.timer.C
	}
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}
