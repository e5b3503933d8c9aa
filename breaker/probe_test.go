package breaker_test

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/scheduler"
)

func TestH5AProbesSuccessClosesItAndClearsHealth(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.trip()
		assert.Equal(t, sleepWindow, c.refuses())
		time.Sleep(sleepWindow - 1)
		assert.Equal(t, time.Nanosecond, c.refuses())
		time.Sleep(time.Nanosecond)
		probe := c.hold()
		c.is(breaker.HalfOpen)
		time.Sleep(time.Second)
		assert.Equal(t, sleepWindow-time.Second, c.refuses(), "when the probe would be replaced")
		probe.end(nil)
		c.is(breaker.Closed)
		assert.Zero(t, c.Health())
	})
}

func TestH5AProbesErrorReopensItForAWholeWindow(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		for range 3 {
			require.Equal(t, errDown, c.take(time.Second, errDown))
			c.is(breaker.Open)
			assert.Equal(t, sleepWindow, c.refuses())
			time.Sleep(sleepWindow)
		}
	})
}

func TestH5OnlyAProbeDecides(t *testing.T) {
	for name, result := range map[string]error{"success": nil, "error": errDown} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(t *testing.T, c circuit) {
				first, second, third := c.hold(), c.hold(), c.hold()
				c.trip()
				time.Sleep(time.Second)
				first.end(result)
				assert.Equal(t, sleepWindow-time.Second, c.refuses())
				time.Sleep(sleepWindow)
				probe := c.hold()
				second.end(result)
				c.is(breaker.HalfOpen)
				probe.end(nil)
				third.end(result)
				assert.Zero(t, c.Health())
			})
		})
	}
}

func TestH5ACrowdYieldsJustTheProbes(t *testing.T) {
	for _, probes := range []int{1, 3} {
		inBubble(t, func(s *breaker.Settings) { s.Probes = probes }, func(t *testing.T, c circuit) {
			c.tripAndSleep()
			var admitted atomic.Int32
			var crowd sync.WaitGroup
			for range 100 {
				crowd.Go(func() {
					if c.take(time.Second, nil) == nil {
						admitted.Add(1)
					}
				})
			}
			crowd.Wait()
			assert.EqualValues(t, probes, admitted.Load())
			c.is(breaker.Closed)
		})
	}
}

func TestH5AProbeWithNoVerdictFreesItsTurnAtOnce(t *testing.T) {
	for name, probe := range map[string]func(circuit){
		"cancelled":   func(c circuit) { c.hold().cancel() },
		"bad request": func(c circuit) { c.calls(1, errBad) },
		"rejected": func(c circuit) {
			_, err := breaker.Protect(scheduler.Limit(observable.Just(1), scheduler.NewSemaphore(0)), c.Breaker).Single(c.t.Context())
			require.ErrorIs(c.t, err, command.ErrRejected)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(_ *testing.T, c circuit) {
				c.tripAndSleep()
				probe(c)
				c.is(breaker.HalfOpen)
				c.calls(1, nil)
				c.is(breaker.Closed)
			})
		})
	}
}

func TestH5AProbesValueClosesItThoughItsSubscriberPanics(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		assert.Panics(t, func() {
			_ = breaker.Protect(observable.Just(1), c.Breaker).Run(t.Context(), func(int) bool { panic("mine") })
		})
		c.is(breaker.Closed)
	})
}

func TestH5AProbeGoesEarlyAfterFiftyRefusalsAndAQuarterOfASecond(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.trip()
		c.refusesMany(1000)
		time.Sleep(earlySleep - 1)
		c.refuses()
		time.Sleep(time.Nanosecond)
		c.calls(1, errDown)

		// Both start anew after a failed probe.
		time.Sleep(sleepWindow - 1)
		c.refusesMany(50)
		c.calls(1, errDown)
		c.refusesMany(51)

		time.Sleep(earlySleep)
		c.calls(1, nil)
		c.is(breaker.Closed)
	})
}

func TestH5NoProbeGoesEarlyIfTheSleepWasChosen(t *testing.T) {
	for name, edit := range map[string]func(*breaker.Settings){
		"ProbeEarly":     func(s *breaker.Settings) { s.ProbeEarly = false },
		"SleepWindow":    func(s *breaker.Settings) { s.SleepWindow = 4 * time.Second },
		"MaxSleepWindow": func(s *breaker.Settings) { s.MaxSleepWindow = time.Minute },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, edit, func(_ *testing.T, c circuit) {
				c.trip()
				time.Sleep(c.Settings().SleepWindow - 1)
				c.refusesMany(100)
				time.Sleep(time.Nanosecond)
				c.calls(1, nil)
			})
		})
	}
}

func TestH5ALateAnswerClosesACircuitThatOpenedForWantOfOne(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		patient := c.hold()
		time.Sleep(time.Minute)
		c.leaveAfter(time.Second, 20)
		c.is(breaker.Open)
		changes := observabletest.Record(t.Context(), c.Changes())
		patient.end(nil)
		assert.Equal(t, []breaker.Change{
			{From: breaker.Open, To: breaker.Closed, At: time.Now(), Reason: breaker.LateAnswer, Health: breaker.Health{Calls: 1}},
		}, changes.Values())
	})
}

func TestH5ReadingTheStateTakesNoTurn(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.tripAndSleep()
		for range 100 {
			c.is(breaker.Open)
			c.Health()
		}
		c.calls(1, nil)
		c.is(breaker.Closed)
	})
}

func TestH5AProbeThatGoesWrongReopensItAndALaterOneClosesIt(t *testing.T) {
	for name, src := range map[string]observable.Observable[int]{
		"panic":  observable.FromFunc(func(context.Context) (int, error) { panic("broken") }),
		"Goexit": observable.FromFunc(func(context.Context) (int, error) { runtime.Goexit(); return 0, nil }),
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(t *testing.T, c circuit) {
				c.tripAndSleep()
				_, err := breaker.Protect(src, c.Breaker).ToFuture(t.Context()).Get(t.Context())
				require.Error(t, err)
				c.is(breaker.Open)
				time.Sleep(sleepWindow)
				c.calls(1, nil)
				c.is(breaker.Closed)
			})
		})
	}
}

func TestH5AProbeThatHangsIsReplacedAndThenOnlyItsSuccessCounts(t *testing.T) {
	for want, late := range map[breaker.State]error{breaker.Closed: nil, breaker.HalfOpen: errDown} {
		t.Run(want.String(), func(t *testing.T) {
			inBubble(t, nil, func(_ *testing.T, c circuit) {
				c.tripAndSleep()
				hung := c.hold()
				time.Sleep(sleepWindow - 1)
				c.refuses()
				time.Sleep(time.Nanosecond)
				second := c.hold()
				hung.end(late)
				if c.is(want); want == breaker.HalfOpen {
					c.refuses()
				}
				second.end(nil)
				c.is(breaker.Closed)
			})
		})
	}
}

func TestH5ADependencyThatHangsIsProbedEveryWindow(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		for range 10 {
			c.hold()
			assert.Equal(t, sleepWindow, c.refuses())
			time.Sleep(sleepWindow)
		}
	})
}

func TestH5ADependencySlowerThanTheSleepWindowStillClosesIt(t *testing.T) {
	for _, sleep := range []time.Duration{0, sleepWindow} {
		inBubble(t, func(s *breaker.Settings) { s.SleepWindow = sleep }, func(_ *testing.T, c circuit) {
			c.tripAndSleep()
			var traffic sync.WaitGroup
			defer traffic.Wait()
			for range 300 {
				traffic.Go(func() { _ = c.take(12500*time.Millisecond, nil) })
				time.Sleep(time.Second)
			}
			c.is(breaker.Closed)
		})
	}
}

func TestH5AStreamThatIsStillDeliveringClosesIt(t *testing.T) {
	for early, trial := range map[bool]time.Duration{true: earlySleep, false: sleepWindow} {
		inBubble(t, func(s *breaker.Settings) { s.ProbeEarly = early }, func(t *testing.T, c circuit) {
			c.tripAndSleep()
			observabletest.Record(t.Context(), breaker.Protect(observable.Interval(100*time.Millisecond), c.Breaker))
			time.Sleep(trial - 1)
			c.is(breaker.HalfOpen)
			time.Sleep(time.Nanosecond)
			synctest.Wait()
			c.is(breaker.Closed)
		})
	}
}

func TestH5AStreamThatStartsLateClosesItForTheNextCall(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		observabletest.Record(t.Context(), breaker.Protect(observable.Interval(time.Minute), c.Breaker))
		time.Sleep(time.Minute + 1)
		c.hold()
		c.is(breaker.Closed)
	})
}

func TestH5AProbeConsumedByAnOperatorThatHasEnoughClosesIt(t *testing.T) {
	type ints = observable.Observable[int]
	for name, consume := range map[string]func(ints) ints{
		"Take": func(o ints) ints { return o.Take(1) },
		"Zip":  func(o ints) ints { return observable.Zip(o, observable.Just(1), func(a, b int) int { return a + b }) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(t *testing.T, c circuit) {
				c.tripAndSleep()
				endless := observable.Never[int]().StartWith(1)
				_, err := consume(breaker.Protect(endless, c.Breaker)).Single(t.Context())
				require.NoError(t, err)
				c.is(breaker.Closed)
			})
		})
	}
}

func TestSeveralProbesMustAllSucceed(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.Probes = 3 }, func(_ *testing.T, c circuit) {
		c.tripAndSleep()
		c.calls(1, nil)
		second, third := c.hold(), c.hold()
		c.refuses()
		second.end(errDown)
		third.end(nil)
		c.is(breaker.Open)

		time.Sleep(sleepWindow)
		c.calls(2, nil)
		c.is(breaker.HalfOpen)
		c.calls(1, nil)
		c.is(breaker.Closed)
	})
}

func TestASlowProbeReopensIt(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.SlowCall = time.Second }, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		require.NoError(t, c.take(time.Second, nil))
		c.is(breaker.Open)
	})
}

func TestAProbeThatIsCancelledAfterItBecameSlowReopensIt(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.SlowCall = 100 * time.Millisecond }, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		changes := observabletest.Record(t.Context(), c.Changes().Skip(1))
		c.leaveAfter(100*time.Millisecond, 1)
		assert.Equal(t, []breaker.Change{{
			From: breaker.HalfOpen, To: breaker.Open, At: time.Now(),
			Reason: breaker.ProbeFailed, Health: breaker.Health{Slow: 1, Abandoned: 1}, FailedProbes: 1,
		}}, changes.Values())
	})
}

func TestTheSleepWindowDoublesAfterEachFailedProbe(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.MaxSleepWindow = 30 * time.Second }, func(t *testing.T, c circuit) {
		c.trip()
		for _, seconds := range []time.Duration{5, 10, 20, 30, 30} {
			require.Equal(t, seconds*time.Second, c.refuses())
			time.Sleep(seconds * time.Second)
			c.calls(1, errDown)
		}
		for range 100 { // past the width of a shift
			require.Equal(t, 30*time.Second, c.refuses())
			time.Sleep(30 * time.Second)
			c.calls(1, errDown)
		}
		time.Sleep(30 * time.Second)
		c.calls(1, nil)
		c.trip()
		assert.Equal(t, sleepWindow, c.refuses(), "closing starts it afresh")
	})
}

func TestAnEndlessSleepWindowDoesNotOverflow(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.SleepWindow = math.MaxInt64 }, func(t *testing.T, c circuit) {
		c.tripAndSleep()
		assert.Greater(t, c.refuses(), 50*365*24*time.Hour)
	})
}
