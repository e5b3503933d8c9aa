package breaker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/observable"
)

func TestForcedOpenAdmitsNoProbe(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.ForceOpen, s.ForceClosed = true, true }, func(t *testing.T, c circuit) {
		for range 10 {
			time.Sleep(sleepWindow)
			require.Equal(t, &breaker.OpenError{Reason: breaker.Forced}, c.take(0, nil))
		}
		c.Reset()
		require.EqualError(t, c.take(0, nil), "short-circuited: the circuit is forced open")
		c.change(func(s *breaker.Settings) { s.ForceOpen, s.ForceClosed = false, false })
		c.calls(1, nil)
	})
}

func TestForcedClosedAdmitsAllAndJudgesUnderneath(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.ForceClosed = true }, func(_ *testing.T, c circuit) {
		c.calls(100, errDown)
		c.is(breaker.Closed)
		c.change(func(s *breaker.Settings) { s.ForceClosed = false })
		c.refuses()
		time.Sleep(sleepWindow)
		c.calls(1, nil)
		c.is(breaker.Closed)
	})
}

func TestDisabledBeatsForcedOpenAndNeverTrips(t *testing.T) {
	inBubble(t, func(s *breaker.Settings) { s.Disabled, s.ForceOpen = true, true }, func(_ *testing.T, c circuit) {
		c.calls(100, errDown)
		c.change(func(s *breaker.Settings) { s.Disabled, s.ForceOpen = false, false })
		c.is(breaker.Closed)
	})
}

func TestResetClosesItAndForgetsEverything(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		early := c.hold()
		c.tripAndSleep()
		probe := c.hold()
		c.Reset()
		early.end(errDown)
		probe.end(errDown)
		time.Sleep(time.Second)
		c.is(breaker.Closed)
		assert.Zero(t, c.Health())
	})
}

func TestStateAndCountsSurviveNewSettings(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		c.calls(19, errDown)
		for _, edit := range []func(*breaker.Settings){
			func(s *breaker.Settings) { s.Window = time.Minute },
			func(s *breaker.Settings) { s.LastCalls = 50 },
			func(s *breaker.Settings) { s.LastCalls, s.Buckets = 0, 3 },
		} {
			c.change(edit)
			assert.Equal(t, 19, c.Health().Errors)
		}
		c.calls(1, errDown)
		time.Sleep(time.Second)
		c.change(func(s *breaker.Settings) { s.SleepWindow = 3 * time.Second })
		assert.Equal(t, 2*time.Second, c.refuses(), "counted from when it opened")
	})
}

func TestAnInvalidSettingIsNamedAndChangesNothing(t *testing.T) {
	for name, edit := range map[string]func(*breaker.Settings){
		"VolumeThreshold":     func(s *breaker.Settings) { s.VolumeThreshold = -1 },
		"ErrorPercent":        func(s *breaker.Settings) { s.ErrorPercent = -1 },
		"Window":              func(s *breaker.Settings) { s.Window = time.Microsecond },
		"Buckets":             func(s *breaker.Settings) { s.Buckets = 0 },
		"LastCalls":           func(s *breaker.Settings) { s.LastCalls = 100_001 },
		"ConsecutiveFailures": func(s *breaker.Settings) { s.ConsecutiveFailures = -1 },
		"SlowCall":            func(s *breaker.Settings) { s.SlowCall = -1 },
		"SlowPercent":         func(s *breaker.Settings) { s.SlowPercent = 0 },
		"SleepWindow":         func(s *breaker.Settings) { s.SleepWindow = -1 },
		"MaxSleepWindow":      func(s *breaker.Settings) { s.MaxSleepWindow = -1 },
		"Probes":              func(s *breaker.Settings) { s.Probes = 0 },
	} {
		s := breaker.Defaults()
		b := breaker.New(s)
		edit(&s)
		require.ErrorContains(t, b.Configure(s), "breaker: "+name+" must be")
		assert.Equal(t, breaker.Defaults(), b.Settings())
		assert.Panics(t, func() { breaker.New(s) }, name)
	}
}

func TestProtectNeedsABreaker(t *testing.T) {
	assert.PanicsWithValue(t, "breaker: Protect needs a breaker, got nil", func() { breaker.Protect(observable.Just(1), nil) })
}
