package rxgobridge

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/cancel"
)

// An observation is one run of an RxGo pipeline. It hands a context to each stage,
// and learns from them what kind of pipeline it is.
type observation struct {
	subscriber context.Context
	ctx        context.Context // has the subscriber's values, but may outlast it
	end        cancel.Func

	mu sync.Mutex
	traits
	owns   []context.Context                   // the contexts of the stages down to the source
	joined map[<-chan struct{}]context.Context // for each stage's context, one that ends with ctx too
}

// traits are what the stages have shown so far.
type traits struct {
	stages   int   // how many there are, down to the source
	source   stage // its kind is operator until one is reached
	onceOnly bool
	hot      bool // the source is, or one that an operator such as FlatMap observes later
}

// repeatable reports whether the pipeline survives another observer. That is known once Observe has returned.
func (t traits) repeatable() bool { return t.source.direct && !t.onceOnly }

// bare reports whether the pipeline is a source with no operator.
func (t traits) bare() bool { return t.stages == 1 && t.source.direct }

func newObservation(subscriber context.Context) *observation {
	o := &observation{subscriber: subscriber, joined: map[<-chan struct{}]context.Context{}}
	o.ctx, o.end = cancel.WithError(context.WithoutCancel(subscriber))
	return o
}

func (o *observation) seen() traits {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.traits
}

// visit notes a stage, and returns a context that ends with its own and with the observation.
func (o *observation) visit(s stage) context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hot = o.hot || s.kind == hotSource
	inner := o.source.kind >= coldSource // its context ends only that inner stream
	if !inner {
		o.stages++
		o.onceOnly = o.onceOnly || s.kind == onceOperator
		if s.kind >= coldSource {
			o.source = s
		}
	}
	if s.own == nil {
		return stageContext{o.ctx, context.Background(), o}
	}
	ctx := o.joined[s.own.Done()]
	if ctx == nil {
		ctx = o.joinLocked(s.own, inner)
	}
	return stageContext{ctx, s.own, o}
}

func (o *observation) joinLocked(own context.Context, inner bool) context.Context {
	ctx, end := o.ctx, o.end
	if inner {
		ctx, end = cancel.WithError(ctx)
	} else {
		o.owns = append(o.owns, own)
	}
	follow := func() { end(own.Err(), context.Cause(own)) }
	if own.Err() != nil {
		follow()
	}
	unfollow := context.AfterFunc(own, follow)
	o.joined[own.Done()] = ctx
	context.AfterFunc(ctx, func() {
		unfollow()
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.joined, own.Done())
	})
	return ctx
}

// err returns the error of a context that has ended the pipeline. A stage may
// have seen the end of its own before the observation has.
func (o *observation) err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, own := range o.owns {
		if err := own.Err(); err != nil {
			o.end(err, context.Cause(own))
		}
	}
	return cmp.Or(o.subscriber.Err(), o.ctx.Err())
}

// A stageContext adds the values and the deadline of a stage's own context.
type stageContext struct {
	context.Context
	own context.Context
	o   *observation
}

func (c stageContext) Value(key any) any {
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return c.own.Value(key)
}

// Deadline leaves out the subscriber's for a hot pipeline, which may have to outlast it.
func (c stageContext) Deadline() (time.Time, bool) {
	own, hasOwn := c.own.Deadline()
	if theirs, ok := c.o.subscriber.Deadline(); ok && !c.o.seen().hot && (!hasOwn || theirs.Before(own)) {
		return theirs, true
	}
	return own, hasOwn
}
