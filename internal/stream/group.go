package stream

import (
	"context"
	"errors"
	"sync"
)

// ErrEnough is the cause with which an operator cancels an input that it no
// longer needs. It tells a command that nothing went wrong.
var ErrEnough = errors.New("observable: the subscriber has had enough")

// HadEnough reports whether ctx ended with [ErrEnough].
func HadEnough(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrEnough) }

// A Group owns the goroutines of one subscription to an operator.
type Group struct {
	ctx     context.Context
	running sync.WaitGroup

	// Patient makes Go wait until an input is attached even if that may block.
	Patient bool
}

// WithGroup calls body, then cancels the goroutines that it started and waits
// for them, also if it panics. If body returns nil the cause is [ErrEnough].
func WithGroup(ctx context.Context, body func(*Group) error) error {
	inputs, cancel := context.WithCancelCause(ctx)
	g := &Group{ctx: inputs}
	var cause error
	defer func() {
		// An ended ctx is on its way to the inputs, with its own error and cause.
		if ctx.Err() != nil {
			<-inputs.Done()
		}
		cancel(cause)
		g.running.Wait()
	}()
	err := body(g)
	if err == nil {
		cause = ErrEnough
	}
	return err
}

// Context ends when the group does, or its parent.
func (g *Group) Context() context.Context { return g.ctx }

// Go is [Fork] for a goroutine that the group waits for. ctx is the group's
// context or one derived from it, and end must not block once that has ended.
func (g *Group) Go(ctx context.Context, run func(context.Context) error, end func(error)) {
	g.running.Add(1)
	start := Fork
	if g.Patient {
		start = Start
	}
	start(ctx, run, func(err error) {
		defer g.running.Done()
		end(err)
	})
}

// An Item is a value of an input, or its end.
type Item[T any] struct {
	Value T
	End   bool
	Err   error // only with End
}

// Send reports whether v went to out before ctx ended.
func Send[T any](ctx context.Context, out chan<- T, v T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case out <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

// Pipe subscribes to src in g, under ctx, and returns once it is attached. Its
// values and then its end are sent to out. Nothing more is sure to be sent once
// ctx has ended, so the reader watches the context too.
func Pipe[T any](ctx context.Context, g *Group, src Func[T], out chan<- Item[T]) {
	g.Go(ctx, func(ctx context.Context) error {
		return src(ctx, func(v T) bool { return Send(ctx, out, Item[T]{Value: v}) })
	}, func(err error) {
		// After ctx has ended, nil may only mean that a send was given up.
		if !Send(ctx, out, Item[T]{End: true, Err: err}) {
			LogLost(ctx, err)
		}
	})
}

// Feed is [Pipe] under the group's context, to a new unbuffered channel.
func Feed[T any](g *Group, src Func[T]) <-chan Item[T] {
	out := make(chan Item[T])
	Pipe(g.ctx, g, src, out)
	return out
}
