package dashboard

import (
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

// A classicEvent is one event of hystrix.stream. Every number in it is whole.
type classicEvent map[string]any

func classicEvents(s *metrics.Snapshot) iter.Seq[classicEvent] {
	return func(yield func(classicEvent) bool) {
		send := func(kind, name string, e classicEvent) bool {
			e["type"], e["name"], e["currentTime"], e["reportingHosts"] = kind, name, s.Time.UnixMilli(), 1
			return yield(e)
		}
		for i := range s.Commands {
			if c := &s.Commands[i]; !send("HystrixCommand", c.Name, classicCommand(c)) {
				return
			}
		}
		for i := range s.Pools {
			if p := &s.Pools[i]; !send("HystrixThreadPool", p.Name, classicPool(p)) {
				return
			}
		}
		for i := range s.Collapsers {
			if c := &s.Collapsers[i]; !send("HystrixCollapser", c.Name, classicCollapser(c)) {
				return
			}
		}
	}
}

func classicCommand(c *metrics.Command) classicEvent {
	// Readers divide requestCount by the window for the rate. The breaker's own
	// counts won't do for that: they may be of the last n calls, or just cleared.
	n := &c.Recent.Events
	errs := n[command.EventFailure] + n[command.EventTimeout] + n[command.EventPoolRejected] + n[command.EventSemaphoreRejected]
	requests := errs + n[command.EventSuccess]
	e := classicEvent{
		"group":                c.Group,
		"threadPool":           c.Pool,
		"isCircuitBreakerOpen": c.State != breaker.Closed,
		"errorPercentage":      errs * 100 / max(requests, 1),
		"errorCount":           errs,
		"requestCount":         requests,

		"rollingCountBadRequests":        n[command.EventBadRequest],
		"rollingCountCollapsedRequests":  n[command.EventCollapsed],
		"rollingCountEmit":               n[command.EventEmit],
		"rollingCountExceptionsThrown":   c.Recent.Unanswered,
		"rollingCountFailure":            n[command.EventFailure],
		"rollingCountFallbackEmit":       n[command.EventFallbackEmit],
		"rollingCountFallbackFailure":    n[command.EventFallbackFailure],
		"rollingCountFallbackMissing":    n[command.EventFallbackMissing],
		"rollingCountFallbackRejection":  n[command.EventFallbackRejection],
		"rollingCountFallbackSuccess":    n[command.EventFallbackSuccess],
		"rollingCountResponsesFromCache": n[command.EventFromCache],
		"rollingCountSemaphoreRejected":  n[command.EventSemaphoreRejected],
		"rollingCountShortCircuited":     n[command.EventShortCircuited],
		"rollingCountSuccess":            n[command.EventSuccess],
		"rollingCountThreadPoolRejected": n[command.EventPoolRejected],
		"rollingCountTimeout":            n[command.EventTimeout],

		"currentConcurrentExecutionCount":    c.Running,
		"rollingMaxConcurrentExecutionCount": c.PeakRunning,

		"latencyExecute_mean": classicMillis(c.RunTime.Mean),
		"latencyExecute":      classicPercentiles(c.RunTime, classicMillis, 0),
		"latencyTotal_mean":   classicMillis(c.TotalTime.Mean),
		"latencyTotal":        classicPercentiles(c.TotalTime, classicMillis, 0),
	}
	for name, value := range classicProperties(&c.Settings, c.Window) {
		e["propertyValue_"+name] = value
	}
	return e
}

func classicProperties(s *metrics.Settings, window time.Duration) map[string]any {
	isolation := command.Goroutine
	if s.Semaphore {
		isolation = command.Semaphore
	}
	var override *string
	if s.PoolOverride != "" {
		override = &s.PoolOverride
	}
	return map[string]any{
		"circuitBreakerRequestVolumeThreshold":             s.Breaker.VolumeThreshold,
		"circuitBreakerSleepWindowInMilliseconds":          classicMillis(s.Breaker.SleepWindow),
		"circuitBreakerErrorThresholdPercentage":           s.Breaker.ErrorPercent,
		"circuitBreakerForceOpen":                          s.Breaker.ForceOpen,
		"circuitBreakerForceClosed":                        s.Breaker.ForceClosed,
		"circuitBreakerEnabled":                            !s.Breaker.Disabled,
		"executionIsolationStrategy":                       isolation,
		"executionIsolationThreadTimeoutInMilliseconds":    classicMillis(s.Timeout),
		"executionTimeoutInMilliseconds":                   classicMillis(s.Timeout),
		"executionIsolationThreadInterruptOnTimeout":       true, // the context is always cancelled
		"executionIsolationThreadPoolKeyOverride":          override,
		"executionIsolationSemaphoreMaxConcurrentRequests": s.SemaphoreLimit,
		"fallbackIsolationSemaphoreMaxConcurrentRequests":  s.MaxFallbacks,
		"metricsRollingStatisticalWindowInMilliseconds":    classicMillis(window),
		"requestCacheEnabled":                              s.CacheEnabled,
		"requestLogEnabled":                                s.LogEnabled,
	}
}

// classicPool describes a pool as a thread pool that has all its threads.
func classicPool(p *metrics.Pool) classicEvent {
	most, queue := p.Limit, p.MaxQueue
	if p.Adaptive {
		most, queue = p.Ceiling, math.MaxInt32 // time bounds its queue, and no number does
	}
	return classicEvent{
		"currentActiveCount":        p.InUse,
		"currentCompletedTaskCount": max(p.Total.Started-int64(p.InUse), 0),
		"currentCorePoolSize":       p.Limit,
		"currentLargestPoolSize":    max(p.Limit, p.Total.PeakInUse),
		"currentMaximumPoolSize":    most,
		"currentPoolSize":           p.Limit,
		"currentQueueSize":          p.Queued,
		"currentTaskCount":          p.Total.Started + int64(p.Queued),

		"rollingCountThreadsExecuted":   p.Recent.Started,
		"rollingMaxActiveThreads":       p.Recent.PeakInUse,
		"rollingCountCommandRejections": p.Recent.Rejected,

		"propertyValue_queueSizeRejectionThreshold":                   queue,
		"propertyValue_metricsRollingStatisticalWindowInMilliseconds": classicMillis(p.Window),
	}
}

func classicCollapser(c *metrics.Collapser) classicEvent {
	whole := func(size float64) int64 { return int64(math.Round(size)) }
	return classicEvent{
		"rollingCountRequestsBatched":    c.Recent.Keys,
		"rollingCountBatches":            c.Recent.Batches,
		"rollingCountResponsesFromCache": c.Recent.FromCache,
		"batchSize_mean":                 int64(c.BatchSize.Mean),
		"batchSize":                      classicPercentiles(c.BatchSize, whole),

		"propertyValue_requestCacheEnabled":      c.CacheEnabled,
		"propertyValue_maxRequestsInBatch":       c.MaxBatch,
		"propertyValue_timerDelayInMilliseconds": classicMillis(c.BatchWindow),
	}
}

func classicPercentiles[T time.Duration | float64](d metrics.Distribution[T], whole func(T) int64, extra ...float64) map[string]int64 {
	table := map[string]int64{}
	for _, p := range append(extra, 25, 50, 75, 90, 95, 99, 99.5, 100) {
		table[strconv.FormatFloat(p, 'f', -1, 64)] = whole(d.Percentile(p))
	}
	return table
}

// classicMillis fits a Java int, even for a timeout of command.Forever.
func classicMillis(d time.Duration) int64 { return min(d.Milliseconds(), math.MaxInt32) }
