package stream

import (
	"context"
	"sync/atomic"
)

type attachKey struct{}

// attachContext carries the signal that Start waits for.
type attachContext struct {
	context.Context
	given    atomic.Bool
	attached chan struct{}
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

// Start calls run on a new goroutine and then end, as [Finally] does. It returns
// once run is attached or over, or ctx has ended. The signal stops here: an
// operator calls [Attached] itself when it has started all its inputs.
func Start(ctx context.Context, run func(context.Context) error, end func(error)) {
	c := &attachContext{Context: ctx, attached: make(chan struct{})}
	go c.run(run, end)
	select {
	case <-c.attached:
	case <-ctx.Done():
	}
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
