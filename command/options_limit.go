package command

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// MaxConcurrent fixes how many calls may run at once: the size of the command's pool,
// or under [Semaphore] isolation its own limit. By default the limit follows the dependency.
//
// Size a fixed limit at the peak calls a second times the 99th percentile of latency in
// seconds, plus some room.
func MaxConcurrent(n int) Option {
	return slots("MaxConcurrent", n, setting.CoreSize, setting.SemaphoreLimit)
}

// MaxQueue fixes the command's pool, and says how many calls may wait for a slot of it. In
// a pool that [MaxConcurrent] has fixed, the default is none.
func MaxQueue(n int) Option {
	if n < 0 {
		return invalid("MaxQueue", "must not be negative", n)
	}
	return set("MaxQueue", setting.MaxQueue, n)
}

// Adaptive lets the limit follow the dependency, though a default property or the registry's
// defaults give a size or a queue. Without those it does so anyway.
func Adaptive() Option {
	return option(func(o *registry.Options) {
		for _, s := range setting.All {
			if s.OfFixedLimit {
				o.Choose("Adaptive", s, setting.Adaptive)
			}
		}
	})
}

// MaxConcurrentIfQueued is the size of a pool that has a [MaxQueue] and no [MaxConcurrent].
// It fixes nothing by itself, so an adapter can give it among its [Defaults]. The default is 10.
func MaxConcurrentIfQueued(n int) Option {
	return set("MaxConcurrentIfQueued", setting.SizeIfQueued, n)
}

// ConcurrencyCeiling is the most calls that may run at once while the limit follows the
// dependency, with streams and leases. The default is 10,000.
func ConcurrencyCeiling(n int) Option {
	return slots("ConcurrencyCeiling", n, setting.PoolCeiling, setting.SemaphoreCeiling)
}

// ColdBurst is how many calls a limit that follows the dependency admits at once before the
// first answers have come, if that is over 100. The default is 250.
func ColdBurst(n int) Option { return set("ColdBurst", setting.ColdBurst, n) }

// slots sets n for a command's pool and for its semaphore.
func slots(name string, n int, pool, semaphore setting.Of[int]) Option {
	if n < 1 {
		return invalid(name, "must be at least 1", n)
	}
	return all(set(name, pool, n), option(func(o *registry.Options) { o.Choose(name, semaphore.Setting, n) }))
}

// A Priority says which calls get a slot first while a limit that follows the dependency is
// reached. The lowest are the first to be refused. A fixed limit takes no notice of it.
type Priority = limit.Priority

// The priorities.
const (
	Low    = limit.Low
	Normal = limit.Normal // of a call that was given none
	High   = limit.High
)

// WithPriority returns a context whose calls have priority p, as have the calls that those make.
func WithPriority(ctx context.Context, p Priority) context.Context { return limit.WithPriority(ctx, p) }
