// Package stream holds what operators in every package are made from: the bare
// subscription function, panic handling, the attach signal and goroutine groups.
package stream

import (
	"context"
	"errors"
)

// A Func is one subscription to a stream. It is trusted to keep these rules:
//
//   - It calls next on its own goroutine, and never again once next has
//     returned false or it has seen ctx end.
//   - It returns nil if next returned false, and ctx's error if ctx cut it short.
//   - It calls [Attached] before it blocks or sends, or passes ctx to a Func that does.
//   - It may panic, and a panic in next unwinds through it, so it cleans up by defer.
type Func[T any] func(ctx context.Context, next func(T) bool) error

// Source is the underlying type of observable.Observable. Converting between
// the two lets this module's packages reach a Func that users cannot.
type Source[T any] struct {
	run  Func[T]
	link any // a *call.Link, if the stream's last operator is a protection
}

var errZero = errors.New("observable: subscribed to a zero Observable; use Empty for a stream with no values")

// Of wraps f for conversion to an Observable.
func Of[T any](f Func[T]) Source[T] { return Source[T]{run: f} }

// Linked is [Of] for a protection.
func Linked[T any](f Func[T], link any) Source[T] { return Source[T]{f, link} }

// Carrier is satisfied by Observable[T].
type Carrier[T any] interface {
	~struct {
		run  Func[T]
		link any
	}
}

// LinkOf returns the link that an Observable was made with, or nil.
func LinkOf[O Carrier[T], T any](o O) any { return Source[T](o).link }

// Raw returns an Observable's Func.
func Raw[O Carrier[T], T any](o O) Func[T] {
	if run := Source[T](o).run; run != nil {
		return run
	}
	return func(context.Context, func(T) bool) error { return errZero }
}

// Guard runs src and returns a panic of src's as a *PanicError. A panic in next
// belongs to a later stage and passes through. An operator that acts on how its
// input ended must run it this way.
//
// Once next has returned false, more is false and err is nil.
func Guard[T any](ctx context.Context, src Func[T], next func(T) bool) (more bool, err error) {
	const open, sending, closed = 0, 1, 2
	state := open
	defer func() {
		if state == sending {
			return
		}
		if v := recover(); v != nil {
			err = Recovered(v)
		}
		more = state == open
		state = closed
		if !more {
			LogLost(ctx, err)
			err = nil
		}
	}()
	return false, src(ctx, func(v T) bool {
		if state != open {
			return false
		}
		state = sending
		if !next(v) {
			state = closed
			return false
		}
		state = open
		return true
	})
}

// Checked makes a Func of a function written by a user, which may ignore next's
// answer, miss the end of ctx, or return nil because of it.
func Checked[T any](f Func[T]) Func[T] {
	return func(ctx context.Context, next func(T) bool) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		stopped := false
		_, err := Guard(ctx, f, func(v T) bool {
			if ctx.Err() != nil {
				// A command discards what its stream would have sent, so a late value has to
				// pass the operators on the way, as if ctx had ended a moment later.
				if command, ok := ctx.(interface{ Discards() bool }); ok && command.Discards() {
					next(v)
				}
				return false
			}
			stopped = !next(v)
			return !stopped && ctx.Err() == nil
		})
		if ended := ctx.Err(); ended != nil && !stopped && !errors.Is(err, ended) {
			LogLost(ctx, err)
			return ended
		}
		return err
	}
}
