package chain

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/scope"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A cacheKey keeps apart the definitions of one name whose results differ in type or form.
type cacheKey struct {
	state             *registry.Command
	frame             reflect.Type
	single, operators bool
	tenant, key       string
}

// A sharedRun is one run of the rest of the chain, with a record of its own, so
// that it belongs to none of its callers.
type sharedRun struct {
	call   *call.Call
	values *tape // nil for a single value
	done   chan struct{}
	// These are set before done is closed.
	result call.Value
	err    error
}

func (ch *Chain) cacheKey(frame any) any {
	f := &ch.functions
	key := cacheKey{state: ch.state, frame: reflect.TypeOf(frame), single: f.Run.Single(), operators: f.Operator != nil, key: f.CacheKey(frame)}
	if ch.keys != nil {
		key.tenant = ch.keys.keyOf(frame)
	}
	return key
}

// ClearCache drops the entry for c's input from ctx's request cache. Calls that are
// sharing its run are not disturbed.
func (ch *Chain) ClearCache(ctx context.Context, c *call.Call) {
	if s := scope.From(ctx); s != nil && ch.functions.CacheKey != nil {
		s.Clear(ch.cacheKey(c.Frame))
	}
}

// share is the request cache. A held result has one owner, and is never shared.
func (p *plan) share(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	s := scope.From(c)
	if s == nil || c.Held() {
		return inner.Run(c, next)
	}
	var key any
	if panicked := stream.Try(func() { key = p.chain.cacheKey(c.Frame) }); panicked != nil {
		c.LogPanic(panicked)
		return newError(c.Failure(c.Settle(panicked), nil))
	}
	var run *sharedRun
	var reader *tapeReader
	gone := c.Done()
	entry, first := s.Join(c.Context, key, call.RetryBegan(c.Context), func(ctx context.Context) any { return p.newSharedRun(ctx, c) }, func(joined any) {
		if run = joined.(*sharedRun); run.values != nil {
			reader = run.values.newReader(gone)
		}
	})
	if entry == nil {
		return inner.Run(c, next)
	}
	if first {
		entry.Until = scope.WantedUntil(c.Context, c.Start())
		c.Sponsor(run.call)
		run.start(c.Context, entry, inner)
	} else {
		c.Note(event.FromCache)
	}
	return run.follow(c, entry, reader, next)
}

func (p *plan) newSharedRun(ctx context.Context, first *call.Call) *sharedRun {
	run := &sharedRun{call: p.chain.functions.Fork(first.Frame), done: make(chan struct{})}
	run.call.Init(ctx, p.link)
	run.call.Inline = first.Inline
	if !p.link.Single() {
		run.values = newTape()
	}
	return run
}

// withValues is a context that has the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return c.values.Value(key) }

// start returns once the run is attached, or its first caller has left.
func (r *sharedRun) start(caller context.Context, entry *scope.Entry, inner *call.Link) {
	work := r.call.Context
	stream.Start(withValues{caller, work}, func(attaching context.Context) error {
		r.call.Context = withValues{work, attaching}
		defer r.call.Unwind()
		if r.values == nil {
			return inner.Run(r.call, nil)
		}
		return inner.Run(r.call, func(v call.Value) bool {
			r.values.write(work, call.Clone(v), entry.Drop)
			return work.Err() == nil
		})
	}, func(err error) { r.finish(entry, err) })
}

func (r *sharedRun) finish(entry *scope.Entry, err error) {
	defer r.call.Drop()
	r.call.ResolvePartials(err != nil)
	r.result, r.err = call.Clone(r.call.Result()), err
	summary := *r
	summary.call = r.call.Summary()
	wanted := entry.Finish(&summary, err)
	close(r.done)
	if r.values != nil {
		r.values.end(err)
	}
	if !wanted && r.result != nil {
		r.call.Discard(r.result)
	}
}

// follow gives one caller the run's values and its end.
func (r *sharedRun) follow(c *call.Call, entry *scope.Entry, reader *tapeReader, next func(call.Value) bool) error {
	how, gotValue := call.Left, false
	defer func() {
		c.Part(r.call, how, gotValue)
		switch {
		case how == call.Satisfied:
			entry.Leave(context.Canceled, stream.ErrEnough)
		case c.Err() != nil:
			entry.Leave(c.Err(), context.Cause(c.Context))
		default:
			entry.Leave(context.Canceled, nil)
		}
	}()

	if r.values == nil {
		stream.Attached(c.Context)
		select {
		case <-r.done:
			how = call.Stayed
			c.SetResult(r.result)
			return r.err
		case <-c.Done():
			return c.Err()
		}
	}
	more, err := stream.Guard(c.Context, reader.read, func(v call.Value) bool {
		gotValue = true
		return next(v)
	})
	switch {
	case c.Err() != nil && (err != nil || !more):
	case err == errFellBehind: //nolint:errorlint // never wrapped
		return fmt.Errorf("hystrix: command %q: %w", c.Name(), err)
	case more:
		how = call.Stayed
		c.SetResult(r.result)
	default:
		how = call.Satisfied
	}
	return err
}
