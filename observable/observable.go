package observable

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// An Observable is a stream of values that ends in completion or an error. It
// describes work and holds none: it may be copied, and subscribed to any number
// of times from any goroutine. Subscribing to the zero Observable is an error.
type Observable[T any] stream.Source[T]

// A PanicError ends a stream whose source or operator panicked or called
// runtime.Goexit. Its Value field holds what was passed to panic, and its Stack
// field the stack as text. Match it as *PanicError.
type PanicError = stream.PanicError

// ErrEnough is the cause, as in context.WithCancelCause, with which an operator
// cancels an input that it no longer needs. A command that has sent a value then
// counts as a success, not as cancelled.
var ErrEnough = stream.ErrEnough

// of makes an Observable of a function that keeps the rules of [stream.Func].
func of[T any](f stream.Func[T]) Observable[T] { return Observable[T](stream.Of(f)) }

// run subscribes with no guard: a panic upstream unwinds through the caller.
func (o Observable[T]) run(ctx context.Context, next func(T) bool) error {
	return stream.Raw(o)(ctx, next)
}

// runOut is [stream.Guard] for an operator that has more to do afterwards. A stream
// can fail before it attaches, and whoever subscribed must not wait for what follows.
func (o Observable[T]) runOut(ctx context.Context, next func(T) bool) (more bool, err error) {
	defer stream.Attached(ctx)
	return stream.Guard(ctx, o.run, next)
}

// Create returns a cold stream that calls source for each subscriber. The source
// calls next with each value, then returns nil to complete or an error to fail.
// It should return as soon as next returns false or ctx ends.
//
// Like an iterator's yield, next is for the source's own goroutine, and a panic
// further down unwinds through it. Values that arrive by callback on other
// goroutines belong in a subject or a channel.
func Create[T any](source func(ctx context.Context, next func(T) bool) error) Observable[T] {
	required("Create", "source", source != nil)
	checked := stream.Checked(source)
	return of(func(ctx context.Context, next func(T) bool) error {
		stream.Attached(ctx)
		return checked(ctx, next)
	})
}

// Relay is [Create] for writing an operator. Where Create is attached on entry,
// Relay is attached when the first stream that operator runs with ctx is, so a
// subscriber misses nothing of a hot input. Subscribe blocks until then.
//
// An operator that runs an input on another goroutine waits for it before returning. If it
// no longer needs that input, it cancels it with the cause [ErrEnough].
func Relay[T any](operator func(ctx context.Context, next func(T) bool) error) Observable[T] {
	required("Relay", "operator", operator != nil)
	checked := stream.Checked(operator)
	return of(func(ctx context.Context, next func(T) bool) error {
		defer stream.Attached(ctx) // operator may run nothing
		first := true
		return checked(ctx, func(v T) bool {
			if first {
				first = false
				stream.Attached(ctx)
			}
			return next(v)
		})
	})
}
