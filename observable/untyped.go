package observable

import "context"

// Go compiles every method of Observable anew for each type of value, used or not, and
// so for each type that a command returns. The long ones, whose cost is in goroutines
// and timers anyway, take the type off and share one body. That body must not be
// inlined, or it would be compiled for each type again.

//go:noinline
func untyped[T any](o Observable[T]) Observable[any] {
	return of(func(ctx context.Context, next func(any) bool) error {
		return o.run(ctx, func(v T) bool { return next(v) })
	})
}

//go:noinline
func typed[T any](o Observable[any]) Observable[T] {
	return of(func(ctx context.Context, next func(T) bool) error {
		return o.run(ctx, func(v any) bool {
			value, _ := v.(T) // only a nil interface value fails, and that is zero
			return next(value)
		})
	})
}
