package command

import (
	"context"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/batch"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// BatchWindow is how long a collapser waits for more keys, from the first of a
// batch. The default is 10 milliseconds.
func BatchWindow(d time.Duration) Option { return set("BatchWindow", setting.BatchWindow, d) }

// MaxBatch is how many different keys fill a collapser's window, which then leaves
// at once. The default is no limit.
func MaxBatch(keys int) Option { return set("MaxBatch", setting.MaxBatch, keys) }

// AcrossRequests lets a collapser put the keys of different request scopes in one
// batch, which then runs with no caller's context values. The default is off.
func AcrossRequests(on bool) Option {
	return option(func(o *registry.Options) { o.Choose("AcrossRequests", registry.AcrossRequests, on) })
}

// BatchKeys returns the keys of the batch that ctx belongs to, or nil if there is
// none with keys of type K. It is how a [Hook] learns what a batch holds, even one
// that is then refused. Once the batch is over, ctx no longer has them.
func BatchKeys[K comparable](ctx context.Context) []K {
	keys, _ := batch.Keys(ctx).([]K)
	return slices.Clone(keys)
}
