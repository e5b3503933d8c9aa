package command

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// Group names the command's group. The default is the command's own name.
func Group(name string) Option {
	if name == "" {
		return invalid("Group", "must be a name", name)
	}
	return option(func(o *registry.Options) { o.Group = name })
}

// Pool names the pool that the command shares with others. The default is its group.
func Pool(name string) Option {
	if name == "" {
		return invalid("Pool", "must be a name", name)
	}
	return option(func(o *registry.Options) { o.Pool = name })
}

// A Strategy is a way of isolating a command's function.
type Strategy string

const (
	// Goroutine runs the function on a goroutine of its own, in the command's pool.
	// The caller can leave a function that ignores its context.
	Goroutine Strategy = setting.Thread
	// Semaphore runs the function on the caller's goroutine, within a limit of the
	// command's own. It is cheaper, but the caller waits until the function returns.
	Semaphore Strategy = setting.Semaphore
)

// Isolation chooses the strategy. The default is [Goroutine].
func Isolation(s Strategy) Option { return set("Isolation", setting.Strategy, string(s)) }

// Forever turns off a [Timeout] or an [IdleTimeout].
const Forever = call.Forever

// Timeout bounds the wait for a command's value, or a stream's first. Time in the
// queue counts, and retries share it. The default is one second.
func Timeout(d time.Duration) Option { return set("Timeout", setting.Timeout, d) }

// IdleTimeout bounds each wait of a stream after its first value. The default is
// the same as [Timeout].
func IdleTimeout(d time.Duration) Option { return set("IdleTimeout", setting.IdleTimeout, d) }

// BadRequestIf treats the errors that is accepts as if [BadRequest] had marked
// them. It is for errors that come from someone else's code.
func BadRequestIf(is func(error) bool) Option {
	if is == nil {
		return invalid("BadRequestIf", "needs a function", nil)
	}
	return option(func(o *registry.Options) { o.BadRequest = is })
}

// AnswerIf treats the errors that is accepts as if [Answer] had marked them. It is for
// errors that come from someone else's code, as in AnswerIf(Is(sql.ErrNoRows)).
func AnswerIf(is func(error) bool) Option {
	if is == nil {
		return invalid("AnswerIf", "needs a function", nil)
	}
	return option(func(o *registry.Options) { o.Answer = is })
}

// FallbackEnabled turns the fallback on or off. The default is on.
func FallbackEnabled(on bool) Option { return set("FallbackEnabled", setting.FallbackEnabled, on) }

// MaxFallbacks is how many of the command's fallbacks may run at once. The default is 1,000.
func MaxFallbacks(n int) Option {
	if n < 1 {
		return invalid("MaxFallbacks", "must be at least 1", n)
	}
	return set("MaxFallbacks", setting.FallbackLimit, n)
}

// CacheEnabled turns the request cache on or off. The default is on.
func CacheEnabled(on bool) Option { return set("CacheEnabled", setting.CacheEnabled, on) }

// LogEnabled says whether calls go in the request log. The default is that they do.
func LogEnabled(on bool) Option { return set("LogEnabled", setting.LogEnabled, on) }

// RollingWindow is the span of time that health and counts cover, and the number
// of steps in which it moves on. The default is 10 seconds in 10.
func RollingWindow(d time.Duration, buckets int) Option {
	return all(
		set("RollingWindow", setting.CommandStats.Window, d),
		set("RollingWindow's buckets", setting.CommandStats.Buckets, buckets))
}

// LatencyWindow is [RollingWindow] for latency percentiles. The default is a minute in 6.
func LatencyWindow(d time.Duration, buckets int) Option {
	return all(
		set("LatencyWindow", setting.CommandPercentiles.Window, d),
		set("LatencyWindow's buckets", setting.CommandPercentiles.Buckets, buckets))
}
