package behavior

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

func queueKeys(ctx context.Context, c *intCollapser, n int) (futures []*observable.Future[string]) {
	for key := range n {
		futures = append(futures, c.Queue(ctx, key))
	}
	return futures
}

func failuresOf(futures []*observable.Future[string]) (n int) {
	for key, f := range futures {
		if v, err := f.Get(context.Background()); err != nil || v != "v"+strconv.Itoa(key) {
			n++
		}
	}
	return n
}

func TestCollapserAnswersABurstOfMoreBatchesThanSlots(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(600*ms), func(b *batchRig) {
		if b.mode != "Queue" {
			return
		}
		require.NoError(b, b.reg.Update("Batch", command.MaxConcurrent(10)))
		c := b.collapser(command.MaxBatch(100))
		for _, ctx := range []context.Context{b.ctx, b.Context()} {
			assert.Equal(b, 3*time.Second, took(func() { assert.Zero(b, failuresOf(queueKeys(ctx, c, 5000))) }))
		}
		assert.Zero(b, failuresOf(queueKeys(b.ctx, c, 1050)), "the last batch isn't full")
		first, second := queueKeys(b.ctx, c, 1500), queueKeys(request.NewScope(b.Context()), c, 1500)
		assert.Zero(b, failuresOf(first)+failuresOf(second), "two requests at once")
		assert.Zero(b, failuresOf(queueKeys(b.ctx, c.WithShard(strconv.Itoa), 30)), "shards")
		assert.Zero(b, b.metrics("Batch").Health.Errors)
		assert.Equal(b, 10, b.metrics("Batch").PeakRunning)
	})
}

func TestCollapserAnswersABurstOfMoreBatchesThanAnAdaptiveLimitStartsWith(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(600*ms), func(b *batchRig) {
		if b.mode == "Queue" {
			assert.Zero(b, failuresOf(queueKeys(b.ctx, b.collapser(command.MaxBatch(2)), 1000)))
		}
	})
}

func TestCollapserBurstMakesDoWithTheSlotsThatAreFree(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(10*ms), func(b *batchRig) {
		require.NoError(b, b.reg.Update("Batch", command.Isolation(command.Goroutine), command.MaxConcurrent(10)))
		c, pool := b.collapser(command.MaxBatch(2)), b.reg.Pool("Batch")
		for range 9 {
			pool.TryAcquire()
		}
		assert.Zero(b, failuresOf(queueKeys(b.ctx, c, 20)))
		pool.TryAcquire()
		assert.Zero(b, took(func() { assert.Equal(b, 20, failuresOf(queueKeys(b.ctx, c, 20))) }), "no batch will free one")
	})
}

func TestCollapserStillShedsOverload(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(900*ms), func(b *batchRig) {
		require.NoError(b, b.reg.Update("Batch", command.MaxConcurrent(1)))
		c := b.collapser(command.MaxBatch(2))
		burst := queueKeys(b.ctx, c, 10)
		time.Sleep(ms)
		assert.ErrorIs(b, b.failure(b.ask(request.NewScope(b.Context()), c, 1)), command.ErrRejected, "a lone batch doesn't wait")
		time.Sleep(time.Second)
		assert.Zero(b, took(func() { assert.Equal(b, 2, failuresOf(queueKeys(request.NewScope(b.Context()), c, 2))) }), "nor one behind a backlog")
		assert.Zero(b, failuresOf(burst))
	})
}

func TestCollapserBatchWhoseCallersLeaveTheLineIsNotRun(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(100*ms), func(b *batchRig) {
		require.NoError(b, b.reg.Update("Batch", command.MaxConcurrent(1)))
		c := b.collapser(command.MaxBatch(1))
		first, left, last := b.ask(b.ctx, c, 1), b.ask(leavingAfter(b.ctx, ms), c, 2), b.ask(b.ctx, c, 3)
		assert.ErrorIs(b, b.failure(left), context.Canceled)
		assert.Equal(b, []string{"v1", "v3"}, b.answers(first, last))
		b.wantSent([]int{1}, []int{3})
	})
}

func TestCollapserBatchDoesNotWaitForTheSlotOfOneThatCalledIt(t *testing.T) {
	var c *intCollapser
	eachBatchWay(t, func(ctx context.Context, _ []int) (map[int]string, error) {
		_, err := c.Execute(ctx, 2)
		return nil, err
	}, func(b *batchRig) {
		require.NoError(b, b.reg.Update("Batch", command.MaxConcurrent(1)))
		c = b.collapser(command.MaxBatch(1))
		assert.Zero(b, took(func() { assert.ErrorIs(b, b.failure(b.ask(b.Context(), c, 1)), command.ErrRejected) }))
	})
}
