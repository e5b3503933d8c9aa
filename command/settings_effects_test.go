package command_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/observable"
)

// A settingEffect is a setting, a change to it, and how that change shows.
type settingEffect struct {
	name, value   string
	option        []command.Option // the same change, if an option can make it
	defined       []command.Option
	properties    map[string]string // set before the change
	probe         func(*settingsRig) any
	before, after any
}

func settingEffects() []settingEffect {
	const ms = time.Millisecond
	type (
		rig  = *settingsRig
		job  = settingsJob
		with = []command.Option
	)
	timesOut := func(takes time.Duration) func(rig) any {
		return func(r rig) any { return errors.Is(r.call(1, job{takes: takes}), command.ErrTimeout) }
	}
	admitted := func(r rig) any { return r.admitted(15) } // an adaptive limit lets them all in
	atOnce := func(r rig) any { return r.atOnce(15) }
	refuses := func(first func(rig)) func(rig) any {
		return func(r rig) any {
			first(r)
			return errors.Is(r.succeed(1), breaker.ErrOpen)
		}
	}
	after := func(successes, failures int, wait time.Duration) func(rig) any {
		return refuses(func(r rig) {
			_, _ = r.succeed(successes), r.fail(failures)
			time.Sleep(wait)
		})
	}
	slow := func(quick, slow int) func(rig) any {
		return refuses(func(r rig) { _, _ = r.succeed(quick), r.call(slow, job{takes: 100 * ms}) })
	}
	runs := func(n int, j job) func(rig) any {
		return func(r rig) any {
			before := r.runs.Load()
			_ = r.call(n, j)
			return int(r.runs.Load() - before)
		}
	}
	timeToFail := func(r rig) any {
		start := time.Now()
		_ = r.fail(1)
		return time.Since(start)
	}
	fallbacks := func(r rig) any {
		r.Command = r.WithFallback(func(context.Context, job, error) (string, error) {
			time.Sleep(ms)
			return "fallback", nil
		})
		return r.answered(r.start(5, job{fails: true}))
	}
	steadyRetries := with{command.Retries(3), command.Jitter(0)}
	manyRetries := with{command.Retries(50), command.Backoff(0, ms), command.BreakerEnabled(false)}

	return []settingEffect{
		{name: timeoutSetting, value: "50", option: with{command.Timeout(50 * ms)}, probe: timesOut(51 * ms), before: false, after: true},
		{name: timeoutSetting, value: "forever", option: with{command.Timeout(command.Forever)}, probe: timesOut(time.Hour), before: true, after: false},
		{name: "execution.timeout.enabled", value: "false", probe: timesOut(time.Hour), before: true, after: false},
		{name: "execution.idleTimeoutInMilliseconds", value: "50", option: with{command.IdleTimeout(50 * ms)}, before: false, after: true,
			probe: func(r rig) any {
				ticks := hystrix.NewObservableCommand(r.reg, "K", observable.Interval)
				_, err := ticks.ToObservable(100 * ms).Take(2).ToSlice(r.Context())
				return errors.Is(err, command.ErrTimeout)
			}},
		{name: strategySetting, value: "SEMAPHORE", option: with{command.Isolation(command.Semaphore)},
			properties: map[string]string{"threadpool.K.coreSize": "1"}, probe: admitted, before: 1, after: 15},
		{name: "execution.isolation.semaphore.maxConcurrentRequests", value: "3", option: with{command.MaxConcurrent(3)},
			defined: with{command.Isolation(command.Semaphore)}, probe: admitted, before: 15, after: 3},
		{name: "execution.isolation.semaphore.ceiling", value: "3", option: with{command.ConcurrencyCeiling(3)},
			defined: with{command.Isolation(command.Semaphore)}, probe: atOnce, before: 15, after: 3},
		{name: "execution.isolation.coldBurst", value: "120", option: with{command.ColdBurst(120)},
			probe: func(r *settingsRig) any { return r.atOnce(300) }, before: 250, after: 120},
		{name: "threadPoolKeyOverride", value: "small", option: with{command.Pool("small")},
			properties: map[string]string{"threadpool.small.coreSize": "2"}, probe: admitted, before: 15, after: 2},
		{name: "coreSize", value: "12", option: with{command.MaxConcurrent(12)}, probe: admitted, before: 15, after: 12},
		{name: "ceiling", value: "3", option: with{command.ConcurrencyCeiling(3)}, probe: atOnce, before: 15, after: 3},
		{name: "coreSizeIfQueued", value: "4", option: with{command.MaxConcurrentIfQueued(4)}, defined: with{command.MaxQueue(3)},
			probe: admitted, before: 13, after: 7},
		{name: "maxQueueSize", value: "3", option: with{command.MaxQueue(3)}, probe: admitted, before: 15, after: 13},
		{name: "queueSizeRejectionThreshold", value: "1", defined: with{command.MaxQueue(3)}, probe: admitted, before: 13, after: 11},
		{name: "maximumSize", value: "12", properties: map[string]string{"threadpool.K.allowMaximumSizeToDivergeFromCoreSize": "true"},
			probe: admitted, before: 15, after: 12},
		{name: "allowMaximumSizeToDivergeFromCoreSize", value: "true", properties: map[string]string{"threadpool.K.maximumSize": "12"},
			probe: admitted, before: 15, after: 12},

		{name: "fallback.enabled", value: "false", option: with{command.FallbackEnabled(false)}, probe: fallbacks, before: 5, after: 0},
		{name: "fallback.isolation.semaphore.maxConcurrentRequests", value: "2", option: with{command.MaxFallbacks(2)},
			probe: fallbacks, before: 5, after: 2},
		{name: "requestCache.enabled", value: "false", option: with{command.CacheEnabled(false)}, before: 1, after: 2,
			probe: func(r rig) any {
				cached, ctx, before := r.WithCacheKey(func(job) string { return "key" }), request.NewScope(r.Context()), r.runs.Load()
				_, _ = cached.Execute(ctx, job{})
				_, _ = cached.Execute(ctx, job{})
				return int(r.runs.Load() - before)
			}},
		{name: "requestLog.enabled", value: "false", option: with{command.LogEnabled(false)}, before: 1, after: 0,
			probe: func(r rig) any {
				ctx := request.NewScope(r.Context())
				_, _ = r.Execute(ctx, job{})
				return len(request.LogOf(ctx).Calls)
			}},

		{name: "circuitBreaker.enabled", value: "false", option: with{command.BreakerEnabled(false)}, probe: after(0, 20, 0), before: true, after: false},
		{name: "circuitBreaker.forceOpen", value: "true", option: with{command.ForceOpen(true)}, probe: after(0, 0, 0), before: false, after: true},
		{name: "circuitBreaker.forceClosed", value: "true", option: with{command.ForceClosed(true)}, probe: after(0, 20, 0), before: true, after: false},
		{name: "circuitBreaker.requestVolumeThreshold", value: "4", option: with{command.VolumeThreshold(4)}, probe: after(0, 4, 0), before: false, after: true},
		{name: "circuitBreaker.errorThresholdPercentage", value: "25", option: with{command.ErrorPercent(25)}, probe: after(15, 5, 0), before: false, after: true},
		{name: "circuitBreaker.sleepWindowInMilliseconds", value: "100", option: with{command.SleepWindow(100 * ms)}, probe: after(0, 20, 101*ms), before: true, after: false},
		{name: "circuitBreaker.lastCalls", value: "4", option: with{command.LastCalls(4)}, probe: after(30, 2, 0), before: false, after: true},
		{name: "circuitBreaker.consecutiveFailures", value: "3", option: with{command.ConsecutiveFailures(3)}, probe: after(30, 3, 0), before: false, after: true},
		{name: "circuitBreaker.slowCallInMilliseconds", value: "100", option: with{command.SlowCalls(100*ms, 50)}, probe: slow(0, 20), before: false, after: true},
		{name: "circuitBreaker.slowCallPercentage", value: "25", option: with{command.SlowCalls(100*ms, 25)},
			defined: with{command.SlowCalls(100*ms, 50)}, probe: slow(15, 5), before: false, after: true},
		{name: "circuitBreaker.probes", value: "3", option: with{command.Probes(3)}, before: 1, after: 3,
			probe: func(r rig) any {
				_ = r.fail(20)
				time.Sleep(6 * time.Second)
				return r.admitted(5)
			}},
		{name: "circuitBreaker.maxSleepWindowInMilliseconds", value: "60000", option: with{command.MaxSleepWindow(time.Minute)}, before: false, after: true,
			probe: refuses(func(r rig) {
				for range 2 {
					_ = r.fail(20)
					time.Sleep(6 * time.Second)
				}
			})},
		{name: "metrics.rollingStats.timeInMilliseconds", value: "60000", option: with{command.RollingWindow(time.Minute, 10)}, before: false, after: true,
			probe: refuses(func(r rig) {
				_, _ = r.fail(10), r.succeed(1) // so that they are no run of errors
				time.Sleep(20 * time.Second)
				_ = r.fail(10)
			})},
		{name: "metrics.rollingStats.numBuckets", value: "1", option: with{command.RollingWindow(10*time.Second, 1)}, before: true, after: false,
			probe: func(r rig) any { // one bucket forgets everything at once
				least := 10
				for i := range 30 {
					_ = r.succeed(1)
					if time.Sleep(time.Second); i >= 10 {
						least = min(least, r.reg.Breaker("K").Health().Calls)
					}
				}
				return least >= 9
			}},

		{name: "retry.maxRetries", value: "2", option: with{command.Retries(2)}, probe: runs(1, job{fails: true}), before: 1, after: 3},
		{name: "retry.backoffInMilliseconds", value: "10", option: with{command.Backoff(10*ms, time.Second)},
			defined: steadyRetries, probe: timeToFail, before: 175 * ms, after: 70 * ms},
		{name: "retry.maxBackoffInMilliseconds", value: "30", option: with{command.Backoff(25*ms, 30*ms)},
			defined: steadyRetries, probe: timeToFail, before: 175 * ms, after: 85 * ms},
		{name: "retry.jitter", value: "1", option: with{command.Jitter(1)}, defined: steadyRetries,
			probe: func(r rig) any { return timeToFail(r) == 175*ms }, before: true, after: false},
		{name: "retry.attemptTimeoutInMilliseconds", value: "50", option: with{command.AttemptTimeout(50 * ms)},
			probe: timesOut(51 * ms), before: false, after: true},
		{name: "fault.failurePercentage", value: "100", probe: runs(1, job{}), before: 1, after: 0},
		{name: "fault.delayInMilliseconds", value: "600", probe: timesOut(500 * ms), before: false, after: true},
		{name: "fault.delayPercentage", value: "0", properties: map[string]string{"command.K.fault.delayInMilliseconds": "600"},
			probe: timesOut(500 * ms), before: true, after: false},
		{name: "budget.reserve", value: "2", option: with{command.Budget(10, 2)}, defined: manyRetries,
			probe: runs(1, job{fails: true}), before: 11, after: 3},
		{name: "budget.percentage", value: "300", option: with{command.Budget(300, 10)}, defined: manyRetries,
			probe: runs(1, job{fails: true}), before: 11, after: 14},
		{name: "hedge.delayInMilliseconds", value: "30", option: with{command.HedgeAfter(30 * ms)}, probe: runs(1, job{takes: 100 * ms}), before: 1, after: 2},
		{name: "hedge.maxHedges", value: "3", option: with{command.MaxHedges(3)}, defined: with{command.HedgeAfter(30 * ms)},
			probe: runs(1, job{takes: 100 * ms}), before: 2, after: 4},
		{name: "hedge.percentile", value: "95", option: with{command.HedgeAtPercentile(95)}, before: 1, after: 2,
			probe: func(r rig) any {
				_ = r.call(20, job{takes: ms})
				return runs(1, job{takes: 100 * ms})(r)
			}},
		{name: "rateLimit.perSecond", value: "5", option: with{command.RateLimit(5, 1)}, probe: admitted, before: 15, after: 1},
		{name: "rateLimit.burst", value: "4", option: with{command.RateLimit(5, 4)}, defined: with{command.RateLimit(5, 1)},
			probe: func(r rig) any {
				time.Sleep(time.Second)
				return admitted(r)
			}, before: 1, after: 4},
		{name: "rateLimit.maxWaitInMilliseconds", value: "450", option: with{command.RateLimitWait(450 * ms)}, defined: with{command.RateLimit(5, 1)},
			probe: func(r rig) any {
				time.Sleep(time.Second)
				return admitted(r)
			}, before: 1, after: 3},
	}
}

func (e settingEffect) property(key string) string {
	if _, err := setting.ParseProperty("hystrix.command.K." + e.name); err == nil {
		return "command." + key + "." + e.name
	}
	return "threadpool." + key + "." + e.name
}

func TestEachSettingChangesTheNextCall(t *testing.T) {
	for _, e := range settingEffects() {
		check := func(how string, want any, defined []command.Option, change func(*settingsRig)) {
			t.Run(e.name+"="+e.value+"/"+how, func(t *testing.T) {
				withSettingsRig(t, func(r *settingsRig) {
					for property, value := range e.properties {
						r.set(property, value)
					}
					if defined == nil { // so that the change comes between two calls
						require.NoError(r, r.succeed(1))
						r.reg.Breaker("K").Reset()
					}
					change(r)
					assert.Equal(r, want, e.probe(r))
				}, slices.Concat(e.defined, defined)...)
			})
		}
		check("unchanged", e.before, nil, func(*settingsRig) {})
		check("Set", e.after, nil, func(r *settingsRig) { r.set(e.property("K"), e.value) })
		check("Unset", e.before, nil, func(r *settingsRig) {
			r.set(e.property("K"), e.value)
			require.NoError(r, r.reg.Unset("hystrix."+e.property("K")))
		})
		if e.option != nil {
			check("Update", e.after, nil, func(r *settingsRig) { r.update(e.option...) })
			check("defined", e.after, e.option, func(*settingsRig) {})
		}
		if e.defined == nil && e.name != "threadPoolKeyOverride" {
			check("default", e.after, nil, func(r *settingsRig) { r.set(e.property("default"), e.value) })
		}
	}
}

// The windows of metrics, and collapsers, are tested with those.
func TestEverySettingHasItsEffectTested(t *testing.T) {
	tested := map[string]bool{}
	for _, e := range settingEffects() {
		tested["hystrix."+e.property("K")] = true
	}
	for _, s := range setting.All {
		if !s.Inert && s.Scope != setting.Collapser && !strings.HasPrefix(s.Name, "metrics.") {
			assert.True(t, tested[setting.Property{Setting: s, Key: "K"}.String()], s.Name)
		}
	}
}
