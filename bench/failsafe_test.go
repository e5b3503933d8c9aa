package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/priority"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/failsafe-go/failsafe-go/timeout"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/incidents"
	"github.com/rxhystrix/hystrix/internal/limit"
)

// A tuning is one way to set up failsafe-go's adaptive limiter and breaker, for every incident.
type tuning struct {
	name string
	// The rest are the limiter's defaults if they are zero.
	least, most, initial uint
	window               time.Duration // the least time between changes of the limit
	samples              uint
	baseline             uint // how many windows the baseline remembers
	headroom, quantile   float64
	queue                float64 // as a multiple of the limit
	wait                 time.Duration
	prioritized          bool

	sleep time.Duration // the breaker's
}

var failsafeDefaults = tuning{name: "defaults", sleep: breakerSleep}

const (
	ms         = time.Millisecond
	quickSleep = 250 * ms
)

// bestTuning has the highest mean goodput of the tunings on seed 1, and none meets more marks.
var bestTuning = tuning{
	name: "I", least: 30, most: 10_000, initial: 300, window: 25 * ms, samples: 10,
	baseline: 30, headroom: 6, queue: 3, wait: 50 * ms, sleep: quickSleep,
}

// tunings are those that -tunings compares.
var tunings = []tuning{
	{name: "A", least: 1, most: 10_000, initial: 100, queue: 2, sleep: quickSleep},
	{name: "B", least: 2, most: 10_000, initial: 100, window: 100 * ms, samples: 20, baseline: 100, queue: 2, wait: 250 * ms, sleep: quickSleep},
	{name: "C", least: 20, most: 10_000, initial: 200, window: 100 * ms, samples: 20, baseline: 50, headroom: 10, queue: 3, wait: 250 * ms, sleep: quickSleep},
	{name: "D", least: 100, most: 10_000, initial: 150, window: 250 * ms, samples: 20, queue: 3, wait: 400 * ms, sleep: quickSleep},
	{name: "E", least: 5, most: 10_000, initial: 300, window: 10 * ms, samples: 5, baseline: 1000, headroom: 10, queue: 3, wait: 80 * ms, sleep: quickSleep},
	{name: "F", least: 20, most: 10_000, initial: 200, window: 100 * ms, samples: 20, baseline: 50, headroom: 10, queue: 1, wait: 80 * ms, prioritized: true, sleep: quickSleep},
	{name: "G", least: 40, most: 10_000, initial: 500, window: 25 * ms, samples: 10, baseline: 30, headroom: 6, queue: 3, wait: 80 * ms, sleep: quickSleep},
	{name: "H", least: 200, most: 10_000, initial: 500, window: 100 * ms, samples: 20, baseline: 10, headroom: 10, sleep: quickSleep},
	bestTuning,
	{name: "J", least: 20, most: 10_000, initial: 450, window: 15 * ms, samples: 8, baseline: 15, headroom: 6, queue: 3, wait: 50 * ms, sleep: quickSleep},
	{name: "K", least: 20, most: 10_000, initial: 450, window: 20 * ms, samples: 10, baseline: 40, headroom: 5, quantile: 0.5, queue: 3, wait: 50 * ms, sleep: quickSleep},
}

func (t tuning) limiter() adaptivelimiter.Builder[any] {
	b := adaptivelimiter.NewBuilder[any]().WithMaxWaitTime(t.wait)
	if t.most > 0 {
		b = b.WithLimits(t.least, t.most, t.initial)
	}
	if t.window > 0 {
		b = b.WithRecentWindow(t.window, 30*time.Second, t.samples)
	}
	if t.baseline > 0 {
		b = b.WithBaselineWindow(t.baseline)
	}
	if t.headroom > 0 {
		b = b.WithMaxLimitFactor(t.headroom)
	}
	if t.quantile > 0 {
		b = b.WithRecentQuantile(t.quantile)
	}
	if t.queue > 0 {
		b = b.WithQueueing(t.queue, 1.5*t.queue)
	}
	return b
}

// in composes a breaker, the limiter, a timeout and retries, in the order of our chain. Neither a
// refusal by the limiter nor a caller who cancels counts against the circuit.
func (t tuning) in(in incidents.Incident) incidents.Contender {
	terms := termsOf(in)
	return func(next incidents.Caller) incidents.Caller {
		circuit := circuitbreaker.NewBuilder[any]().
			WithFailureRateThreshold(terms.errorShare, breakerVolume, breakerWindow).WithSuccessThreshold(1).WithDelay(t.sleep).
			HandleIf(func(_ any, err error) bool {
				return err != nil && !errors.Is(err, adaptivelimiter.ErrExceeded) && !errors.Is(err, context.Canceled)
			}).Build()
		var limiter failsafe.Policy[any] = t.limiter().Build()
		if t.prioritized {
			prioritizer := adaptivelimiter.NewPrioritizer()
			limiter, next = t.limiter().BuildPrioritized(prioritizer), calibrating(prioritizer, next)
		}
		policies := []failsafe.Policy[any]{circuit, limiter}
		if terms.timeout != command.Forever {
			policies = append(policies, timeout.New[any](terms.timeout))
		}
		if terms.retries > 0 {
			policies = append(policies, retrypolicy.NewBuilder[any]().WithMaxRetries(terms.retries).WithBackoff(25*time.Millisecond, time.Second).Build())
		}
		calls := failsafe.With(policies...)
		return func(ctx context.Context) error {
			if isStream(ctx, in) {
				return next(ctx) // a limiter would take its length for latency, and a timeout would end it
			}
			rank := priority.Medium
			if limit.PriorityOf(ctx) == command.High {
				rank = priority.High
			}
			return calls.WithContext(rank.AddTo(ctx)).RunWithExecution(func(e failsafe.Execution[any]) error { return next(e.Context()) })
		}
	}
}

// isStream knows a stream by its deadline, which allows for its length.
func isStream(ctx context.Context, in incidents.Incident) bool {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) > 2*in.Patience()
}

// calibrating stands in for ScheduleCalibrations, whose goroutine would outlive the run.
func calibrating(p priority.Prioritizer, next incidents.Caller) incidents.Caller {
	var last atomic.Int64
	return func(ctx context.Context) error {
		if tenth := time.Now().UnixMilli() / 100; last.Swap(tenth) != tenth {
			p.Calibrate()
		}
		return next(ctx)
	}
}
