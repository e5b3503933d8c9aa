package stream

import (
	"context"
	"sync"
	"sync/atomic"
)

type attachKey struct{}

// attachContext carries the signal that Start waits for.
type attachContext struct {
	context.Context
	given    atomic.Bool
	attached chan struct{}

	mu       sync.Mutex
	starting []*attachContext // inputs that Fork left unattached before the signal was given
}

func (c *attachContext) Value(key any) any {
	if key == (attachKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *attachContext) signal() {
	if !c.given.Load() && !c.given.Swap(true) {
		close(c.attached)
	}
}

// Attached tells whoever started this subscription that it will miss no value
// from now on. Calling it again, or with nobody waiting, does nothing.
func Attached(ctx context.Context) {
	if c, ok := ctx.Value(attachKey{}).(*attachContext); ok {
		c.signal()
	}
}

type mayBlockKey struct{}

// MayBlock is called before a user's function that has to return before the
// subscription can attach. An operator then starts its other inputs without waiting.
func MayBlock(ctx context.Context) {
	if blocking, ok := ctx.Value(mayBlockKey{}).(func()); ok {
		blocking()
	}
}

// WatchBlocking returns a context on which [MayBlock] closes the channel.
func WatchBlocking(ctx context.Context) (context.Context, <-chan struct{}) {
	blocking := make(chan struct{})
	var closed atomic.Bool
	return context.WithValue(ctx, mayBlockKey{}, func() {
		if !closed.Swap(true) {
			close(blocking)
		}
	}), blocking
}

// Start calls run on a new goroutine and then end, as [Finally] does. It returns
// once run is attached or over, or ctx has ended. The signal stops here: an
// operator calls [Attached] itself when it has started all its inputs.
func Start(ctx context.Context, run func(context.Context) error, end func(error)) {
	launch(ctx, run, end).wait()
}

// Fork is [Start] for an operator's input. It also returns when run calls [MayBlock].
// Unless the operator is attached already, whoever started it then waits for run too.
func Fork(ctx context.Context, run func(context.Context) error, end func(error)) {
	watched, blocking := WatchBlocking(ctx)
	input := launch(watched, run, end)
	select {
	case <-input.attached:
		if len(input.inputs()) == 0 {
			return
		}
	case <-blocking:
	case <-ctx.Done():
		return
	}
	if operator, ok := ctx.Value(attachKey{}).(*attachContext); ok && !operator.given.Load() {
		operator.mu.Lock()
		defer operator.mu.Unlock()
		operator.starting = append(operator.starting, input)
	}
}

func launch(ctx context.Context, run func(context.Context) error, end func(error)) *attachContext {
	c := &attachContext{Context: ctx, attached: make(chan struct{})}
	go c.run(run, end)
	return c
}

// wait returns once c and its inputs are each attached, over or cancelled.
func (c *attachContext) wait() {
	select {
	case <-c.attached:
	case <-c.Done():
		return
	}
	for _, input := range c.inputs() {
		MayBlock(c.Context)
		input.wait()
	}
}

func (c *attachContext) inputs() []*attachContext {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.starting
}

func (c *attachContext) run(run func(context.Context) error, end func(error)) {
	growStack(0)
	Finally(func() error { return run(c) }, func(err error) {
		c.signal()
		end(err)
	})
}

// growStack makes room for a pipeline while there is little to copy. Left to happen
// deep inside a command, growing the stack costs more than the call.
//
//go:noinline
func growStack(i int) byte {
	var room [2 << 10]byte
	return room[i]
}
