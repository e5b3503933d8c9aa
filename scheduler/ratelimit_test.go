package scheduler_test

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/scheduler"
)

// admittedOf makes n calls at once, and returns how many got a turn.
func admittedOf(n int, l *scheduler.RateLimiter) int {
	var admitted atomic.Int32
	var crowd sync.WaitGroup
	for range n {
		crowd.Go(func() {
			if _, err := scheduler.RateLimit(observable.Just(1), l).Single(context.Background()); err == nil {
				admitted.Add(1)
			}
		})
	}
	crowd.Wait()
	return int(admitted.Load())
}

// joinLine subscribes, and returns a function that waits for the end and says when that came.
func joinLine(ctx context.Context, l *scheduler.RateLimiter) func() observabletest.Event[int] {
	r := observabletest.Record(ctx, scheduler.RateLimit(observable.Empty[int](), l))
	return func() observabletest.Event[int] {
		_ = r.Wait()
		return r.Events()[0]
	}
}

func turnAt(d time.Duration) observabletest.Event[int] { return observabletest.Complete[int](d) }

func TestARateLimitAdmitsABurstAndThenTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 10, Burst: 5})
		assert.Equal(t, 5, admittedOf(20, l))
		time.Sleep(300*time.Millisecond - 1)
		assert.Equal(t, 2, admittedOf(20, l))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 1, admittedOf(20, l), "refusals cost nothing")
		time.Sleep(time.Hour)
		assert.Equal(t, 5, admittedOf(20, l))
	})
}

func TestARateLimitsRefusalNamesTheLimitAndSubscribesToNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDependency(replies(0, nil, "a"))
		_, err := scheduler.RateLimit(d.Observable, scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 0.5})).Repeat(2).ToSlice(t.Context())
		require.ErrorIs(t, err, scheduler.ErrRateLimited)
		require.ErrorIs(t, err, scheduler.ErrRejected)
		require.EqualError(t, err, "rejected: the rate limit of 0.5 a second, with a burst of 1, is reached")
		assert.Len(t, d.started(), 1)
	})
}

func TestARateLimitNeverRefusesAPunctualCaller(t *testing.T) {
	for _, interval := range []time.Duration{100 * time.Millisecond, 7 * time.Millisecond, 3 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1 / interval.Seconds()})
			for i := range 1000 {
				require.Equal(t, 1, admittedOf(1, l), "call %d, %v apart", i, interval)
				time.Sleep(interval)
			}
		})
	}
}

func TestARateLimitsWaitIsBoundedAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, MaxWait: 2 * time.Second})
		var line []func() observabletest.Event[int]
		for range 4 {
			line = append(line, joinLine(t.Context(), l))
		}
		for i := range time.Duration(3) {
			assert.Equal(t, turnAt(i*time.Second), line[i]())
		}
		require.ErrorIs(t, line[3]().Err, scheduler.ErrRateLimited)
		assert.Zero(t, line[3]().At)
	})
}

func TestARateLimitRefusesATurnThatTheDeadlineWontOutlast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, MaxWait: math.MaxInt64})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, turnAt(0), joinLine(ctx, l)())
		require.ErrorIs(t, joinLine(ctx, l)().Err, scheduler.ErrRateLimited)
		assert.Equal(t, turnAt(time.Second), joinLine(t.Context(), l)())
	})
}

func TestThoseBehindACancelledWaiterMoveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, MaxWait: time.Minute})
		admittedOf(1, l)
		ctx, cancel := context.WithCancel(t.Context())
		first, second, last := joinLine(ctx, l), joinLine(t.Context(), l), joinLine(ctx, l)
		cancel()
		assert.Equal(t, observabletest.Fail[int](0, context.Canceled), first())
		assert.Equal(t, first(), last())
		assert.Equal(t, turnAt(2*time.Second), joinLine(t.Context(), l)())
		assert.Equal(t, turnAt(time.Second), second())
	})
}

func TestWaitersWhoCancelLeaveAnEmptyLine(t *testing.T) {
	for perSecond, want := range map[float64]time.Duration{1: time.Second, 10: 100 * time.Millisecond, 0.5: 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, MaxWait: time.Minute})
			admittedOf(1, l)
			var cancels []context.CancelFunc
			for range 30 {
				ctx, cancel := context.WithCancel(t.Context())
				joinLine(ctx, l)
				cancels = append(cancels, cancel)
			}
			l.SetRate(scheduler.Rate{PerSecond: perSecond, MaxWait: time.Minute})
			for _, cancel := range cancels {
				cancel()
				synctest.Wait()
			}
			assert.Equal(t, turnAt(want), joinLine(t.Context(), l)())
		})
	}
}

func TestANewRateGivesNoNewBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, Burst: 10})
		l.SetRate(scheduler.Rate{PerSecond: 1, Burst: 3})
		assert.Equal(t, 3, admittedOf(20, l))
		time.Sleep(time.Second)
		l.SetRate(scheduler.Rate{PerSecond: 5, Burst: 10})
		time.Sleep(time.Second)
		assert.Equal(t, 1+5, admittedOf(20, l))
	})
}

func TestANewRateStartsAfterTheTurnsThatArePromised(t *testing.T) {
	for perSecond, want := range map[float64]time.Duration{1: 2 * time.Second, 1000: time.Second + time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			l := scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 100, MaxWait: time.Second})
			var last func() observabletest.Event[int]
			for range 101 {
				last = joinLine(t.Context(), l)
			}
			l.SetRate(scheduler.Rate{PerSecond: perSecond, MaxWait: time.Hour})
			assert.Equal(t, turnAt(want), joinLine(t.Context(), l)())
			assert.Equal(t, turnAt(time.Second), last())
		})
	}
}
