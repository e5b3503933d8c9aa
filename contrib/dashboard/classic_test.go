package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/observable"
)

type event map[string]any

// parse reads a stream in which each event is one line of JSON.
func parse(t *testing.T, stream string) (events []event) {
	for block := range strings.SplitSeq(strings.TrimSpace(stream), "\n\n") {
		require.Regexp(t, `^data: [^\r\n]+$`, block)
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(block, "data: ")))
		decoder.UseNumber()
		var e event
		require.NoError(t, decoder.Decode(&e))
		events = append(events, e)
	}
	return events
}

// round returns the stream's first events, by type and name. It needs a bubble.
func round(t *testing.T, reg *command.Registry) map[string]event {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	events := map[string]event{}
	for _, e := range parse(t, ask(dashboard.NewStream(ctx, reg), http.MethodGet, "/").Body.String()) {
		events[fmt.Sprint(e["type"], " ", e["name"])] = e
	}
	return events
}

// shape replaces each value by its type, telling whole numbers from others.
func shape(e event) event {
	types := event{}
	for name, value := range e {
		types[name] = fmt.Sprintf("%T", value)
		switch value := value.(type) {
		case map[string]any:
			types[name] = shape(value)
		case json.Number:
			if _, err := value.Int64(); err == nil {
				types[name] = "integer"
			}
		}
	}
	return types
}

func assertFields(t *testing.T, want, got event) {
	t.Helper()
	for name, value := range want {
		assert.Equal(t, fmt.Sprint(value), fmt.Sprint(got[name]), name)
	}
}

func TestEventsHaveTheFieldsAndTypesOfHystrixIdleOrBusy(t *testing.T) {
	sample, err := os.ReadFile("testdata/stream-sample.txt")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		a := define(reg, "A")
		batch := hystrix.NewCommand(reg, "Batch", func(context.Context, []int) (map[int]int, error) { return nil, nil })
		collapser := hystrix.NewCollapser(reg, "A", batch)
		idle := round(t, reg)

		a.call(3, take(1234567*time.Nanosecond)).call(4, fail)
		for _, keys := range []int{3, 4} {
			for key := range keys {
				collapser.Queue(t.Context(), key)
			}
			pass(time.Second)
		}
		busy := round(t, reg)

		for _, want := range parse(t, string(sample)) {
			key := fmt.Sprint(want["type"], " A")
			assert.Equal(t, shape(want), shape(idle[key]), key)
			assert.Equal(t, shape(want), shape(busy[key]), key)
		}
		assertFields(t, event{
			"rollingCountRequestsBatched": 7, "rollingCountBatches": 2, "batchSize_mean": 3,
			"batchSize":                        event{"25": 3, "50": 3, "75": 4, "90": 4, "95": 4, "99": 4, "99.5": 4, "100": 4},
			"propertyValue_maxRequestsInBatch": math.MaxInt32, "propertyValue_timerDelayInMilliseconds": 10,
		}, busy["HystrixCollapser A"])
		assertFields(t, event{"rollingCountCollapsedRequests": 7}, busy["HystrixCommand Batch"])
	})
}

func TestHundredCallsInTenSecondsShowAsTenASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		page := watch(t, reg)
		define(reg, "Plain").call(100, succeed)
		define(reg, "ByCount", command.LastCalls(5)).call(100, succeed)
		define(reg, "NoBreaker", command.BreakerEnabled(false)).call(100, succeed)
		pass(time.Second)
		for _, name := range reg.Commands() {
			// The classic dashboard divides the first by the second.
			assertFields(t, event{"requestCount": 100, "propertyValue_metricsRollingStatisticalWindowInMilliseconds": 10_000},
				round(t, reg)["HystrixCommand "+name])
			assert.InDelta(t, 10, page.circuit(name).Rate, 0)
		}
	})
}

func TestCountsHaveHystrixsMeanings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		a := define(reg, "A", command.Group("G"), command.Pool("P"), command.Timeout(50*time.Millisecond))
		a.call(9, take(20*time.Millisecond)).call(1, fail).call(4, refuse)
		a.fallingBack(errDown).call(2, fail)
		a.fallingBack(nil).call(5, hang)
		require.NoError(t, reg.Update("A", command.ForceOpen(true)))
		a.fallingBack(nil).call(6, succeed)
		hystrix.NewObservableCommand(reg, "S", func(int) observable.Observable[int] { return observable.Range(0, 3) }).
			Observe(t.Context(), 0)
		synctest.Wait()

		now, events := time.Now(), round(t, reg)
		assertFields(t, event{
			"group": "G", "threadPool": "P", "currentTime": now.UnixMilli(), "reportingHosts": 1,
			"isCircuitBreakerOpen": true, "propertyValue_circuitBreakerForceOpen": true,
			"requestCount": 17, "errorCount": 8, "errorPercentage": 47,
			"rollingCountSuccess": 9, "rollingCountFailure": 3, "rollingCountTimeout": 5,
			"rollingCountBadRequests": 4, "rollingCountShortCircuited": 6, "rollingCountExceptionsThrown": 7,
			"rollingCountFallbackSuccess": 11, "rollingCountFallbackFailure": 2, "rollingCountFallbackMissing": 1,
			"latencyExecute_mean":                          (9*20 + 5*50) / 21,
			"propertyValue_executionTimeoutInMilliseconds": 50, "propertyValue_executionIsolationStrategy": "THREAD",
		}, events["HystrixCommand A"])
		assertFields(t, event{"rollingCountEmit": 3, "isCircuitBreakerOpen": false}, events["HystrixCommand S"])
	})
}

func TestPoolAndCommandWithOneNameStaySeparate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		page := watch(t, reg)
		a := define(reg, "A", command.MaxConcurrent(2), command.MaxQueue(1), command.Timeout(command.Forever)).call(5, succeed)
		define(reg, "B", command.Pool("A")).call(4, succeed)
		for range 6 {
			a.Queue(t.Context(), hang)
		}
		pass(time.Second)

		events := round(t, reg)
		assertFields(t, event{
			"requestCount": 8, "rollingCountThreadPoolRejected": 3, "currentConcurrentExecutionCount": 2,
			"rollingMaxConcurrentExecutionCount": 2, "propertyValue_executionTimeoutInMilliseconds": math.MaxInt32,
		}, events["HystrixCommand A"])
		assertFields(t, event{
			"currentActiveCount": 2, "currentQueueSize": 1, "currentPoolSize": 2, "currentCompletedTaskCount": 9, "currentTaskCount": 12,
			"rollingCountThreadsExecuted": 11, "rollingCountCommandRejections": 3, "propertyValue_queueSizeRejectionThreshold": 1,
		}, events["HystrixThreadPool A"])
		assert.Equal(t, []limit{{Name: "A", Limit: 2, InUse: 2, Queued: 1, Rejected: 3}}, page.update("").Limits)
		assert.Equal(t, map[string]int{"success": 5, "rejected": 3, "unanswered": 3}, page.circuit("A").Counts)
	})
}

func TestAnAdaptivePoolHasNoBoundOnItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		a := define(reg, "A", command.Timeout(command.Forever), command.ColdBurst(0))
		limit := reg.Pool("A").Stats().Limit
		for range limit + 5 {
			a.Queue(t.Context(), hang)
		}
		synctest.Wait()
		assertFields(t, event{
			"currentPoolSize": limit, "currentMaximumPoolSize": 10_000,
			"currentQueueSize": 5, "propertyValue_queueSizeRejectionThreshold": math.MaxInt32,
		}, round(t, reg)["HystrixThreadPool A"])
	})
}

func TestNameWithMarkupAndNewlinesStaysInOneEventUntilRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const name = "<b>bold</b>\r\n\ndata: {\"a\":1}\n\n"
		reg := command.NewRegistry()
		define(reg, name)
		define(reg, "Other", command.Isolation(command.Semaphore))
		events := round(t, reg)
		assert.Len(t, events, 3)
		assert.Contains(t, events, "HystrixCommand "+name)

		reg.Remove(name)
		events = round(t, reg)
		assert.Len(t, events, 1)
		assertFields(t, event{"propertyValue_executionIsolationStrategy": "SEMAPHORE"}, events["HystrixCommand Other"])
	})
}
