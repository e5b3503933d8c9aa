package behavior

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/observable"
)

func hedgingAt100(more ...command.Option) []command.Option {
	return append(with(command.HedgeAfter(100*ms)), more...)
}

// slotsTaken returns how many slots of its bulkhead the command "K" holds.
func (r *rig) slotsTaken() int {
	synctest.Wait()
	if r.pooled() {
		return r.reg.Pool("K").Stats().InUse
	}
	return r.metrics("K").Running
}

func TestTheFirstSuccessWinsAHedgedCall(t *testing.T) {
	eachKind(t, hedgingAt100(command.MaxHedges(2)), func(k *trial) {
		k.attempt(after(99*ms, answer("a"))).gave("a", 0).noting("SUCCESS")
		k.attempt(after(150*ms, answer("a")), hang).gave("a", 0, 100).in(150 * ms).noting("SUCCESS, HEDGED")
		k.attempt(after(150*ms, fail(errBoom)), after(500*ms, answer("b")), fail(errBoom)).gave("b", 0, 100, 200).in(600 * ms)

		got := k.attempt(hang, after(300*ms, answer("b")), hang).gave("b", 0, 100, 200).in(400 * ms)
		assert.Equal(k, 2, k.last().Hedges)
		assert.Equal(k, call.ErrOvertaken, context.Cause(got.contexts[0]))
		assert.Error(k, got.contexts[1].Err(), "the winner's context ends with the call")
		assert.Equal(k, call.ErrOutrun, context.Cause(got.contexts[2]))
		assert.Equal(k, breaker.Health{Calls: 4}, k.health())
		assert.Zero(k, k.slotsTaken())
	})
}

func TestAHedgedCallFailsOnceWhenNoAttemptIsLeft(t *testing.T) {
	bad := command.BadRequestIf(func(err error) bool { return strings.HasPrefix(err.Error(), "bad") })
	eachKind(t, hedgingAt100(bad), func(k *trial) {
		k.attempt(after(50*ms, fail(errBoom))).failed(errBoom, 0).in(50 * ms).noting("FAILURE")
		k.attempt(after(500*ms, fail(errBoom)), fail(errReset)).failed(errBoom, 0, 100).noting("FAILURE, HEDGED")
		errName := errors.New("bad name")
		k.attempt(hang, fail(errName)).failed(errName, 0, 100).in(100 * ms).noting("BAD_REQUEST, HEDGED")
		assert.Equal(k, breaker.Health{Calls: 2, Errors: 2, ErrorsInARow: 2}, k.health())
		assert.Zero(k, k.slotsTaken())
	})
}

func TestHedgesShareTheTimeoutAndTheCallersContext(t *testing.T) {
	eachKind(t, hedgingAt100(), func(k *trial) {
		type key struct{}
		got := k.attemptUnder(context.WithValue(k.Context(), key{}, "mine"), hang).failed(command.ErrTimeout, 0, 100).in(time.Second)
		got.noting("TIMEOUT, HEDGED")
		assert.Zero(k, k.slotsTaken())
		for _, ctx := range got.contexts {
			assert.Equal(k, "mine", ctx.Value(key{}))
			assert.Equal(k, context.DeadlineExceeded, ctx.Err())
			assert.ErrorIs(k, context.Cause(ctx), command.ErrTimeout)
		}
		k.attemptUnder(k.cancelledAfter(200*ms), hang).failed(context.Canceled, 0, 100).noting("CANCELLED, HEDGED")
		k.update(command.HedgeAfter(time.Second))
		k.attempt(hang).failed(command.ErrTimeout, 0).noting("TIMEOUT")
	})
}

func TestEachRunningAttemptHoldsASlotUntilItReallyReturns(t *testing.T) {
	eachKind(t, hedgingAt100(command.MaxConcurrent(3), command.MaxHedges(5)), func(k *trial) {
		k.attempt(deafFor(2*time.Second, answer("x")), deafFor(3*time.Second, answer("y")), after(500*ms, answer("a"))).
			gave("a", 0, 100, 200).in(700 * ms)
		for _, want := range []int{2, 2, 1, 0} {
			assert.Equal(k, want, k.slotsTaken())
			time.Sleep(time.Second)
		}
		assert.Equal(k, []string{"x", "y"}, k.thrownAway())

		k.attempt(deafFor(time.Minute, answer("z"))).failed(command.ErrTimeout, 0, 100, 200).in(time.Second)
		k.attempt(answer("a")).failed(command.ErrRejected)
		assert.Equal(k, []string{"z", "z", "z"}, k.thrownAway())
		assert.Zero(k, k.slotsTaken())
	})
}

func TestC8TheWinnersSlotIsBackBeforeItsCallEnds(t *testing.T) {
	eachKind(t, hedgingAt100(command.MaxConcurrent(1)), func(k *trial) {
		for range 50 {
			_, err := k.try(k.Context(), answer("a"))
			require.NoError(k, err)
		}
	})
}

func TestAHedgeThatFindsNoRoomIsSkippedAndCostsNothing(t *testing.T) {
	eachKind(t, hedgingAt100(command.MaxConcurrent(2), command.MaxQueue(5), command.Budget(0, 1)), func(k *trial) {
		k.update(command.HedgeAfter(0))
		other := k.aside(k.Context(), after(150*ms, answer("other")))
		k.update(command.HedgeAfter(100 * ms))
		k.attempt(after(900*ms, answer("a"))).gave("a", 0).noting("SUCCESS")
		require.NoError(k, other())
		k.attempt(hang, answer("b")).gave("b", 0, 100)
	})
}

func TestWithNoBudgetASlowFirstAttemptStillSucceedsAlone(t *testing.T) {
	eachKind(t, hedgingAt100(command.Budget(0, 0)), func(k *trial) {
		k.attempt(after(500*ms, answer("a"))).gave("a", 0).noting("SUCCESS, BUDGET_EXHAUSTED")
		assert.Zero(k, k.slotsTaken())
	})
}

func TestEveryResultOfADeadHeatIsDeliveredOrDiscardedOnce(t *testing.T) {
	eachKind(t, hedgingAt100(command.MaxHedges(2), command.Budget(200, 0), command.BreakerEnabled(false), command.MaxConcurrent(10)), func(k *trial) {
		var made atomic.Int32
		var seen []string
		for round := range 30 {
			finish, ctx := 500*ms, k.Context()
			switch round % 3 {
			case 1:
				finish = time.Second // with the timeout
			case 2:
				ctx = k.cancelledAfter(finish)
			}
			at := time.Now().Add(finish)
			if v, _ := k.try(ctx, func(context.Context) (string, error) {
				time.Sleep(time.Until(at))
				return strconv.Itoa(int(made.Add(1))), nil
			}); v != "" {
				seen = append(seen, v)
			}
			require.Zero(k, k.slotsTaken())
		}
		var want []string
		for n := range 90 {
			want = append(want, strconv.Itoa(n+1))
		}
		assert.ElementsMatch(k, want, append(seen, k.thrownAway()...))
	})
}

func TestAPanicOrGoexitLosesOnlyItsOwnAttempt(t *testing.T) {
	broken := func(context.Context) (string, error) { panic("broken attempt") }
	eachKind(t, hedgingAt100(), func(k *trial) {
		for text, s := range map[string]script{`panic="broken attempt"`: broken, `panic="runtime.Goexit`: exitGoroutine} {
			log := captureLog(k)
			k.attempt(after(500*ms, answer("a")), s).gave("a", 0, 100)
			k.attempt(deafFor(500*ms, s), answer("b")).gave("b", 0, 100)
			var panicked *observable.PanicError
			require.ErrorAs(k, k.attempt(s).err, &panicked)
			k.thrownAway()
			assert.Equal(k, 3, strings.Count(log(), text))
			assert.Zero(k, k.slotsTaken())
		}
	})
}

func TestAHedgedStreamsValuesAllComeFromTheWinner(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		var attempts atomic.Int32
		got, err := r.collect(r.Context(), r.defineStream("K", hedgingAt100(command.MaxHedges(3))...), observable.Defer(func() source {
			if attempts.Add(1) == 1 {
				return sequence(deafFor(200*ms, answer("x")), answer("y"))
			}
			return sequence(after(50*ms, answer("a")), after(900*ms, answer("b")), after(900*ms, answer("c")))
		}))
		require.NoError(r, err)
		assert.Equal(r, []string{"a", "b", "c"}, got)
		assert.EqualValues(r, 2, attempts.Load(), "no hedge starts after the first value")
	})
}

func TestI2TheIdleTimeoutFreesTheCallerFromAWinnerThatStalls(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		discarded := make(chan string, 2)
		c := r.guardedStream("K", hedgingAt100(command.IdleTimeout(300*ms))...).WithDiscard(func(v string) { discarded <- v })
		assert.Equal(r, 400*ms, took(func() {
			got, err := r.collect(r.Context(), c, sequence(inTurn(hang, answer("a")).run, deafFor(time.Minute, answer("late"))))
			require.NoError(r, err)
			assert.Equal(r, []string{"a", "f1", "f2"}, got)
		}))
		assert.Equal(r, command.OutcomeTimeout, r.last().Outcome())
		assert.Equal(r, 1, r.slotsTaken())
		assert.Equal(r, "late", <-discarded)
		assert.Zero(r, r.slotsTaken())
	})
}

func TestASubscriberThatLeavesAHedgedStreamWaitsOnlyBrieflyForItsSlot(t *testing.T) {
	slowToStop := func(d time.Duration) source {
		return observable.Create(func(_ context.Context, next func(string) bool) error {
			next("a")
			time.Sleep(d)
			return nil
		})
	}
	eachIsolation(t, func(r *rig) {
		c := r.defineStream("K", hedgingAt100()...)
		for stopping, want := range map[time.Duration]time.Duration{5 * ms: 5 * ms, time.Minute: 10 * ms} {
			o := c.ToObservable(slowToStop(stopping))
			assert.Equal(r, want, took(func() { require.NoError(r, o.Run(r.Context(), func(string) bool { return false })) }))
			r.wantEvents("EMIT, SUCCESS")
			assert.Equal(r, want, took(func() {
				assert.PanicsWithValue(r, "mine", func() { _ = o.Run(r.Context(), func(string) bool { panic("mine") }) })
			}))
			assert.Zero(r, r.reg.Breaker("K").Health().Errors)
		}
	})
}

func TestRetryTogetherWithHedging(t *testing.T) {
	eachKind(t, steadyRetries(1, command.HedgeAfter(150*ms), command.Budget(0, 100)), func(k *trial) {
		// A hedge that fails is retried in its own slot.
		k.attempt(hang, fail(errBoom), answer("a")).gave("a", 0, 150, 250).noting("SUCCESS, RETRIED, HEDGED")

		// The hedge's delay starts again after a backoff, or a wait that the error asks for.
		k.attempt(after(100*ms, fail(errBoom)), hang, answer("a")).gave("a", 0, 200, 350)
		k.attempt(fail(slowDown(500*ms)), hang, answer("a")).gave("a", 0, 500, 650)

		// The limit of retries is the call's, and not each attempt's.
		k.attempt(after(200*ms, fail(errBoom)), fail(errBoom)).failed(errBoom, 0, 150, 250)
		assert.Equal(k, 1, k.last().Retries)

		// A loser that is backing off never retries.
		got := k.attempt(after(200*ms, answer("a")), fail(errBoom))
		time.Sleep(time.Second)
		got.gave("a", 0, 150).noting("SUCCESS, HEDGED")
		assert.Zero(k, k.last().Retries)
		assert.Zero(k, k.slotsTaken())
	})
}

func TestRetriesAndHedgesSpendOneBudget(t *testing.T) {
	eachKind(t, steadyRetries(1, command.HedgeAfter(150*ms), command.Budget(0, 1)), func(k *trial) {
		k.attempt(fail(errBoom), after(500*ms, answer("a"))).gave("a", 0, 100).noting("SUCCESS, RETRIED, BUDGET_EXHAUSTED")
	})
}

func TestHedgeSettingsChangeFromTheNextCall(t *testing.T) {
	slow := after(500*ms, answer("a"))
	eachKind(t, with(command.Budget(1000, 0)), func(k *trial) {
		k.update(command.HedgeAfter(100 * ms))
		time.AfterFunc(50*ms, func() { k.update(command.HedgeAfter(200*ms), command.MaxHedges(2)) })
		k.attempt(slow).gave("a", 0, 100)
		k.attempt(slow).gave("a", 0, 200, 400)

		k.update(command.HedgeAfter(0), command.MaxHedges(1), command.HedgeAtPercentile(90))
		k.attempt(slow).gave("a", 0)
		for range 19 {
			k.attempt(after(30*ms, answer("a"))).gave("a", 0)
		}
		k.update(command.Timeout(time.Minute))
		k.attempt(slow).gave("a", 0, 30) // other changes keep what it has learnt

		require.NoError(k, k.reg.Set("hystrix.command.K.hedge.percentile", "0"))
		k.attempt(slow).gave("a", 0)
	})
}
