package behavior

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/command/request"
)

// measuredCollapser defines the collapser "C" over the command "B", which takes 5ms.
func (r *rig) measuredCollapser(options ...command.Option) *hystrix.Collapser[int, int] {
	batch := hystrix.NewCommand(r.reg, "B", func(_ context.Context, keys []int) (map[int]int, error) {
		time.Sleep(5 * ms)
		answers := map[int]int{}
		for _, key := range keys {
			answers[key] = key
		}
		return answers, nil
	}, r.options(nil)...)
	return hystrix.NewCollapser(r.reg, "C", batch, options...)
}

func (r *rig) collapserMetrics() metrics.Collapser {
	r.Helper()
	collapsers := r.reg.Snapshot().Collapsers
	require.Len(r, collapsers, 1)
	return collapsers[0]
}

func TestMetricsOfACollapser(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, ctx := r.measuredCollapser(command.MaxBatch(50)), request.NewScope(r.Context())
		for _, key := range []int{1, 1, 2, 3} {
			c.Queue(ctx, key)
		}
		assert.Equal(r, 4, r.collapserMetrics().Waiting)
		time.Sleep(20 * ms)
		for range 2 {
			_, err := c.WithCacheKey(strconv.Itoa).Execute(ctx, 9)
			require.NoError(r, err)
		}

		m, counts := r.collapserMetrics(), metrics.CollapserCounts{Calls: 6, FromCache: 1, Batches: 2, Keys: 4}
		assert.Equal(r, []any{"C", 50, 10 * ms, true, 0}, []any{m.Name, m.MaxBatch, m.BatchWindow, m.CacheEnabled, m.Waiting})
		assert.Equal(r, counts, m.Recent)
		assert.Equal(r, []float64{1, 2, 3}, []float64{m.BatchSize.Min, m.BatchSize.Mean, m.BatchSize.Max})
		assert.InEpsilon(r, 15*ms, m.TotalTime.Percentile(50), 0.05)
		assert.InDelta(r, 0.075, m.TotalTimeHistogram.Seconds, 1e-9)
		r.wantCounts("B", map[command.Outcome]int64{command.OutcomeSuccess: 2},
			eventCounts{command.EventSuccess: 2, command.EventCollapsed: 4}, 0)

		require.NoError(r, r.reg.UpdateCollapser("C", command.RollingWindow(30*time.Second, 3)))
		time.Sleep(29 * time.Second)
		assert.Equal(r, counts, r.collapserMetrics().Recent)
		time.Sleep(31 * time.Second)
		m = r.collapserMetrics()
		assert.Equal(r, 30*time.Second, m.Window)
		assert.Zero(r, m.Recent)
		assert.Zero(r, m.BatchSize)
		assert.Zero(r, m.TotalTime)
		assert.Equal(r, counts, m.Total)

		r.reg.RemoveCollapser("C")
		assert.Empty(r, r.reg.Snapshot().Collapsers)
	})
}

func TestMetricsOfACollapserAddUpUnderLoad(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		const callers, each = 20, 50
		c := r.measuredCollapser(command.MaxBatch(7))
		var wg sync.WaitGroup
		for caller := range callers {
			wg.Go(func() {
				for i := range each {
					_, _ = c.Execute(r.deadlineAfter(time.Duration(i%20)*ms), caller*each+i)
				}
			})
		}
		wg.Wait()
		time.Sleep(time.Second)
		m, batch := r.collapserMetrics(), r.metrics("B").Total
		assert.EqualValues(r, callers*each, m.Total.Calls)
		assert.EqualValues(r, callers*each, m.TotalTimeHistogram.Count)
		assert.Zero(r, m.Waiting)
		assert.Equal(r, batch.Calls, m.Total.Batches)
		assert.Equal(r, batch.Events[command.EventCollapsed], m.Total.Keys)
		assert.InDelta(r, 7, m.BatchSize.Max, 0)
	})
}
