package observable

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Just sends values in order and completes. It keeps a copy of the slice.
func Just[T any](values ...T) Observable[T] {
	values = slices.Clone(values)
	return of(func(ctx context.Context, next func(T) bool) error {
		stream.Attached(ctx)
		return sendAll(ctx, values, next)
	})
}

func sendAll[T any](ctx context.Context, values []T, next func(T) bool) error {
	for i := 0; i < len(values) && ctx.Err() == nil; i++ {
		if !next(values[i]) {
			return nil
		}
	}
	return ctx.Err()
}

// Range sends count consecutive integers, the first of them start.
func Range(start, count int) Observable[int] {
	atLeast("Range", "count", count, 0)
	if count > 0 && start > math.MaxInt-(count-1) {
		panic(fmt.Sprintf("observable.Range: a count of %d from start %d overflows int", count, start))
	}
	return of(func(ctx context.Context, next func(int) bool) error {
		stream.Attached(ctx)
		for i := 0; i < count && ctx.Err() == nil; i++ {
			if !next(start + i) {
				return nil
			}
		}
		return ctx.Err()
	})
}

// Empty completes at once.
func Empty[T any]() Observable[T] { return Just[T]() }

// Never sends nothing, and ends only with its context.
func Never[T any]() Observable[T] {
	return Create(func(ctx context.Context, _ func(T) bool) error {
		<-ctx.Done()
		return ctx.Err()
	})
}

// Throw fails at once with err.
func Throw[T any](err error) Observable[T] {
	required("Throw", "err", err != nil)
	return Create(func(context.Context, func(T) bool) error { return err })
}

// Defer calls factory for each subscriber and runs the stream that it returns.
// Subscribe waits for factory. An operator such as [Merge] or [FlatMap] doesn't: it
// starts its other inputs meanwhile.
func Defer[T any](factory func() Observable[T]) Observable[T] {
	required("Defer", "factory", factory != nil)
	deferred := perSubscriber(factory)
	return of(func(ctx context.Context, next func(T) bool) error {
		stream.MayBlock(ctx)
		return deferred.run(ctx, next)
	})
}

// perSubscriber is [Defer] for a factory that is sure to be quick, so inputs still attach in order.
func perSubscriber[T any](factory func() Observable[T]) Observable[T] {
	return of(func(ctx context.Context, next func(T) bool) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return factory().run(ctx, next)
	})
}
