package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

type eventCounts = map[command.Event]int64

// wantCounts checks all the counts of a command, recent and total.
func (r *rig) wantCounts(name string, outcomes map[command.Outcome]int64, events eventCounts, unanswered int64) {
	r.Helper()
	want := metrics.Counts{Calls: events[command.EventFromCache], Unanswered: unanswered}
	for outcome, n := range outcomes {
		want.Outcomes[outcome] = n
		want.Calls += n
	}
	for e, n := range events {
		want.Events[e] = n
	}
	c := r.metrics(name)
	assert.Equal(r, want, c.Recent, "recent")
	assert.Equal(r, want, c.Total, "total")
}

// wantOneCall is wantCounts after a single call.
func (r *rig) wantOneCall(name string, outcome command.Outcome, unanswered int64, events ...command.Event) {
	r.Helper()
	counts := eventCounts{}
	for _, e := range events {
		counts[e]++
	}
	r.wantCounts(name, map[command.Outcome]int64{outcome: 1}, counts, unanswered)
}

func (r *rig) poolMetrics() metrics.Pool {
	r.Helper()
	pools := r.reg.Snapshot().Pools
	require.Len(r, pools, 1)
	return pools[0]
}

func TestMetricsCountEachEventOfASingleCall(t *testing.T) {
	eachWay(t, func(r *rig) {
		ctx := r.Context()
		withFallback := func(name string, s script) *single {
			return r.define(name).WithFallback(func(ctx context.Context, _ script, _ error) (string, error) { return s(ctx) })
		}

		r.value(r.define("ok"), answer("v"))
		r.wantOneCall("ok", command.OutcomeSuccess, 0, command.EventSuccess)

		_, _ = r.call(ctx, r.define("bare"), fail(errBoom))
		r.wantOneCall("bare", command.OutcomeFailure, 1, command.EventFailure, command.EventFallbackMissing)

		r.value(r.guarded("slow"), hang)
		r.wantOneCall("slow", command.OutcomeTimeout, 0, command.EventTimeout, command.EventFallbackSuccess)

		_, _ = r.call(ctx, r.guarded("bad"), fail(command.BadRequest(errBoom)))
		r.wantOneCall("bad", command.OutcomeBadRequest, 1, command.EventBadRequest)

		open := r.guarded("open", command.ForceOpen(true))
		require.NoError(r, r.reg.Set("hystrix.command.open.fallback.isolation.semaphore.maxConcurrentRequests", "0"))
		_, _ = r.call(ctx, open, hang)
		r.wantOneCall("open", command.OutcomeShortCircuited, 1, command.EventShortCircuited, command.EventFallbackRejection)

		_, _ = r.call(ctx, withFallback("worse", fail(errFallback)), fail(errBoom))
		r.wantOneCall("worse", command.OutcomeFailure, 1, command.EventFailure, command.EventFallbackFailure)

		_, _ = r.call(r.cancelledAfter(ms), r.guarded("left"), hang)
		r.wantOneCall("left", command.OutcomeCancelled, 0, command.EventCancelled)

		_, _ = r.call(r.cancelledAfter(ms), withFallback("left late", hang), fail(errBoom))
		r.wantOneCall("left late", command.OutcomeFailure, 0, command.EventFailure, command.EventCancelled)

		r.value(r.guarded("retried", command.Retries(5), command.Budget(0, 2)), fail(errBoom))
		r.wantOneCall("retried", command.OutcomeFailure, 0, command.EventFailure, command.EventFallbackSuccess,
			command.EventRetried, command.EventRetried, command.EventBudgetExhausted)

		r.value(r.define("hedged", command.HedgeAfter(10*ms), command.MaxHedges(2)), after(50*ms, answer("v")))
		r.wantOneCall("hedged", command.OutcomeSuccess, 0, command.EventSuccess, command.EventHedged, command.EventHedged)
		assert.Equal(r, 3, r.metrics("hedged").PeakRunning)
	})
}

func TestMetricsCountRejectionsByTheirLimit(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd := r.guarded("K", command.MaxConcurrent(1), command.RateLimit(1, 2))
		wait := r.start(r.Context(), cmd, after(10*ms, answer("v")))
		r.value(cmd, hang)
		r.value(cmd, hang)
		_, _ = wait()
		full := command.EventSemaphoreRejected
		if r.pooled() {
			full = command.EventPoolRejected
		}
		r.wantCounts("K", map[command.Outcome]int64{command.OutcomeSuccess: 1, command.OutcomeRejected: 2},
			eventCounts{command.EventSuccess: 1, full: 1, command.EventRateLimited: 1, command.EventFallbackSuccess: 2}, 0)
		assert.EqualValues(r, 1, r.metrics("K").RunTime.Count, "a refusal has no latency")
	})
}

func TestMetricsCountACacheHitNowhereElse(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd, ctx := r.guarded("K").WithCacheKey(func(script) string { return "" }), request.NewScope(r.Context())
		for range 3 {
			_, _ = r.call(ctx, cmd, after(5*ms, fail(errBoom)))
		}
		r.wantOneCall("K", command.OutcomeFailure, 0,
			command.EventFailure, command.EventFallbackSuccess, command.EventFromCache, command.EventFromCache)
		c := r.metrics("K")
		assert.EqualValues(r, 1, c.RunTimeHistogram.Count)
		assert.Equal(r, 5*ms, c.RunTime.Mean)
	})
}

func TestMetricsCountAStreamsValues(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		_, err := r.collect(r.Context(), r.guardedStream("K"), sequence(answer("a"), answer("b"), answer("c"), fail(errBoom)))
		require.NoError(r, err)
		r.wantCounts("K", map[command.Outcome]int64{command.OutcomeFailure: 1},
			eventCounts{command.EventEmit: 3, command.EventFailure: 1, command.EventFallbackEmit: 2, command.EventFallbackSuccess: 1}, 0)
	})
}

func TestMetricsRollOutOfTheirWindowsWhileTotalsStay(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		cmd := r.define("K")
		for range 100 {
			r.value(cmd, after(ms, answer("v")))
		}
		time.Sleep(9900*ms - 1)
		c := r.metrics("K")
		assert.InDelta(r, 10, c.Rate(), 0)
		time.Sleep(time.Nanosecond)
		c = r.metrics("K")
		assert.Zero(r, c.Recent)
		assert.Zero(r, c.PeakRunning)
		time.Sleep(50*time.Second - 1)
		assert.EqualValues(r, 100, r.metrics("K").RunTime.Count)
		time.Sleep(time.Nanosecond)
		c = r.metrics("K")
		assert.Zero(r, c.RunTime)
		assert.Zero(r, c.TotalTime)
		assert.EqualValues(r, 100, c.Total.Calls)
		assert.EqualValues(r, 100, c.TotalTimeHistogram.Count)
	})
}

func TestMetricsRateOfSteadyTrafficIsSteady(t *testing.T) {
	for _, buckets := range []int{1, 10} {
		inPools(t, func(r *rig) {
			cmd := r.define("K", command.RollingWindow(10*time.Second, buckets))
			rate := func() float64 { return new(r.metrics("K")).Rate() }
			for i := range 500 {
				r.value(cmd, answer("v"))
				if time.Sleep(50 * ms); i >= 200 {
					require.InDelta(r, 20, rate(), 1e-9, "after %d calls", i+1)
				}
			}
			time.Sleep(25 * time.Second)
			assert.Zero(r, rate())
		})
	}
}

func TestMetricsRateOfABurstFadesInOneStep(t *testing.T) {
	for after, want := range map[time.Duration]float64{0: 10, 9999 * ms: 10, 10_000 * ms: 10, 10_750 * ms: 2.5, 11_000 * ms: 0, 20_500 * ms: 0} {
		inPools(t, func(r *rig) {
			cmd := r.define("K")
			for range 100 {
				r.value(cmd, answer("v"))
			}
			time.Sleep(after)
			assert.InDelta(r, want, new(r.metrics("K")).Rate(), 1e-9, "after %v", after)
		})
	}
}

func TestMetricsKeepTheLastFailure(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd, ctx := r.guarded("K"), request.NewScope(r.Context())
		cached := cmd.WithCacheKey(func(script) string { return "" })
		require.NoError(r, r.metrics("K").LastFailure)
		assert.Zero(r, r.metrics("K").LastFailureAt)

		_, _ = r.call(ctx, cached, fail(errFallback))
		r.value(cmd, after(ms, fail(errBoom)))
		then := time.Now()
		r.value(cmd, hang)
		r.value(cmd, answer("v"))
		_, _ = r.call(ctx, cmd, fail(command.BadRequest(errFallback)))
		_, _ = r.call(ctx, cached, nil)
		time.Sleep(time.Hour)
		assert.Equal(r, errBoom, r.metrics("K").LastFailure)
		assert.WithinDuration(r, then, r.metrics("K").LastFailureAt, 0)
	})
}

func TestMetricsFollowTheirLiveSettings(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		cmd := r.define("K")
		r.value(cmd, answer("v"))
		time.Sleep(5 * time.Second)
		require.NoError(r, r.reg.Update("K", command.RollingWindow(time.Minute, 60), command.LatencyWindow(time.Hour, 4)))
		time.Sleep(54 * time.Second)
		assert.Equal(r, time.Minute, r.metrics("K").Window)
		assert.EqualValues(r, 1, r.metrics("K").Recent.Calls, "a longer window keeps what it held")
		time.Sleep(time.Minute)
		assert.Zero(r, r.metrics("K").Recent.Calls)
		assert.EqualValues(r, 1, r.metrics("K").TotalTime.Count)

		const enabled = "hystrix.command.K.metrics.rollingPercentile.enabled"
		require.NoError(r, r.reg.Set(enabled, "false"))
		r.value(cmd, answer("v"))
		assert.Zero(r, r.metrics("K").RunTime)
		assert.EqualValues(r, 2, r.metrics("K").RunTimeHistogram.Count, "histograms go on")
		require.NoError(r, r.reg.Set(enabled, "true"))
		r.value(cmd, after(ms, answer("v")))
		assert.Equal(r, ms, r.metrics("K").RunTime.Max)
	})
}

func TestMetricsShowStateAndSettingsAsTheyAreNow(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.value(r.guarded("K", command.Group("g"), command.VolumeThreshold(1), command.MaxConcurrent(10)), fail(errBoom))
		require.NoError(r, r.reg.Update("K", command.Pool("other"), command.Timeout(5*ms), command.MaxFallbacks(7)))
		c := r.metrics("K")
		assert.Equal(r, []string{"g", "other"}, []string{c.Group, c.Pool})
		assert.Equal(r, breaker.Open, c.State)
		assert.Equal(r, 1, c.Health.Errors)
		assert.Equal(r, metrics.Settings{
			Semaphore: !r.pooled(), SemaphoreLimit: 10, PoolOverride: "other", Timeout: 5 * ms, MaxFallbacks: 7,
			CacheEnabled: true, LogEnabled: true, Breaker: r.reg.Breaker("K").Settings(),
		}, c.Settings)
		require.NoError(r, r.reg.Set("hystrix.command.K.execution.timeout.enabled", "false"))
		assert.Equal(r, command.Forever, r.metrics("K").Settings.Timeout)
	})
}

func TestMetricsCountAFunctionAsRunningUntilItReturns(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd := r.guarded("K")
		for range 3 {
			r.start(r.Context(), cmd, deafFor(3*time.Second, answer("late")))
		}
		time.Sleep(2 * time.Second)
		assert.Equal(r, 3, r.metrics("K").Running)
		time.Sleep(2 * time.Second)
		r.value(cmd, answer("v"))
		assert.Zero(r, r.metrics("K").Running)
		assert.Equal(r, 3, r.metrics("K").PeakRunning)
		time.Sleep(9 * time.Second)
		assert.Equal(r, 1, r.metrics("K").PeakRunning)
	})
}

func TestMetricsPeakCoversCallsThatOutlastTheWindow(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd := r.define("K", command.Timeout(time.Hour))
		for i := range 3 {
			r.start(r.Context(), cmd, after(time.Duration(30+i)*time.Second, answer("v")))
		}
		time.Sleep(35 * time.Second)
		assert.Equal(r, 3, r.metrics("K").PeakRunning)
		time.Sleep(10 * time.Second)
		assert.Zero(r, r.metrics("K").PeakRunning)
	})
}

func TestMetricsPeakCoversACallThatWaitedLongForItsTurn(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		cmd := r.define("K", command.RateLimit(0.05, 1), command.RateLimitWait(time.Minute))
		r.value(cmd, answer("v"))
		r.value(cmd, after(ms, answer("v")))
		assert.EqualValues(r, 1, r.metrics("K").Recent.Calls)
		assert.Equal(r, 1, r.metrics("K").PeakRunning)
	})
}

// inPools runs test once, under goroutine isolation.
func inPools(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(&rig{T: t, reg: command.NewRegistry(), mode: "Execute", isolation: command.Goroutine})
	})
}

func TestMetricsOfAPoolAddUpItsCommands(t *testing.T) {
	inPools(t, func(r *rig) {
		a := r.guarded("A", command.Pool("P"), command.MaxConcurrent(2), command.MaxQueue(1))
		b := r.guarded("B", command.Pool("P"))
		r.value(r.define("S", command.Pool("P"), command.Isolation(command.Semaphore)), answer("v"))
		r.start(r.Context(), a, after(100*ms, answer("v")))
		r.start(r.Context(), a, after(200*ms, answer("v")))
		r.start(r.Context(), b, after(10*ms, fail(errBoom)))
		r.value(b, hang)
		assert.Equal(r, scheduler.PoolStats{Limit: 2, MaxQueue: 1, InUse: 2, Queued: 1}, r.poolMetrics().PoolStats)

		time.Sleep(time.Second)
		p, used := r.poolMetrics(), scheduler.PoolCounts{Started: 3, Rejected: 1, PeakInUse: 2}
		assert.Equal(r, scheduler.PoolUsage{Window: 10 * time.Second, Recent: used, Total: used}, p.PoolUsage)
		assert.EqualValues(r, 4, p.Calls.Calls)
		assert.EqualValues(r, 2, p.Calls.Outcomes[command.OutcomeSuccess])
		assert.EqualValues(r, 2, p.Calls.Events[command.EventFallbackSuccess])
		assert.Equal(r, []time.Duration{10 * ms, 200 * ms}, []time.Duration{p.RunTime.Min, p.RunTime.Max})
		assert.Equal(r, 110*ms, r.metrics("B").TotalTime.Max, "total time has the wait in the queue")

		require.NoError(r, r.reg.Set("hystrix.threadpool.P.metrics.rollingStats.timeInMilliseconds", "2000"))
		assert.Equal(r, used, r.poolMetrics().Recent)
		time.Sleep(2 * time.Second)
		assert.Equal(r, scheduler.PoolUsage{Window: 2 * time.Second, Total: used}, r.poolMetrics().PoolUsage)
	})
}

func TestMetricsOfAPoolKeepThePeakOfLongWorkThatTheyHaveShown(t *testing.T) {
	inPools(t, func(r *rig) {
		r.start(r.Context(), r.define("K", command.Timeout(time.Hour)), after(30*time.Second, answer("v")))
		time.Sleep(29 * time.Second)
		assert.Equal(r, 1, r.poolMetrics().Recent.PeakInUse)
		time.Sleep(2 * time.Second)
		assert.Equal(r, 1, r.poolMetrics().Recent.PeakInUse)
		time.Sleep(10 * time.Second)
		assert.Zero(r, r.poolMetrics().Recent.PeakInUse)
	})
}

func TestMetricsAreSortedAndListOnlyPoolsThatServe(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		for _, name := range []string{"c", "a", "d", "b"} {
			r.define(name)
		}
		snapshot := r.reg.Snapshot()
		var commands, pools string
		for _, c := range snapshot.Commands {
			commands += c.Name
		}
		for _, p := range snapshot.Pools {
			pools += p.Name
		}
		assert.Equal(r, "abcd", commands)
		assert.Equal(r, map[bool]string{true: "abcd"}[r.pooled()], pools)
	})
}

func TestMetricsOfARemovedCommandGo(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		old := r.define("K")
		r.value(old, answer("v"))
		r.reg.Remove("K")
		r.value(old, answer("v"))
		assert.Empty(r, r.reg.Snapshot().Commands)
		assert.Empty(r, r.reg.Snapshot().Pools)

		r.define("K")
		r.value(old, answer("v"))
		assert.Zero(r, r.metrics("K").Total, "a new definition starts afresh")
	})
}

func TestMetricsSnapshotsAreNeverOld(t *testing.T) {
	inPools(t, func(r *rig) {
		cmd, began := r.define("K"), time.Now()
		var times []time.Duration
		err := r.reg.Snapshots(time.Second).Take(5).Run(r.Context(), func(s metrics.Snapshot) bool {
			assert.True(r, s.Time.Equal(time.Now()))
			assert.Len(r, times, int(s.Commands[0].Total.Calls))
			r.value(cmd, answer("v"))
			if times = append(times, s.Time.Sub(began)); len(times) == 2 {
				time.Sleep(3500 * ms)
			}
			return true
		})
		require.NoError(r, err)
		assert.Equal(r, []time.Duration{0, 1000 * ms, 4500 * ms, 5000 * ms, 6000 * ms}, times)

		_, err = r.reg.Snapshots(time.Hour).ToSlice(r.cancelledAfter(ms))
		require.ErrorIs(r, err, context.Canceled)
		assert.PanicsWithValue(r, "hystrix: Snapshots needs a positive interval, got 0s", func() { r.reg.Snapshots(0) })
	})
}

func TestMetricsCallsTellOfEachCallFromTheSubscriptionOn(t *testing.T) {
	eachWay(t, func(r *rig) {
		cmd := r.guarded("K")
		r.value(cmd, answer("unseen"))
		first := r.reg.Calls().Take(1).ToFuture(r.Context())
		r.value(cmd, after(5*ms, fail(errBoom)))
		got, err := first.Get(r.Context())
		require.NoError(r, err)
		assert.Equal(r, r.last(), got.Report)
		assert.True(r, got.Time.Equal(time.Now()))
		assert.Zero(r, got.Missed)
	})
}

func TestMetricsStuckObserversSlowNothingAndAreToldWhatTheyLost(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		cmd, release := r.define("K"), make(chan struct{})
		var seen, missed, seenByOther int
		stuck := r.reg.Calls().Subscribe(r.Context(), observable.Observer[metrics.Call]{OnNext: func(c metrics.Call) {
			<-release
			seen, missed = seen+1, missed+c.Missed
		}})
		defer stuck.Unsubscribe()
		other := r.reg.Calls().Subscribe(r.Context(), observable.Observer[metrics.Call]{OnNext: func(metrics.Call) { seenByOther++ }})
		defer other.Unsubscribe()
		snapshots := r.reg.Snapshots(ms).Subscribe(r.Context(), observable.Observer[metrics.Snapshot]{OnNext: func(metrics.Snapshot) { <-release }})
		defer snapshots.Unsubscribe()

		assert.Equal(r, 1500*ms, took(func() {
			for range 1500 {
				r.value(cmd, after(ms, answer("v")))
			}
		}))
		close(release)
		synctest.Wait()
		assert.Equal(r, 1+1024, seen)
		assert.Equal(r, 1500-seen, missed)
		assert.Equal(r, 1500, seenByOther)
	})
}
