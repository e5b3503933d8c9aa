package chain

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/internal/substitute"
	"github.com/rxhystrix/hystrix/observable"
)

// This file is compiled anew for each type of input and result, so it does no more
// than take types off and put them back.

// A frame is a call's record, with its input and room for its result.
type frame[In, Out any] struct {
	call call.Call // not embedded, or its methods would be compiled for each type too
	in   In
	out  Out
}

// sized is never of size zero, so that its address tells one result from another.
type sized[T any] struct {
	value T
	_     byte
}

// NewCall returns the record for one call of ch.
func NewCall[In, Out any](ch *Chain, in In) *call.Call {
	f, _ := ch.spare().(*frame[In, Out])
	if f == nil {
		f = new(frame[In, Out])
	}
	f.call.Frame, f.in = f, in
	return &f.call
}

// Empty implements call.Frame.
func (f *frame[In, Out]) Empty(keepInput bool) {
	if f.out = *new(Out); !keepInput {
		f.in = *new(In)
	}
}

// Take returns v, the result of c, and is the caller's last use of that record. It keeps
// the record for another call, if nothing else can have it.
func Take[In, Out any](ch *Chain, c *call.Call, v call.Value) Out {
	out := Result[Out](v)
	if c.Unseen {
		f := c.Frame.(*frame[In, Out])
		*f = frame[In, Out]{}
		ch.spares.Put(f)
	} else {
		c.Drop()
	}
	return out
}

func input[In, Out any](f any) In { return f.(*frame[In, Out]).in }

// store returns out as a Value. It needs no allocation if the frame's room, at, is free.
func store[Out any](at *Out, out Out, free bool) call.Value {
	if !free {
		at = &new(sized[Out]).value
	}
	*at = out
	return at
}

func fork[In, Out any](of any) *call.Call {
	f := &frame[In, Out]{in: input[In, Out](of)}
	f.call.Frame = f
	return &f.call
}

// Result returns what v points to, or zero if it is nil.
func Result[Out any](v call.Value) (out Out) {
	if v != nil {
		out = *v.(*Out)
	}
	return out
}

// TakeHeld is Take for a held call, whose lease must not keep the value: that may come
// to refer to the lease, which could then never be collected.
func TakeHeld[Out any](c *call.Call, v call.Value) Out {
	out := Result[Out](v)
	call.Clear(v)
	c.Drop()
	return out
}

// Cold returns the stream that makes one call of ch for each subscriber.
func Cold[In, Out any](ch *Chain, in In) observable.Observable[Out] {
	again := newResubscription(ch.functions.CacheKey != nil)
	return observable.Observable[Out](stream.Of(func(ctx context.Context, next func(Out) bool) (err error) {
		ctx = again.begin(ctx)
		defer again.end(ctx, &err)
		c := NewCall[In, Out](ch, in)
		if !ch.single() {
			return ch.subscribe(ctx, c, func(v call.Value) bool { return next(*v.(*Out)) })
		}
		v, err := ch.value(ctx, c)
		if out := Take[In, Out](ch, c, v); err == nil {
			stream.Attached(ctx)
			next(out)
		}
		return err
	}))
}

// Hot starts a call of ch under ctx, and returns the stream that replays it.
func Hot[In, Out any](ctx context.Context, ch *Chain, in In) observable.Observable[Out] {
	return Typed[Out](ch.observe(ctx, NewCall[In, Out](ch, in)))
}

// Typed returns src as an observable.
func Typed[Out any](src stream.Func[call.Value]) observable.Observable[Out] {
	return observable.Observable[Out](stream.Of(call.Unbox[Out](src)))
}

// The rest adapt a user's functions for [Functions]. Each gives nil for nil.

// Value adapts the function of a command with one result.
func Value[In, Out any](run func(context.Context, In) (Out, error)) Functions {
	if run == nil {
		return Functions{}
	}
	return Functions{Fork: fork[In, Out], Run: call.ValueFunction(func(ctx context.Context, of any, room bool) (call.Value, error) {
		f := of.(*frame[In, Out])
		out, err := run(ctx, f.in)
		return store(&f.out, out, room), err
	})}
}

// Stream adapts the function of a stream command.
func Stream[In, Out any](run func(In) observable.Observable[Out]) Functions {
	if run == nil {
		return Functions{}
	}
	return Functions{Fork: fork[In, Out], Run: call.StreamFunction(func(ctx context.Context, f any, next func(call.Value) bool) error {
		return call.Box(stream.Raw(run(input[In, Out](f))))(ctx, next)
	})}
}

// ValueFallback adapts a fallback with one result.
func ValueFallback[In, Out any](fallback func(context.Context, In, error) (Out, error)) substitute.Func {
	if fallback == nil {
		return nil
	}
	return substitute.Value(func(ctx context.Context, of any, cause error, room bool) (call.Value, error) {
		f := of.(*frame[In, Out])
		out, err := fallback(ctx, f.in, cause)
		return store(&f.out, out, room), err
	})
}

// StreamFallback adapts a fallback that gives a stream.
func StreamFallback[In, Out any](fallback func(In, error) observable.Observable[Out]) substitute.Func {
	if fallback == nil {
		return nil
	}
	return substitute.Stream(func(ctx context.Context, f any, cause error, next func(call.Value) bool) error {
		return call.Box(stream.Raw(fallback(input[In, Out](f), cause)))(ctx, next)
	})
}

// Operator adapts a user's operator.
func Operator[In, Out any](operator func(In, observable.Observable[Out]) observable.Observable[Out]) func(any, *call.Link) *call.Link {
	if operator == nil {
		return nil
	}
	return func(f any, inner *call.Link) *call.Link {
		return call.LinkOf(operator(input[In, Out](f), call.Stream[observable.Observable[Out]](inner)))
	}
}

// OfInput adapts a function of the input alone.
func OfInput[Out, In, R any](of func(In) R) func(any) R {
	if of == nil {
		return nil
	}
	return func(f any) R { return of(input[In, Out](f)) }
}

// Discard adapts a hook for results. A stream inside the command may have values of other types.
func Discard[Out any](discard func(Out)) func(call.Value) {
	if discard == nil {
		return nil
	}
	return func(v call.Value) {
		if out, ok := v.(*Out); ok {
			discard(*out)
		}
	}
}
