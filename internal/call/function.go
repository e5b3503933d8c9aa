package call

import (
	"context"
	"errors"
	"log/slog"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// A ValueFunc is a function with one result. With room, nothing else is using the
// frame's room for that result.
type ValueFunc func(ctx context.Context, frame any, room bool) (Value, error)

// ValueFunction returns the innermost link of a command that has one result.
func ValueFunction(run ValueFunc) *Link {
	return &Link{outermost: function, single: true, run: func(c *Call, _ *Link, next func(Value) bool) error {
		open, first := c.begin()
		if !open {
			return errOver
		}
		running := c.link.command.Running
		running.Enter(c.top().start)
		defer running.Exit()
		return c.runValue(run, first && c.top() == c, next)
	}}
}

// StreamFunction returns the innermost link of a command that gives a stream.
func StreamFunction(run func(ctx context.Context, frame any, next func(Value) bool) error) *Link {
	return &Link{outermost: function, run: func(c *Call, _ *Link, next func(Value) bool) error {
		if open, _ := c.begin(); !open {
			return errOver
		}
		defer c.exit()
		running := c.link.command.Running
		running.Enter(c.top().start)
		defer running.Exit()
		stream.MayBlock(c.Context)
		return c.runStream(func(ctx context.Context, next func(Value) bool) error { return run(ctx, c.Frame, next) }, next)
	}}
}

// StandIn runs f as if it were the function, so that its time and its error count as the dependency's.
func (c *Call) StandIn(f func(context.Context) error) error {
	if open, _ := c.begin(); !open {
		return errOver
	}
	defer c.exit()
	if command := c.link.command; command != nil {
		command.Running.Enter(c.top().start)
		defer command.Running.Exit()
	}
	return f(c.Run())
}

// errOver is returned to nobody: the call was settled before its function began.
var errOver = errors.New("hystrix: the call is over")

// begin reports whether the function may start, and whether that is for the first time.
// A function that starts must exit.
func (c *Call) begin() (open, first bool) {
	root := c.Root()
	root.mu.Lock()
	open, plain, ready := root.end == 0, root.detail == &noDetail, root.readyLocked()
	if first = open && !root.began; first {
		root.began = true
	}
	if open {
		root.functions++
		root.monitorLocked(max(ready, root.monitoredFrom))
	}
	root.mu.Unlock()
	if open && !plain {
		root.tellBegun(ready, ready > root.start)
		c.top().discardSuperseded(c.attempter())
	}
	return open, first
}

// exit notes that a function has returned.
func (c *Call) exit() {
	c = c.Root()
	c.mu.Lock()
	c.exitLocked()
	c.mu.Unlock()
}

func (c *Call) exitLocked() {
	if c.functions--; c.functions == 0 {
		c.unmonitorLocked()
		c.parkLocked()
	}
}

func (c *Call) runStream(src stream.Func[Value], next func(Value) bool) error {
	_, err := stream.Guard(c.Run(), src, func(v Value) bool { return c.Deliver(next, v) })
	c.LogPanic(err)
	return err
}

func (c *Call) runValue(run ValueFunc, room bool, next func(Value) bool) (err error) {
	c.Attached()
	ctx := c.Run()
	var held *heldContext
	if lease := c.lease(); lease != nil {
		held = lease.newContext(c)
		ctx = held
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		c.exit()
		held.returned(nil, ErrUnwound)
		if v := recover(); v != nil {
			err = stream.Recovered(v)
			c.LogPanic(err)
		}
	}()
	v, err := run(ctx, c.Frame, room)
	returned = true
	if err != nil && IsZero(v) {
		v = nil
	}
	held.returned(v, err)
	if err == nil && next == nil { // exit and Deliver, with one lock
		if !c.keepResult(v, true) {
			c.Discard(v)
		}
		return nil
	}
	switch c.exit(); {
	case err == nil:
		c.Deliver(next, v)
	case v != nil && c.Run().Err() != nil: // too late to be the call's, though another attempt's error may equal err
		c.Discard(v)
	case v != nil:
		c.top().keepPartial(partial{v, err, c.attempter()})
	}
	return err
}

// LogPanic logs a panic in err that a fallback or a late return could hide.
func (c *Call) LogPanic(err error) {
	if err == nil {
		return
	}
	if name := c.Name(); name != "" {
		stream.LogLost(c.Context, err, slog.String("command", name))
	} else if c.Run().Err() != nil {
		stream.LogLost(c.Context, err)
	}
}
