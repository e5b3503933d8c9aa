package rxgobridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

var errObserved = errors.New("rxgobridge: this RxGo pipeline has an operator that can be observed only once, " +
	"such as FlatMap or Count; build it anew for each subscriber, inside observable.Defer")

// From returns a stream that observes rx for each subscriber, so it is as cold or as hot as
// rx. withContext is rxgo.WithContext, and options are passed to rx's Observe. RxGo's
// Single and OptionalSingle work too.
//
// The first error item ends the stream. So does a value that is not a T, with an error that
// names both types, and the end of a context that rx was built with, whose values and
// deadline are kept. When the subscription ends, the context given to rx is cancelled.
// RxGo's goroutines are not waited for, and a producer of yours stops only if it watches
// that context, as Item.SendContext does.
//
// RxGo's hot sources (FromEventSource, Interval and connectables) wait for each observer,
// and can't be told that one has left. So From reads and drops the items of a subscriber
// that has left, until the source ends or a new subscriber takes its place. RxGo's
// operators on such a source go on until rx's last subscriber has left. Then they stop,
// which blocks the source. If it has other observers or will have later ones, give From the
// source itself and put the operators after it.
//
// Some of RxGo's operators, such as FlatMap and Count, panic at a second observer. A second
// subscriber of such an rx gets an error; build it inside [observable.Defer].
func From[T any, Item ~item, Option any](
	rx interface{ Observe(...Option) <-chan Item }, withContext func(context.Context) Option, options ...Option,
) observable.Observable[T] {
	if rx == nil || withContext == nil {
		panic("rxgobridge.From: rx and withContext must not be nil")
	}
	b := &bridge[Item, Option]{rx: rx, withContext: withContext, options: slices.Clone(options), pipeline: new(pipeline)}
	if b.native = isRxGos(rx, withContext(context.Background())); b.native {
		b.pipeline = pipelineOf(rx)
	}
	return observable.Relay(func(ctx context.Context, next func(T) bool) error {
		return stream.WithGroup(ctx, func(g *stream.Group) error {
			return b.subscribe(g.Context(), func(it item) (bool, error) {
				v, err := unpack[T](it)
				return err == nil && next(v), err
			})
		})
	})
}

// A bridge is one result of [From].
type bridge[Item ~item, Option any] struct {
	*pipeline
	rx          interface{ Observe(...Option) <-chan Item }
	native      bool // rx is RxGo's own, and not a user's type with the same method
	withContext func(context.Context) Option
	options     []Option
}

// subscribe runs one subscription. ctx ends soon after it returns, and says why.
func (b *bridge[Item, Option]) subscribe(ctx context.Context, next func(item) (more bool, err error)) error {
	o := newObservation(ctx)
	items, ok := b.observe(o)
	if !ok {
		return errors.Join(errObserved, b.settle(nil, true))
	}
	stream.Attached(ctx)
	defer b.release(o, items)

	for empty := true; ; empty = false {
		select {
		case received, open := <-items:
			if !open || item(received).E != nil {
				return b.ending(o, item(received).E, empty)
			}
			if more, err := next(item(received)); !more {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-o.ctx.Done():
			return o.err()
		}
	}
}

// observe returns a channel of the pipeline's items, unless it can't give another.
func (b *bridge[Item, Option]) observe(o *observation) (items <-chan Item, ok bool) {
	b.enter()
	// Not before Observe has returned, which shows whether rx is hot.
	defer func() { context.AfterFunc(o.subscriber, func() { b.stop(o) }) }()
	select {
	case idle := <-b.spares(false):
		spare := idle.(spare[Item])
		o.visit(spare.source)
		return spare.items, true
	default:
	}
	option := b.withContext(stageContext{o.ctx, context.Background(), o})
	inspected := inspecting(option, o.visit)
	ok = b.admit(func() bool {
		observeDirectly(func() { items = b.rx.Observe(slices.Concat(b.options, []Option{option})...) })
		seen := o.seen()
		return !inspected || seen.repeatable() || !b.native && seen.stages == 0
	})
	return items, ok
}

// stop ends an observation whose subscriber has left, as soon as that harms no other.
func (b *bridge[Item, Option]) stop(o *observation) {
	defer b.leave()
	end := func() { o.end(o.subscriber.Err(), context.Cause(o.subscriber)) }
	if seen := o.seen(); seen.hot && !seen.bare() {
		b.linger(end)
	} else {
		end()
	}
}

// ending returns the result of a subscription whose channel has failed with err, or been closed.
func (b *bridge[Item, Option]) ending(o *observation, err error, empty bool) error {
	if ended := o.err(); ended != nil {
		return cmp.Or(err, ended) // RxGo closes the channel for a cancellation too
	}
	if last := b.settle(err, empty); o.seen().source.kind >= sharedSource {
		return last // it can't start again, so a Retry would turn its failure into completion
	}
	return err
}

// A spare is a channel of a hot source, whose subscriber has left.
type spare[Item any] struct {
	items  <-chan Item
	source stage
}

// spares returns where spare channels are on offer. With options they would not be alike.
func (b *bridge[Item, Option]) spares(create bool) chan any {
	if len(b.options) > 0 {
		return nil
	}
	return b.idleChannels(create)
}

// release is called when a subscriber has left items. A hot source goes on sending to
// that channel, and blocks for all its observers if nobody reads it.
func (b *bridge[Item, Option]) release(o *observation, items <-chan Item) {
	switch seen := o.seen(); {
	case seen.hot && seen.bare():
		go drain(items, nil, b.spares(true), spare[Item]{items, seen.source})
	case seen.hot:
		go drain(items, o.ctx.Done(), nil, nil)
	}
}

// drain drops items until they end, stop is closed, or a new subscriber takes spare from idle.
func drain[Item any](items <-chan Item, stop <-chan struct{}, idle chan<- any, spare any) {
	if cap(items) > 0 {
		idle = nil // its buffer could hand a new subscriber old values
	}
	for open := true; open; {
		select {
		case _, open = <-items:
		case idle <- spare:
			return
		case <-stop:
			return
		}
	}
}

func unpack[T any](it item) (T, error) {
	v, ok := it.V.(T)
	nilInterface := it.V == nil && any(v) == nil
	if !ok && !nilInterface {
		return v, fmt.Errorf("rxgobridge: got an item of type %T, want %v", it.V, reflect.TypeFor[T]())
	}
	return v, nil
}
