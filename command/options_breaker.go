package command

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// VolumeThreshold is how many calls the window must hold before a share of errors
// or slow calls opens the circuit. The default is 20.
func VolumeThreshold(calls int) Option {
	return set("VolumeThreshold", setting.VolumeThreshold, calls)
}

// ErrorPercent is the share of errors, from 1 to 100, that opens the circuit. The default is 50.
func ErrorPercent(percent int) Option {
	if percent < 1 || percent > 100 {
		return invalid("ErrorPercent", "must be from 1 to 100", percent)
	}
	return set("ErrorPercent", setting.ErrorPercent, percent)
}

// SleepWindow is how long an open circuit waits before it admits a probe. The default is
// 5 seconds, or less once 50 calls have been refused and 250 milliseconds have passed.
func SleepWindow(d time.Duration) Option { return set("SleepWindow", setting.SleepWindow, d) }

// MaxSleepWindow makes each failed probe double the sleep window, up to d. The
// default, zero, keeps it fixed.
func MaxSleepWindow(d time.Duration) Option {
	return set("MaxSleepWindow", setting.MaxSleepWindow, d)
}

// Probes is how many calls a half-open circuit admits. All must succeed. The default is 1.
func Probes(n int) Option { return set("Probes", setting.Probes, n) }

// LastCalls judges health by the last n calls, however old, once there are n. The default,
// zero, judges it by the [RollingWindow].
func LastCalls(n int) Option { return set("LastCalls", setting.LastCalls, n) }

// ConsecutiveFailures also opens the circuit on n errors in a row; zero is off. The default
// is as many as [VolumeThreshold], if they span a second or more.
func ConsecutiveFailures(n int) Option {
	return set("ConsecutiveFailures", setting.ConsecutiveFailures, n)
}

// SlowCalls also opens the circuit when percent of the calls take d or longer to
// give their first value. The default, a d of zero, is off.
//
// A call's retries are part of that time, and its wait for a turn isn't. One that is left
// after d counts as slow too.
func SlowCalls(d time.Duration, percent int) Option {
	return all(set("SlowCalls", setting.SlowCall, d), set("SlowCalls' percent", setting.SlowPercent, percent))
}

// ForceOpen refuses every call, with no probes, while it is on. It beats [ForceClosed]. The
// circuit keeps its own state underneath.
func ForceOpen(on bool) Option { return set("ForceOpen", setting.ForceOpen, on) }

// ForceClosed admits every call while it is on. The circuit goes on judging them, and may
// open underneath.
func ForceClosed(on bool) Option { return set("ForceClosed", setting.ForceClosed, on) }

// BreakerEnabled turns the breaker on or off. The default is on. While it is off, every
// call is admitted and none is judged, even under [ForceOpen], and the circuit keeps its
// own state.
func BreakerEnabled(on bool) Option { return set("BreakerEnabled", setting.BreakerEnabled, on) }

// Classic gives Hystrix's own numbers as [Defaults]: ten slots, no waiting for one, a
// sleep window of exactly 5 seconds, and no opening on errors in a row.
func Classic() Option {
	return Defaults(MaxConcurrent(10), MaxQueue(0), SleepWindow(5*time.Second), ConsecutiveFailures(0))
}
