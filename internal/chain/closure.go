package chain

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/substitute"
)

// A Circuit is a command whose calls bring their own functions, of any result type.
type Circuit struct {
	// Whether there is a fallback is part of a chain's plan, so there is a chain for each case.
	bare, withFallback *Chain
}

// closures is the frame of one call of a Circuit, without its type.
type closures interface {
	keyed() string
	call(ctx context.Context, room bool) (call.Value, error)
	callFallback(ctx context.Context, cause error, room bool) (call.Value, error)
}

// NewCircuit is [New] for a Circuit.
func NewCircuit(reg *command.Registry, name string, options []command.Option) Circuit {
	run := func(ctx context.Context, f any, room bool) (call.Value, error) { return f.(closures).call(ctx, room) }
	return circuitOf(New(reg, name, Functions{Run: call.ValueFunction(run)}, options))
}

// WithKeys returns a copy in which each key that is given to [Do] has a command of its own.
func (c Circuit) WithKeys(options []command.KeyOption) Circuit {
	return circuitOf(c.bare.WithKey(func(f any) string { return f.(closures).keyed() }, options))
}

func circuitOf(bare *Chain) Circuit {
	fallback := func(ctx context.Context, f any, cause error, room bool) (call.Value, error) {
		return f.(closures).callFallback(ctx, cause, room)
	}
	return Circuit{bare, bare.With(func(f *Functions) { f.Fallback = substitute.Value(fallback) })}
}

func (c Circuit) chainFor(hasRun, hasFallback bool) *Chain {
	if c.bare.need(hasRun, "Do"); hasFallback {
		return c.withFallback
	}
	return c.bare
}

// The rest is compiled anew for each type of result, so it names no stream type.

type closuresOf[T any] struct {
	record   call.Call
	key      string
	run      func(context.Context) (T, error)
	fallback func(context.Context, error) (T, error)
	out      T
}

// Do makes one call of c.
func Do[T any](ctx context.Context, c Circuit, key string, run func(context.Context) (T, error), fallback func(context.Context, error) (T, error)) (T, error) {
	ch := c.chainFor(run != nil, fallback != nil)
	f, _ := ch.spare().(*closuresOf[T])
	if f == nil {
		f = new(closuresOf[T])
	}
	f.record.Frame, f.key, f.run, f.fallback = f, key, run, fallback
	v, err := ch.Execute(ctx, &f.record)
	out := Result[T](v)
	if f.record.Unseen {
		*f = closuresOf[T]{}
		ch.spares.Put(f)
	} else {
		f.record.Drop()
	}
	return out, err
}

// Empty implements call.Frame.
func (f *closuresOf[T]) Empty(bool) { f.key, f.run, f.fallback, f.out = "", nil, nil, *new(T) }

func (f *closuresOf[T]) keyed() string { return f.key }

func (f *closuresOf[T]) call(ctx context.Context, room bool) (call.Value, error) {
	out, err := f.run(ctx)
	return store(&f.out, out, room), err
}

func (f *closuresOf[T]) callFallback(ctx context.Context, cause error, room bool) (call.Value, error) {
	out, err := f.fallback(ctx, cause)
	return store(&f.out, out, room), err
}
