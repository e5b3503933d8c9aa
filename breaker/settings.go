package breaker

import (
	"fmt"
	"time"
)

// Settings configure a [Breaker]. Start from [Defaults].
type Settings struct {
	// The circuit opens when the window holds VolumeThreshold calls (default 20)
	// and ErrorPercent of them (default 50) are errors. Above 100, it never does.
	VolumeThreshold int
	ErrorPercent    int

	// The window is the last Window of time (default 10s), which moves on in
	// Buckets steps (default 10). If LastCalls is set, it is that many calls instead,
	// and is judged once it is full even if VolumeThreshold is greater.
	Window    time.Duration
	Buckets   int
	LastCalls int

	// If ConsecutiveFailures is set, that many errors in a row also open it.
	ConsecutiveFailures int

	// If SlowCall is set, it also opens when SlowPercent of the calls (default 50)
	// take that long to give their first value, and a slow probe reopens it.
	SlowCall    time.Duration
	SlowPercent int

	// SleepWindow (default 5s) is how long it stays open. If MaxSleepWindow is
	// greater, each failed probe doubles the sleep, up to that.
	SleepWindow    time.Duration
	MaxSleepWindow time.Duration

	// Probes (default 1) is how many calls a half-open circuit admits. All must succeed.
	Probes int

	// OpenOnRun (default true) opens it on VolumeThreshold errors in a row that span a
	// second or more, unless ConsecutiveFailures is set or ErrorPercent is above 100.
	OpenOnRun bool
	// ProbeEarly (default true) ends the sleep once 50 calls have been refused and 250ms
	// have passed, unless SleepWindow or MaxSleepWindow is changed.
	ProbeEarly bool

	// ForceOpen refuses every call. ForceClosed admits every call, while the
	// circuit goes on judging them underneath. Disabled admits every call and judges
	// none. Disabled beats ForceOpen, which beats ForceClosed.
	ForceOpen, ForceClosed, Disabled bool
}

const defaultSleep = 5 * time.Second

// Defaults returns a command's settings. They are Hystrix's, with OpenOnRun and ProbeEarly.
func Defaults() Settings {
	return Settings{
		VolumeThreshold: 20, ErrorPercent: 50,
		Window: 10 * time.Second, Buckets: 10,
		SlowPercent: 50, SleepWindow: defaultSleep, Probes: 1,
		OpenOnRun: true, ProbeEarly: true,
	}
}

const maxBuckets = 100_000

func (s Settings) validate() error {
	for _, rule := range []struct {
		ok         bool
		name, want string
		got        any
	}{
		{s.VolumeThreshold >= 0, "VolumeThreshold", "at least 0", s.VolumeThreshold},
		{s.ErrorPercent >= 0, "ErrorPercent", "at least 0", s.ErrorPercent},
		{s.Window >= time.Millisecond, "Window", "at least 1ms", s.Window},
		{s.Buckets >= 1 && s.Buckets <= maxBuckets, "Buckets", "from 1 to 100,000", s.Buckets},
		{s.LastCalls >= 0 && s.LastCalls <= maxBuckets, "LastCalls", "from 0 to 100,000", s.LastCalls},
		{s.ConsecutiveFailures >= 0, "ConsecutiveFailures", "at least 0", s.ConsecutiveFailures},
		{s.SlowCall >= 0, "SlowCall", "at least 0", s.SlowCall},
		{s.SlowPercent >= 1 && s.SlowPercent <= 100, "SlowPercent", "from 1 to 100", s.SlowPercent},
		{s.SleepWindow >= 0, "SleepWindow", "at least 0", s.SleepWindow},
		{s.MaxSleepWindow >= 0, "MaxSleepWindow", "at least 0", s.MaxSleepWindow},
		{s.Probes >= 1, "Probes", "at least 1", s.Probes},
	} {
		if !rule.ok {
			return fmt.Errorf("breaker: %s must be %s, got %v", rule.name, rule.want, rule.got)
		}
	}
	return nil
}

// tripReason says why a circuit in this health should open, or is empty. span is the
// time since the first of the errors in a row.
func (s *Settings) tripReason(h Health, span time.Duration) Reason {
	timed := h.Calls + h.Abandoned
	full := s.LastCalls > 0 && timed >= s.LastCalls // it can hold no more, so that must do
	switch {
	case s.Disabled:
	case h.Calls > 0 && (full || h.Calls >= s.VolumeThreshold) && h.Errors*100 >= h.Calls*min(s.ErrorPercent, 101):
		return TooManyErrors
	case s.ConsecutiveFailures > 0 && h.ErrorsInARow >= s.ConsecutiveFailures:
		return TooManyInARow
	case s.ConsecutiveFailures == 0 && s.OpenOnRun && s.ErrorPercent <= 100 && h.ErrorsInARow >= max(1, s.VolumeThreshold) && span >= time.Second:
		return TooManyInARow
	case s.SlowCall > 0 && (full || timed >= s.VolumeThreshold) && h.Slow*100 >= timed*s.SlowPercent:
		return TooManySlowCalls
	}
	return ""
}

func (s *Settings) probesEarly() bool {
	return s.ProbeEarly && s.SleepWindow == defaultSleep && s.MaxSleepWindow == 0
}

// sleep returns how long the circuit stays open after so many failed probes.
func (s *Settings) sleep(failedProbes int) time.Duration {
	if s.SleepWindow > s.MaxSleepWindow>>failedProbes {
		return max(s.SleepWindow, s.MaxSleepWindow)
	}
	return s.SleepWindow << failedProbes
}
