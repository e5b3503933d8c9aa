package behavior

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// A heldRuns gives each run of a function the next script, and keeps the contexts and
// the discarded values.
type heldRuns struct {
	scripts []script

	mu        sync.Mutex
	contexts  []context.Context
	discarded []string
}

func runsOf(scripts ...script) *heldRuns { return &heldRuns{scripts: scripts} }

func (h *heldRuns) run(ctx context.Context) (string, error) {
	h.mu.Lock()
	s := h.scripts[min(len(h.contexts), len(h.scripts)-1)]
	h.contexts = append(h.contexts, ctx)
	h.mu.Unlock()
	return s(ctx)
}

func (h *heldRuns) context(run int) context.Context {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.contexts[run]
}

// alive says for each run whether its context has yet to end.
func (h *heldRuns) alive() (alive []bool) {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, ctx := range h.contexts {
		select {
		case <-ctx.Done():
			alive = append(alive, false)
		default:
			alive = append(alive, ctx.Err() == nil && context.Cause(ctx) == nil)
		}
	}
	return alive
}

func (h *heldRuns) discard(v string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.discarded = append(h.discarded, v)
}

func (h *heldRuns) discards() []string {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.discarded)
}

func valueBeside(v string, err error) script {
	return func(context.Context) (string, error) { return v, err }
}

// mustHold makes a held call that has to give want.
func (r *rig) mustHold(ctx context.Context, c *single, s script, want string) *command.Lease {
	r.Helper()
	v, lease, err := c.Hold(ctx, s)
	require.NoError(r, err)
	require.NotNil(r, lease)
	require.Equal(r, want, v)
	return lease
}

// holdOne makes a held call that succeeds at once, and returns its function's context.
func (r *rig) holdOne(ctx context.Context, c *single) (context.Context, *command.Lease) {
	r.Helper()
	runs := runsOf(answer("v"))
	lease := r.mustHold(ctx, c, runs.run, "v")
	return runs.context(0), lease
}

// slotsLeft counts a command's free slots by taking them, so it adds to its calls.
func (r *rig) slotsLeft(name string) (n int) {
	r.Helper()
	synctest.Wait()
	for c := r.define(name); n < 100; n++ {
		_, lease, err := c.Hold(r.Context(), answer("v"))
		if err != nil {
			require.ErrorIs(r, err, command.ErrRejected)
			break
		}
		defer lease.Release(nil)
	}
	return n
}

// onlyReport returns the report of the one call that is over.
func (r *rig) onlyReport() command.Report {
	r.Helper()
	reports := r.finished()
	require.Len(r, reports, 1)
	return reports[0]
}

func sleepAndSettle(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// collectLeases gives the library time to find the leases that were dropped.
func collectLeases() {
	synctest.Wait()
	runtime.GC()
	sleepAndSettle(5 * time.Second)
}

// eachHeldChain runs test on a command "c" of two slots, with each stage that a held result must pass.
func eachHeldChain(t *testing.T, test func(*rig, *single)) {
	two := command.MaxConcurrent(2)
	for name, define := range map[string]func(*rig) *single{
		"plain":           func(r *rig) *single { return r.guarded("c", two) },
		"retries":         func(r *rig) *single { return r.guarded("c", two, command.Retries(1)) },
		"hedges":          func(r *rig) *single { return r.guarded("c", two, command.HedgeAfter(time.Hour)) },
		"attempt timeout": func(r *rig) *single { return r.guarded("c", two, command.AttemptTimeout(time.Hour)) },
		"unrepeatable": func(r *rig) *single {
			return r.guarded("c", two, command.HedgeAfter(time.Hour)).WithRepeatable(func(script) bool { return false })
		},
		"inline": func(r *rig) *single { return r.guarded("c", two).WithInline(func(script) bool { return true }) },
		"operator": func(r *rig) *single {
			return r.guarded("c", two).WithOperator(func(_ script, o source) source {
				return observable.Relay(func(ctx context.Context, next func(string) bool) error {
					ctx, cancel := context.WithCancel(ctx)
					defer cancel()
					return o.Run(ctx, next)
				})
			})
		},
	} {
		t.Run(name, func(t *testing.T) { eachIsolation(t, func(r *rig) { test(r, define(r)) }) })
	}
}

func TestO4ContextAndSlotLastUntilRelease(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		run, lease := r.holdOne(context.WithValue(r.Context(), valueKey{}, "mine"), c)
		child, cancel := context.WithCancel(run)
		defer cancel()
		sleepAndSettle(time.Hour)
		require.NoError(r, run.Err())
		require.NoError(r, context.Cause(run))
		require.NoError(r, child.Err())
		assert.Equal(r, "mine", run.Value(valueKey{}))
		_, bounded := run.Deadline()
		assert.False(r, bounded, "the timeout is no deadline for the result")
		assert.Empty(r, r.finished())
		assert.Equal(r, 1, r.slotsLeft("c"))

		lease.Release(nil)
		r.wantEvents("EMIT, SUCCESS")
		assert.Equal(r, context.Canceled, run.Err())
		assert.Equal(r, context.Canceled, child.Err())
		assert.NoError(r, lease.Err())
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4ReleasesErrorIsTheOutcome(t *testing.T) {
	for name, want := range map[string]struct {
		err           error
		outcome       command.Outcome
		calls, errors int
	}{
		"nil":         {nil, command.OutcomeSuccess, 1, 0},
		"error":       {errBoom, command.OutcomeFailure, 1, 1},
		"canceled":    {context.Canceled, command.OutcomeFailure, 1, 1},
		"bad request": {command.BadRequest(errBoom), command.OutcomeBadRequest, 0, 0},
		"predicate":   {errReset, command.OutcomeBadRequest, 0, 0},
		"refusal":     {command.Reject(errBoom), command.OutcomeRejected, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				runs := runsOf(answer("v"))
				c := r.guarded("c", command.Retries(2), command.BadRequestIf(func(err error) bool { return errors.Is(err, errReset) }))
				lease := r.mustHold(r.Context(), c, runs.run, "v")
				assert.Zero(r, r.reg.Breaker("c").Health())
				lease.Release(want.err)

				report, health := r.onlyReport(), r.reg.Breaker("c").Health()
				assert.Equal(r, want.outcome, report.Outcome())
				assert.Equal(r, want.err, report.Cause)
				assert.ErrorIs(r, report.Err, want.err)
				assert.False(r, report.Events.Has(command.EventFallbackSuccess))
				assert.EqualValues(r, want.calls, health.Calls)
				assert.EqualValues(r, want.errors, health.Errors)
				assert.Equal(r, []bool{false}, runs.alive(), "nothing is retried")
			})
		})
	}
}

func TestO4ReleaseWakesAQueuedCall(t *testing.T) {
	inPools(t, func(r *rig) {
		c := r.define("c", command.MaxConcurrent(1), command.MaxQueue(1))
		_, first := r.holdOne(r.Context(), c)
		time.AfterFunc(300*ms, func() { first.Release(nil) })
		var second *command.Lease
		assert.Equal(r, 300*ms, took(func() { _, second = r.holdOne(r.Context(), c) }))
		assert.Equal(r, 1, r.reg.Pool("c").Stats().InUse)
		second.Release(nil)
		assert.Zero(r, r.reg.Pool("c").Stats().InUse)
	})
}

func TestO4AnErrorGivesNoLease(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(fail(errBoom))
		v, lease, err := r.define("c", command.MaxConcurrent(1)).Hold(r.Context(), runs.run)
		assert.Empty(r, v)
		assert.Nil(r, lease)
		assert.ErrorIs(r, err, errBoom)
		assert.Equal(r, command.OutcomeFailure, r.onlyReport().Outcome())
		assert.Equal(r, []bool{false}, runs.alive())
		assert.Equal(r, 1, r.slotsLeft("c"))

		_, lease, err = r.define("open", command.ForceOpen(true)).Hold(r.Context(), runs.run)
		assert.Nil(r, lease)
		assert.ErrorIs(r, err, breaker.ErrOpen)
	})
}

func TestO4ANilLeaseDoesNothing(t *testing.T) {
	for _, lease := range []*command.Lease{nil, new(command.Lease)} {
		lease.BeginWait()
		lease.Progress()
		lease.EndWait()
		lease.Settle(errBoom)
		lease.Release(errBoom)
		assert.NoError(t, lease.Err())
		assert.False(t, lease.IdleTimeoutIsSet())
	}
}

func TestO4AFallbacksAnswerHoldsNothing(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(valueBeside("part", errBoom))
		lease := r.mustHold(r.Context(), c.WithDiscard(runs.discard), runs.run, "fallback")
		assert.NotContains(r, runs.alive(), true)
		assert.Len(r, runs.discards(), len(runs.alive()))
		lease.Release(errReset)
		assert.Equal(r, errBoom, r.onlyReport().Cause)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4TimeoutBoundsTheWaitForTheResult(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(hang)
		assert.Equal(r, time.Second, took(func() { r.mustHold(r.Context(), c, runs.run, "fallback") }))
		assert.Equal(r, command.OutcomeTimeout, r.onlyReport().Outcome())
		assert.Equal(r, []bool{false}, runs.alive())
		assert.Equal(r, context.DeadlineExceeded, runs.context(0).Err())
		assert.ErrorIs(r, context.Cause(runs.context(0)), command.ErrTimeout)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4ALateResultIsDiscarded(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(deafFor(2*time.Second, answer("late")))
		lease := r.mustHold(r.Context(), c.WithDiscard(runs.discard), runs.run, "fallback")
		sleepAndSettle(2 * time.Second)
		assert.Equal(r, []string{"late"}, runs.discards())
		assert.Equal(r, []bool{false}, runs.alive())
		assert.Equal(r, command.OutcomeTimeout, r.onlyReport().Outcome())
		assert.Equal(r, 2, r.slotsLeft("c"))
		lease.Release(nil)
	})
}

func TestO4CallerLeavesBeforeTheResult(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(deafFor(200*ms, answer("late")))
		v, lease, err := c.WithDiscard(runs.discard).Hold(r.cancelledAfter(100*ms), runs.run)
		assert.Empty(r, v)
		assert.Nil(r, lease)
		assert.Equal(r, context.Canceled, err)
		sleepAndSettle(time.Second)
		assert.Equal(r, "CANCELLED", r.onlyReport().Events.String())
		assert.Equal(r, []string{"late"}, runs.discards())
		assert.Equal(r, []bool{false}, runs.alive())
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4CallerLeavesWithTheLease(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		ctx, cancel := context.WithCancelCause(r.Context())
		run, lease := r.holdOne(ctx, c)
		cancel(errWhy)
		synctest.Wait()
		assert.Equal(r, "EMIT, CANCELLED", r.onlyReport().Events.String())
		assert.Equal(r, context.Canceled, run.Err())
		assert.Equal(r, errWhy, context.Cause(run))
		assert.Equal(r, errWhy, lease.Err())

		lease.Release(errBoom)
		assert.True(r, r.onlyReport().Left)
		assert.Equal(r, breaker.Health{Calls: 1}, r.reg.Breaker("c").Health(), "its result was an answer")
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestH3ALeasesDeadlineCountsOnlyAfterALongWait(t *testing.T) {
	for waited, want := range map[time.Duration]breaker.Health{
		0: {Calls: 1}, 900 * ms: {Calls: 1}, time.Second: {Calls: 1, Errors: 1, ErrorsInARow: 1},
	} {
		eachIsolation(t, func(r *rig) {
			ctx := r.deadlineAfter(time.Minute)
			run, lease := r.holdOne(ctx, r.define("c", command.IdleTimeout(4*time.Second)))
			deadline, _ := run.Deadline()
			assert.Equal(r, time.Minute, time.Until(deadline))
			lease.Progress()
			if waited > 0 {
				time.Sleep(time.Minute - waited)
				lease.BeginWait()
			}
			<-run.Done()
			lease.EndWait()
			lease.Release(run.Err())
			assert.Equal(r, command.OutcomeCancelled, r.onlyReport().Outcome())
			assert.Equal(r, want, r.reg.Breaker("c").Health(), "after a wait of %v", waited)
			assert.Equal(r, context.DeadlineExceeded, lease.Err())
		})
	}
}

func TestO4IdleTimeoutEndsAWait(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		require.NoError(r, r.reg.Update("c", command.IdleTimeout(3*time.Second)))
		run, lease := r.holdOne(r.Context(), c)
		lease.BeginWait()
		time.Sleep(2 * time.Second)
		lease.EndWait()
		sleepAndSettle(time.Hour)
		require.NoError(r, run.Err(), "time between waits doesn't count")

		lease.BeginWait()
		assert.Equal(r, 3*time.Second, took(func() { <-run.Done() }))
		lease.EndWait()
		lease.Release(nil)
		assert.Equal(r, context.DeadlineExceeded, run.Err())
		assert.ErrorIs(r, context.Cause(run), command.ErrTimeout)
		assert.ErrorAs(r, lease.Err(), new(*command.Error))
		assert.ErrorContains(r, lease.Err(), "command.IdleTimeout")
		assert.Equal(r, "EMIT, TIMEOUT", r.onlyReport().Events.String())
		assert.EqualValues(r, 1, r.reg.Breaker("c").Health().Errors)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4SignsOfLifeRestartTheIdleTimeout(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		run, lease := r.holdOne(r.Context(), r.define("c"))
		defer lease.Release(nil)
		lease.EndWait() // one too many is harmless
		lease.Progress()
		sleepAndSettle(time.Hour)
		require.NoError(r, run.Err(), "Progress begins no wait")

		lease.BeginWait()
		lease.BeginWait()
		for range 5 {
			time.Sleep(900 * ms)
			lease.Progress()
		}
		time.Sleep(900 * ms)
		lease.EndWait()
		sleepAndSettle(999 * ms)
		require.NoError(r, run.Err())
		sleepAndSettle(ms)
		assert.ErrorIs(r, lease.Err(), command.ErrTimeout, "the other wait went on")
	})
}

func TestO4IdleTimeoutCanBeOff(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		require.NoError(r, r.reg.Set("hystrix.command.off.execution.timeout.enabled", "false"))
		for _, c := range []*single{r.define("off"), r.define("forever", command.IdleTimeout(command.Forever))} {
			run, lease := r.holdOne(r.Context(), c)
			lease.BeginWait()
			sleepAndSettle(time.Hour)
			assert.NoError(r, run.Err())
			lease.Release(nil)
			r.wantEvents("EMIT, SUCCESS")
		}
	})
}

func TestO4LeaseSaysWhetherTheIdleTimeoutIsSet(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		isSet := func(c *single) bool {
			_, lease := r.holdOne(r.Context(), c)
			defer lease.Release(nil)
			return lease.IdleTimeoutIsSet()
		}
		idle := command.IdleTimeout(time.Minute)
		assert.False(r, isSet(r.define("timeout", command.Timeout(time.Minute))))
		assert.False(r, isSet(r.define("default", command.Defaults(idle))))
		assert.True(r, isSet(r.define("option", idle)))
		assert.True(r, isSet(r.define("family", idle).WithKey(func(script) string { return "k" })))
	})
}

func TestO4SettleGivesTheOutcomeAndKeepsTheContext(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		run, lease := r.holdOne(r.Context(), c)
		lease.Settle(errBoom)
		assert.Equal(r, "EMIT, FAILURE", r.onlyReport().Events.String())
		lease.Settle(nil)
		assert.Equal(r, 2, r.slotsLeft("c"))
		sleepAndSettle(time.Hour)
		require.NoError(r, run.Err())

		calls := len(r.finished())
		lease.Release(errReset)
		assert.Error(r, run.Err())
		assert.Len(r, r.finished(), calls)
	})
}

func TestO4ASettledLeaseStillEndsByItself(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("c")
		stalled, first := r.holdOne(r.Context(), c)
		left, second := r.holdOne(r.cancelledAfter(time.Second), c)
		first.Settle(nil)
		second.Settle(nil)
		first.BeginWait()
		sleepAndSettle(time.Second)
		assert.ErrorIs(r, first.Err(), command.ErrTimeout)
		assert.Equal(r, context.Canceled, second.Err())
		assert.Error(r, stalled.Err())
		assert.Error(r, left.Err())
		assert.EqualValues(r, 2, r.metrics("c").Total.Calls)
		assert.EqualValues(r, 2, r.metrics("c").Total.Outcomes[command.OutcomeSuccess])
	})
}

func TestO4ADroppedLeaseFreesItsSlot(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		kept, lease := r.holdOne(r.Context(), c)
		dropped, _ := r.holdOne(r.Context(), c)
		collectLeases()
		assert.Equal(r, command.ErrLeaseDropped, context.Cause(dropped))
		assert.Equal(r, "EMIT, CANCELLED", r.onlyReport().Events.String())
		assert.Equal(r, breaker.Health{Calls: 1}, r.reg.Breaker("c").Health(), "its result was an answer")
		assert.NoError(r, kept.Err())
		assert.Equal(r, 1, r.slotsLeft("c"))

		time.Sleep(time.Hour)
		runtime.KeepAlive(lease)
		collectLeases()
		assert.Equal(r, command.ErrLeaseDropped, context.Cause(kept), "an old lease is found as soon")
	})
}

func TestO4ALeaseIsDroppedWithTheResultThatHoldsIt(t *testing.T) {
	type rows struct{ lease *command.Lease }
	eachIsolation(t, func(r *rig) {
		c := hystrix.NewCommand(r.reg, "c", func(context.Context, int) (*rows, error) { return new(rows), nil },
			r.options(with(command.MaxConcurrent(1)))...)
		pass := func(_ int, o observable.Observable[*rows]) observable.Observable[*rows] { return o.Take(1) }
		for _, c := range []*hystrix.Command[int, *rows]{c, c.WithOperator(pass)} {
			func() {
				result, lease, err := c.Hold(r.Context(), 0)
				require.NoError(r, err)
				result.lease = lease
			}()
			collectLeases()
			require.Equal(r, 1, r.slotsLeft("c"))
		}
	})
}

func TestO4EveryWayToEndAtOnceGivesOneOutcome(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("c", command.MaxConcurrent(1), command.BreakerEnabled(false))
		for n := 1; n <= 200; n++ {
			run, lease := r.holdOne(r.cancelledAfter(time.Second), c)
			lease.BeginWait()
			var enders sync.WaitGroup
			for _, end := range []func(error){lease.Release, lease.Release, lease.Settle, lease.Settle} {
				enders.Go(func() {
					time.Sleep(time.Second) // wakes with the cancellation and the idle timeout
					lease.Progress()
					end(errBoom)
					assert.Len(r, r.finished(), n, "each returns once the outcome is recorded")
				})
			}
			enders.Wait()
			synctest.Wait()
			require.Error(r, run.Err())
		}
		assert.EqualValues(r, 200, r.metrics("c").Total.Calls)
		assert.Zero(r, r.metrics("c").Running)
		assert.Equal(r, 1, r.slotsLeft("c"))
	})
}

func TestO4ASecondReleaseWaitsForTheFirstAndChangesNothing(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
			return nil, func(command.Report) { time.Sleep(time.Second) }
		})
		_, lease := r.holdOne(r.Context(), r.define("c"))
		go lease.Release(nil)
		synctest.Wait()
		assert.Equal(r, time.Second, took(func() { lease.Release(errBoom) }))
		assert.Equal(r, command.OutcomeSuccess, r.onlyReport().Outcome())
	})
}

func TestO4ANewWaitGivesAStalledOneNoMoreTime(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		_, lease := r.holdOne(r.Context(), r.define("c"))
		lease.BeginWait()
		time.Sleep(900 * ms)
		lease.BeginWait()
		time.Sleep(100 * ms)
		synctest.Wait()
		assert.ErrorIs(r, lease.Err(), command.ErrTimeout)
	})
}

func TestO4AResultAtTheLastMomentIsHeldOrDiscarded(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		require.NoError(r, r.reg.Update("c", command.BreakerEnabled(false)))
		for n := range 50 {
			ctx, wait := r.Context(), time.Second
			if n%2 == 0 {
				ctx, wait = r.cancelledAfter(100*ms), 100*ms
			}
			runs := runsOf(deafFor(wait, answer("v")))
			v, lease, _ := c.WithDiscard(runs.discard).Hold(ctx, runs.run)
			require.NotEqual(r, v == "v", len(runs.discards()) == 1, "got %q, and discarded %q", v, runs.discards())
			lease.Release(nil)
			require.Equal(r, []bool{false}, runs.alive())
			require.Len(r, r.finished(), n+1)
		}
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4ReleasedLeasesLeaveNothingInTheCallersContext(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := hystrix.NewCommand(command.NewRegistry(), "c", func(context.Context, int) (int, error) { return 1, nil }, r.options(nil)...)
		before := heapInUse()
		for range 10_000 {
			_, lease, _ := c.Hold(r.Context(), 0)
			lease.BeginWait()
			lease.Release(nil)
		}
		assert.Less(r, heapInUse()-before, int64(500_000))
		runtime.KeepAlive(c)
	})
}

func TestO4APanicHoldsNothing(t *testing.T) {
	captureLog(t)
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(func(context.Context) (string, error) { panic("oops") })
		r.mustHold(r.Context(), c, runs.run, "fallback")
		assert.ErrorAs(r, r.onlyReport().Cause, new(*observable.PanicError))
		assert.NotContains(r, runs.alive(), true)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4GoexitHoldsNothing(t *testing.T) {
	captureLog(t)
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(exitGoroutine)
		go func() { _, _, _ = c.Hold(r.Context(), runs.run) }()
		sleepAndSettle(500 * ms)
		assert.Equal(r, command.OutcomeFailure, r.onlyReport().Outcome())
		assert.NotContains(r, runs.alive(), true)
		assert.Zero(r, r.metrics("c").Running)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4APanicAtReleaseIsLogged(t *testing.T) {
	log := captureLog(t)
	eachIsolation(t, func(r *rig) {
		r.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
			return nil, func(command.Report) { panic("in the hook") }
		})
		_, lease := r.holdOne(r.Context(), r.define("c", command.MaxConcurrent(1), command.BadRequestIf(func(error) bool { panic("in the predicate") })))
		lease.Release(errBoom)
		assert.Equal(r, command.OutcomeFailure, r.onlyReport().Outcome())
		assert.Equal(r, 1, r.slotsLeft("c"))
	})
	assert.Contains(t, log(), "in the hook")
	assert.Contains(t, log(), "in the predicate")
}

func TestO4AValueBesideAnErrorKeepsOnlyItsContext(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		runs := runsOf(valueBeside("part", errBoom))
		c = c.WithDiscard(runs.discard).WithFallback(func(context.Context, script, error) (string, error) { return "", errFallback })
		v, lease, err := c.Hold(r.Context(), runs.run)
		assert.Equal(r, "part", v)
		assert.ErrorIs(r, err, errBoom)
		require.NotNil(r, lease)
		assert.Equal(r, command.OutcomeFailure, r.onlyReport().Outcome())
		assert.Equal(r, 2, r.slotsLeft("c"))
		time.Sleep(time.Hour)
		last, calls := len(runs.alive())-1, len(r.finished())
		assert.Equal(r, append(make([]bool, last), true), runs.alive())

		lease.Release(nil)
		assert.NotContains(r, runs.alive(), true)
		assert.Len(r, runs.discards(), last, "all but the caller's")
		assert.Len(r, r.finished(), calls)
	})
}

func TestO4AValueBesideAnErrorEndsWithItsCallerBeforeHoldReturns(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(valueBeside("part", errBoom))
		c := r.guarded("c").WithDiscard(func(string) {
			_, _ = after(time.Hour, answer(""))(runs.context(0)) // as in draining a body that has stalled
		})
		assert.Equal(r, time.Minute, took(func() { _, _, _ = c.Hold(r.deadlineAfter(time.Minute), runs.run) }))
	})
}

func TestO4OnlyTheLastRetryIsHeld(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var runs *heldRuns
		runs = runsOf(fail(errBoom), valueBeside("part", errBoom), func(context.Context) (string, error) {
			assert.Error(r, runs.context(1).Err(), "an earlier value may hold the only connection")
			return "v", nil
		})
		c := r.define("c", command.Retries(2), command.MaxConcurrent(1)).WithDiscard(runs.discard)
		lease := r.mustHold(r.Context(), c, runs.run, "v")
		assert.Equal(r, []bool{false, false, true}, runs.alive())
		assert.Equal(r, []string{"part"}, runs.discards())
		assert.Zero(r, r.slotsLeft("c"))
		lease.Release(nil)
		assert.Equal(r, 2, r.last().Retries)
		assert.Equal(r, 1, r.slotsLeft("c"))
	})
}

func TestO4OnlyTheWinningHedgeIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		first, second script
		alive         []bool
		discarded     []string
	}{
		"the first hangs":       {hang, answer("won"), []bool{false, true}, nil},
		"the second hangs":      {after(200*ms, answer("won")), hang, []bool{true, false}, nil},
		"the first is late":     {deafFor(500*ms, answer("lost")), answer("won"), []bool{false, true}, []string{"lost"}},
		"the second is late":    {after(200*ms, answer("won")), deafFor(500*ms, answer("lost")), []bool{true, false}, []string{"lost"}},
		"the second half fails": {after(200*ms, answer("won")), valueBeside("part", errBoom), []bool{true, false}, []string{"part"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				runs := runsOf(c.first, c.second)
				hedged := r.define("c", command.HedgeAfter(100*ms), command.MaxConcurrent(2)).WithDiscard(runs.discard)
				lease := r.mustHold(r.Context(), hedged, runs.run, "won")
				time.Sleep(time.Minute)
				assert.Equal(r, c.alive, runs.alive())
				assert.Equal(r, c.discarded, runs.discards())
				assert.Equal(r, 1, r.slotsLeft("c"))
				lease.Release(nil)
				r.wantEvents("EMIT, SUCCESS, HEDGED")
				assert.Equal(r, []bool{false, false}, runs.alive())
				assert.Equal(r, 2, r.slotsLeft("c"))
			})
		})
	}
}

// Pointers to values of no size may be equal, so they can't tell one attempt from another.
func TestO4ALosingHedgeSparesAWinnerOfNoSize(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(after(250*ms, fail(errBoom)), after(200*ms, answer("won")), deafFor(500*ms, answer("lost")))
		c := hystrix.NewCommand(r.reg, "c", func(ctx context.Context, _ int) (struct{}, error) {
			_, err := runs.run(ctx)
			return struct{}{}, err
		}, r.options(with(command.HedgeAfter(100*ms), command.MaxHedges(2)))...)
		_, lease, err := c.Hold(r.Context(), 0)
		require.NoError(r, err)
		defer lease.Release(nil)
		time.Sleep(time.Minute)
		assert.Equal(r, []bool{false, true, false}, runs.alive())
	})
}

func TestO4AnOperatorMayChangeTheValueAndSubscribeAgain(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(hang, valueBeside("part", errBoom), answer("v"))
		c := r.define("c", command.MaxConcurrent(2)).WithDiscard(runs.discard).WithOperator(func(_ script, o source) source {
			return observable.Map(o.Retry(2), func(v string) string { return v + "!" })
		})
		lease := r.mustHold(r.Context(), c, runs.run, "v!")
		assert.Equal(r, []bool{false, false, true}, runs.alive())
		assert.Equal(r, []string{"part"}, runs.discards())
		assert.Equal(r, 1, r.slotsLeft("c"))
		lease.Release(nil)
		assert.Equal(r, command.OutcomeSuccess, r.last().Outcome())
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4ALeaseKeepsOneSlotHoweverManyRunsSucceed(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("c", command.MaxConcurrent(2)).WithOperator(func(_ script, o source) source {
			return o.Filter(func(v string) bool { return v != "stale" }).SwitchIfEmpty(o)
		})
		v, err := c.Execute(r.Context(), runsOf(answer("stale"), answer("v")).run)
		require.NoError(r, err)
		require.Equal(r, "v", v)

		lease := r.mustHold(r.Context(), c, runsOf(answer("stale"), answer("v")).run, "v")
		assert.Equal(r, 1, r.slotsLeft("c"))
		lease.Release(nil)
		assert.Equal(r, 2, r.slotsLeft("c"))
	})
}

func TestO4AValueThatAnOperatorFailsIsLetGoBeforeTheFallback(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(answer("v"))
		c := r.define("c", command.MaxConcurrent(1)).WithOperator(func(_ script, o source) source {
			return observable.TryMap(o, func(context.Context, string) (string, error) { return "", errBoom })
		}).WithFallback(func(context.Context, script, error) (string, error) {
			assert.Equal(r, []bool{false}, runs.alive())
			assert.Equal(r, 1, r.slotsLeft("c"))
			return "fallback", nil
		})
		r.mustHold(r.Context(), c, runs.run, "fallback")
		assert.Equal(r, command.OutcomeFailure, r.last().Outcome())
	})
}

func TestO4AnOperatorThatGivesNoSingleValueHoldsNothing(t *testing.T) {
	for want, operator := range map[error]func(script, source) source{
		observable.ErrEmpty:   func(_ script, o source) source { return o.Skip(1) },
		observable.ErrTooMany: func(_ script, o source) source { return o.Repeat(2) },
	} {
		eachIsolation(t, func(r *rig) {
			runs := runsOf(answer("v"))
			_, lease, err := r.define("c", command.MaxConcurrent(2)).WithOperator(operator).Hold(r.Context(), runs.run)
			assert.ErrorIs(r, err, want)
			assert.Nil(r, lease)
			assert.Len(r, r.finished(), 1)
			assert.NotContains(r, runs.alive(), true)
			assert.Equal(r, 2, r.slotsLeft("c"))
		})
	}
}

func TestO4TheRequestCacheIsNotUsed(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		ctx, c := request.NewScope(r.Context()), r.define("c").WithCacheKey(sameCacheKey)
		defer r.mustHold(ctx, c, answer("first"), "first").Release(nil)
		v, err := c.Execute(ctx, answer("cached"))
		require.NoError(r, err)
		assert.Equal(r, "cached", v)
		defer r.mustHold(ctx, c, answer("second"), "second").Release(nil)
	})
}

func TestO4ACacheKeyDoesNotKeepAHeldValueFromDiscard(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(answer("v"))
		c := r.define("c").WithCacheKey(sameCacheKey).WithDiscard(runs.discard).WithOperator(func(_ script, o source) source {
			return observable.Concat(o, observable.Throw[string](errBoom))
		})
		_, _, err := c.Hold(request.NewScope(r.Context()), runs.run)
		assert.ErrorIs(r, err, errBoom)
		assert.Equal(r, []string{"v"}, runs.discards())
	})
}

func TestO4AHeldProbe(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*command.Lease)
		want breaker.State
	}{
		"succeeds":   {func(l *command.Lease) { l.Release(nil) }, breaker.Closed},
		"fails":      {func(l *command.Lease) { l.Release(errBoom) }, breaker.Open},
		"is settled": {func(l *command.Lease) { l.Settle(nil) }, breaker.Closed},
		"stalls":     {func(l *command.Lease) { l.BeginWait(); sleepAndSettle(time.Second) }, breaker.Open},
		"lives on":   {func(*command.Lease) { sleepAndSettle(5 * time.Second) }, breaker.Closed},
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				probed := r.define("c", command.VolumeThreshold(1), command.SleepWindow(5*time.Second))
				_, lease := r.holdOne(r.Context(), probed)
				lease.Release(errBoom)
				require.Equal(r, breaker.Open, r.reg.Breaker("c").State())
				time.Sleep(5*time.Second + ms)

				_, lease = r.holdOne(r.Context(), probed)
				defer lease.Release(nil)
				_, _, err := probed.Hold(r.Context(), answer("v"))
				require.ErrorIs(r, err, breaker.ErrOpen)
				c.end(lease)
				assert.Equal(r, c.want, r.reg.Breaker("c").State())
			})
		})
	}
}

func TestH5AHeldProbeWhoseCallerLeavesGivesUpItsTurnOrIsAnAnswer(t *testing.T) {
	for name, tc := range map[string]struct {
		use  func(*command.Lease)
		want breaker.State
	}{
		"waiting":                 {(*command.Lease).BeginWait, breaker.HalfOpen},
		"expecting an answer":     {(*command.Lease).ExpectAnswer, breaker.HalfOpen},
		"content with the result": {func(*command.Lease) {}, breaker.Closed},
		"waiting for more":        {func(l *command.Lease) { l.Progress(); l.BeginWait() }, breaker.Closed},
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				c := r.define("c", command.VolumeThreshold(1), command.SleepWindow(5*time.Second))
				_, _, _ = c.Hold(r.Context(), fail(errBoom))
				time.Sleep(5*time.Second + ms)
				_, left := r.holdOne(r.cancelledAfter(ms), c)
				tc.use(left)
				sleepAndSettle(ms)
				require.Error(r, left.Err())
				require.Equal(r, tc.want, r.reg.Breaker("c").State())
				_, lease := r.holdOne(r.Context(), c)
				lease.Release(nil)
				assert.Equal(r, breaker.Closed, r.reg.Breaker("c").State())
			})
		})
	}
}

func TestO4HooksMetricsAndTheLogSeeTheWholeLease(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		var seen command.Call
		r.reg.Use(func(ctx context.Context, call command.Call) (context.Context, func(command.Report)) {
			seen = call
			return context.WithValue(ctx, valueKey{}, "hook"), nil
		})
		ctx, runs := request.NewScope(r.Context()), runsOf(after(100*ms, answer("v")))
		lease := r.mustHold(ctx, c, runs.run, "v")
		sleepAndSettle(2 * time.Second)
		assert.Equal(r, "hook", runs.context(0).Value(valueKey{}))
		assert.Equal(r, command.OutcomePending, seen.Report().Outcome())
		assert.Equal(r, 2100*ms, seen.Report().RunTime)
		assert.Equal(r, 1, r.metrics("c").Running)
		assert.Zero(r, r.metrics("c").Total.Calls)

		time.Sleep(time.Second)
		lease.Release(errBoom)
		report, m := r.onlyReport(), r.metrics("c")
		assert.Equal(r, 3100*ms, report.RunTime)
		assert.Equal(r, 3100*ms, report.Total)
		assert.ErrorAs(r, report.Err, new(*command.Error))
		assert.Zero(r, m.Running)
		assert.Equal(r, 1, m.PeakRunning)
		assert.EqualValues(r, 1, m.Total.Outcomes[command.OutcomeFailure])
		assert.Equal(r, []command.Report{report}, request.LogOf(ctx).Calls)
	})
}

func TestO4ALongLeaseIsNoSlowCall(t *testing.T) {
	eachHeldChain(t, func(r *rig, c *single) {
		require.NoError(r, r.reg.Update("c", command.SlowCalls(500*ms, 100)))
		_, lease := r.holdOne(r.Context(), c)
		time.Sleep(2 * time.Second)
		lease.Release(nil)
		assert.Zero(r, r.reg.Breaker("c").Health().Slow)
		r.mustHold(r.Context(), c, after(600*ms, answer("v")), "v").Release(nil)
		assert.EqualValues(r, 1, r.reg.Breaker("c").Health().Slow)
	})
}
