package command_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/setting"
)

func TestP1EveryHystrixPropertyIsAcceptedAndHasItsDefault(t *testing.T) {
	table, err := os.ReadFile("testdata/properties.tsv")
	require.NoError(t, err)
	reg := command.NewRegistry()
	newSettingsRig(t, reg, "K")
	hystrix.NewCollapser(reg, "K", hystrix.NewCommand(reg, "K", func(context.Context, []int) (map[int]int, error) { return nil, nil }))
	ours := map[string]string{}
	for _, s := range append(reg.Settings("K"), reg.CollapserSettings("K")...) {
		assert.Equal(t, command.BuiltIn, s.Level)
		ours[s.Property] = s.Value
	}

	differences := map[string]string{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		name, theirs := fields[0], fields[2]
		keyed := strings.NewReplacer(".default.", ".K.", ".KEY.", ".K.").Replace(name)
		require.NoError(t, reg.Set(name, theirs))
		require.NoError(t, reg.Set(keyed, theirs))
		require.Contains(t, ours, keyed)
		if ours[keyed] != theirs {
			differences[name] = ours[keyed]
		}
	}
	assert.Equal(t, map[string]string{
		"hystrix.command.default.fallback.isolation.semaphore.maxConcurrentRequests":  "1000",
		"hystrix.command.default.execution.isolation.semaphore.maxConcurrentRequests": "adaptive",
		"hystrix.threadpool.default.coreSize":                                         "adaptive",
		"hystrix.threadpool.default.maximumSize":                                      "adaptive",
		"hystrix.threadpool.default.maxQueueSize":                                     "adaptive",
		"hystrix.threadpool.default.queueSizeRejectionThreshold":                      "adaptive",
	}, differences)
}

func TestP2EachLevelBeatsThoseBelowInAnyOrder(t *testing.T) {
	load := func(source, key, ms string) func(*settingsRig) {
		return func(r *settingsRig) {
			require.NoError(r, r.reg.Load(source, map[string]string{"hystrix.command." + key + "." + timeoutSetting: ms}))
		}
	}
	levels := []struct {
		apply  func(*settingsRig)
		origin command.Origin
	}{
		{func(r *settingsRig) {
			newSettingsRig(r.T, r.reg, "K", command.Defaults(command.Timeout(time.Millisecond)))
		}, command.Origin{}},
		{load("general", "default", "2"), command.Origin{Level: command.FromDefaultProperty, Source: "general"}},
		{func(r *settingsRig) { r.set("command.default."+timeoutSetting, "3") }, command.Origin{Level: command.FromDefaultProperty}},
		{func(r *settingsRig) { newSettingsRig(r.T, r.reg, "K", command.Timeout(4*time.Millisecond)) }, command.Origin{Level: command.FromOption, Source: "Timeout"}},
		{func(r *settingsRig) { r.update(command.Timeout(5 * time.Millisecond)) }, command.Origin{Level: command.FromOption, Source: "Timeout"}},
		{load("particular", "K", "6"), command.Origin{Level: command.FromKeyProperty, Source: "particular"}},
		{func(r *settingsRig) { r.set("command.K."+timeoutSetting, "7") }, command.Origin{Level: command.FromKeyProperty}},
	}
	for i := range levels {
		for j := range levels {
			withSettingsRig(t, func(r *settingsRig) {
				levels[i].apply(r)
				levels[j].apply(r)
				s := settingOf(r.T, r.reg, "K", "command.K."+timeoutSetting)
				assert.Equal(r, levels[max(i, j)].origin, s.Origin)
				assert.Equal(r, strconv.Itoa(max(i, j)+1), s.Value)

				start := time.Now()
				assert.ErrorIs(r, r.call(1, settingsJob{takes: time.Hour}), command.ErrTimeout)
				assert.Equal(r, time.Duration(max(i, j)+1)*time.Millisecond, time.Since(start))
			})
		}
	}
}

func TestASourceKeepsItsRankWhenLoadedAgain(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		const size = "hystrix.threadpool.K.coreSize"
		for _, step := range []struct {
			source     string
			properties map[string]string
			want       int
		}{
			{"a", map[string]string{size: "1"}, 1},
			{"b", map[string]string{size: "2"}, 2},
			{"a", map[string]string{size: "3"}, 2},
			{"b", nil, 3},
			{"a", nil, 10},
		} {
			require.NoError(r, r.reg.Load(step.source, step.properties))
			assert.Equal(r, step.want, r.admitted(11))
		}
	}, command.BreakerEnabled(false), command.Classic())
}

func TestKeysMayHoldDotsColonsAndBrackets(t *testing.T) {
	keys := []string{"api.example.com:443", "api.example.com", "UserClient#get(Long)", "All#of(int[])", "[::1]:80", "a.fallback", "default.x", "Größe"}
	for _, key := range keys {
		synctest.Test(t, func(t *testing.T) {
			reg := command.NewRegistry()
			require.NoError(t, reg.Set("hystrix.threadpool."+key+".coreSize", "2"))
			for _, name := range keys {
				r := newSettingsRig(t, reg, name)
				assert.Equal(t, name == key, r.admitted(3) == 2)
				r.set("command."+key+".circuitBreaker.forceOpen", "true")
				assert.Equal(t, name == key, r.succeed(1) != nil)
				r.set("command."+key+".circuitBreaker.forceOpen", "false")
			}
		})
	}
}

func TestAVariablesNameMatchesKeysLoosely(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const variable = "HYSTRIX_THREADPOOL_GETUSER_CORESIZE"
		reg := command.NewRegistry()
		camel, kebab, other := newSettingsRig(t, reg, "GetUser"), newSettingsRig(t, reg, "get-user"), newSettingsRig(t, reg, "GetUsers")
		require.NoError(t, reg.Set(variable, "2"))
		require.NoError(t, reg.Set("hystrix.threadpool.get-user.coreSize", "3"))
		assert.Equal(t, []int{2, 3, 5}, []int{camel.admitted(5), kebab.admitted(5), other.admitted(5)})
		require.NoError(t, reg.Unset(variable))
		assert.Equal(t, 5, camel.admitted(5))
	})
}

func TestSettingsCanBeSetAsTheyAreListed(t *testing.T) {
	from, to := command.NewRegistry(), command.NewRegistry()
	newSettingsRig(t, from, "K", command.Timeout(command.Forever), command.HedgeAfter(1500*time.Microsecond), command.RateLimit(0.25, 2))
	newSettingsRig(t, to, "K")
	for _, s := range from.Settings("K") {
		require.NoError(t, to.Set(s.Property, s.Value))
	}
	for i, s := range to.Settings("K") {
		assert.Equal(t, from.Settings("K")[i].Value, s.Value, s.Property)
	}
	assert.True(t, to.Pool("K").Stats().Adaptive)
	assert.Nil(t, from.Settings("undefined"))
}

func TestSettingsSayWhatFollowsAnotherAndWhatIsInert(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		idle := settingOf(r.T, r.reg, "K", "command.K.execution.idleTimeoutInMilliseconds")
		assert.Equal(r, "300", idle.Value)
		assert.Equal(r, command.Origin{Level: command.BuiltIn, Source: timeoutSetting}, idle.Origin)
		assert.False(r, idle.Inert)
		assert.True(r, settingOf(r.T, r.reg, "K", "threadpool.users.keepAliveTimeMinutes").Inert)

		r.set("command.K.threadPoolKeyOverride", "other")
		assert.Equal(r, "adaptive", settingOf(r.T, r.reg, "K", "threadpool.other.coreSize").Value)
	}, command.Group("users"), command.Timeout(300*time.Millisecond), command.MaxConcurrent(3))
}

func TestUnmatchedFindsPropertiesThatApplyToNothing(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		r.set("command.k.fallback.enabled", "true")
		r.set("command.K.fallback.enabled", "true")
		require.NoError(r, r.reg.Load("file", map[string]string{
			"hystrix.command.k.fallback.enabled": "true", "hystrix.threadpool.default.coreSize": "1", "hystrix.threadpool.K.coreSize": "1",
			"HYSTRIX_THREADPOOL_USERS_CORESIZE": "1", "HYSTRIX_THREADPOOL_USER_CORESIZE": "1",
		}))
		assert.Equal(r, []string{"HYSTRIX_THREADPOOL_USER_CORESIZE", "hystrix.command.k.fallback.enabled", "hystrix.threadpool.K.coreSize"}, r.reg.Unmatched())
	}, command.Group("users"))
}

func TestP3BreakerStateSurvivesEveryChange(t *testing.T) {
	for _, e := range settingEffects() {
		withSettingsRig(t, func(r *settingsRig) {
			_ = r.fail(20)
			time.Sleep(3 * time.Second)
			r.set(e.property("K"), e.value)
			require.NoError(r, r.reg.Unset("hystrix."+e.property("K")))
			assert.ErrorIs(r, r.succeed(1), breaker.ErrOpen, e.name)
			time.Sleep(2*time.Second + 1)
			assert.NoError(r, r.succeed(1), "%s: the sleep window goes on from where it was", e.name)
		})
	}
}

func TestP3HealthSurvivesAChange(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		_ = r.fail(19)
		r.set("command.K."+timeoutSetting, "20")
		r.update(command.ErrorPercent(90), command.Isolation(command.Semaphore))
		newSettingsRig(r.T, r.reg, "K")
		assert.ErrorIs(r, r.fail(1), errSettingsJob)
		assert.ErrorIs(r, r.succeed(1), breaker.ErrOpen)
	})
}

func TestP3ACallInFlightKeepsItsSettings(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		calls := r.start(3, settingsJob{takes: 500 * time.Millisecond})
		r.update(command.Timeout(time.Millisecond), command.Pool("other"))
		assert.ErrorIs(r, r.call(1, settingsJob{takes: 2 * time.Millisecond}), command.ErrTimeout)
		assert.Equal(r, 3, r.answered(calls))
		assert.Zero(r, r.reg.Pool("K").Stats().InUse)
	})
}

func TestP3ChangesRaceWithCalls(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { _ = r.call(100, settingsJob{takes: time.Millisecond}) })
		}
		for _, e := range settingEffects() {
			r.set(e.property("K"), e.value)
			time.Sleep(time.Millisecond)
			require.NoError(r, r.reg.Unset("hystrix."+e.property("K")))
		}
		wg.Wait()
		time.Sleep(time.Minute)
		assert.NoError(r, r.succeed(1))
		r.update(command.MaxConcurrent(10))
		assert.Equal(r, 10, r.admitted(11), "every slot is back")
	})
}

// Whatever the table accepts, the operators must accept too.
func TestP4NoAcceptedValueBreaksACall(t *testing.T) {
	for _, s := range setting.All {
		for _, value := range []string{"-1", "0", "0.000001", "1", "1000", "100000", "2147483647", "9223372036853", "forever", "adaptive"} {
			if _, err := s.Parse(value); err != nil || s.Scope == setting.Collapser || s == setting.Retries.Setting {
				continue
			}
			t.Run(fmt.Sprintf("%s/%s=%s", s.Scope, s.Name, value), func(t *testing.T) {
				withSettingsRig(t, func(r *settingsRig) {
					require.NoError(r, r.reg.Set(setting.Property{Setting: s, Key: "K"}.String(), value))
					for _, job := range []settingsJob{{takes: 5 * time.Millisecond}, {fails: true}, {fails: true}, {}} {
						if err := r.call(1, job); err != nil {
							assert.NotContains(r, err.Error(), "panic")
						}
					}
					assert.EqualValues(r, 4, r.reg.Snapshot().Commands[0].Total.Calls)
				}, command.Retries(1), command.HedgeAfter(time.Millisecond), command.RateLimit(1000, 10), command.VolumeThreshold(2))
			})
		}
	}
}

func TestP4ABadValueFromOutsideChangesNothing(t *testing.T) {
	withSettingsRig(t, func(r *settingsRig) {
		require.NoError(r, r.reg.Load("file", map[string]string{"hystrix.threadpool.K.coreSize": "3"}))
		before := r.reg.Settings("K")
		for want, err := range map[string]error{
			`property "hystrix.threadpool.K.coreSize" must be a whole number from 0 to 2147483647, got -1`: r.reg.Set("hystrix.threadpool.K.coreSize", "-1"),
			`unknown property "hystrix.threadpool.K.size"; did you mean "hystrix.threadpool.K.coreSize"?`:  r.reg.Set("hystrix.threadpool.K.size", "1"),
			`unknown property ""`:          r.reg.Unset(""),
			"is longer than 1024 bytes":    r.reg.Set(strings.Repeat("a.", 600), "1"),
			"needs a command's name":       r.reg.Set("hystrix.command.default.threadPoolKeyOverride", "x"),
			"hystrix: file: unknown":       r.reg.Load("file", map[string]string{"hystrix.threadpool.K.coreSize": "4", "oops": "1"}),
			`command "K": Timeout must be`: r.reg.Update("K", command.MaxQueue(4), command.Timeout(0)),
			"Group is fixed at definition": r.reg.Update("K", command.MaxQueue(4), command.Group("other")),
			`no command "L" is defined`:    r.reg.Update("L", command.MaxQueue(4)),
		} {
			assert.ErrorContains(r, err, want)
		}
		assert.Equal(r, before, r.reg.Settings("K"))
	})
}
