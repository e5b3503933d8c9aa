package behavior

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// eachPooledWay is eachWay for what only a pool does.
func eachPooledWay(t *testing.T, test func(*rig)) {
	eachWay(t, func(r *rig) {
		if r.pooled() {
			test(r)
		}
	})
}

func onTheStack(function string) bool {
	stack := make([]byte, 1<<16)
	return strings.Contains(string(stack[:runtime.Stack(stack, false)]), function)
}

func TestI1AndI3WhereTheFunctionRuns(t *testing.T) {
	where := func(context.Context, int) (bool, error) { return onTheStack("testing.tRunner"), nil }
	stream := func(int) observable.Observable[bool] {
		return observable.Defer(func() observable.Observable[bool] { return observable.Just(onTheStack("testing.tRunner")) })
	}
	for _, options := range [][]command.Option{nil, {command.Isolation(command.Semaphore)}} {
		reg := command.NewRegistry()
		here, err := hystrix.NewCommand(reg, "One", where, options...).Execute(t.Context(), 0)
		require.NoError(t, err)
		assert.Equal(t, options != nil, here)
		here, err = hystrix.NewObservableCommand(reg, "Many", stream, options...).ToObservable(0).Single(t.Context())
		require.NoError(t, err)
		assert.Equal(t, options != nil, here)
	}
}

func TestI1CommandsShareAPoolByGroupOrByName(t *testing.T) {
	eachPooledWay(t, func(r *rig) {
		r.start(r.Context(), r.guarded("A", command.Group("G"), command.MaxConcurrent(1)), after(ms, answer("ok")))
		assert.Equal(r, "fallback", r.value(r.guarded("B", command.Group("G")), answer("ok")))
		assert.Equal(r, "fallback", r.value(r.guarded("C", command.Pool("G")), answer("ok")))
		assert.Equal(r, "fallback", r.value(r.guarded("G"), answer("ok")))
		assert.Equal(r, "ok", r.value(r.guarded("D", command.Group("G"), command.Pool("Own")), answer("ok")))
		assert.Equal(r, "ok", r.value(r.guarded("E"), answer("ok")))
	})
}

func TestI1TheQueueIsBoundedAndFirstInFirstOut(t *testing.T) {
	eachPooledWay(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(2), command.MaxQueue(3))
		var started []int
		var mu sync.Mutex
		for i := range 20 {
			r.start(r.Context(), c, func(ctx context.Context) (string, error) {
				mu.Lock()
				started = append(started, i)
				mu.Unlock()
				return after(time.Duration(100+i)*ms, answer("ok"))(ctx)
			})
		}
		assert.Equal(r, scheduler.PoolStats{Limit: 2, MaxQueue: 3, InUse: 2, Queued: 3}, r.reg.Pool("K").Stats())
		assert.EqualValues(r, 15, r.metrics("K").Total.Events[command.EventPoolRejected])
		time.Sleep(time.Second)
		assert.EqualValues(r, 5, r.metrics("K").Total.Events[command.EventSuccess])
		assert.Equal(r, []int{0, 1, 2, 3, 4}, started)
	})
}

func TestI1TimeInTheQueueCountsTowardTheTimeout(t *testing.T) {
	eachPooledWay(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(1), command.MaxQueue(1))
		r.start(r.Context(), c, after(700*ms, answer("ok")))
		assert.Equal(r, time.Second, took(func() { assert.Equal(r, "fallback", r.value(c, after(400*ms, answer("ok")))) }))
		r.wantEvents("TIMEOUT, FALLBACK_SUCCESS")
		assert.Equal(r, 300*ms, r.last().RunTime)
	})
}

func TestI1WaitersWhoLeaveNeverRun(t *testing.T) {
	eachPooledWay(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(1), command.MaxQueue(8))
		r.start(r.Context(), c, deafFor(2*time.Second, answer("late")))
		for i := range 8 {
			ctx := []context.Context{r.Context(), r.cancelledAfter(10 * ms), r.deadlineAfter(900 * ms)}[i%3]
			r.start(ctx, c, func(context.Context) (string, error) {
				r.Error("a waiter ran")
				return "", nil
			})
		}
		time.Sleep(3 * time.Second)
		assert.Equal(r, scheduler.PoolStats{Limit: 1, MaxQueue: 8}, r.reg.Pool("K").Stats())
		assert.EqualValues(r, 5, r.metrics("K").Total.Outcomes[command.OutcomeCancelled], "a deadline spent in the queue blames nobody")
		assert.Zero(r, took(func() { assert.Equal(r, "ok", r.value(c, answer("ok"))) }))
	})
}

func TestI2TheCallerLeavesButTheSlotStaysTaken(t *testing.T) {
	eachPooledWay(t, func(r *rig) {
		discarded := make(chan string, 2)
		c := r.guarded("K", command.MaxConcurrent(1)).WithDiscard(func(v string) { discarded <- v })
		for _, patience := range []time.Duration{10 * ms, time.Second} {
			ctx := r.Context()
			if patience < time.Second {
				ctx = r.cancelledAfter(patience)
			}
			assert.Equal(r, patience, took(func() { _, _ = r.call(ctx, c, deafFor(time.Minute, answer("late"))) }))
			assert.Equal(r, "fallback", r.value(c, answer("ok")))
			r.wantEvents("THREAD_POOL_REJECTED, FALLBACK_SUCCESS")
			assert.Equal(r, "late", <-discarded)
			synctest.Wait()
			assert.Equal(r, "ok", r.value(c, answer("ok")))
		}
		assert.Empty(r, discarded)
	})
}

func TestI2AndI3AStreamsLateValueIsDiscarded(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		discarded := make(chan string, 2)
		c := r.guardedStream("K").WithDiscard(func(v string) { discarded <- v })
		start := time.Now()
		got, err := r.collect(r.Context(), c, sequence(answer("a"), deafFor(time.Minute, answer("late")), answer("never")))
		require.NoError(r, err)
		assert.Equal(r, []string{"a", "f1", "f2"}, got)
		assert.Equal(r, map[bool]time.Duration{true: time.Second, false: time.Minute}[r.pooled()], time.Since(start))
		assert.Equal(r, "late", <-discarded)
		synctest.Wait()
		assert.Empty(r, discarded)
	})
}

func TestAResultAtTheTimeoutIsEitherGivenOrDiscarded(t *testing.T) {
	eachWay(t, func(r *rig) {
		var discarded atomic.Int32
		c := r.guarded("K", command.BreakerEnabled(false)).WithDiscard(func(string) { discarded.Add(1) })
		given := 0
		for i := range 600 {
			if r.value(c, deafFor(time.Second+time.Duration(i%3-1), answer("ok"))) == "ok" {
				given++
			}
		}
		time.Sleep(ms)
		assert.Equal(r, 200, given, "a function that returns at the timeout or later is late")
		assert.EqualValues(r, 400, discarded.Load())
	})
}

func TestEverySlotComesBack(t *testing.T) {
	eachWay(t, func(r *rig) {
		options := []command.Option{command.MaxConcurrent(1), command.MaxFallbacks(1), command.BreakerEnabled(false)}
		c := r.define("K", options...).WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			return after(2*ms, answer("fallback"))(ctx)
		})
		for range 1000 {
			gone, cancel := context.WithCancel(r.Context())
			cancel()
			_, _ = r.call(gone, c, hang)
			_, _ = r.call(r.cancelledAfter(ms), c, hang)
			synctest.Wait()
			_, _ = r.call(r.cancelledAfter(ms), c, fail(errBoom))
			_, _ = observable.Zip(c.ToObservable(hang), sequence(after(ms, fail(errBoom))), func(a, _ string) string { return a }).ToSlice(r.Context())
			synctest.Wait()
		}
		require.NoError(r, r.reg.Update("K", command.Timeout(1)))
		for range 1000 {
			r.value(c, hang)
		}
		assert.Equal(r, "ok", r.value(c, answer("ok")))
		m := r.metrics("K")
		assert.Zero(r, m.Running)
		assert.Zero(r, m.Total.Outcomes[command.OutcomeRejected])
		assert.Zero(r, m.Total.Events[command.EventFallbackRejection])
	})
}

func TestNoSlotIsReturnedTwice(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(1), command.BreakerEnabled(false))
		for range 10_000 / 4 { // in each of the four modes
			_, _ = r.call(r.cancelledAfter(ms), c, deafFor(ms, answer("ok")))
			synctest.Wait()
		}
		r.start(r.Context(), c, after(ms, answer("ok")))
		assert.Equal(r, "fallback", r.value(c, answer("ok")))
		assert.EqualValues(r, 1, r.metrics("K").Total.Outcomes[command.OutcomeRejected])
	})
}

func heapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestC9AnIdleCommandHoldsNoGoroutineAndAtMost8KB(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 1000
		commands := make([]*single, n)
		goroutines, heap := runtime.NumGoroutine(), heapInUse()
		reg := command.NewRegistry()
		for i := range commands {
			commands[i] = hystrix.NewCommand(reg, fmt.Sprint("K", i), func(ctx context.Context, s script) (string, error) { return s(ctx) }, command.Timeout(300*ms)).
				WithFallback(func(context.Context, script, error) (string, error) { return "fallback", nil })
			_, err := commands[i].Execute(t.Context(), after(ms, answer("ok")))
			require.NoError(t, err)
		}
		synctest.Wait()
		each := (heapInUse() - heap) / n
		t.Logf("%d bytes each", each)
		assert.LessOrEqual(t, each, int64(8000))
		assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
		runtime.KeepAlive(commands)
	})
}
