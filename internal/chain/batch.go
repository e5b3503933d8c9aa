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

func (r *batchRunner[K, V]) Run(ctx context.Context, keys []K, guests []*scope.Scope, mayWait bool) (map[K]V, error) {
	r.state.Meter.Batch(len(keys))
	// The function may sort or overwrite its own copy.
	c := NewCall[[]K, map[K]V](r.chain, slices.Clone(keys))
	defer c.Drop()
	ctx, release := batch.WithKeys(ctx, keys)
	defer release()
	v, err := r.chain.executeBatch(ctx, c, len(keys), guests, mayWait)
	return Result[map[K]V](v), err
}

func (r *batchRunner[K, V]) Discard(ctx context.Context, answers map[K]V) {
	r.chain.discard(ctx, &answers)
}

// executeBatch writes the call to the logs of guests, since a batch of theirs has no scope.
func (ch *Chain) executeBatch(ctx context.Context, c *call.Call, keys int, guests []*scope.Scope, mayWait bool) (v call.Value, err error) {
	ctx = context.WithValue(ctx, inBatchKey{ch.state}, true)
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
	line := &r.plan.state.Batches
	if !mayWait {
		line.Run(func() { v, err = ch.collect(&r) })
		return v, err
	}
	err = line.RunInTurn(ctx, r.plan.hasRoom, func(ctx context.Context) (err error) {
		c.Context = ctx
		c.Waited()
		v, err = ch.collect(&r)
		return err
	})
	return v, err
}

type inBatchKey struct{ command *registry.Command }

// inBatch reports whether ctx comes from a batch that ch runs.
func (ch *Chain) inBatch(ctx context.Context) bool { return ctx.Value(inBatchKey{ch.state}) != nil }

// hasRoom reports whether a call would get a slot at once.
func (p *plan) hasRoom() bool {
	slots := p.state.Slots(p.Version)
	return slots.InUse < slots.Limit
}
