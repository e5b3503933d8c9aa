package chain

import (
	"context"
	"fmt"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/batch"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/scope"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// KeyFunctions are the user's part of a collapser. Any may be nil. They run on the
// caller's goroutine, so that one's panic fails no other call.
type KeyFunctions[K comparable, V any] struct {
	CacheKey func(K) string
	Shard    func(K) string
	KeyError func(K, V) error
}

// A Batcher is one definition of a collapser.
type Batcher[K comparable, V any] struct {
	runner    *batchRunner[K, V]
	everyone  *batch.Queue[K, V]
	functions KeyFunctions[K, V]
}

// batcherLocal is what a definition, and its copies, keep in one request scope.
type batcherLocal[K comparable, V any] struct {
	queue *batch.Queue[K, V]
	cache batch.Cache[K, V]
}

// NewBatcher defines a collapser in r, whose batches are calls of chain. It panics
// if an option is invalid, or disagrees with another definition of the same name.
func NewBatcher[K comparable, V any](r *command.Registry, name string, chain *Chain, options []command.Option) *Batcher[K, V] {
	switch {
	case r == nil:
		panic(fmt.Sprintf("hystrix: collapser %q: it needs a registry, got nil", name))
	case chain == nil:
		panic(fmt.Sprintf("hystrix: collapser %q: it needs a batch command", name))
	}
	state, err := (*registry.Registry)(r).DefineCollapser(name, registry.Collect(options))
	if err != nil {
		panic(fmt.Sprintf("hystrix: collapser %q: %v", name, err))
	}
	runner := &batchRunner[K, V]{state, chain}
	return &Batcher[K, V]{runner: runner, everyone: batch.NewQueue(runner, nil)}
}

// With returns a copy that fills the same batches, with its functions as edit leaves them.
func (b *Batcher[K, V]) With(edit func(*KeyFunctions[K, V])) *Batcher[K, V] {
	other := *b
	edit(&other.functions)
	return &other
}

// Observable returns the cold stream that makes one call for each subscriber.
func (b *Batcher[K, V]) Observable(key K) observable.Observable[V] {
	again := newResubscription(b.functions.CacheKey != nil)
	return observable.Observable[V](stream.Of(func(ctx context.Context, next func(V) bool) (err error) {
		defer again.end(ctx, &err)
		v, err := b.Value(again.begin(ctx), key)
		if err == nil {
			next(v)
		}
		return err
	}))
}

// Observe starts one call, and returns the stream that replays it.
func (b *Batcher[K, V]) Observe(ctx context.Context, key K) observable.Observable[V] {
	return Typed[V](replayValue(ctx, func(ctx context.Context) (call.Value, error) {
		v, err := b.Value(ctx, key)
		return &v, err
	}))
}

// Value makes one call, and waits for it on this goroutine.
func (b *Batcher[K, V]) Value(ctx context.Context, key K) (zero V, err error) {
	state := b.runner.state
	settings, began, hit := state.Current(), state.Meter.Begin(), false
	defer func() { state.Meter.End(began, hit) }()
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	r := batch.Request[K]{Key: key, Scope: scope.From(ctx), Due: began.Add(settings.Window), Until: scope.WantedUntil(ctx, began), Max: settings.MaxBatch}
	r.Inside, r.Nested = r.Scope.WorkOf(ctx), b.runner.chain.inBatch(ctx)
	var t ticket[K, V]
	if t, hit, err = b.join(ctx, &r, settings); err != nil {
		return zero, err
	}
	stream.Attached(ctx)
	select {
	case <-t.Done():
	case <-ctx.Done():
		if t.Leave(ctx.Err(), context.Cause(ctx)) {
			return zero, ctx.Err()
		}
	}
	v, err := b.answer(t)
	if entry, cached := t.(*batch.Entry[K, V]); cached && err != nil {
		entry.Failure.Note()
	}
	return v, err
}

// A ticket is a caller's hold on a place in a batch: its own, or by the request cache.
type ticket[K comparable, V any] interface {
	Done() <-chan struct{}
	Leave(err, cause error) bool
	Answer() (K, V, bool, error)
}

func (b *Batcher[K, V]) join(ctx context.Context, r *batch.Request[K], settings *registry.CollapserVersion) (t ticket[K, V], hit bool, err error) {
	if !findable(r.Key) {
		return nil, false, command.BadRequest(fmt.Errorf("hystrix: collapser %q: key %.100q can't be looked up in a map, as it holds a NaN, slice, map or function",
			b.runner.state.Name(), fmt.Sprint(r.Key)))
	}
	cached, cacheKey := r.Scope != nil && settings.Cached && b.functions.CacheKey != nil, ""
	if err := stream.Try(func() {
		if cached {
			cacheKey = b.functions.CacheKey(r.Key)
		}
		if b.functions.Shard != nil {
			r.Shard = b.functions.Shard(r.Key)
		}
	}); err != nil {
		return nil, false, b.keyFailure(r.Key, err)
	}

	queue := b.everyone
	if r.Scope != nil && !settings.Global {
		queue = b.local(r.Scope).queue
	}
	if cached {
		if entry, hit := b.local(r.Scope).cache.Join(ctx, cacheKey, call.RetryBegan(ctx), queue, r); entry != nil {
			return entry, hit, nil
		}
	}
	return queue.Add(ctx, r), false, nil
}

// findable reports whether key equals itself, without a panic.
func findable[K comparable](key K) (yes bool) {
	same := key
	return stream.Try(func() { yes = key == same }) == nil && yes
}

func (b *Batcher[K, V]) answer(t ticket[K, V]) (zero V, err error) {
	key, v, found, err := t.Answer()
	switch {
	case err != nil:
		return zero, err
	case !found:
		return zero, b.keyFailure(key, command.ErrNoAnswer)
	case b.functions.KeyError == nil:
		return v, nil
	}
	if panicked := stream.Try(func() { err = b.functions.KeyError(key, v) }); panicked != nil {
		return zero, b.keyFailure(key, panicked)
	}
	if err != nil {
		return zero, err
	}
	return v, nil
}

func (b *Batcher[K, V]) keyFailure(key K, err error) error {
	return fmt.Errorf("hystrix: collapser %q, key %.100q: %w", b.runner.state.Name(), fmt.Sprint(key), err)
}

func (b *Batcher[K, V]) local(s *scope.Scope) *batcherLocal[K, V] {
	return scope.Local(s, b.runner, func() *batcherLocal[K, V] {
		return &batcherLocal[K, V]{queue: batch.NewQueue(b.runner, s)}
	})
}

// ClearCache drops the entry for key from ctx's request cache. Calls that are
// waiting for its answer are not disturbed.
func (b *Batcher[K, V]) ClearCache(ctx context.Context, key K) {
	if s := scope.From(ctx); s != nil && b.functions.CacheKey != nil {
		b.local(s).cache.Clear(b.functions.CacheKey(key))
	}
}
