package observable

import (
	"context"
	"math"
	"time"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Window is [Buffer] without the buffering. It calls each with a stream of the next size
// values, runs the stream that each returns, and then goes on to the next window. Like a
// group of [GroupBy], a window takes one subscription, from within that stream, and what
// nobody is left to take of it is left out. An error of o's reaches the open window after
// its values, and the subscriber after its results.
func Window[T, R any](o Observable[T], size int, each func(Observable[T]) Observable[R]) Observable[R] {
	atLeast("Window", "size", size, 1)
	required("Window", "each", each != nil)
	return windows(byCount(o, size), each)
}

// WindowTime is [Window] with the values of each span, of which there may be
// none. Since a window holds no values, only [MaxBuffered] makes it end early.
func WindowTime[T, R any](o Observable[T], span time.Duration, each func(Observable[T]) Observable[R], options ...BufferOption) Observable[R] {
	atLeast("WindowTime", "span", span, 1)
	required("WindowTime", "each", each != nil)
	return windows(byTime(o, span, limitOf(options, math.MaxInt)), each)
}

func windows[T, R any](pieces Observable[piece[T]], each func(Observable[T]) Observable[R]) Observable[R] {
	return flatten(1, func(ctx context.Context, next func(Observable[R]) bool) error {
		var window *part[T]
		more, err := stream.Guard(ctx, pieces.run, func(p piece[T]) bool {
			if window == nil {
				var results Observable[R]
				if window, results = newPart(each, func() {}); !next(results) {
					return false
				}
			}
			if p.has && !window.offer(ctx, p) && ctx.Err() != nil {
				return false
			}
			if p.cut {
				window.end(nil)
				window = nil
			}
			return true
		})
		if more && window != nil {
			window.end(err)
		}
		// The error follows the results of the windows before it.
		if err != nil && next(Throw[R](err)) {
			return nil
		}
		return err
	})
}
