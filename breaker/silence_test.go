package breaker_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

var errFull = &fault.Limit{Kinds: []error{fault.ErrRejected}, Text: "the pool is full"}

// leaveUnanswered makes n calls at once, whose callers' deadlines end them after d.
func (c circuit) leaveUnanswered(n int, d time.Duration) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), d)
	defer cancel()
	for range n {
		_, refusal := launch(ctx, c.Breaker)
		require.NoError(c.t, refusal)
	}
	<-ctx.Done()
	synctest.Wait()
}

// deliverOnce starts a stream that gives one value and then waits to be left.
func (c circuit) deliverOnce() (leave func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	src := observable.Concat(observable.Just(1), observable.Never[int]())
	go func() { _, _ = breaker.Protect(src, c.Breaker).Single(ctx) }()
	synctest.Wait()
	return func() {
		cancel()
		synctest.Wait()
	}
}

func TestH3SilenceBeginsNoEarlierThanTheLastAnswer(t *testing.T) {
	for name, answer := range map[string]func(circuit){
		"a call":   func(c circuit) { c.calls(1, nil) },
		"a stream": func(c circuit) { c.deliverOnce() },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(t *testing.T, c circuit) {
				c.calls(1, nil)
				time.AfterFunc(1900*time.Millisecond, func() { answer(c) })
				c.leaveUnanswered(30, 2*time.Second)
				c.is(breaker.Closed)
				require.Zero(t, c.Health().Errors)
			})
		})
	}
}

func TestH3AnIdleSpellIsNoSilence(t *testing.T) {
	for name, result := range map[string]error{"a bad request": errBad, "an error": errDown} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, nil, func(t *testing.T, c circuit) {
				c.calls(1, nil)
				c.leaveUnanswered(30, 50*time.Millisecond)
				time.Sleep(time.Minute)
				c.calls(1, result)
				c.is(breaker.Closed)
				require.Zero(t, c.Health().Unanswered)
			})
		})
	}
}

func TestH2RefusalsJoinASilenceOnlyBehindWaitingCalls(t *testing.T) {
	for waiting, want := range []breaker.State{breaker.Closed, breaker.Open} {
		inBubble(t, nil, func(_ *testing.T, c circuit) {
			c.calls(1, nil)
			c.leaveUnanswered(1, 50*time.Millisecond)
			for range waiting {
				c.hold()
			}
			for range 40 {
				time.Sleep(50 * time.Millisecond)
				_ = c.take(0, errFull)
			}
			c.is(want)
		})
	}
}

func TestH3LeavingAnOldStreamDoesNotCloseASilentCircuit(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.calls(1, nil)
		leave := c.deliverOnce()
		time.Sleep(time.Minute)
		c.leaveUnanswered(20, 2*time.Second)
		c.is(breaker.Open)
		leave()
		c.is(breaker.Open)
	})
}

func TestH3PatientProbesThatHangStopBeingAdmitted(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.leaveUnanswered(20, 2*time.Second)
		c.is(breaker.Open)
		c.hold()
		time.Sleep(time.Minute)
		c.hold()
		_, refusal := launch(t.Context(), c.Breaker)
		require.ErrorIs(t, refusal, breaker.ErrOpen)
	})
}

func TestH5ASleepWindowSetDuringAnOutageIsExact(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, nil)
		c.calls(19, errDown)
		time.Sleep(sleepWindow)
		probe := c.hold()
		time.Sleep(3 * time.Second)
		probe.cancel()
		c.change(func(s *breaker.Settings) { s.SleepWindow = 10 * time.Second })
		require.Equal(t, 10*time.Second, c.refuses())
	})
}

func TestH3CallsThatHaveJustBegunAreNotHung(t *testing.T) {
	inBubble(t, nil, func(_ *testing.T, c circuit) {
		c.calls(1, nil)
		for range 3 {
			time.Sleep(time.Second)
			c.hold()
		}
		time.Sleep(time.Minute)
		for range 30 {
			c.hold()
			time.Sleep(20 * time.Millisecond)
		}
		c.is(breaker.Closed)
	})
}

func TestH3AHungCallCountsOnce(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, nil)
		var hung []*flight
		for range 5 {
			hung = append(hung, c.hold())
		}
		time.Sleep(11 * time.Second)
		c.hold()
		require.Equal(t, 5, c.Health().Errors)
		for _, f := range hung {
			f.cancel()
		}
		require.Equal(t, 5, c.Health().Errors)
	})
}

func TestH3OneUnansweredCallDoesNotConfirmAnOldBurst(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, nil)
		c.leaveUnanswered(30, 50*time.Millisecond)
		time.Sleep(5 * time.Second)
		c.leaveUnanswered(1, 50*time.Millisecond)
		c.is(breaker.Closed)
		require.Equal(t, 3, c.Health().Unanswered)
	})
}

func TestH2RefusalsDoNotJoinASilenceFromBeforeAnIdleSpell(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, nil)
		c.leaveUnanswered(1, 50*time.Millisecond)
		c.calls(1, errFull)
		time.Sleep(time.Minute)
		c.hold()
		c.calls(30, errFull)
		require.Zero(t, c.Health())
	})
}

func TestH5TheTimeThatAStreamHungBeforeItsErrorCountsAsSleep(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		breaks := observable.Create(func(_ context.Context, next func(int) bool) error {
			next(1)
			time.Sleep(200 * time.Millisecond)
			return errDown
		})
		c.tripAndSleep()
		_, err := breaker.Protect(breaks, c.Breaker).ToSlice(t.Context())
		require.ErrorIs(t, err, errDown)
		require.Equal(t, sleepWindow-200*time.Millisecond, c.refuses())
	})
}

func TestH5AnUnansweredProbeEndsTheLongTrialOfStreams(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(1, nil)
		c.calls(18, errDown)
		ticks := observable.Interval(100 * time.Millisecond)
		_, err := breaker.Protect(observable.Concat(ticks.Take(20), observable.Throw[int](errDown)), c.Breaker).ToSlice(t.Context())
		require.ErrorIs(t, err, errDown)
		time.Sleep(sleepWindow)
		c.leaveUnanswered(1, time.Second)
		c.is(breaker.Open)

		time.Sleep(sleepWindow)
		observabletest.Record(t.Context(), breaker.Protect(ticks, c.Breaker))
		time.Sleep(earlySleep)
		synctest.Wait()
		c.is(breaker.Closed)
	})
}
