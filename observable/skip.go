package observable

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Skip leaves out the first n values.
func (o Observable[T]) Skip(n int) Observable[T] {
	atLeast("Skip", "n", n, 0)
	return perSubscriber(func() Observable[T] {
		left := n
		return o.SkipWhile(func(T) bool {
			left--
			return left >= 0
		})
	})
}

// SkipWhile leaves out values until one fails skip, and sends all from that one on.
func (o Observable[T]) SkipWhile(skip func(T) bool) Observable[T] {
	required("SkipWhile", "skip", skip != nil)
	return of(func(ctx context.Context, next func(T) bool) error {
		skipping := true
		return o.run(ctx, func(v T) bool {
			skipping = skipping && skip(v)
			return skipping || next(v)
		})
	})
}

// SkipLast leaves out the last n values, so it sends each value once n more have come.
func (o Observable[T]) SkipLast(n int) Observable[T] {
	atLeast("SkipLast", "n", n, 0)
	return of(func(ctx context.Context, next func(T) bool) error {
		last := ring[T]{size: n}
		return o.run(ctx, func(v T) bool {
			old, full := last.push(v)
			return !full || next(old)
		})
	})
}

// SkipUntil leaves out o's values until start sends one. If start completes
// without a value all are left out, and if it fails the stream does.
func SkipUntil[T, U any](o Observable[T], start Observable[U]) Observable[T] {
	return grouped(func(ctx context.Context, g *stream.Group, next func(T) bool) error {
		signal := stream.Feed(g, start.Take(1).run)
		items := stream.Feed(g, o.run)
		stream.Attached(ctx)
		for {
			select {
			case item := <-signal:
				if !item.End {
					return forward(ctx, items, 1, next)
				}
				if item.Err != nil {
					return item.Err
				}
			case item := <-items:
				if item.End {
					return item.Err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}
