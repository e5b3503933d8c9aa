package breaker_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/scheduler"
)

func TestH4OpensAtTheVolumeAndThePercentage(t *testing.T) {
	for _, tc := range []struct {
		percent, successes, errors int
		want                       breaker.State
	}{
		{50, 0, 19, breaker.Closed},
		{50, 0, 20, breaker.Open},
		{50, 11, 9, breaker.Closed},
		{50, 10, 10, breaker.Open},
		{50, 101, 100, breaker.Closed}, // 49.75% is not rounded up
		{29, 71, 29, breaker.Open},     // 0.29*100 is below 29 in floating point
		{100, 1, 500, breaker.Closed},
		{101, 0, 500, breaker.Closed},
		{math.MaxInt, 0, 500, breaker.Closed},
	} {
		t.Run(fmt.Sprintf("%d of %d at %d%%", tc.errors, tc.errors+tc.successes, tc.percent), func(t *testing.T) {
			inBubble(t, func(s *breaker.Settings) { s.ErrorPercent = tc.percent }, func(_ *testing.T, c circuit) {
				c.calls(tc.successes, nil)
				c.calls(tc.errors, errDown)
				c.is(tc.want)
			})
		})
	}
}

func TestH4JudgesAfterASuccessToo(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.calls(19, errDown)
		c.calls(1, nil)
		c.is(breaker.Open)
	})
}

func TestH4FailuresAndTimeoutsAreErrors(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		for _, src := range []observable.Observable[int]{
			observable.Throw[int](errDown),
			observable.Never[int]().Timeout(time.Second),
			observable.Create(func(context.Context, func(int) bool) error { panic("broken") }),
			observable.Concat(observable.Just(1, 2), observable.Throw[int](errDown)),
		} {
			_, err := breaker.Protect(src, c.Breaker).ToSlice(t.Context())
			require.Error(t, err)
		}
		assert.Equal(t, breaker.Health{Calls: 4, Errors: 4, ErrorsInARow: 4}, c.Health())
	})
}

func TestH4ARunOfErrorsOpensAQuietCircuit(t *testing.T) {
	for _, volume := range []int{20, 5} {
		inBubble(t, func(s *breaker.Settings) { s.VolumeThreshold = volume }, func(_ *testing.T, c circuit) {
			c.failEvery(time.Minute, volume-1)
			c.calls(1, nil) // ends the run
			c.failEvery(time.Minute, volume-1)
			c.calls(1, errBad) // doesn't
			c.is(breaker.Closed)
			c.failEvery(time.Minute, 1)
			c.is(breaker.Open)
		})
	}
}

func TestH4ABlipOpensNothing(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.calls(1000, nil)
		for range 3 {
			c.calls(100, errDown)
			c.failEvery(time.Second-1, 1)
			c.calls(1, nil)
		}
		c.calls(100, errDown)
		c.is(breaker.Closed)
		c.failEvery(time.Second, 1)
		c.is(breaker.Open)
	})
}

func TestH4TheRunOfErrorsCanBeTurnedOff(t *testing.T) {
	for name, edit := range map[string]func(*breaker.Settings){
		"OpenOnRun":           func(s *breaker.Settings) { s.OpenOnRun = false },
		"ConsecutiveFailures": func(s *breaker.Settings) { s.ConsecutiveFailures = 101 },
		"ErrorPercent":        func(s *breaker.Settings) { s.ErrorPercent = 101 },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, edit, func(t *testing.T, c circuit) {
				c.failEvery(time.Minute, 100)
				c.is(breaker.Closed)
				assert.Equal(t, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 100}, c.Health())
			})
		})
	}
}

func TestH2ABulkheadsRefusalIsNotCounted(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		full := scheduler.Limit(observable.Just(1), scheduler.NewSemaphore(0))
		for range 100 {
			_, err := breaker.Protect(full, c.Breaker).Single(t.Context())
			require.ErrorIs(t, err, command.ErrRejected)
			time.Sleep(100 * time.Millisecond)
		}
		assert.Zero(t, c.Health())
	})
}

func TestH2ABadRequestIsNotCountedHoweverSlow(t *testing.T) {
	inBubble(t, slowAtASecond, func(t *testing.T, c circuit) {
		require.Equal(t, errBad, c.take(time.Second, errBad))
		assert.Zero(t, c.Health())

		c.calls(4, errDown)
		time.Sleep(sleepWindow)
		require.Equal(t, errBad, c.take(time.Second, errBad))
		c.is(breaker.HalfOpen)
	})
}

func TestH2BadRequestsAndCallsCancelledAtOnceCountNeitherWay(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, errDown)
		c.calls(100, errBad)
		for range 100 {
			c.hold().cancel()
		}
		assert.Equal(t, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}, c.Health())
	})
}

func TestH2ARateLimitsRefusalIsNotCounted(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		limited := scheduler.RateLimit(observable.Just(1), scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1}))
		c.calls(1, nil)
		_, err := limited.Single(t.Context())
		require.NoError(t, err)
		for range 50 {
			_, err = breaker.Protect(limited, c.Breaker).Single(t.Context())
			require.ErrorIs(t, err, scheduler.ErrRateLimited)
		}
		assert.Equal(t, breaker.Health{Calls: 1}, c.Health())
	})
}

func TestH1AValueIsAnAnswerThoughItsSubscriberPanics(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		assert.PanicsWithValue(t, "mine", func() {
			_ = breaker.Protect(observable.Just(1), c.Breaker).Run(t.Context(), func(int) bool { panic("mine") })
		})
		assert.Equal(t, breaker.Health{Calls: 1}, c.Health())
	})
}

func TestAnOpenCircuitNeverSubscribes(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.trip()
		_, err := breaker.Protect(observable.Defer(func() observable.Observable[int] {
			t.Error("subscribed")
			return observable.Just(1)
		}), c.Breaker).Single(t.Context())
		require.ErrorIs(t, err, breaker.ErrOpen)
		assert.EqualError(t, err, "short-circuited: the circuit is open (too many errors: 20 errors in 20 calls, 20 in a row), "+
			"and the next probe is due by 2000-01-01T00:00:05.000Z")
		assert.Equal(t, 20, c.Health().Calls, "a refusal is not counted")
	})
}

func TestTheWindowForgetsOneBucketAtATime(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.OpenOnRun = false }, func(t *testing.T, c circuit) {
		c.calls(10, errDown)
		time.Sleep(time.Second)
		c.calls(9, errDown)
		time.Sleep(9*time.Second - 1)
		assert.Equal(t, 19, c.Health().Errors)
		time.Sleep(time.Nanosecond)
		c.calls(1, errDown)
		assert.Equal(t, 10, c.Health().Errors)
		c.is(breaker.Closed)
		time.Sleep(1000 * time.Hour)
		assert.Equal(t, breaker.Health{ErrorsInARow: 20}, c.Health())
	})
}

func TestLastCallsJudgesCallsHoweverOld(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.LastCalls = 6 }, func(t *testing.T, c circuit) {
		c.calls(2, errDown)
		c.calls(1000, nil)
		for range 3 {
			c.is(breaker.Closed)
			time.Sleep(time.Hour)
			c.calls(1, errDown)
		}
		c.is(breaker.Open)
		assert.Equal(t, breaker.Health{Calls: 6, Errors: 3, ErrorsInARow: 3}, c.Health())
	})
}

func TestAbandonedCallsCannotKeepLastCallsBelowTheVolume(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.LastCalls, s.SlowCall = 5, time.Second }, func(_ *testing.T, c circuit) {
		f := c.hold()
		time.Sleep(time.Second)
		f.cancel()
		c.calls(4, errDown)
		c.is(breaker.Open)
	})
}

func TestConsecutiveFailuresOpenItBelowTheVolume(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.ConsecutiveFailures = 3 }, func(_ *testing.T, c circuit) {
		c.calls(2, errDown)
		c.calls(1, nil)
		c.calls(2, errDown)
		c.calls(1, errBad)
		time.Sleep(time.Hour)
		c.is(breaker.Closed)
		c.calls(1, errDown)
		c.is(breaker.Open)
	})
}

func slowAtASecond(s *breaker.Settings) { s.SlowCall, s.VolumeThreshold = time.Second, 4 }

func TestSlowCallsOpenIt(t *testing.T) {
	inBubble(t, slowAtASecond, func(t *testing.T, c circuit) {
		for _, d := range []time.Duration{time.Second - 1, 0, time.Second} {
			require.NoError(t, c.take(d, nil))
		}
		c.is(breaker.Closed)
		require.NoError(t, c.take(time.Second, nil))
		c.is(breaker.Open)
		assert.Equal(t, breaker.Health{Calls: 4, Slow: 2}, c.Health())
	})
}

func TestACallCancelledAfterItBecameSlowCountsAsSlow(t *testing.T) {
	inBubble(t, slowAtASecond, func(t *testing.T, c circuit) {
		for _, d := range []time.Duration{time.Second - 1, time.Second, time.Second, time.Second, time.Second} {
			f := c.hold()
			time.Sleep(d)
			f.cancel()
		}
		c.is(breaker.Open)
		assert.Equal(t, breaker.Health{Slow: 4, Abandoned: 4}, c.Health())
	})
}

func TestAStreamIsSlowOnlyByItsFirstValue(t *testing.T) {
	inBubble(t, slowAtASecond, func(t *testing.T, c circuit) {
		long := observabletest.Cold(observabletest.Next(0, 1), observabletest.Complete[int](time.Minute))
		require.NoError(t, breaker.Protect(long, c.Breaker).Run(t.Context(), func(int) bool {
			time.Sleep(2 * time.Second)
			return true
		}))
		assert.Equal(t, breaker.Health{Calls: 1}, c.Health())
	})
}

func TestSlowCallsAndLastCallsAreOffByDefault(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		for range 10 {
			c.failEvery(time.Minute, 19)
			require.NoError(t, c.take(time.Minute, nil))
		}
		assert.Equal(t, breaker.Health{Calls: 1}, c.Health())
	})
}

func TestErrorPercentRoundsDown(t *testing.T) {
	assert.Equal(t, 66, breaker.Health{Calls: 3, Errors: 2}.ErrorPercent())
	assert.Zero(t, breaker.Health{}.ErrorPercent())
}
