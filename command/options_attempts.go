package command

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// Retries allows n more attempts after one fails, within the call's timeout, slot
// and [Budget]. The function must be safe to repeat. The default is none.
func Retries(n int) Option { return set("Retries", setting.Retries, n) }

// AttemptTimeout bounds each attempt, within the call's [Timeout], so that one which hangs
// is followed by a retry. For a stream it covers the first value. If no retry follows, the
// call has timed out. [RetryIf] is asked about its error, which matches [ErrTimeout].
// The default, zero, is off.
//
// Under [Goroutine] isolation, an attempt that ignores its context is left behind in a
// slot of its own, if one is free, so the function may then be running twice.
func AttemptTimeout(d time.Duration) Option { return set("AttemptTimeout", setting.AttemptTimeout, d) }

// Backoff is the wait before the first retry, and the most that doubling it may
// reach. The default is 25 milliseconds, up to a second.
func Backoff(first, most time.Duration) Option {
	return all(set("Backoff", setting.Backoff, first), set("Backoff's cap", setting.MaxBackoff, most))
}

// Jitter is the share of each backoff, from 0 to 1, that may be taken off at
// random, so that callers don't retry in step. The default is 0.5.
func Jitter(share float64) Option { return set("Jitter", setting.Jitter, share) }

// RetryIf retries only the errors that worth accepts. The default is every error
// but a bad request.
func RetryIf(worth func(error) bool) Option {
	if worth == nil {
		return invalid("RetryIf", "needs a function", nil)
	}
	return option(func(o *registry.Options) { o.Retry = worth })
}

// HedgeAfter starts another attempt beside one that hasn't answered after d, if the
// bulkhead and the [Budget] have room. The function must be safe to repeat. The
// default, zero, is off.
func HedgeAfter(d time.Duration) Option { return set("HedgeAfter", setting.HedgeDelay, d) }

// HedgeAtPercentile is [HedgeAfter] with the pth percentile of recent latency as
// the delay. Until 20 calls have succeeded, HedgeAfter's delay holds, if it has
// one. The default, zero, is off.
func HedgeAtPercentile(p float64) Option {
	return set("HedgeAtPercentile", setting.HedgePercentile, p)
}

// MaxHedges is how many hedges one call may make. The default is 1.
func MaxHedges(n int) Option { return set("MaxHedges", setting.MaxHedges, n) }

// Budget keeps retries and hedges, together, to percent of the command's calls,
// plus reserve attempts for a quiet service. The default is 10 and 10.
func Budget(percent, reserve int) Option {
	return all(set("Budget", setting.BudgetPercent, percent), set("Budget's reserve", setting.BudgetReserve, reserve))
}

// RateLimit admits perSecond calls a second, and burst at once after a lull. The
// rest go to the fallback, and don't count against the dependency. The default,
// a perSecond of zero, is off.
func RateLimit(perSecond float64, burst int) Option {
	return all(set("RateLimit", setting.Rate, perSecond), set("RateLimit's burst", setting.Burst, burst))
}

// RateLimitWait lets a call wait up to d for its turn, before its timeout starts.
// The default is not at all.
func RateLimitWait(d time.Duration) Option { return set("RateLimitWait", setting.RateWait, d) }
