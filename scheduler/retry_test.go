package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

func TestRetry(t *testing.T) {
	type policy = scheduler.RetryPolicy
	doubling := scheduler.Backoff{First: time.Second}
	fails, works := replies(0, errAttempt), replies(0, nil, "a", "b")
	errLast, errBad := errors.New("last"), command.BadRequest(errAttempt)
	for name, tc := range map[string]struct {
		policy   policy
		attempts []attempt
		starts   []int
		values   []string
		err      error
	}{
		"makes none by default": {policy{}, []attempt{fails}, []int{0}, nil, errAttempt},
		"stops at a success":    {policy{Retries: 5}, []attempt{fails, works}, []int{0, 0}, []string{"a", "b"}, nil},
		"takes an empty stream for a success": {
			policy{Retries: 5}, []attempt{replies(0, nil)}, []int{0}, nil, nil},
		"doubles the wait and gives the last error": {
			policy{Retries: 3, Backoff: doubling}, []attempt{fails, fails, fails, replies(0, errLast)}, []int{0, 1, 3, 7}, nil, errLast},
		"caps the wait": {
			policy{Retries: 4, Backoff: scheduler.Backoff{First: time.Second, Max: 3 * time.Second}},
			[]attempt{fails}, []int{0, 1, 3, 6, 9}, nil, errAttempt},
		"asks the predicate": {
			policy{Retries: 5, If: func(err error) bool { return errors.Is(err, errAttempt) }},
			[]attempt{fails, replies(0, errLast)}, []int{0, 0}, nil, errLast},
		"waits as long as the error asks, past the cap": {
			policy{Retries: 1, Backoff: scheduler.Backoff{Max: time.Second}},
			[]attempt{replies(0, fmt.Errorf("wrapped: %w", comeBackIn(time.Minute))), works}, []int{0, 60}, []string{"a", "b"}, nil},
		"backs off though the error asks for less": {
			policy{Retries: 1, Backoff: doubling}, []attempt{replies(0, comeBackIn(-time.Hour)), fails}, []int{0, 1}, nil, errAttempt},
		"gives up on an endless wait": {
			policy{Retries: 1}, []attempt{replies(0, comeBackIn(math.MaxInt64))}, []int{0}, nil, comeBackIn(math.MaxInt64)},
		"waits ten minutes if asked, and gives up on more": {
			policy{Retries: 5}, []attempt{replies(0, comeBackIn(10*time.Minute)), replies(0, comeBackIn(11*time.Minute))},
			[]int{0, 600}, nil, comeBackIn(11 * time.Minute)},
		"waits longer still if its own backoff may": {
			policy{Retries: 1, Backoff: scheduler.Backoff{Max: time.Hour}},
			[]attempt{replies(0, comeBackIn(time.Hour)), works}, []int{0, 3600}, []string{"a", "b"}, nil},
		"never repeats a bad request": {
			policy{Retries: 5, If: func(error) bool { return true }}, []attempt{replies(0, errBad)}, []int{0}, nil, errBad},
		"never repeats a stream that has sent a value": {
			policy{Retries: 5}, []attempt{replies(0, errAttempt, "a")}, []int{0}, []string{"a"}, errAttempt},
		"repeats after a panic": {
			policy{Retries: 1}, []attempt{func(context.Context, func(string) bool) error { panic("broken") }, works},
			[]int{0, 0}, []string{"a", "b"}, nil},
		"has a budget by default": {policy{Retries: 100}, []attempt{fails}, make([]int, 11), nil, errAttempt},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDependency(tc.attempts...)
				var got []string
				err := scheduler.Retry(d.Observable, tc.policy).Run(t.Context(), func(v string) bool {
					got = append(got, v)
					return true
				})
				assert.Equal(t, tc.err, err)
				assert.Equal(t, tc.values, got)
				assert.Equal(t, tc.starts, d.started())
			})
		})
	}
}

var retryEverySecond = scheduler.RetryPolicy{Retries: 9, Backoff: scheduler.Backoff{First: time.Second, Max: time.Second}}

func TestRetryNeverStartsAWaitThatTheDeadlineWontOutlast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, d := time.Now(), newDependency(replies(0, errAttempt))
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		_, err := scheduler.Retry(d.Observable, retryEverySecond).Single(ctx)
		assert.Equal(t, errAttempt, err)
		assert.Equal(t, []int{0, 1, 2}, d.started())
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestRetryEndsAtOnceWhenCancelled(t *testing.T) {
	for name, a := range map[string]attempt{"in an attempt": replies(5, nil), "in a wait": replies(0, errAttempt)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, d := time.Now(), newDependency(a)
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Millisecond, cancel)
				_, err := scheduler.Retry(d.Observable, retryEverySecond).Single(ctx)
				require.ErrorIs(t, err, context.Canceled)
				assert.Len(t, d.started(), 1)
				assert.Equal(t, time.Millisecond, time.Since(start))
			})
		})
	}
}

func TestRetryAroundATimeoutGivesEachAttemptItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDependency(replies(60, nil), replies(1, nil, "a"))
		got, err := scheduler.Retry(d.Timeout(2*time.Second), retryEverySecond).Single(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "a", got)
		assert.Equal(t, []int{0, 3}, d.started())
	})
}

func TestBackoffStaysWithinItsBoundsFor10000Attempts(t *testing.T) {
	for _, most := range []time.Duration{time.Second, math.MaxInt64, 0} {
		plain, before := scheduler.Backoff{First: 3 * time.Millisecond, Max: most}, time.Duration(1)
		half, full := plain, plain
		half.Jitter, full.Jitter = 0.5, 1
		for n := 1; n <= 10_000; n++ {
			delay, halved, jittered := plain.Delay(n), half.Delay(n), full.Delay(n)
			if delay < before || most > 0 && delay > most || halved < delay/2 || halved > delay || jittered < 0 || jittered > delay {
				t.Fatalf("cap %v, retry %d: %v after %v; %v and %v with jitter", most, n, delay, before, halved, jittered)
			}
			before = delay
		}
	}
}

func TestJitterSpreadsTheWaits(t *testing.T) {
	tenths := map[time.Duration]bool{}
	for range 1000 {
		tenths[(scheduler.Backoff{First: time.Second, Jitter: 0.5}.Delay(1)-1)/(time.Second/10)] = true
	}
	assert.Equal(t, map[time.Duration]bool{5: true, 6: true, 7: true, 8: true, 9: true}, tenths)
}

func TestAnInvalidPolicyPanicsByName(t *testing.T) {
	src := observable.Just(1)
	retry := func(p scheduler.RetryPolicy) func() { return func() { scheduler.Retry(src, p) } }
	hedge := func(p scheduler.HedgePolicy[int]) func() { return func() { scheduler.Hedge(src, p) } }
	rate := func(r scheduler.Rate) func() { return func() { scheduler.NewRateLimiter(r) } }
	for _, tc := range []struct {
		name  string
		build func()
	}{
		{"Retries", retry(scheduler.RetryPolicy{Retries: -1})},
		{"Backoff", retry(scheduler.RetryPolicy{Backoff: scheduler.Backoff{First: -1}})},
		{"Jitter", retry(scheduler.RetryPolicy{Backoff: scheduler.Backoff{Jitter: math.NaN()}})},
		{"Delay", hedge(scheduler.HedgePolicy[int]{})},
		{"Hedges", hedge(scheduler.HedgePolicy[int]{Delay: 1, Hedges: -1})},
		{"percentile", func() { scheduler.NewPercentile(101) }},
		{"percent", func() { scheduler.NewBudget(-1, 0) }},
		{"reserve", func() { scheduler.NewBudget(0, -1) }},
		{"PerSecond", rate(scheduler.Rate{})},
		{"PerSecond", rate(scheduler.Rate{PerSecond: math.Inf(1)})},
		{"Burst", rate(scheduler.Rate{PerSecond: 1, Burst: -1})},
		{"MaxWait", rate(scheduler.Rate{PerSecond: 1, MaxWait: -1})},
		{"limiter", func() { scheduler.RateLimit(src, nil) }},
	} {
		func() {
			defer func() { assert.Contains(t, recover(), tc.name) }()
			tc.build()
		}()
	}
}
