package observable

import (
	"context"
	"slices"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Concat runs sources one after another, each once the one before has completed.
func Concat[T any](sources ...Observable[T]) Observable[T] {
	sources = slices.Clone(sources)
	return inTurn(len(sources), func(i int) Observable[T] { return sources[i] })
}

func inTurn[T any](count int, source func(int) Observable[T]) Observable[T] {
	if count == 0 {
		return Empty[T]() // with no source, nothing would attach
	}
	return of(func(ctx context.Context, next func(T) bool) error {
		for i := 0; i < count && ctx.Err() == nil; i++ {
			if more, err := stream.Guard(ctx, source(i).run, next); !more || err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// Repeat runs o n times in all, each time after it has completed. Repeat(0)
// never subscribes.
func (o Observable[T]) Repeat(n int) Observable[T] {
	atLeast("Repeat", "n", n, 0)
	return inTurn(n, func(int) Observable[T] { return o })
}

// StartWith sends values and then those of o. It subscribes to o first, so
// nothing of a hot stream is missed; to subscribe afterwards, use [Concat].
func (o Observable[T]) StartWith(values ...T) Observable[T] {
	return typed[T](startWith(untyped(o), untyped(Just(values...))))
}

//go:noinline
func startWith(o Observable[any], prefix Observable[any]) Observable[any] {
	return grouped(func(ctx context.Context, g *stream.Group, next func(any) bool) error {
		g.Patient = true // the subscriber may answer the prefix by sending to o
		items := stream.Feed(g, o.run)
		if more, err := stream.Guard(ctx, prefix.run, next); !more || err != nil {
			return err
		}
		return forward(ctx, items, 1, next)
	})
}

// SwitchIfEmpty goes on with other if o completes without a value.
func (o Observable[T]) SwitchIfEmpty(other Observable[T]) Observable[T] {
	return of(func(ctx context.Context, next func(T) bool) error {
		empty := true
		err := o.run(ctx, func(v T) bool {
			empty = false
			return next(v)
		})
		if err != nil || !empty {
			return err
		}
		return other.run(ctx, next)
	})
}

// DefaultIfEmpty sends v if o completes without a value.
func (o Observable[T]) DefaultIfEmpty(v T) Observable[T] { return o.SwitchIfEmpty(Just(v)) }
