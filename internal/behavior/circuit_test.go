package behavior

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

const defaultSleep = 5 * time.Second

func (r *rig) circuitIs(want breaker.State) {
	r.Helper()
	require.Equal(r, want.String(), r.reg.Breaker("K").State().String())
}

// openCircuit makes the calls of "K" fail until its circuit opens, and returns how many that took.
func (r *rig) openCircuit() (calls int) {
	c := r.define("K")
	for ; r.reg.Breaker("K").State() == breaker.Closed; calls++ {
		_, err := c.Execute(r.Context(), fail(errBoom))
		require.ErrorIs(r, err, errBoom)
		require.Less(r, calls, 100, "it never opened")
	}
	return calls
}

func (r *rig) awaitProbe() {
	r.openCircuit()
	time.Sleep(defaultSleep)
}

// nextProbe checks that a call is short-circuited, and returns how far off the next probe is.
func (k *trial) nextProbe() time.Duration {
	k.Helper()
	got := k.attempt(answer("a")).failed(breaker.ErrOpen).in(0)
	got.noting("SHORT_CIRCUITED")
	open, ok := errors.AsType[*breaker.OpenError](got.err)
	require.True(k, ok)
	return time.Until(open.NextProbe)
}

// recovers checks that the next call is admitted, and leaves the circuit closed.
func (k *trial) recovers() {
	k.Helper()
	k.attempt(answer("a")).gave("a", 0)
	k.circuitIs(breaker.Closed)
}

func TestH4OnlyFailuresAndTimeoutsOpenACommandsCircuit(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(1), command.VolumeThreshold(6)), func(k *trial) {
		for range 3 {
			k.recovers()
		}
		k.attempt(fail(errBoom))
		k.attempt(fail(errBoom))
		k.attempt(fail(command.BadRequest(errBoom)))
		k.attemptUnder(k.cancelledAfter(ms), hang)
		hung := k.aside(k.Context(), hang)
		k.attempt(answer("a")).failed(command.ErrRejected)
		k.circuitIs(breaker.Closed)
		require.ErrorIs(k, hung(), command.ErrTimeout)
		k.circuitIs(breaker.Open)
		assert.Equal(k, breaker.Health{Calls: 6, Errors: 3, ErrorsInARow: 3}, k.health())
	})
}

func TestH5OneProbeDecidesACommandsCircuit(t *testing.T) {
	eachKind(t, with(command.Timeout(time.Minute)), func(k *trial) {
		earlier := k.aside(k.Context(), after(6*time.Second, answer("a")))
		assert.Equal(k, 20, k.openCircuit())
		assert.Equal(k, defaultSleep, k.nextProbe())
		assert.ErrorContains(k, k.last().Err, `"K" was short-circuited: the circuit is open (too many errors: 20 errors in 20 calls, 20 in a row), `+
			`and the next probe is due by 2000-01-01T00:00:05.000Z`)

		time.Sleep(defaultSleep)
		probe := k.aside(k.Context(), after(2*time.Second, fail(errBoom)))
		k.nextProbe()
		require.NoError(k, earlier())
		k.circuitIs(breaker.HalfOpen)
		require.ErrorIs(k, probe(), errBoom)
		assert.Equal(k, defaultSleep, k.nextProbe())

		time.Sleep(defaultSleep)
		k.recovers()
		assert.Zero(k, k.health())
	})
}

func TestH5ACommandsProbeWithNoVerdictFreesItsTurnAtOnce(t *testing.T) {
	for name, probe := range map[string]func(*trial){
		"cancelled": func(k *trial) { k.attemptUnder(k.cancelledAfter(ms), hang).failed(context.Canceled, 0) },
		"impatient": func(k *trial) { k.attemptUnder(k.deadlineAfter(ms), hang).failed(context.DeadlineExceeded, 0) },
		"rejected": func(k *trial) {
			k.update(command.MaxConcurrent(1))
			k.attempt(answer("a")).failed(command.ErrRejected)
			k.update(command.MaxConcurrent(10))
		},
		"bad request": func(k *trial) { k.attempt(fail(command.BadRequest(errBoom))).failed(errBoom, 0) },
		"rate limited": func(k *trial) {
			k.update(command.RateLimit(1, 1))
			k.attempt(fail(command.BadRequest(errBoom)))
			k.attempt(answer("a")).failed(command.ErrRateLimited)
			k.update(command.RateLimit(0, 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, with(command.Timeout(time.Minute)), func(k *trial) {
				k.attempt(after(20*ms, answer("a"))) // what it normally takes
				k.aside(k.Context(), after(6*time.Second, answer("a")))
				k.awaitProbe()
				probe(k)
				k.circuitIs(breaker.HalfOpen)
				k.recovers()
			})
		})
	}
}

// With no answer to go by, it may be the dependency or the caller's hurry.
func TestH5AnUnansweredProbeKeepsOutOnlyCallersWhoAllowNoMore(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.awaitProbe()
		k.attemptUnder(k.deadlineAfter(ms), hang).failed(context.DeadlineExceeded, 0)
		k.attemptUnder(k.deadlineAfter(ms), hang).failed(breaker.ErrOpen)
		k.recovers()
	})
}

func TestH5ACallerWhoAllowsMoreTimeIsAdmittedBesideAProbe(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.awaitProbe()
		k.aside(k.deadlineAfter(300*ms), hang)
		k.attemptUnder(k.deadlineAfter(390*ms), answer("a")).failed(breaker.ErrOpen)
		k.attemptUnder(k.deadlineAfter(410*ms), answer("a")).gave("a", 0)
		k.circuitIs(breaker.Closed)
	})
}

func TestH5AProbeThatTimesOutOrPanicsReopensTheCircuit(t *testing.T) {
	captureLog(t)
	eachKind(t, with(command.Timeout(time.Minute)), func(k *trial) {
		k.openCircuit()
		for _, s := range []script{hang, func(context.Context) (string, error) { panic("broken") }} {
			time.Sleep(k.nextProbe())
			for range 100 {
				k.circuitIs(breaker.Open)
			}
			assert.Equal(k, []int{0}, k.attempt(s).started())
			k.circuitIs(breaker.Open)
		}
		time.Sleep(k.nextProbe())
		k.recovers()
	})
}

func TestH5WithNoTimeoutAProbeThatBlocksIsReplaced(t *testing.T) {
	eachKind(t, with(command.Timeout(command.Forever)), func(k *trial) {
		k.awaitProbe()
		first := k.aside(k.Context(), deafFor(time.Hour, fail(errBoom)))
		assert.Equal(k, defaultSleep, k.nextProbe())
		time.Sleep(defaultSleep)
		k.recovers()
		require.ErrorIs(k, first(), errBoom)
		k.circuitIs(breaker.Closed)
		assert.Zero(k, k.health())
	})
}

func TestH5AProbeKeepsItsTurnForItsTimeoutUpToFiveSeconds(t *testing.T) {
	for timeout, turn := range map[time.Duration]time.Duration{500 * ms: time.Second, 3 * time.Second: 3 * time.Second, time.Minute: 5 * time.Second} {
		eachKind(t, with(command.Timeout(timeout), command.SleepWindow(time.Second)), func(k *trial) {
			k.awaitProbe()
			k.aside(k.Context(), hang)
			assert.Equal(k, turn, k.nextProbe())
		})
	}
}

func TestH5AProbeIsGivenItsWholeTimeout(t *testing.T) {
	eachKind(t, with(command.Timeout(time.Minute)), func(k *trial) {
		k.awaitProbe()
		probe := k.aside(k.Context(), after(59*time.Second, answer("a")))
		time.Sleep(58 * time.Second)
		k.aside(k.Context(), hang) // takes its turn
		k.nextProbe()
		require.NoError(k, probe())
		k.circuitIs(breaker.Closed)
	})
}

func TestH5AStreamThatIsStillDeliveringClosesItsCircuit(t *testing.T) {
	for trial, options := range map[time.Duration][]command.Option{250 * ms: nil, defaultSleep: with(command.Classic())} {
		eachIsolation(t, func(r *rig) {
			c := r.defineStream("K", append(options, command.Timeout(8*time.Second))...)
			r.awaitProbe()
			endless := observable.Map(observable.Interval(3*time.Second), func(int) string { return "a" }).StartWith("a")
			defer observabletest.Record(r.Context(), c.ToObservable(endless)).Unsubscribe()
			time.Sleep(trial - 1)
			r.circuitIs(breaker.HalfOpen)
			time.Sleep(2 * time.Nanosecond)
			r.circuitIs(breaker.Closed)
		})
	}
}

func TestH5ACommandThatCallsItselfClosesItsCircuit(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, other := r.define("K"), r.define("Other")
		var folder func(parents int) script
		folder = func(parents int) script {
			if parents == 0 {
				return after(20*ms, answer("root"))
			}
			return func(ctx context.Context) (string, error) { return r.call(ctx, c, folder(parents-1)) }
		}
		throughOther := func(ctx context.Context) (string, error) { return r.call(ctx, other, folder(2)) }
		for _, s := range []script{folder(1), folder(3), throughOther} {
			r.awaitProbe()
			probe := r.start(r.Context(), c, s)
			_, err := r.call(r.Context(), c, answer("a"))
			require.ErrorIs(r, err, breaker.ErrOpen, "it is no part of the probe")
			v, err := probe()
			require.NoError(r, err)
			assert.Equal(r, "root", v)
			r.circuitIs(breaker.Closed)
		}
	})
}

func TestH5AProbeAndItsNestedCallsFailAsOne(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("K")
		r.awaitProbe()
		changes := observabletest.Record(r.Context(), r.reg.Breaker("K").Changes())
		defer changes.Unsubscribe()
		_, err := r.call(r.Context(), c, func(ctx context.Context) (string, error) { return r.call(ctx, c, fail(errBoom)) })
		require.ErrorIs(r, err, errBoom)
		synctest.Wait()
		require.Len(r, changes.Values(), 2)
		assert.Equal(r, breaker.ProbeFailed, changes.Values()[1].Reason)
		assert.Equal(r, 1, changes.Values()[1].FailedProbes)
	})
}

func TestH5AProbesContextAdmitsNothingOnceThatProbeIsOver(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.awaitProbe()
		kept := context.WithoutCancel(k.attempt(fail(errBoom)).contexts[0])
		k.attemptUnder(kept, answer("a")).failed(breaker.ErrOpen)
		time.Sleep(defaultSleep)
		k.aside(k.Context(), hang)
		k.attemptUnder(kept, answer("a")).failed(breaker.ErrOpen)
	})
}

func TestH5AProbeConsumedByTakeOrZipIsOneSuccess(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		for _, probe := range []source{
			r.define("K").ToObservable(answer("a")),
			r.defineStream("K").ToObservable(sequence(answer("a"), hang)),
		} {
			for _, o := range []source{probe.Take(1), observable.Zip(probe, observable.Just(""), func(a, b string) string { return a + b })} {
				r.awaitProbe()
				before := len(r.finished())
				_, err := o.Single(r.Context())
				require.NoError(r, err)
				require.Len(r, r.finished(), before+1)
				assert.Equal(r, command.OutcomeSuccess, r.last().Outcome())
				r.circuitIs(breaker.Closed)
			}
		}
	})
}

func TestAListenerMayRunTheCommandWhileItsCircuitFlaps(t *testing.T) {
	eachKind(t, with(command.ConsecutiveFailures(1), command.SleepWindow(0), command.MaxConcurrent(100)), func(k *trial) {
		circuit := k.reg.Breaker("K")
		changes := observabletest.Record(k.Context(), circuit.Changes().DoOnNext(func(breaker.Change) {
			k.reg.Breaker("K").State()
			_, _ = k.try(k.Context(), fail(command.BadRequest(errBoom)))
		}))
		defer changes.Unsubscribe()
		var crowd sync.WaitGroup
		for range 50 {
			crowd.Go(func() {
				for _, s := range []script{fail(errBoom), answer("a"), fail(errBoom), answer("a")} {
					_, _ = k.try(k.Context(), s)
				}
			})
		}
		crowd.Wait()
		synctest.Wait()
		state := breaker.Closed
		require.NotEmpty(k, changes.Values())
		for _, change := range changes.Values() {
			require.Equal(k, state, change.From)
			state = change.To
		}
		k.circuitIs(state)
	})
}

func TestForcingResettingAndAnotherRegistry(t *testing.T) {
	eachKind(t, with(command.ForceOpen(true)), func(k *trial) {
		for range 10 {
			time.Sleep(defaultSleep)
			k.attempt(answer("a")).failed(breaker.ErrOpen)
		}
		k.update(command.ForceOpen(false))
		k.openCircuit()

		_, err := hystrix.NewCommand(command.NewRegistry(), "K", func(context.Context, int) (int, error) { return 1, nil }).Execute(k.Context(), 0)
		require.NoError(k, err)

		for _, lift := range []command.Option{command.ForceClosed(true), command.BreakerEnabled(false)} {
			k.update(lift)
			k.recovers()
			k.update(command.ForceClosed(false), command.BreakerEnabled(true))
			assert.Equal(k, defaultSleep, k.nextProbe(), "its own state survives")
		}

		k.reg.Breaker("K").Reset()
		time.Sleep(time.Second)
		k.circuitIs(breaker.Closed)
		assert.Zero(k, k.health())
	})
}

func TestTheBreakersOtherModesCanBeTurnedOnWhileRunning(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.update(command.LastCalls(4))
		assert.Equal(k, 4, k.openCircuit())
		k.reg.Breaker("K").Reset()
		k.update(command.ConsecutiveFailures(2))
		assert.Equal(k, 2, k.openCircuit())

		k.update(command.MaxSleepWindow(15*time.Second), command.Probes(2), command.SlowCalls(500*ms, 75))
		for _, want := range []time.Duration{5 * time.Second, 10 * time.Second, 15 * time.Second} {
			assert.Equal(k, want, k.nextProbe())
			time.Sleep(want)
			k.attempt(answer("a")).gave("a", 0)
			k.circuitIs(breaker.HalfOpen)
			k.attempt(after(500*ms, answer("slow"))).gave("slow", 0)
		}
		time.Sleep(k.nextProbe())
		k.attempt(answer("a"))
		k.recovers()

		k.attempt(after(499*ms, answer("a")))
		k.attempt(after(500*ms, answer("slow")))
		k.attempt(after(500*ms, answer("slow")))
		k.circuitIs(breaker.Closed)
		k.attemptUnder(k.cancelledAfter(500*ms), hang)
		k.circuitIs(breaker.Open)
		assert.Equal(k, breaker.Health{Calls: 3, Slow: 3, Abandoned: 1}, k.health())
	})
}
