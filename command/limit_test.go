package command_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/scheduler"
)

// An isolation is a strategy, with the properties of its limit for the key KEY.
type isolation struct {
	command.Option
	size, ceiling string
}

var (
	inPool         = isolation{command.Isolation(command.Goroutine), "threadpool.KEY.coreSize", "threadpool.KEY.ceiling"}
	underSemaphore = isolation{
		command.Isolation(command.Semaphore),
		"command.KEY.execution.isolation.semaphore.maxConcurrentRequests", "command.KEY.execution.isolation.semaphore.ceiling",
	}
)

func eachIsolation(t *testing.T, test func(*testing.T, isolation)) {
	t.Run("pool", func(t *testing.T) { test(t, inPool) })
	t.Run("semaphore", func(t *testing.T) { test(t, underSemaphore) })
}

func forKey(property, key string) string { return strings.Replace(property, "KEY", key, 1) }

// eachLevel runs test on a command that has one setting, as an option or a property, from each level in turn.
func eachLevel(t *testing.T, how isolation, option command.Option, property, value string, test func(r *settingsRig, name string)) {
	type with = []command.Option
	for name, level := range map[string]struct {
		registry, defined with
		change            func(*settingsRig)
	}{
		"option":           {defined: with{option}},
		"Defaults":         {defined: with{command.Defaults(option)}},
		"registry":         {registry: with{option}},
		"Update":           {change: func(r *settingsRig) { r.update(option) }},
		"default property": {change: func(r *settingsRig) { r.set(forKey(property, "default"), value) }},
		"key property":     {change: func(r *settingsRig) { r.set(forKey(property, "K"), value) }},
	} {
		for _, key := range []string{"", "tenant"} { // a key's command takes its family's settings
			t.Run(name+"/"+key, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newSettingsRig(t, command.NewRegistry(level.registry...), "K", append(with{how.Option}, level.defined...)...)
					r.Command = r.WithKey(func(settingsJob) string { return key })
					require.NoError(r, r.succeed(1))
					if level.change != nil {
						level.change(r)
					}
					test(r, strings.TrimSuffix("K/"+key, "/"))
				})
			})
		}
	}
}

func (r *settingsRig) slots(name string) scheduler.PoolStats {
	for _, c := range r.reg.Snapshot().Commands {
		if c.Name == name {
			return c.Slots
		}
	}
	require.Fail(r, "no such command", name)
	return scheduler.PoolStats{}
}

func (r *settingsRig) wantFixed(name string, size, queue int) {
	r.Helper()
	assert.Equal(r, scheduler.PoolStats{Limit: size, MaxQueue: queue}, r.slots(name))
	assert.Equal(r, size, r.atOnce(30))
	assert.Equal(r, size+queue, r.admitted(30))
}

func (r *settingsRig) wantAdaptive(name string, ceiling int) {
	r.Helper()
	slots := r.slots(name)
	assert.True(r, slots.Adaptive)
	assert.Equal(r, ceiling, slots.Ceiling)
	assert.Equal(r, min(ceiling, 30), r.atOnce(30))
}

func TestA1ALimitThatNobodySetIsAdaptive(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		withSettingsRig(t, func(r *settingsRig) {
			r.wantAdaptive("K", 10_000)
			s := settingOf(r.T, r.reg, "K", forKey(how.size, "K"))
			assert.Equal(r, []any{"adaptive", command.Origin{}}, []any{s.Value, s.Origin})
		}, how.Option)
	})
}

func TestA1ASizeAtAnyLevelFixesTheLimit(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		eachLevel(t, how, command.MaxConcurrent(3), how.size, "3", func(r *settingsRig, name string) {
			r.wantFixed(name, 3, 0)
			assert.Equal(r, "3", settingOf(r.T, r.reg, name, forKey(how.size, name)).Value)
		})
		t.Run("Classic", func(t *testing.T) {
			eachLevel(t, how, command.Classic(), how.size, "10", func(r *settingsRig, name string) { r.wantFixed(name, 10, 0) })
		})
	})
}

func TestA1AQueueAtAnyLevelFixesThePool(t *testing.T) {
	eachLevel(t, inPool, command.MaxQueue(2), "threadpool.KEY.maxQueueSize", "2", func(r *settingsRig, name string) { r.wantFixed(name, 10, 2) })
	withSettingsRig(t, func(r *settingsRig) { r.wantFixed("K", 10, 0) }, command.MaxQueue(0))
}

func TestA1AFixedPoolListsHystrixsNumbersForWhatIsUnset(t *testing.T) {
	values := func(r *settingsRig) (list []string) {
		for _, name := range []string{"coreSize", "maximumSize", "maxQueueSize", "queueSizeRejectionThreshold"} {
			list = append(list, settingOf(r.T, r.reg, "K", "threadpool.K."+name).Value)
		}
		return list
	}
	withSettingsRig(t, func(r *settingsRig) { assert.Equal(r, []string{"3", "10", "-1", "-1"}, values(r)) }, command.MaxConcurrent(3))
	withSettingsRig(t, func(r *settingsRig) { assert.Equal(r, []string{"10", "10", "2", "2"}, values(r)) }, command.MaxQueue(2))
}

func TestA1ALimitIsAdaptiveAgainOnceItsPropertyGoes(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		for _, key := range []string{"default", "K"} {
			withSettingsRig(t, func(r *settingsRig) {
				property := forKey(how.size, key)
				r.set(property, "3")
				r.wantFixed("K", 3, 0)
				require.NoError(r, r.reg.Unset("hystrix."+property))
				r.wantAdaptive("K", 10_000)

				require.NoError(r, r.reg.Load("file", map[string]string{"hystrix." + property: "4"}))
				r.wantFixed("K", 4, 0)
				require.NoError(r, r.reg.Load("file", nil))
				r.wantAdaptive("K", 10_000)
			}, how.Option)
		}
	})
}

func TestA1ThePropertyAdaptiveHidesASizeBeneathIt(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		withSettingsRig(t, func(r *settingsRig) {
			property := forKey(how.size, "K")
			r.set(property, "Adaptive")
			r.wantAdaptive("K", 10_000)
			s := settingOf(r.T, r.reg, "K", property)
			assert.Equal(r, []any{"adaptive", command.FromKeyProperty}, []any{s.Value, s.Level})
		}, how.Option, command.MaxConcurrent(3))
	})
	withSettingsRig(t, func(r *settingsRig) {
		r.set("threadpool.K.coreSize", "adaptive")
		r.wantFixed("K", 10, 2)
		s := settingOf(r.T, r.reg, "K", "threadpool.K.coreSize")
		assert.Equal(r, []any{"10", command.Origin{Source: "coreSizeIfQueued"}}, []any{s.Value, s.Origin})
		r.set("threadpool.K.maxQueueSize", "adaptive")
		r.wantAdaptive("K", 10_000)
		assert.Error(r, r.reg.Set("hystrix.threadpool.K.ceiling", "adaptive"))
	}, command.MaxConcurrent(3), command.MaxQueue(2))
}

func TestA1ACeilingAtAnyLevelBoundsOnlyAnAdaptiveLimit(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		eachLevel(t, how, command.ConcurrencyCeiling(4), how.ceiling, "4", func(r *settingsRig, name string) {
			r.wantAdaptive(name, 4)
			r.update(command.MaxConcurrent(6))
			r.wantFixed(name, 6, 0)
		})
	})
}

func TestA1MaxConcurrentIfQueuedSizesOnlyAPoolWithAQueueAndNoSize(t *testing.T) {
	eachLevel(t, inPool, command.MaxConcurrentIfQueued(4), "threadpool.KEY.coreSizeIfQueued", "4", func(r *settingsRig, name string) {
		r.wantAdaptive(name, 10_000)
		r.update(command.MaxQueue(2))
		r.wantFixed(name, 4, 2)
		r.update(command.MaxConcurrent(6))
		r.wantFixed(name, 6, 2)
	})
}

func TestA1OneCommandsOptionHoldsForItsWholePool(t *testing.T) {
	shared := command.Pool("shared")
	for name, tc := range map[string]struct {
		option command.Option
		want   func(*settingsRig)
	}{
		"size":    {command.MaxConcurrent(3), func(r *settingsRig) { r.wantFixed("K", 3, 0) }},
		"queue":   {command.MaxQueue(2), func(r *settingsRig) { r.wantFixed("K", 10, 2) }},
		"ceiling": {command.ConcurrencyCeiling(4), func(r *settingsRig) { r.wantAdaptive("K", 4) }},
	} {
		t.Run(name, func(t *testing.T) {
			withSettingsRig(t, func(r *settingsRig) {
				r.wantAdaptive("K", 10_000)
				other := newSettingsRig(r.T, r.reg, "Other", shared, tc.option)
				tc.want(r)
				calls := other.start(2, settingsJob{takes: time.Millisecond})
				assert.Equal(r, 2, r.slots("K").InUse)
				other.answered(calls)
			}, shared)
		})
	}
}

func TestA1ASemaphoresLimitLeavesItsPoolAdaptiveUntilItRunsThere(t *testing.T) {
	shared := command.Pool("shared")
	withSettingsRig(t, func(r *settingsRig) {
		newSettingsRig(r.T, r.reg, "Sized", shared, underSemaphore.Option, command.MaxConcurrent(3))
		newSettingsRig(r.T, r.reg, "Capped", shared, underSemaphore.Option, command.ConcurrencyCeiling(4))
		r.wantAdaptive("K", 10_000)
		require.NoError(r, r.reg.Update("Capped", inPool.Option))
		r.wantAdaptive("K", 4)
		require.NoError(r, r.reg.Update("Sized", inPool.Option))
		r.wantFixed("K", 3, 0)
	}, shared)
}

func TestA2AFewTimeoutsLongAgoCostABurstNothing(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		withSettingsRig(t, func(r *settingsRig) {
			healthy := settingsJob{takes: 50 * time.Millisecond}
			require.NoError(r, r.call(20, healthy))
			require.ErrorIs(r, r.call(6, settingsJob{takes: time.Minute}), command.ErrTimeout)
			time.Sleep(time.Hour)
			assert.Equal(r, 50, r.answered(r.start(50, healthy)))
		}, how.Option)
	})
}

func TestAdaptiveHidesASizeThatADefaultGives(t *testing.T) {
	eachIsolation(t, func(t *testing.T, how isolation) {
		synctest.Test(t, func(t *testing.T) {
			r := newSettingsRig(t, command.NewRegistry(command.Classic()), "K", how.Option, command.Adaptive())
			r.set(forKey(how.size, "default"), "3")
			r.wantAdaptive("K", 10_000)
			r.set(forKey(how.size, "K"), "4")
			r.wantFixed("K", 4, 0)
		})
	})
}

func TestACommandUnderASemaphoreLeavesItsSharedPoolAlone(t *testing.T) {
	for _, option := range []command.Option{command.Adaptive(), command.Defaults(command.MaxConcurrent(3)), command.ConcurrencyCeiling(5)} {
		for _, own := range []command.Option{{}, command.MaxQueue(2)} {
			reg := command.NewRegistry()
			run := func(context.Context, int) (int, error) { return 0, nil }
			hystrix.NewCommand(reg, "Pooled", run, command.Pool("shared"), own)
			before := reg.Pool("shared").Stats()
			hystrix.NewCommand(reg, "Inline", run, command.Pool("shared"), underSemaphore.Option, option)
			assert.Equal(t, before, reg.Pool("shared").Stats())
		}
	}
}
