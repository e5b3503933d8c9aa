package chain

import (
	"context"
	"slices"

	"github.com/rxhystrix/hystrix/internal/batch"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A batchRunner makes a collapser's batches into calls of its command.
type batchRunner[K comparable, V any] struct {
	state *registry.Collapser
	chain *Chain
}

func (r *batchRunner[K, V]) Run(ctx context.Context, keys []K, guests []*scope.Scope) (map[K]V, error) {
	r.state.Meter.Batch(len(keys))
	// The function may sort or overwrite its own copy.
	c := NewCall[[]K, map[K]V](r.chain, slices.Clone(keys))
	v, err := r.chain.executeBatch(context.WithValue(ctx, batch.KeysKey{}, keys), c, len(keys), guests)
	return Result[map[K]V](v), err
}

func (r *batchRunner[K, V]) Discard(ctx context.Context, answers map[K]V) {
	r.chain.discard(ctx, &answers)
}

// executeBatch writes the call to the logs of guests, since a batch of theirs has no scope.
func (ch *Chain) executeBatch(ctx context.Context, c *call.Call, keys int, guests []*scope.Scope) (v call.Value, err error) {
	var r run
	if err := r.start(ctx, ch, c); err != nil {
		return nil, err
	}
	c.NoteBatch(keys)
	if len(guests) > 0 && r.plan.Logged {
		running, places := &reporter{plan: r.plan, call: c}, make(map[*scope.Scope]int)
		for _, s := range guests {
			if _, ok := places[s]; !ok {
				places[s] = s.Begin(running)
			}
		}
		defer func() {
			report := running.Report()
			report.Err = err
			for s, place := range places {
				s.End(place, &report)
			}
		}()
	}
	return ch.collect(&r)
}
