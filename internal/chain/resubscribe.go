package chain

import (
	"context"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/scope"
)

// A resubscription makes a retry of a subscription to a cached stream that has just
// failed, whatever operator makes it. It is nil for a stream that isn't cached.
type resubscription struct{ failed atomic.Bool }

func newResubscription(cached bool) *resubscription {
	if !cached {
		return nil
	}
	return new(resubscription)
}

func (r *resubscription) begin(ctx context.Context) context.Context {
	if r != nil && r.failed.Load() {
		return scope.Retrying(ctx)
	}
	return ctx
}

func (r *resubscription) end(ctx context.Context, err *error) {
	if r != nil {
		r.failed.Store(*err != nil && ctx.Err() == nil)
	}
}
