package behavior

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// allowFaults gives the rig another registry.
func (r *rig) allowFaults() { r.useRegistry(command.NewRegistry(command.AllowFaults())) }

func (r *rig) inject(name, fault, value string) {
	r.Helper()
	require.NoError(r, r.reg.Set("hystrix.command."+name+".fault."+fault, value))
}

func TestAnInjectedFailureIsTheDependencys(t *testing.T) {
	eachWay(t, func(r *rig) {
		r.allowFaults()
		r.inject("c", "failurePercentage", "100")
		runs, c := runsOf(answer("real")), r.guarded("c", command.AnswerIf(func(error) bool { return true }))
		for range 20 {
			assert.Equal(r, "fallback", r.value(c, runs.run))
		}
		r.wantEvents("FAILURE, FALLBACK_SUCCESS, FAULT_INJECTED")
		assert.Empty(r, runs.alive(), "the function never ran")
		m := r.metrics("c")
		assert.Equal(r, breaker.Open, m.State)
		assert.ErrorIs(r, m.LastFailure, command.ErrInjected)
		assert.EqualValues(r, 20, m.Total.Events[command.EventFaultInjected])
		assert.Equal(r, scheduler.Faults{FailPercent: 100}, m.Settings.Faults)

		r.inject("c", "failurePercentage", "0")
		time.Sleep(6 * time.Second)
		assert.Equal(r, "real", r.value(c, runs.run))
		r.wantEvents("SUCCESS")
		assert.Zero(r, r.metrics("c").Settings.Faults)
		assert.EqualValues(r, 20, r.metrics("c").Recent.Events[command.EventFaultInjected])
	})
}

func TestAnInjectedDelayIsTheDependencys(t *testing.T) {
	eachWay(t, func(r *rig) {
		r.allowFaults()
		c := r.guarded("c")
		r.inject("c", "delayInMilliseconds", "300")
		wait := r.start(r.Context(), c, answer("real"))
		assert.Equal(r, [2]int{1, 1}, [2]int{r.metrics("c").Running, r.metrics("c").Slots.InUse})
		v, _ := wait()
		assert.Equal(r, "real", v)
		r.wantEvents("SUCCESS, FAULT_INJECTED")
		assert.Equal(r, 300*ms, r.last().RunTime)

		r.inject("c", "delayInMilliseconds", "forever")
		assert.Equal(r, time.Second, took(func() { assert.Equal(r, "fallback", r.value(c, answer("real"))) }))
		r.wantEvents("TIMEOUT, FALLBACK_SUCCESS, FAULT_INJECTED")
		assert.Equal(r, 1, r.reg.Breaker("c").Health().Errors)
	})
}

func TestH3AnInjectedHangOpensTheCircuitWhateverTheDeadlines(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.allowFaults()
		c := r.guarded("c", command.Timeout(command.Forever))
		r.inject("c", "delayInMilliseconds", "forever")
		offer(1, 100*ms, time.Minute, func() { _, _ = r.call(r.deadlineAfter(5*time.Second), c, answer("real")) })
		assert.NotEqual(r, breaker.Closed, r.reg.Breaker("c").State())
	})
}

// The bounds are seven standard deviations wide.
func TestFaultsHitTheirShareOfAttempts(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.allowFaults()
		r.inject("default", "failurePercentage", "25")
		once, retried := r.guarded("once", command.BreakerEnabled(false)), r.guarded("retried", command.Retries(1), command.Budget(100, 100))
		r.inject("delayed", "failurePercentage", "0")
		r.inject("delayed", "delayInMilliseconds", "1")
		r.inject("delayed", "delayPercentage", "10")
		delayed := r.guarded("delayed")
		for range 1000 {
			for _, c := range []*single{once, retried, delayed} {
				r.value(c, answer("real"))
			}
		}
		assert.InDelta(r, 250, r.metrics("once").Total.Outcomes[command.OutcomeFailure], 96)
		assert.InDelta(r, 62, r.metrics("retried").Total.Outcomes[command.OutcomeFailure], 54)
		assert.InDelta(r, 100, r.metrics("delayed").Total.Events[command.EventFaultInjected], 66)
	})
}

func TestFaultsReachStreamsKeysAndHeldCalls(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		r.allowFaults()
		r.inject("default", "failurePercentage", "100")
		got, err := r.collect(r.Context(), r.guardedStream("s"), observable.Just("real"))
		require.NoError(r, err)
		assert.Equal(r, []string{"f1", "f2"}, got)

		_, lease, err := r.define("c").WithKey(func(script) string { return "k" }).Hold(r.Context(), answer("real"))
		assert.ErrorIs(r, err, command.ErrInjected)
		assert.Nil(r, lease)
		assert.Zero(r, r.metrics("c/k").Slots.InUse)
	})
}

func TestNothingInjectsFaultsUnlessTheRegistryAllowsIt(t *testing.T) {
	const property = "hystrix.command.c.fault.failurePercentage"
	eachIsolation(t, func(r *rig) {
		log, c := captureLog(r), r.define("c")
		assert.ErrorContains(r, r.reg.Set(property, "100"), "without command.AllowFaults")
		assert.NoError(r, r.reg.Set(property, "0"))
		assert.NoError(r, r.reg.Unset(property))

		require.NoError(r, r.reg.Load("file", map[string]string{property: "100", "hystrix.command.c.retry.maxRetries": "3"}))
		assert.Contains(r, log(), "a fault is not injected")
		assert.Equal(r, "real", r.value(c, answer("real")))
		assert.Zero(r, r.metrics("c").Settings.Faults)
		assert.Contains(r, r.reg.Settings("c"), command.Setting{
			Property: property, Value: "100", Origin: command.Origin{Level: command.FromKeyProperty, Source: "file"}, Inert: true,
		})

		assert.ErrorContains(r, r.reg.Update("c", command.AllowFaults()), "AllowFaults is not an option of a command")
		assert.Panics(r, func() { r.define("d", command.AllowFaults()) })
	})
}

func TestO2InjectFaultsByHand(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		sound, circuit := observable.Just("real"), breaker.New(breaker.Defaults())
		_, err := breaker.Protect(scheduler.InjectFaults(sound, scheduler.Faults{DelayPercent: 100, Delay: time.Hour}).Timeout(time.Second), circuit).Single(r.Context())
		assert.ErrorIs(r, err, command.ErrTimeout)
		assert.Equal(r, 1, circuit.Health().Errors)

		c := r.guarded("c").WithOperator(func(_ script, o source) source { return scheduler.InjectFaults(o, scheduler.Faults{FailPercent: 100}) })
		assert.Equal(r, "fallback", r.value(c, answer("real")))
		r.wantEvents("FAILURE, FALLBACK_SUCCESS, FAULT_INJECTED")

		for _, bad := range []scheduler.Faults{{FailPercent: 101}, {Delay: time.Second}, {DelayPercent: 5}, {Delay: -1}} {
			assert.Panics(r, func() { scheduler.InjectFaults(sound, bad) }, "%+v", bad)
		}
	})
}
