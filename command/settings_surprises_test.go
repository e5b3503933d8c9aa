package command_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

func TestALimitIsRaisedAndLoweredInFlight(t *testing.T) {
	for _, strategy := range []command.Strategy{command.Goroutine, command.Semaphore} {
		withSettingsRig(t, func(r *settingsRig) {
			changes := r.reg.Breaker("K").Changes().Filter(func(c breaker.Change) bool { return c.To == breaker.Open }).Take(1).ToFuture(r.Context())
			assert.Equal(r, 1, r.admitted(3))

			r.update(command.MaxConcurrent(3))
			early, late := r.start(2, settingsJob{takes: 100 * time.Millisecond}), r.start(1, settingsJob{takes: 200 * time.Millisecond})
			assert.EqualValues(r, 4, r.runs.Load())

			r.update(command.MaxConcurrent(1))
			assert.ErrorIs(r, r.succeed(1), command.ErrRejected)
			assert.Equal(r, 2, r.answered(early))
			assert.ErrorIs(r, r.succeed(1), command.ErrRejected)
			assert.Equal(r, 1, r.answered(late))
			assert.Equal(r, 1, r.admitted(2))

			health := r.reg.Breaker("K").Health()
			assert.Equal(r, []int{5, 0}, []int{health.Calls, health.Errors}, "the five that ran")
			assert.EqualValues(r, 10, r.reg.Snapshot().Commands[0].Total.Calls)
			_ = r.fail(15)
			_, err := changes.Get(r.Context())
			assert.NoError(r, err, "the listener still hears")
		}, command.Isolation(strategy), command.MaxConcurrent(1))
	}
}

func TestMaxConcurrentHoldsWhenTheIsolationChanges(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		r.update(command.Isolation(command.Semaphore))
		assert.Equal(r, 3, r.admitted(20))
		r.update(command.MaxConcurrent(5))
		r.update(command.Isolation(command.Goroutine))
		assert.Equal(r, 5, r.admitted(20))
	}, command.MaxConcurrent(3), command.BreakerEnabled(false))

	withSettingsRig(t, func(r *settingsRig) {
		r.set("command.K."+strategySetting, "THREAD")
		assert.Equal(r, 15, r.admitted(20))
	}, command.Isolation(command.Semaphore), command.MaxConcurrent(15))
}

func TestASemaphoresLimitLeavesItsGroupsPoolAlone(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		other := newSettingsRig(r.T, r.reg, "L", command.Group("g"), command.Isolation(command.Semaphore), command.MaxConcurrent(2))
		assert.Equal(r, []int{4, 2}, []int{r.admitted(5), other.admitted(5)})
		r.set("command.L."+strategySetting, "THREAD")
		assert.Equal(r, []int{4, 4}, []int{r.admitted(5), other.admitted(5)}, "it joins the pool as that is")
	}, command.Group("g"), command.MaxConcurrent(4))
}

func TestAForcedCircuitSendsNoProbes(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		r.set("command.K.circuitBreaker.forceOpen", "true")
		for range 10 {
			time.Sleep(6 * time.Second)
			assert.ErrorIs(r, r.succeed(1), breaker.ErrOpen)
		}
		assert.Zero(r, r.runs.Load())
	})
}

func TestAResetCircuitStaysClosedWithNoCounts(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		require.ErrorIs(r, r.fail(21), breaker.ErrOpen)
		r.reg.Breaker("K").Reset()
		time.Sleep(time.Second)
		assert.Equal(r, breaker.Closed, r.reg.Breaker("K").State())
		assert.Zero(r, r.reg.Breaker("K").Health())
	})
}

func TestTwoRegistriesShareNoSettingsOrState(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		other := newSettingsRig(r.T, command.NewRegistry(), "K", command.MaxConcurrent(5))
		r.set("threadpool.K.coreSize", "1")
		require.ErrorIs(r, r.fail(21), breaker.ErrOpen)
		assert.Equal(r, 5, other.admitted(6))
	}, command.MaxConcurrent(2))
}

func TestAQueueHoldsExactlyItsSize(t *testing.T) {
	for _, queue := range []int{3, 20} {
		withSettingsRig(t, func(r *settingsRig) {
			calls := r.start(queue+17, settingsJob{takes: time.Millisecond})
			assert.EqualValues(r, 2, r.runs.Load())
			assert.Equal(r, queue, r.reg.Pool("K").Stats().Queued)
			assert.Equal(r, 2+queue, r.answered(calls))
			assert.EqualValues(r, 15, r.reg.Pool("K").Usage().Total.Rejected)
		}, command.MaxConcurrent(2), command.MaxQueue(queue))
	}
}

func TestAnOpenCircuitGivesEveryCallerItsFallback(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		_ = r.fail(20)
		r.Command = r.WithFallback(func(context.Context, settingsJob, error) (string, error) {
			time.Sleep(5 * time.Millisecond)
			return "fallback", nil
		})
		assert.Equal(r, 500, r.admitted(500))

		r.update(command.MaxFallbacks(1))
		first := r.start(1, settingsJob{})
		err := r.succeed(1)
		assert.ErrorIs(r, err, command.ErrFallbackRejected)
		assert.ErrorIs(r, err, breaker.ErrOpen)
		assert.Equal(r, 1, r.answered(first))
	})
}

func TestACoreOfNoneRunsAsInJava(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		r.set("threadpool.K.coreSize", "0")
		r.set("threadpool.K.maximumSize", "4")
		assert.Equal(r, 1, r.admitted(5))
		r.set("threadpool.K.allowMaximumSizeToDivergeFromCoreSize", "true")
		assert.Equal(r, 4, r.admitted(5))
	})
}

func TestDefiningAgainLetsNoWaiterPastTheLimit(t *testing.T) {
	options := []command.Option{command.MaxConcurrent(1), command.MaxQueue(4)}
	withSettingsRig(t, func(r *settingsRig) {
		calls := r.start(5, settingsJob{takes: time.Millisecond})
		r.reg.Remove("K")
		newSettingsRig(r.T, r.reg, "K", options...)
		assert.Equal(r, 1, r.reg.Pool("K").Stats().InUse)
		assert.Equal(r, 5, r.answered(calls))
	}, options...)
}

func TestAPoolThatComesBackStillCountsTheCallsInIt(t *testing.T) {
	for name, leaveAndReturn := range map[string]func(*settingsRig) *settingsRig{
		"moved": func(r *settingsRig) *settingsRig {
			r.update(command.Pool("R"))
			assert.Nil(r, r.reg.Pool("Q"))
			r.update(command.Pool("Q"))
			return r
		},
		"removed": func(r *settingsRig) *settingsRig {
			r.reg.Remove("K")
			return newSettingsRig(r.T, r.reg, "K", command.Pool("Q"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withSettingsRig(t, func(r *settingsRig) {
				r.set("threadpool.Q.coreSize", "3")
				r.update(command.Pool("Q"))
				running := r.start(2, settingsJob{takes: 500 * time.Millisecond})
				r = leaveAndReturn(r)
				assert.Equal(r, 1, r.admitted(3))
				assert.Equal(r, 2, r.answered(running))
				assert.Equal(r, 3, r.admitted(4))
			})
		})
	}
}

func TestAPercentageOverAHundredNeverOpensTheCircuit(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		r.set("command.K.circuitBreaker.errorThresholdPercentage", "101")
		assert.ErrorIs(r, r.fail(100), errSettingsJob)
	})
}
