package command

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/internal/substitute"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// Fallback goes on with the stream that fallback returns when src fails, after any
// values that src has sent. Its cause is an [*Error]. A bad request, or the end of
// the context, goes straight to the subscriber.
//
// Each running fallback holds a slot of limit; nil means 1,000 for this stream. If
// there is none free, or the fallback fails, the error is an [*Error] with both causes.
func Fallback[T any](src observable.Observable[T], fallback func(cause error) observable.Observable[T], limit *scheduler.Semaphore) observable.Observable[T] {
	if fallback == nil {
		panic("hystrix: Fallback needs a function, got nil")
	}
	if limit == nil {
		limit = scheduler.NewSemaphore(setting.FallbackLimit.In(nil))
	}
	return call.Operator(src, substitute.Protection(substitute.Policy{
		Run: substitute.Stream(func(ctx context.Context, _ any, cause error, next func(call.Value) bool) error {
			return call.Box(stream.Raw(fallback(cause)))(ctx, next)
		}),
		Limit: limit, NewError: newError,
	}))
}

func newError(f fault.Failure) error { return (*Error)(&f) }
