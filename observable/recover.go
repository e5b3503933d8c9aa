package observable

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/scope"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A RetryOption configures [Observable.Retry].
type RetryOption struct{ worth func(error) bool }

// RetryIf retries only the errors for which worth is true. The default is all.
func RetryIf(worth func(error) bool) RetryOption {
	required("RetryIf", "worth", worth != nil)
	return RetryOption{worth}
}

// Retry subscribes again at once after an error, up to n times, so Retry(2) runs
// a failing stream three times and then gives its last error. Values sent before
// an error stay sent. Nothing is retried once the context has ended. For waits
// between the attempts, use scheduler.Retry.
//
// A retry is never given an error that a request cache had before it began.
func (o Observable[T]) Retry(n int, options ...RetryOption) Observable[T] {
	atLeast("Retry", "n", n, 0)
	var worth func(error) bool
	for _, option := range options {
		worth = option.worth
	}
	return of(func(ctx context.Context, next func(T) bool) error {
		for left, attempt := n, ctx; ; left, attempt = left-1, scope.Retrying(ctx) {
			_, err := o.runOut(attempt, next)
			if err == nil || left == 0 || ctx.Err() != nil || (worth != nil && !worth(err)) {
				return err
			}
			stream.LogLost(ctx, err)
		}
	})
}

// OnErrorResumeNext goes on after an error with the stream that resume returns
// for it. It doesn't once the context has ended.
func (o Observable[T]) OnErrorResumeNext(resume func(error) Observable[T]) Observable[T] {
	required("OnErrorResumeNext", "resume", resume != nil)
	return of(func(ctx context.Context, next func(T) bool) error {
		_, err := o.runOut(ctx, next)
		if err == nil || ctx.Err() != nil {
			return err
		}
		return resume(err).run(ctx, next)
	})
}

// OnErrorReturn ends with value of the error in place of the error. It doesn't
// once the context has ended.
func (o Observable[T]) OnErrorReturn(value func(error) T) Observable[T] {
	required("OnErrorReturn", "value", value != nil)
	return o.OnErrorResumeNext(func(err error) Observable[T] { return Just(value(err)) })
}
