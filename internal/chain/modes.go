package chain

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// start picks the call's command, and starts its clock. Unless it fails, r must then be executed.
func (r *run) start(ctx context.Context, ch *Chain, c *call.Call) (err error) {
	if ch.keys == nil {
		r.plan = ch.current()
	} else if r.plan, r.key, err = ch.keys.plan(ch, c.Frame); err != nil {
		return err
	}
	r.call = c
	c.Init(ctx, r.plan.link)
	if inline := ch.functions.Inline; inline != nil {
		call.Shielded(ctx, r.plan.state.Name(), func() { c.Inline = inline(c.Frame) })
	}
	return nil
}

// Execute makes a call of a command that has one result. With an error, the value
// is the one that the function gave beside it, or nil.
func (ch *Chain) Execute(ctx context.Context, c *call.Call) (call.Value, error) {
	c.Awaited = true
	return ch.value(ctx, c)
}

func (ch *Chain) value(ctx context.Context, c *call.Call) (call.Value, error) {
	var r run
	if err := r.start(ctx, ch, c); err != nil {
		return nil, err
	}
	return ch.collect(&r)
}

// collect is Observable.Single for a run.
func (ch *Chain) collect(r *run) (call.Value, error) {
	if r.plan.link.Single() {
		err := r.execute(nil)
		return r.call.Result(), err
	}
	var got []call.Value
	err := r.execute(func(v call.Value) bool {
		got = append(got, call.Clone(v))
		return len(got) == 1
	})
	switch {
	case err != nil:
	case len(got) == 1:
		return got[0], nil
	case len(got) == 0:
		err = observable.ErrEmpty
	default:
		err = observable.ErrTooMany
	}
	for _, v := range got {
		if r.call.Held() {
			r.call.Discard(v) // no cache has it
		} else {
			ch.discard(r.call.Context, v)
		}
	}
	return r.call.Result(), err
}

// Hold is Execute for a result that lives on. The lease is nil if there is an error and no value.
func (ch *Chain) Hold(ctx context.Context, c *call.Call) (v call.Value, _ *command.Lease, err error) {
	c.Awaited = true
	var r run
	if err := r.start(ctx, ch, c); err != nil {
		return nil, nil, err
	}
	lease := c.Hold(r.plan.limits, r.plan.IdleSet)
	err = call.ErrUnwound // stands if the chain never returns
	var handle *call.Handle
	func() {
		defer func() {
			if handle = lease.Open(); handle != nil && err != nil && v == nil {
				lease.Release(nil)
				handle = nil
			}
		}()
		v, err = ch.collect(&r)
	}()
	if handle == nil && (err == nil || v != nil) {
		handle = new(call.Handle)
	}
	return v, (*command.Lease)(handle), err
}

// single reports whether a call is sure to give one value or an error.
func (ch *Chain) single() bool { return ch.functions.Run.Single() && ch.functions.Operator == nil }

// subscribe makes a call that isn't single.
func (ch *Chain) subscribe(ctx context.Context, c *call.Call, next func(call.Value) bool) error {
	defer c.Drop()
	var r run
	switch err := r.start(ctx, ch, c); {
	case err != nil:
		return err
	case ch.functions.Run.Single():
		return holdBackFirst(ctx, r, next)
	}
	return r.guarded(ctx, next)
}

func (r run) guarded(ctx context.Context, next func(call.Value) bool) error {
	_, err := stream.Guard(ctx, func(_ context.Context, next func(call.Value) bool) error { return r.execute(next) }, next)
	return err
}

// holdBackFirst is for a command with one result and a user's operators. Its value is
// sent once its outcome is recorded, unless the operators go on to send another.
func holdBackFirst(ctx context.Context, r run, next func(call.Value) bool) error {
	var first call.Value
	sent := 0
	err := r.guarded(ctx, func(v call.Value) bool {
		if sent++; sent == 1 {
			first = call.Clone(v)
			return true
		}
		return (sent > 2 || next(first) && ctx.Err() == nil) && next(v)
	})
	switch {
	case sent == 1 && err != nil && ctx.Err() != nil:
		r.plan.chain.discard(ctx, first)
	case sent == 1:
		if stream.Attached(ctx); !next(first) {
			return nil
		}
	}
	return err
}
