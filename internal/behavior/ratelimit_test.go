package behavior

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

func TestARateLimitRejectsPastItsBurstAndLeavesHealthAlone(t *testing.T) {
	eachKind(t, with(command.RateLimit(10, 2)), func(k *trial) {
		k.attempt(answer("a")).gave("a", 0)
		k.attempt(answer("a")).gave("a", 0)
		for range 30 {
			k.attempt(answer("a")).failed(command.ErrRateLimited).failed(command.ErrRejected).in(0).noting("RATE_LIMITED")
		}
		assert.Equal(k, command.OutcomeRejected, k.last().Outcome())
		require.EqualError(k, k.last().Err,
			`hystrix: command "K" was rejected: the rate limit of 10 a second, with a burst of 2, is reached (raise command.RateLimit)`)
		assert.Equal(k, breaker.Health{Calls: 2}, k.health())
		time.Sleep(100 * ms)
		k.attempt(answer("a")).gave("a", 0)
	})
}

func TestARateLimitsRefusalGoesToTheFallback(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K", command.RateLimit(1, 1))
		assert.Equal(r, "a", r.value(c, answer("a")))
		assert.Equal(r, "fallback", r.value(c, answer("a")))
		r.wantEvents("RATE_LIMITED, FALLBACK_SUCCESS")
	})
	eachStreamWay(t, func(r *rig) {
		c := r.guardedStream("K", command.RateLimit(1, 1))
		for _, want := range [][]string{{"a", "b"}, {"f1", "f2"}} {
			got, err := r.collect(r.Context(), c, sequence(answer("a"), answer("b")))
			require.NoError(r, err)
			assert.Equal(r, want, got)
		}
	})
}

func TestH2ANestedRateLimitsRefusalIsAFailureThatLeavesHealthAlone(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		inner := k.define("inner", command.RateLimit(1, 1))
		k.value(inner, answer("a"))
		k.attempt(func(ctx context.Context) (string, error) { return inner.Execute(ctx, answer("a")) }).
			failed(command.ErrRateLimited, 0).noting("FAILURE")
		assert.Zero(k, k.health())
	})
}

func TestTheWaitForATurnIsBoundedAndIsNotTheDependencysTime(t *testing.T) {
	options := with(command.RateLimit(0.5, 1), command.RateLimitWait(3*time.Second), command.SlowCalls(time.Second, 50))
	eachKind(t, options, func(k *trial) {
		k.attempt(answer("a")).gave("a", 0)
		waiting := k.aside(k.Context(), after(999*ms, answer("b")))
		assert.Zero(k, k.slotsTaken())
		k.attempt(answer("c")).failed(command.ErrRateLimited).in(0)
		require.NoError(k, waiting())
		assert.Equal(k, 999*ms, k.last().RunTime)
		assert.Equal(k, 2999*ms, k.last().Total)
		assert.Equal(k, breaker.Health{Calls: 2}, k.health())
		k.attempt(hang).failed(command.ErrTimeout, 1001).in(2001 * ms)
	})
}

func TestACallerMayLeaveTheWaitForATurn(t *testing.T) {
	eachKind(t, with(command.RateLimit(1, 1), command.RateLimitWait(time.Minute)), func(k *trial) {
		k.attempt(answer("a")).gave("a", 0)
		k.attemptUnder(k.deadlineAfter(time.Second), answer("a")).failed(command.ErrRateLimited).in(0)
		k.attemptUnder(k.cancelledAfter(600*ms), answer("a")).failed(context.Canceled).in(600 * ms).noting("CANCELLED")
		k.attempt(answer("a")).gave("a", 400)
		assert.Equal(k, breaker.Health{Calls: 2}, k.health())
	})
}

func TestOnlyCallsThatTheCircuitAdmitsTakeATurnAndOnlyOne(t *testing.T) {
	eachKind(t, steadyRetries(1, command.RateLimit(0.001, 2), command.ForceOpen(true)), func(k *trial) {
		k.attempt(answer("a")).failed(breaker.ErrOpen)
		k.update(command.ForceOpen(false))
		for range 2 {
			k.attempt(fail(errBoom), answer("a")).gave("a", 0, 100)
		}
		k.attempt(answer("a")).failed(command.ErrRateLimited).in(0)
	})
}

func TestRateSettingsChangeFromTheNextCall(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.update(command.RateLimit(1, 1))
		k.attempt(answer("a")).gave("a", 0)
		k.update(command.RateLimit(10, 3))
		k.attempt(answer("a")).failed(command.ErrRateLimited)
		k.update(command.RateLimitWait(time.Second))
		k.attempt(answer("a")).gave("a", 100)
		time.Sleep(time.Minute)
		for _, wait := range []int{0, 0, 0, 100} {
			k.attempt(answer("a")).gave("a", wait)
		}
		require.NoError(k, k.reg.Set("hystrix.command.K.rateLimit.perSecond", "0"))
		k.attempt(answer("a")).gave("a", 0)
	})
}
