package command_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

func TestARegistrysDefaultGivesWayToEveryOptionAndProperty(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry(command.Timeout(10*ms), command.Defaults(command.Timeout(5*ms)))
		r := newSettingsRig(t, reg, "K", command.Defaults(command.Timeout(7*ms)))
		timesOutAfter := func(want time.Duration, level command.Level, source string) {
			t.Helper()
			start := time.Now()
			require.ErrorIs(t, r.call(1, settingsJob{takes: time.Hour}), command.ErrTimeout)
			assert.Equal(t, want, time.Since(start))
			assert.Equal(t, command.Origin{Level: level, Source: source}, settingOf(t, reg, "K", "command.K."+timeoutSetting).Origin)
		}
		timesOutAfter(10*ms, command.FromRegistry, "Timeout")
		r.set("command.default."+timeoutSetting, "20")
		timesOutAfter(20*ms, command.FromDefaultProperty, "")
		require.NoError(t, reg.Unset("hystrix.command.default."+timeoutSetting))
		timesOutAfter(10*ms, command.FromRegistry, "Timeout")
		r = newSettingsRig(t, reg, "K", command.Timeout(30*ms)) // which is no contradiction
		timesOutAfter(30*ms, command.FromOption, "Timeout")
		r.set("command.K."+timeoutSetting, "40")
		timesOutAfter(40*ms, command.FromKeyProperty, "")
	})
	assert.Equal(t, "registry default", command.FromRegistry.String())
}

func TestARegistrysDefaultsReachPoolsSemaphoresAndKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry(command.MaxConcurrent(3), command.MaxQueue(1))
		assert.Equal(t, 4, newSettingsRig(t, reg, "Pooled").admitted(20))
		assert.Equal(t, 3, newSettingsRig(t, reg, "Limited", command.Isolation(command.Semaphore)).admitted(20))
		keyed := newSettingsRig(t, reg, "Keyed")
		keyed.Command = keyed.WithKey(func(settingsJob) string { return "tenant" })
		assert.Equal(t, 4, keyed.admitted(20))
	})
}

func TestARegistrysDefaultsReachCollapsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry(command.BatchWindow(time.Minute), command.AcrossRequests(true))
		batch := hystrix.NewCommand(reg, "Batch", func(_ context.Context, keys []int) (map[int]int, error) {
			return map[int]int{1: len(keys), 2: len(keys)}, nil
		})
		batchOfTwoRequests := func(name string, options ...command.Option) (size int, wait time.Duration) {
			c, start := hystrix.NewCollapser(reg, name, batch, options...), time.Now()
			defer c.Queue(request.NewScope(t.Context()), 1).Cancel()
			size, err := c.Execute(request.NewScope(t.Context()), 2)
			require.NoError(t, err)
			return size, time.Since(start)
		}
		size, wait := batchOfTwoRequests("Plain")
		assert.Equal(t, []any{2, time.Minute}, []any{size, wait})
		size, wait = batchOfTwoRequests("Own", command.BatchWindow(time.Second), command.AcrossRequests(false))
		assert.Equal(t, []any{1, time.Second}, []any{size, wait})
	})
}

func TestARegistrysPredicatesHoldForCommandsThatHaveNone(t *testing.T) {
	job, nothing := command.Is(errSettingsJob), command.Is()
	for name, tc := range map[string]struct {
		registry, own command.Option
		health        breaker.Health
	}{
		"AnswerIf":     {command.AnswerIf(job), command.AnswerIf(nothing), breaker.Health{Calls: 1}},
		"BadRequestIf": {command.BadRequestIf(job), command.BadRequestIf(nothing), breaker.Health{}},
		"RetryIf":      {command.RetryIf(nothing), command.RetryIf(job), breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reg := command.NewRegistry(tc.registry, command.Retries(1))
				plain, own := newSettingsRig(t, reg, "Plain"), newSettingsRig(t, reg, "Own", tc.own)
				_, _ = plain.fail(1), own.fail(1)
				assert.EqualValues(t, 1, plain.runs.Load())
				assert.Equal(t, tc.health, reg.Breaker("Plain").Health())
				assert.EqualValues(t, 2, own.runs.Load())
				assert.Equal(t, 1, reg.Breaker("Own").Health().Errors)
			})
		})
	}
}

func TestABadDefaultPanicsWithItsName(t *testing.T) {
	for name, option := range map[string]command.Option{
		"Timeout": command.Timeout(-1), "MaxConcurrent": command.MaxConcurrent(0), "AnswerIf": command.AnswerIf(nil),
		"Probes": command.Defaults(command.Probes(0)), "RollingWindow": command.RollingWindow(0, 10),
		"Group": command.Group("g"), "Pool": command.Pool("p"), "Template": command.Template(), "Instance": command.Instance(),
	} {
		t.Run(name, func(t *testing.T) {
			defer func() { assert.Regexp(t, "^hystrix: NewRegistry: .*"+name, fmt.Sprint(recover())) }()
			command.NewRegistry(option)
		})
	}
}

// eachSource runs test on a command that has option from each place that can give it.
func eachSource(t *testing.T, option command.Option, test func(*settingsRig)) {
	t.Run("registry", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(newSettingsRig(t, command.NewRegistry(option), "K")) })
	})
	t.Run("definition", func(t *testing.T) { withSettingsRig(t, test, option) })
	t.Run("Update", func(t *testing.T) {
		withSettingsRig(t, func(r *settingsRig) {
			r.update(option)
			test(r)
		})
	})
}

// opensOnARun makes n calls fail, too far apart for the window to hold more than one.
func (r *settingsRig) opensOnARun(n int) bool {
	defer r.reg.Breaker("K").Reset()
	for range n {
		time.Sleep(time.Minute)
		_ = r.fail(1)
	}
	return r.reg.Breaker("K").State() == breaker.Open
}

// sleeps opens the circuit, and returns how long it then refuses a call each millisecond.
func (r *settingsRig) sleeps() time.Duration {
	_ = r.fail(20)
	start := time.Now()
	for errors.Is(r.succeed(1), breaker.ErrOpen) {
		time.Sleep(time.Millisecond)
	}
	return time.Since(start)
}

func TestH4ARunOfErrorsOpensItUnlessThatIsSetOtherwise(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		assert.False(r, r.opensOnARun(19))
		assert.True(r, r.opensOnARun(20))
		r.set("command.default.circuitBreaker.consecutiveFailures", "0")
		assert.False(r, r.opensOnARun(100))
		require.NoError(r, r.reg.Unset("hystrix.command.default.circuitBreaker.consecutiveFailures"))
		r.update(command.VolumeThreshold(5))
		assert.True(r, r.opensOnARun(5))
		r.set("command.K.circuitBreaker.errorThresholdPercentage", "101")
		assert.False(r, r.opensOnARun(100))
	})
	for _, off := range []command.Option{command.ConsecutiveFailures(0), command.ConsecutiveFailures(101)} {
		eachSource(t, off, func(r *settingsRig) { assert.False(r, r.opensOnARun(100)) })
	}
}

func TestH5AProbeGoesEarlyUnlessTheSleepWindowIsSet(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		assert.Equal(r, 250*time.Millisecond, r.sleeps())
		r.set("command.default.circuitBreaker.sleepWindowInMilliseconds", "5000")
		assert.Equal(r, 5*time.Second, r.sleeps())
		require.NoError(r, r.reg.Unset("hystrix.command.default.circuitBreaker.sleepWindowInMilliseconds"))
		assert.Equal(r, 250*time.Millisecond, r.sleeps())
	})
	eachSource(t, command.SleepWindow(5*time.Second), func(r *settingsRig) { assert.Equal(r, 5*time.Second, r.sleeps()) })
}

func TestClassicGivesHystrixsNumbers(t *testing.T) {
	eachSource(t, command.Classic(), func(r *settingsRig) {
		assert.Equal(r, 10, r.admitted(30))
		assert.False(r, r.opensOnARun(100))
		assert.Equal(r, 5*time.Second, r.sleeps())
		r.update(command.Isolation(command.Semaphore))
		assert.Equal(r, 10, r.admitted(30))
	})
}

func TestClassicGivesWayToOtherOptionsInAnyOrder(t *testing.T) {
	for _, options := range [][]command.Option{{command.Classic(), command.MaxConcurrent(3)}, {command.MaxConcurrent(3), command.Classic()}} {
		check := func(r *settingsRig) {
			assert.Equal(r, 3, r.admitted(30))
			r.set("command.default.circuitBreaker.sleepWindowInMilliseconds", "100")
			assert.Equal(r, 100*time.Millisecond, r.sleeps())
		}
		withSettingsRig(t, check, options...)
		synctest.Test(t, func(t *testing.T) { check(newSettingsRig(t, command.NewRegistry(options...), "K")) })
	}
}
