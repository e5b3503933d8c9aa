package observable

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// FlatMap runs the stream that f returns for each value, and sends their values
// as they come. Up to 8 of them run at once, or [MaxConcurrent]; o waits for a
// free place. The first error ends it and cancels the rest. Calls of f don't overlap.
func FlatMap[A, B any](o Observable[A], f func(A) Observable[B], options ...ConcurrencyOption) Observable[B] {
	required("FlatMap", "f", f != nil)
	limit := limitOf(options, defaultConcurrent)
	return grouped(func(ctx context.Context, g *stream.Group, next func(B) bool) error {
		items := make(chan stream.Item[B])
		running := make(chan struct{}, limit)
		// Inner streams start under o's context, which is attached by then, so Subscribe never waits for them.
		outer := stream.Feed(g, func(ctx context.Context, _ func(struct{}) bool) error {
			return o.run(ctx, func(v A) bool {
				if !stream.Send(ctx, running, struct{}{}) {
					return false
				}
				stream.Pipe(ctx, g, f(v).run, items)
				return true
			})
		})
		stream.Attached(ctx)
		for outer != nil || len(running) > 0 {
			select {
			case end := <-outer:
				if end.Err != nil {
					return end.Err
				}
				outer = nil
			case item := <-items:
				switch {
				case item.Err != nil:
					return item.Err
				case item.End:
					<-running
				case !next(item.Value):
					return nil
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}

// ConcatMap runs the stream that f returns for each value, one after another.
func ConcatMap[A, B any](o Observable[A], f func(A) Observable[B]) Observable[B] {
	required("ConcatMap", "f", f != nil)
	return of(func(ctx context.Context, next func(B) bool) error {
		return runFallible(ctx, o, func(v A) (bool, error) { return stream.Guard(ctx, f(v).run, next) })
	})
}

// SwitchMap follows the stream that f returns for the latest value. A new value
// cancels the stream before it, and its own starts once that has returned. It
// completes when o and the last of those streams have.
func SwitchMap[A, B any](o Observable[A], f func(A) Observable[B]) Observable[B] {
	required("SwitchMap", "f", f != nil)
	return grouped(func(ctx context.Context, g *stream.Group, next func(B) bool) error {
		outer := stream.Feed(g, o.run)
		stream.Attached(ctx)
		latest := receive(ctx, outer)
		for !latest.End {
			err := stream.WithGroup(ctx, func(inner *stream.Group) error {
				latest = follow(ctx, stream.Feed(inner, f(latest.Value).run), outer, next)
				return latest.Err
			})
			if err != nil {
				return err
			}
		}
		return latest.Err
	})
}

// follow passes on inner's values, and returns the next value of outer or else
// the end of the whole stream.
func follow[A, B any](ctx context.Context, inner <-chan stream.Item[B], outer <-chan stream.Item[A], next func(B) bool) stream.Item[A] {
	for inner != nil || outer != nil {
		var newer stream.Item[A]
		select {
		case newer = <-outer: // it came while the subscriber was busy, so inner is stale
		default:
			select {
			case newer = <-outer:
			case item := <-inner:
				if item.Err != nil || (!item.End && !next(item.Value)) {
					return stream.Item[A]{End: true, Err: item.Err}
				}
				inner = when(!item.End, inner)
				continue
			case <-ctx.Done():
				return stream.Item[A]{End: true, Err: ctx.Err()}
			}
		}
		if !newer.End || newer.Err != nil {
			return newer
		}
		outer = nil
	}
	return stream.Item[A]{End: true}
}
