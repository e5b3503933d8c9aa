package observable

import (
	"context"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// CombineLatest runs a and b at once. From when both have sent a value, it sends
// f of their latest values each time either sends one. It completes when both
// have, or as soon as one completes without a value.
func CombineLatest[A, B, C any](a Observable[A], b Observable[B], f func(A, B) C) Observable[C] {
	required("CombineLatest", "f", f != nil)
	return grouped(func(ctx context.Context, g *stream.Group, next func(C) bool) error {
		as, bs := stream.Feed(g, a.run), stream.Feed(g, b.run)
		stream.Attached(ctx)
		x, y := current[A]{items: as}, current[B]{items: bs}
		for x.items != nil || y.items != nil {
			var fresh bool
			var err error
			select {
			case item := <-x.items:
				fresh, err = x.update(item)
			case item := <-y.items:
				fresh, err = y.update(item)
			case <-ctx.Done():
				err = ctx.Err()
			}
			if err != nil || x.empty() || y.empty() {
				return err
			}
			if fresh && x.has && y.has && !next(f(x.value, y.value)) {
				return nil
			}
		}
		return nil
	})
}

// current is the latest value of an input.
type current[T any] struct {
	items <-chan stream.Item[T] // nil once the input has ended
	value T
	has   bool
}

func (c *current[T]) update(item stream.Item[T]) (fresh bool, err error) {
	if item.End {
		c.items = nil
		return false, item.Err
	}
	c.value, c.has = item.Value, true
	return true, nil
}

func (c *current[T]) empty() bool { return c.items == nil && !c.has }

// WithLatestFrom sends f of each value of o and the latest value of other. It
// completes when o does, or as soon as other completes without a value.
//
// The two run on goroutines of their own, so a value of o may come first even if other has
// one ready. It is therefore not dropped, as in other Rx libraries: o waits for other's
// first value. So does its end. If other may stay silent, give it a first value with
// [Observable.StartWith], and filter out the results made of that.
func WithLatestFrom[A, B, C any](o Observable[A], other Observable[B], f func(A, B) C) Observable[C] {
	required("WithLatestFrom", "f", f != nil)
	return grouped(func(ctx context.Context, g *stream.Group, next func(C) bool) error {
		var latest atomic.Pointer[B]
		first := make(chan struct{}, 1)
		otherEnded := drive(g, other.run, func(v B) bool {
			if latest.Swap(&v) == nil {
				first <- struct{}{}
			}
			return true
		})
		values, ended := split(g, o.run)
		stream.Attached(ctx)
		for {
			select {
			case <-first:
			case v := <-when(latest.Load() != nil, values):
				if !next(f(v, *latest.Load())) {
					return nil
				}
			case end := <-otherEnded:
				if end.Err != nil || latest.Load() == nil {
					return end.Err
				}
			case end := <-ended:
				return end.Err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}
