package observable

import (
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/fault"
)

// ErrTimeout matches the error of [Observable.Timeout]. It is command.ErrTimeout,
// and matches context.DeadlineExceeded.
var ErrTimeout = fault.ErrTimeout

// A TimeoutOption adjusts [Observable.Timeout].
type TimeoutOption struct{ idle time.Duration }

// Idle bounds each wait after the first value. The default is the timeout itself.
func Idle(d time.Duration) TimeoutOption { return TimeoutOption{d} }

// Timeout fails with [ErrTimeout] if o's first value, a later one, or its end
// takes d or longer to come. Time spent in the subscriber doesn't count.
//
// It ends o's context, with the timeout as the cause, and waits for o to return.
// To walk away from a source that ignores its context, put scheduler.Bulkhead
// between them. It panics if a duration isn't positive.
func (o Observable[T]) Timeout(d time.Duration, options ...TimeoutOption) Observable[T] {
	return call.Operator(o, timeout(d, options))
}

func timeout(d time.Duration, options []TimeoutOption) call.Protection {
	idle := d
	for _, option := range options {
		idle = option.idle
	}
	if d <= 0 || idle <= 0 {
		panic(fmt.Sprintf("observable: Timeout and Idle must be positive, got %v and %v", d, idle))
	}
	return call.NewLimits(d, idle, len(options) > 0).Protection()
}
