package observable

import (
	"context"
	"errors"
	"log/slog"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// DoOnNext calls f with each value before sending it on.
func (o Observable[T]) DoOnNext(f func(T)) Observable[T] {
	required("DoOnNext", "f", f != nil)
	return Map(o, func(v T) T {
		f(v)
		return v
	})
}

// DoOnError calls f with o's error before passing it on. A subscriber that
// leaves, also by the end of its context, is no error of o's.
func (o Observable[T]) DoOnError(f func(error)) Observable[T] {
	required("DoOnError", "f", f != nil)
	return o.OnErrorResumeNext(func(err error) Observable[T] {
		f(err)
		return Throw[T](err)
	})
}

// DoOnCompleted calls f when o completes, but not when the subscriber leaves.
func (o Observable[T]) DoOnCompleted(f func()) Observable[T] {
	required("DoOnCompleted", "f", f != nil)
	return Concat(o, perSubscriber(func() Observable[T] {
		f()
		return Empty[T]()
	}))
}

// Finally calls f once for each subscription, however it ends: by completion, an
// error, a panic or the subscriber leaving. That is after o has returned and
// before the subscriber hears of the end.
func (o Observable[T]) Finally(f func()) Observable[T] {
	required("Finally", "f", f != nil)
	return of(func(ctx context.Context, next func(T) bool) error {
		defer f()
		defer stream.Attached(ctx) // o may fail before it attaches
		return o.run(ctx, next)
	})
}

// Using acquires a resource for each subscriber, runs the stream that use makes
// of it, and releases it however that ends. An error of release is joined to the
// stream's, or logged through log/slog if the subscriber has left.
//
// Subscribe waits for acquire, and so for the stream to attach, unless acquire
// turns to its context's Done channel, as calls that block do.
func Using[R, T any](acquire func(context.Context) (R, error), use func(R) Observable[T], release func(R) error) Observable[T] {
	required("Using", "acquire", acquire != nil)
	required("Using", "use", use != nil)
	required("Using", "release", release != nil)
	return of(func(ctx context.Context, next func(T) bool) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		stream.MayBlock(ctx)
		resource, err := acquire(attachOnWait{ctx})
		if err != nil {
			return err
		}
		listening := false
		defer func() {
			switch failed := release(resource); {
			case failed == nil:
			case listening && ctx.Err() == nil:
				err = errors.Join(err, failed)
			default:
				slog.ErrorContext(ctx, "hystrix: releasing a resource failed after its subscriber had left", "error", failed)
			}
		}()
		listening, err = perSubscriber(func() Observable[T] { return use(resource) }).runOut(ctx, next)
		return err
	})
}

// attachOnWait keeps a slow function from holding up whoever subscribed.
type attachOnWait struct{ context.Context }

func (c attachOnWait) Done() <-chan struct{} {
	stream.Attached(c.Context)
	return c.Context.Done()
}
