package hystrix

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/chain"
	"github.com/rxhystrix/hystrix/observable"
)

// A Collapser turns calls for single keys that come close together into one call of
// a batch command. It is safe for concurrent use. Its With methods return a copy,
// which fills the same batches.
type Collapser[K comparable, V any] struct{ batcher *chain.Batcher[K, V] }

// NewCollapser defines a collapser that calls batch with each key once, in the order of
// arrival. Define it once: another definition of the name shares its settings and metrics,
// but not its batches.
//
// A batch holds the keys of one request scope, and has the context values of its first
// caller. Calls with no scope are batched together, as all are under
// command.AcrossRequests, and that batch has no caller's values. A batch appears once, with
// the event COLLAPSED, in the request log of each scope that has a key in it.
//
// A batch has no caller's deadline. A caller who leaves gets its context's error at once. A
// key whose callers all leave before the batch is sent is dropped. After that, the batch is
// cancelled when all its callers have left, which health counts as for any call. If it
// finishes, the answers that nobody waited for go to batch's WithDiscard as one map, unless
// batch has a cache key.
//
// A batch or its fallback may call its own collapser: those keys go in a new window. An
// idle collapser has no timer.
//
// It takes the options BatchWindow, MaxBatch, AcrossRequests, CacheEnabled, RollingWindow
// and LatencyWindow. It panics at any other, and if one is invalid or disagrees with
// another definition.
func NewCollapser[K comparable, V any](reg *command.Registry, name string, batch *Command[[]K, map[K]V], options ...command.Option) *Collapser[K, V] {
	var batches *chain.Chain
	if batch != nil {
		batches = batch.chain
	}
	return &Collapser[K, V]{chain.NewBatcher[K, V](reg, name, batches, options)}
}

// ToObservable returns a cold stream that asks for key once for each subscriber.
func (c *Collapser[K, V]) ToObservable(key K) observable.Observable[V] {
	return c.batcher.Observable(key)
}

// Execute asks for key and waits for its value, with no goroutine of its own. The error is
// ctx's, or:
//
//   - the batch command's, for every caller of a batch that failed with no fallback's
//     answer;
//   - command.ErrNoAnswer, if the batch left the key out;
//   - the key's own, from [Collapser.WithKeyError];
//   - a *observable.PanicError, if the shard, cache key or key error function panicked;
//   - a bad request, if key can't be looked up in a map, as a NaN or an interface that
//     holds a slice can't.
//
// Only the batch command's own error counts against its health.
func (c *Collapser[K, V]) Execute(ctx context.Context, key K) (V, error) {
	return c.batcher.Value(ctx, key)
}

// Queue asks for key under ctx and returns its future. By then the key is in a batch.
func (c *Collapser[K, V]) Queue(ctx context.Context, key K) *observable.Future[V] {
	return c.ToObservable(key).ToFuture(ctx)
}

// Observe is [Command.Observe] for a key.
func (c *Collapser[K, V]) Observe(ctx context.Context, key K) observable.Observable[V] {
	return c.batcher.Observe(ctx, key)
}

// WithKeyError fails a call with the error that keyError finds in its answer, if any.
// The rest of the batch, and the command's health, are not affected.
func (c *Collapser[K, V]) WithKeyError(keyError func(K, V) error) *Collapser[K, V] {
	return c.with(func(f *chain.KeyFunctions[K, V]) { f.KeyError = keyError })
}

// WithShard splits each window into one batch for each name that shard gives. They run side
// by side, and succeed or fail apart. They are calls of one command, so they share its
// breaker and pool.
func (c *Collapser[K, V]) WithShard(shard func(K) string) *Collapser[K, V] {
	return c.with(func(f *chain.KeyFunctions[K, V]) { f.Shard = shard })
}

// WithCacheKey makes calls with one cache key, in one request scope, share one answer or
// error, so that the key isn't sent again in a later batch. The cache is the request's own
// under command.AcrossRequests too, and follows the rules of [Command.WithCacheKey].
func (c *Collapser[K, V]) WithCacheKey(key func(K) string) *Collapser[K, V] {
	return c.with(func(f *chain.KeyFunctions[K, V]) { f.CacheKey = key })
}

// ClearCache is [Command.ClearCache] for a key.
func (c *Collapser[K, V]) ClearCache(ctx context.Context, key K) { c.batcher.ClearCache(ctx, key) }

func (c *Collapser[K, V]) with(edit func(*chain.KeyFunctions[K, V])) *Collapser[K, V] {
	return &Collapser[K, V]{c.batcher.With(edit)}
}
