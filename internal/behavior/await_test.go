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

// awaitingCaller is after for a wait on the function's own caller.
func awaitingCaller(d time.Duration, s script) script {
	return func(ctx context.Context) (string, error) {
		done := command.AwaitCaller(ctx)
		_, err := after(d, answer(""))(ctx)
		if done(); err != nil {
			return "", err
		}
		return s(ctx)
	}
}

func TestH2AwaitCallerStopsTheTimeoutAndStartsItAnew(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(after(900*ms, awaitingCaller(time.Hour, after(900*ms, answer("a"))))).gave("a", 0).noting("SUCCESS")
		assert.Equal(k, breaker.Health{Calls: 1}, k.health())
		k.attempt(after(900*ms, awaitingCaller(time.Hour, hang))).failed(command.ErrTimeout, 0).in(time.Hour + 1900*ms)
		assert.Equal(k, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}, k.health())
	})
}

func TestH2AwaitCallerHoldsWithinRetriesAndHedges(t *testing.T) {
	upload := awaitingCaller(time.Minute, answer("a"))
	eachKind(t, steadyRetries(1), func(k *trial) { k.attempt(fail(errBoom), upload).gave("a", 0, 100) })
	eachKind(t, with(command.HedgeAfter(100*ms)), func(k *trial) { k.attempt(upload).gave("a", 0, 100).in(time.Minute) })
}

func TestH2AWaitOnTheCallerIsNeitherSlowNorHung(t *testing.T) {
	eachKind(t, with(command.SlowCalls(100*ms, 50), command.MaxConcurrent(100)), func(k *trial) {
		k.attempt(after(20*ms, answer("a")))
		var uploads []func() error
		for range 30 {
			uploads = append(uploads, k.aside(k.Context(), awaitingCaller(time.Hour, after(20*ms, answer("a")))))
			time.Sleep(time.Minute)
		}
		assert.Zero(k, k.health())
		for _, upload := range uploads {
			require.NoError(k, upload())
			assert.Equal(k, breaker.Health{Calls: 1}, k.health())
		}
	})
}

func TestH2ACallerWhoLeavesWhileItIsAwaitedCountsForNothing(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(after(20*ms, answer("a")))
		for range 30 {
			k.attemptUnder(k.deadlineAfter(2*time.Second), awaitingCaller(time.Hour, answer("a"))).
				failed(context.DeadlineExceeded, 0).noting("CANCELLED")
		}
		assert.Zero(k, k.health())
	})
}

func TestWaitsOnTheCallerMayOverlapAndEndOnAnyGoroutine(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(func(ctx context.Context) (string, error) {
			first, second := command.AwaitCaller(ctx), command.AwaitCaller(ctx)
			first()
			first() // ends no other wait
			time.AfterFunc(time.Minute, second)
			return hang(ctx)
		}).failed(command.ErrTimeout, 0).in(time.Minute + time.Second)
	})
}

func TestAwaitCallerDoesNothingWithoutACallThatWaitsForItsAnswer(t *testing.T) {
	command.AwaitCaller(t.Context())()
	eachKind(t, nil, func(k *trial) {
		k.attempt(deafFor(time.Second+1, awaitingCaller(time.Hour, answer("late")))).failed(command.ErrTimeout, 0)
		command.AwaitCaller(k.attempt(answer("a")).contexts[0])()
		assert.Equal(k, breaker.Health{Calls: 2, Errors: 1}, k.health())
	})
	eachStreamWay(t, func(r *rig) {
		got, err := r.collect(r.Context(), r.defineStream("K"), sequence(answer("a"), awaitingCaller(time.Hour, answer("b"))))
		assert.Equal(r, []string{"a"}, got)
		assert.ErrorIs(r, err, command.ErrTimeout)
	})
}

func TestH3NewUploadsDoNotHideHungOnesAndMovingOnesAreNotHung(t *testing.T) {
	moving := func(ctx context.Context) (string, error) {
		for range 100 {
			time.Sleep(330 * ms)
			command.AwaitCaller(ctx)()
		}
		return "a", nil
	}
	for healthy, upload := range map[bool]script{false: awaitingCaller(time.Second, hang), true: moving} {
		eachKind(t, with(command.Timeout(command.Forever), command.MaxConcurrent(1000)), func(k *trial) {
			k.attempt(after(20*ms, answer("a")))
			ctx, cancel := context.WithCancel(k.Context())
			var uploads []func() error
			for range 100 {
				uploads = append(uploads, k.aside(ctx, upload))
				time.Sleep(200 * ms)
			}
			assert.Equal(k, healthy, k.reg.Breaker("K").State() == breaker.Closed)
			cancel()
			for _, wait := range uploads {
				_ = wait()
			}
			time.Sleep(time.Minute) // for the functions that ignore their context
		})
	}
}
