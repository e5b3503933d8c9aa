package rxgobridge_test

import (
	"context"
	"slices"
	"sync"
)

// These stand in for RxGo's types and functions. They have its shapes, the private
// names that inspect.go looks for, and its ways of treating observers.

type Item struct {
	V any
	E error
}

type Producer func(ctx context.Context, next chan<- Item)

type Option interface{ apply(*settings) }

type settings struct {
	f           func(*settings)
	ctx         context.Context
	buffer      int
	connectable bool
}

func (s *settings) apply(to *settings) { s.f(to) }

func WithContext(ctx context.Context) Option { return &settings{f: func(s *settings) { s.ctx = ctx }} }

func WithBufferedChannel(n int) Option { return &settings{f: func(s *settings) { s.buffer = n }} }

func WithPublishStrategy() Option { return &settings{f: func(s *settings) { s.connectable = true }} }

func parse(lists ...[]Option) (s settings) {
	for _, o := range slices.Concat(lists...) {
		o.apply(&s)
	}
	if s.ctx == nil {
		s.ctx = context.Background()
	}
	return s
}

type Iterable interface {
	Observe(options ...Option) <-chan Item
}

type Observable = *standIn

type standIn struct{ Iterable }

type deferIterable struct {
	producers []Producer
	options   []Option
}

func Defer(producers []Producer, options ...Option) Observable {
	return &standIn{&deferIterable{producers, options}}
}

func (d *deferIterable) Observe(options ...Option) <-chan Item {
	s := parse(d.options, options)
	items := make(chan Item, s.buffer)
	go func() {
		defer close(items)
		for _, produce := range d.producers {
			produce(s.ctx, items)
		}
	}()
	return items
}

// Items sends items to each observer until its context ends.
func Items(items ...Item) Observable {
	return Defer([]Producer{func(ctx context.Context, next chan<- Item) {
		for _, item := range items {
			select {
			case next <- item:
			case <-ctx.Done():
				return
			}
		}
	}})
}

// A broadcast waits for each observer in turn, and never forgets one.
type broadcast struct {
	mu        sync.Mutex
	observers []chan Item
}

func (b *broadcast) add() <-chan Item {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := make(chan Item)
	b.observers = append(b.observers, c)
	return c
}

func (b *broadcast) all() []chan Item {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.observers
}

func (b *broadcast) run(items <-chan Item) {
	for item := range items {
		for _, c := range b.all() {
			c <- item
		}
	}
	for _, c := range b.all() {
		close(c)
	}
}

type eventSourceIterable struct{ broadcast }

func FromEventSource(items <-chan Item) Observable {
	e := new(eventSourceIterable)
	go e.run(items)
	return &standIn{e}
}

func (e *eventSourceIterable) Observe(options ...Option) <-chan Item {
	parse(options)
	return e.add()
}

type channelIterable struct {
	broadcast
	items   <-chan Item
	options []Option
}

func FromChannel(items <-chan Item, options ...Option) Observable {
	return &standIn{&channelIterable{items: items, options: options}}
}

func (c *channelIterable) Observe(options ...Option) <-chan Item {
	if parse(c.options, options).connectable {
		return c.add()
	}
	return c.items
}

func (o *standIn) Connect(context.Context) {
	c := o.Iterable.(*channelIterable)
	go c.run(c.items)
}

type factoryIterable struct{ observe func([]Option) <-chan Item }

func (f *factoryIterable) Observe(options ...Option) <-chan Item { return f.observe(options) }

// each calls f with the items until they or ctx end.
func each(ctx context.Context, items <-chan Item, f func(Item)) {
	for {
		select {
		case item, open := <-items:
			if !open {
				return
			}
			f(item)
		case <-ctx.Done():
			return
		}
	}
}

func (o *standIn) Map(f func(context.Context, any) (any, error), own ...Option) Observable {
	return &standIn{&factoryIterable{func(options []Option) <-chan Item {
		ctx, out := parse(own, options).ctx, make(chan Item)
		items := o.Observe(slices.Concat(own, options)...)
		go func() {
			defer close(out)
			each(ctx, items, func(item Item) {
				item.V, item.E = f(ctx, item.V)
				select {
				case out <- item:
				case <-ctx.Done():
				}
			})
		}()
		return out
	}}}
}

// FlatMap has one channel and one context for all its observers.
func (o *standIn) FlatMap(f func(Item) Observable, own ...Option) Observable {
	ctx, out := parse(own).ctx, make(chan Item)
	return &standIn{&factoryIterable{func(options []Option) <-chan Item {
		options = slices.Concat(own, options)
		go func() {
			defer close(out)
			each(ctx, o.Observe(options...), func(item Item) {
				each(ctx, f(item).Observe(options...), func(item Item) { out <- item })
			})
		}()
		return out
	}}}
}

// FirstOrDefault is only right for an empty input.
func (o *standIn) FirstOrDefault(v any) Iterable { return single(o, v) }

// single has one channel for all its observers.
func single(input Iterable, v any) Iterable {
	out := make(chan Item, 1)
	return &standIn{&factoryIterable{func(options []Option) <-chan Item {
		ctx, items := parse(options).ctx, input.Observe(options...)
		go func() {
			defer close(out)
			each(ctx, items, func(Item) {})
			out <- Item{V: v}
		}()
		return out
	}}}
}
