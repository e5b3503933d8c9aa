package behavior

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// timedAttempts gives each attempt 100 ms, and retries at once.
func timedAttempts(retries int, more ...command.Option) []command.Option {
	return append(with(command.AttemptTimeout(100*ms), command.Retries(retries), command.Backoff(0, ms)), more...)
}

func TestAHungAttemptIsRetried(t *testing.T) {
	eachWay(t, func(r *rig) {
		runs, c := runsOf(hang, after(10*ms, answer("second"))), r.define("c", timedAttempts(1)...)
		assert.Equal(r, 110*ms, took(func() { assert.Equal(r, "second", r.value(c, runs.run)) }))
		r.wantEvents("SUCCESS, RETRIED")
		assert.Equal(r, context.DeadlineExceeded, runs.context(0).Err())
		assert.ErrorIs(r, context.Cause(runs.context(0)), command.ErrTimeout)
		health := r.reg.Breaker("c").Health()
		assert.Equal(r, [2]int{1, 0}, [2]int{health.Calls, health.Errors})
	})
}

func TestACallWhoseLastAttemptHangsHasTimedOut(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("c", timedAttempts(2)...)
		assert.Equal(r, 300*ms, took(func() {
			_, err := r.call(r.Context(), c, hang)
			assert.ErrorIs(r, err, command.ErrTimeout)
			assert.EqualError(r, err, `hystrix: command "c" timed out after 100ms in one attempt (raise command.AttemptTimeout)`)
		}))
		r.wantEvents("TIMEOUT, FALLBACK_MISSING, RETRIED")
		for range 19 {
			_, _ = r.call(r.Context(), c, hang)
		}
		assert.Equal(r, breaker.Open, r.reg.Breaker("c").State())
	})
}

func TestTheCallsTimeoutBoundsItsAttempts(t *testing.T) {
	eachWay(t, func(r *rig) {
		var deadlines []time.Duration
		start, c := time.Now(), r.define("c", timedAttempts(5, command.Timeout(250*ms))...)
		seen := make(chan time.Duration, 6)
		_, err := r.call(r.Context(), c, func(ctx context.Context) (string, error) {
			deadline, _ := ctx.Deadline()
			seen <- deadline.Sub(start)
			return hang(ctx)
		})
		assert.EqualError(r, err, `hystrix: command "c" timed out after 250ms (raise command.Timeout)`)
		for len(seen) > 0 {
			deadlines = append(deadlines, <-seen)
		}
		assert.Equal(r, []time.Duration{100 * ms, 200 * ms, 250 * ms}, deadlines)
		assert.Equal(r, 1, r.reg.Breaker("c").Health().Errors)
	})
}

func TestADeafAttemptIsLeftBehindInASlotOfItsOwn(t *testing.T) {
	eachWay(t, func(r *rig) {
		runs := runsOf(deafFor(500*ms, answer("late")), answer("second"))
		c := r.define("c", timedAttempts(1, command.MaxConcurrent(2))...).WithDiscard(runs.discard)
		wait := took(func() { assert.Equal(r, "second", r.value(c, runs.run)) })
		if r.pooled() {
			assert.Equal(r, 110*ms, wait)
			assert.Equal(r, 1, r.slotsLeft("c"))
		} else {
			assert.Equal(r, 500*ms, wait, "it runs on the caller's goroutine")
		}
		sleepAndSettle(time.Second)
		assert.Equal(r, []string{"late"}, runs.discards())
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestDeafAttemptsNeverExceedTheLimit(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("c", timedAttempts(5, command.MaxConcurrent(3))...)
		offer(1, 50*ms, time.Second, func() { _, _ = r.call(r.Context(), c, deafFor(2*time.Second, answer("late"))) })
		assert.Equal(r, 3, r.metrics("c").PeakRunning)
		sleepAndSettle(time.Minute)
		assert.Zero(r, r.metrics("c").Slots.InUse)
	})
}

func TestAnAttemptsTimeoutCoversOnlyAStreamsFirstValue(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		for _, first := range []script{hang, deafFor(200*ms, answer("late"))} {
			runs := runsOf(first, answer("a"))
			got, err := r.collect(r.Context(), r.defineStream("s", timedAttempts(1)...), sequence(runs.run, after(900*ms, answer("b")), hang))
			assert.Equal(r, []string{"a", "b"}, got)
			assert.ErrorContains(r, err, "raise command.IdleTimeout")
		}
	})
}

func TestAnAttemptsTimeoutDoesNotBoundAHeldResult(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(deafFor(200*ms, answer("late")), answer("v"))
		c := r.define("c", timedAttempts(1, command.MaxConcurrent(2))...).WithDiscard(runs.discard)
		lease := r.mustHold(r.Context(), c, runs.run, "v")
		sleepAndSettle(time.Hour)
		assert.Equal(r, []bool{false, true}, runs.alive())
		assert.Equal(r, []string{"late"}, runs.discards())
		assert.Equal(r, 1, r.slotsLeft("c"))
		lease.Release(nil)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestEachHedgeHasItsOwnAttemptTimeout(t *testing.T) {
	eachWay(t, func(r *rig) {
		runs, c := runsOf(hang, after(80*ms, answer("hedge"))), r.define("c", timedAttempts(0, command.HedgeAfter(50*ms))...)
		assert.Equal(r, 130*ms, took(func() { assert.Equal(r, "hedge", r.value(c, runs.run)) }))
	})
}

func TestAWaitOnTheCallerStopsBothTimeouts(t *testing.T) {
	eachWay(t, func(r *rig) {
		upload := func(ctx context.Context) (string, error) {
			done := command.AwaitCaller(ctx)
			time.Sleep(time.Minute)
			done()
			return after(99*ms, answer("sent"))(ctx)
		}
		assert.Equal(r, "sent", r.value(r.define("c", timedAttempts(0)...), upload))
	})
}

func TestO2AttemptTimeoutByHand(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		pool, circuit := scheduler.NewPool(2, 0), breaker.New(breaker.Defaults())
		call := func(runs *heldRuns) (string, error) {
			attempt := scheduler.AttemptTimeout(observable.FromFunc(runs.run), 100*ms)
			retried := scheduler.Retry(attempt, scheduler.RetryPolicy{Retries: 1})
			return breaker.Protect(scheduler.Bulkhead(retried, pool).Timeout(time.Second), circuit).Single(r.Context())
		}
		assert.Equal(r, 110*ms, took(func() {
			v, err := call(runsOf(deafFor(500*ms, answer("late")), answer("second")))
			require.NoError(r, err)
			assert.Equal(r, "second", v)
		}))
		_, err := call(runsOf(hang))
		assert.ErrorIs(r, err, command.ErrTimeout)
		sleepAndSettle(time.Second)
		assert.Equal(r, [3]int{2, 1, 0}, [3]int{circuit.Health().Calls, circuit.Health().Errors, pool.Stats().InUse})
	})
}

func TestABroadPredicateDoesNotExcuseAHungAttempt(t *testing.T) {
	all := func(error) bool { return true }
	eachWay(t, func(r *rig) {
		retried := r.define("retried", timedAttempts(1, command.AnswerIf(all))...)
		assert.Equal(r, "second", r.value(retried, runsOf(hang, answer("second")).run))
		hedged := r.define("hedged", timedAttempts(0, command.BadRequestIf(all), command.HedgeAfter(50*ms))...)
		assert.Equal(r, "hedge", r.value(hedged, runsOf(hang, after(80*ms, answer("hedge"))).run))
	})
}

func TestH3SilenceCountsThoughTheLastAttemptIsCutShort(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("c", timedAttempts(1, command.Budget(100, 100))...)
		r.value(c, after(80*ms, answer("v")))
		offer(1, 200*ms, 5*time.Second, func() { _, _ = r.call(r.deadlineAfter(150*ms), c, hang) })
		assert.Equal(r, breaker.Open, r.reg.Breaker("c").State())
	})
}

func TestH1AHeldResultIsNotJudgedByAHedgeThatLost(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		for name, hedge := range map[string]time.Duration{"overtaken": 10 * ms, "timed out": 80 * ms} {
			c, runs := r.define(name, timedAttempts(0, command.HedgeAfter(50*ms))...), runsOf(hang, after(hedge, answer("v")))
			lease := r.mustHold(r.cancelledAfter(500*ms), c, runs.run, "v")
			sleepAndSettle(time.Second)
			lease.Release(nil)
			health := r.reg.Breaker(name).Health()
			assert.Equal(r, [2]int{1, 0}, [2]int{health.Calls, health.Errors}, name)
		}
	})
}

func TestH1AStreamIsNotJudgedByAHedgeThatLost(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		s, runs := r.defineStream("s", timedAttempts(0, command.HedgeAfter(50*ms))...), runsOf(deafFor(time.Hour, answer("late")), answer("a"))
		got, _ := r.collect(r.cancelledAfter(500*ms), s, sequence(runs.run, hang))
		assert.Equal(r, []string{"a"}, got)
		health := r.reg.Breaker("s").Health()
		assert.Equal(r, [2]int{1, 0}, [2]int{health.Calls, health.Errors})
	})
}

func TestAnAttemptThatIsLeftBehindCannotStopTheCallsClock(t *testing.T) {
	eachWay(t, func(r *rig) {
		if !r.pooled() {
			return
		}
		upload := deafFor(150*ms, func(ctx context.Context) (string, error) {
			defer command.AwaitCaller(ctx)()
			return deafFor(time.Minute, answer("late"))(ctx)
		})
		c := r.define("c", timedAttempts(5, command.Timeout(250*ms))...)
		assert.Equal(r, 250*ms, took(func() { _, _ = r.call(r.Context(), c, runsOf(upload, hang).run) }))
	})
}

// The hedge takes the only retry, so the first attempt's error is the last to come.
func TestO3TimedHedgesKeepTheValueBesideTheLastError(t *testing.T) {
	eachOf(t, []string{"Execute"}, func(r *rig) {
		runs := runsOf(after(60*ms, valueBeside("first", askedWait(200*ms))), after(20*ms, fail(errBoom)), fail(errBoom))
		c := r.define("c", timedAttempts(1, command.HedgeAfter(50*ms))...).WithDiscard(runs.discard)
		got, err := r.call(r.Context(), c, runs.run)
		assert.ErrorIs(r, err, askedWait(200*ms))
		assert.Equal(r, "first", got)
		assert.Empty(r, runs.discards())
	})
}

type askedWait time.Duration

func (askedWait) Error() string               { return "come back later" }
func (w askedWait) RetryAfter() time.Duration { return time.Duration(w) }

// A slowError keeps the hedge busy, so that two other attempts answer before it can cancel either.
type slowError struct{ error }

func (slowError) RetryAfter() time.Duration {
	time.Sleep(50 * ms)
	return 0
}

func TestATimedHedgeThatLosesHasItsHeldContextEnded(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(after(25*ms, fail(slowError{errBoom})), after(20*ms, answer("won")), after(20*ms, answer("lost")))
		c := r.define("c", timedAttempts(0, command.HedgeAfter(10*ms), command.MaxHedges(2))...).WithDiscard(runs.discard)
		defer r.mustHold(r.Context(), c, runs.run, "won").Release(nil)
		assert.Equal(r, []string{"lost"}, runs.discards())
		assert.Equal(r, []bool{false, true, false}, runs.alive())
	})
}

func TestO2AHedgeByHandDiscardsWhatATimedAttemptGivesLate(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(deafFor(200*ms, answer("late")), answer("hedge"))
		attempt := scheduler.AttemptTimeout(observable.FromFunc(runs.run), 100*ms)
		got, err := scheduler.Hedge(attempt, scheduler.HedgePolicy[string]{Delay: 50 * ms, Discard: runs.discard}).Single(r.Context())
		require.NoError(r, err)
		assert.Equal(r, "hedge", got)
		sleepAndSettle(time.Second)
		assert.Equal(r, []string{"late"}, runs.discards())
	})
}
