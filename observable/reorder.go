package observable

import (
	"context"
	"fmt"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Reorder sends values in the order of their positions: first, first+1 and so
// on. It holds those that come early, and fails with [ErrLimit] beyond 1,024 of
// them, or [MaxBuffered]. A position that is repeated or below first is an
// error, and so is a gap when o completes.
func (o Observable[T]) Reorder(first int, position func(T) int, options ...BufferOption) Observable[T] {
	required("Reorder", "position", position != nil)
	limit := limitOf(options, defaultBuffered)
	return typed[T](reorder(untyped(o), first, limit, func(v any) int {
		value, _ := v.(T)
		return position(value)
	}))
}

//go:noinline
func reorder(o Observable[any], first, limit int, position func(any) int) Observable[any] {
	return of(stream.Checked(func(ctx context.Context, next func(any) bool) error {
		early, due := map[int]any{}, first
		err := runFallible(ctx, o, func(v any) (bool, error) {
			at := position(v)
			if _, held := early[at]; held || at < due {
				return false, fmt.Errorf("observable: Reorder got position %d twice or below the first, %d", at, first)
			}
			if at > due && len(early) == limit {
				return false, fmt.Errorf("%w: Reorder holds %d values and lacks position %d; MaxBuffered raises it", ErrLimit, limit, due)
			}
			early[at] = v
			for v, held := early[due]; held; v, held = early[due] {
				delete(early, due)
				due++
				if !next(v) {
					return false, nil
				}
			}
			return true, nil
		})
		if err == nil && len(early) > 0 { // after a stop, Checked discards this
			return fmt.Errorf("observable: Reorder's input ended without position %d", due)
		}
		return err
	}))
}
