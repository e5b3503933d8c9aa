package setting

import (
	"math"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/internal/limit"
)

const (
	many       = math.MaxInt32
	maxBuckets = 1000
)

// The values of Strategy.
const (
	Thread    = "THREAD"
	Semaphore = "SEMAPHORE"
)

// Hystrix's settings of a command.
var (
	Strategy = define(Command, "execution.isolation.strategy", Thread, "THREAD or SEMAPHORE",
		func(text string) (string, error) { return strings.ToUpper(text), nil },
		func(s string) bool { return s == Thread || s == Semaphore })
	PoolOverride = define(Command, "threadPoolKeyOverride", "", "a pool's name",
		func(text string) (string, error) { return text, nil },
		func(string) bool { return true })

	Timeout         = span(Command, "execution.isolation.thread.timeoutInMilliseconds", time.Second, 1)
	TimeoutEnabled  = flag(Command, "execution.timeout.enabled", true)
	SemaphoreLimit  = count(Command, "execution.isolation.semaphore.maxConcurrentRequests", 10, 0, many).ofFixedLimit()
	FallbackEnabled = flag(Command, "fallback.enabled", true)
	FallbackLimit   = count(Command, "fallback.isolation.semaphore.maxConcurrentRequests", 1000, 0, many)
	CacheEnabled    = flag(Command, "requestCache.enabled", true)
	LogEnabled      = flag(Command, "requestLog.enabled", true)

	BreakerEnabled  = flag(Command, "circuitBreaker.enabled", true)
	ForceOpen       = flag(Command, "circuitBreaker.forceOpen", false)
	ForceClosed     = flag(Command, "circuitBreaker.forceClosed", false)
	VolumeThreshold = count(Command, "circuitBreaker.requestVolumeThreshold", 20, 0, many)
	ErrorPercent    = count(Command, "circuitBreaker.errorThresholdPercentage", 50, 0, many)
	SleepWindow     = span(Command, "circuitBreaker.sleepWindowInMilliseconds", 5*time.Second, 0)

	CommandStats       = rolling(Command)
	CommandPercentiles = percentiles(Command)

	InterruptOnTimeout = flag(Command, "execution.isolation.thread.interruptOnTimeout", true).inert()
	_                  = flag(Command, "execution.isolation.thread.interruptOnFutureCancel", false).inert()
	_                  = span(Command, "metrics.healthSnapshot.intervalInMilliseconds", 500*time.Millisecond, 0).inert()
)

// The settings of a command that Hystrix lacks. Zero turns a feature off.
var (
	ColdBurst        = count(Command, "execution.isolation.coldBurst", limit.ColdBurst, 0, many)
	SemaphoreCeiling = count(Command, "execution.isolation.semaphore.ceiling", 10_000, 1, many)

	IdleTimeout = span(Command, "execution.idleTimeoutInMilliseconds", 0, 1).following(Timeout)

	LastCalls           = count(Command, "circuitBreaker.lastCalls", 0, 0, 100_000)
	ConsecutiveFailures = count(Command, "circuitBreaker.consecutiveFailures", 0, 0, many)
	SlowCall            = span(Command, "circuitBreaker.slowCallInMilliseconds", 0, 0)
	SlowPercent         = count(Command, "circuitBreaker.slowCallPercentage", 50, 1, 100)
	Probes              = count(Command, "circuitBreaker.probes", 1, 1, 1000)
	MaxSleepWindow      = span(Command, "circuitBreaker.maxSleepWindowInMilliseconds", 0, 0)

	AttemptTimeout = span(Command, "retry.attemptTimeoutInMilliseconds", 0, 0)

	Retries    = count(Command, "retry.maxRetries", 0, 0, many)
	Backoff    = span(Command, "retry.backoffInMilliseconds", 25*time.Millisecond, 0)
	MaxBackoff = span(Command, "retry.maxBackoffInMilliseconds", time.Second, 1)
	Jitter     = number("retry.jitter", 0.5, 1)

	HedgeDelay      = span(Command, "hedge.delayInMilliseconds", 0, 0)
	HedgePercentile = number("hedge.percentile", 0, 100)
	MaxHedges       = count(Command, "hedge.maxHedges", 1, 1, 100)

	BudgetPercent = count(Command, "budget.percentage", 10, 0, 100_000)
	BudgetReserve = count(Command, "budget.reserve", 10, 0, many)

	Rate     = number("rateLimit.perSecond", 0, 1e9)
	Burst    = count(Command, "rateLimit.burst", 1, 1, many)
	RateWait = span(Command, "rateLimit.maxWaitInMilliseconds", 0, 0)
)

// The settings of fault injection.
var (
	FailPercent  = number("fault.failurePercentage", 0, 100).ofFaults()
	DelayPercent = number("fault.delayPercentage", 100, 100).ofFaults()
	FaultDelay   = span(Command, "fault.delayInMilliseconds", 0, 0).ofFaults()
)

// The settings of a pool.
var (
	CoreSize       = count(Pool, "coreSize", 0, 0, many).following(SizeIfQueued).ofFixedLimit()
	MaximumSize    = count(Pool, "maximumSize", 10, 0, many).ofFixedLimit()
	AllowMaximum   = flag(Pool, "allowMaximumSizeToDivergeFromCoreSize", false)
	MaxQueue       = count(Pool, "maxQueueSize", -1, -1, many).ofFixedLimit()
	QueueThreshold = count(Pool, "queueSizeRejectionThreshold", 0, -1, many).following(MaxQueue).ofFixedLimit()
	PoolStats      = rolling(Pool)
	_              = count(Pool, "keepAliveTimeMinutes", 1, 0, many).inert()
)

// The settings of a pool that Hystrix lacks.
var (
	PoolCeiling  = count(Pool, "ceiling", 10_000, 1, many)
	SizeIfQueued = count(Pool, "coreSizeIfQueued", 10, 1, many)
)

// The settings of a collapser.
var (
	MaxBatch              = count(Collapser, "maxRequestsInBatch", many, 1, many)
	BatchWindow           = span(Collapser, "timerDelayInMilliseconds", 10*time.Millisecond, 0)
	CollapserCacheEnabled = flag(Collapser, "requestCache.enabled", true)
	CollapserStats        = rolling(Collapser)
	CollapserPercentiles  = percentiles(Collapser)
)

// A Rolling is the pair of settings that shapes a rolling window.
type Rolling struct {
	Window  Of[time.Duration]
	Buckets Of[int]
}

func rolling(scope Scope) Rolling {
	return Rolling{
		span(scope, "metrics.rollingStats.timeInMilliseconds", 10*time.Second, time.Millisecond),
		count(scope, "metrics.rollingStats.numBuckets", 10, 1, maxBuckets),
	}
}

// Percentiles shapes the window that percentiles are taken over.
type Percentiles struct {
	Rolling
	Enabled Of[bool]
}

func percentiles(scope Scope) Percentiles {
	count(scope, "metrics.rollingPercentile.bucketSize", 100, 1, many).inert()
	return Percentiles{
		Rolling{
			span(scope, "metrics.rollingPercentile.timeInMilliseconds", time.Minute, time.Millisecond),
			count(scope, "metrics.rollingPercentile.numBuckets", 6, 1, maxBuckets),
		},
		flag(scope, "metrics.rollingPercentile.enabled", true),
	}
}
