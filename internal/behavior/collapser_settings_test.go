package behavior

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

func collapserSetting(t *testing.T, reg *command.Registry, name string) (string, command.Level) {
	t.Helper()
	settings := reg.CollapserSettings("C")
	i := slices.IndexFunc(settings, func(s command.Setting) bool { return s.Property == "hystrix.collapser.C."+name })
	require.GreaterOrEqual(t, i, 0, "no setting %q", name)
	return settings[i].Value, settings[i].Level
}

func TestCollapserSettingsFollowThePrecedenceLive(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c := b.collapser(command.Defaults(command.BatchWindow(15 * ms)))
		want := func(window int, level command.Level) {
			b.Helper()
			value, origin := collapserSetting(b.T, b.reg, "timerDelayInMilliseconds")
			assert.Equal(b, strconv.Itoa(window), value)
			assert.Equal(b, level, origin)
			assert.Equal(b, time.Duration(window)*ms, took(func() { b.answers(b.ask(b.ctx, c, 1)) }))
		}
		want(15, command.BuiltIn)
		require.NoError(b, b.reg.Set("hystrix.collapser.default.timerDelayInMilliseconds", "20"))
		want(20, command.FromDefaultProperty)
		b.collapser(command.BatchWindow(30 * ms))
		want(30, command.FromOption)
		require.NoError(b, b.reg.Set("hystrix.collapser.C.timerDelayInMilliseconds", "40"))
		require.NoError(b, b.reg.UpdateCollapser("C", command.BatchWindow(50*ms)))
		want(40, command.FromKeyProperty)
		require.NoError(b, b.reg.Unset("hystrix.collapser.C.timerDelayInMilliseconds"))
		want(50, command.FromOption)

		assert.Error(b, b.reg.Set("hystrix.collapser.C.timerDelayInMilliseconds", "soon"))
		assert.ErrorContains(b, b.reg.UpdateCollapser("C", command.BatchWindow(ms), command.MaxBatch(0)), "MaxBatch")
		assert.ErrorContains(b, b.reg.UpdateCollapser("D"), `no collapser "D"`)
		want(50, command.FromOption)
	})
}

func TestCollapserTighterSettingsReachAWindowThatIsOpen(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c := b.collapser(command.BatchWindow(command.Forever))
		b.askAll(c, 1, 2, 3)
		require.NoError(b, b.reg.UpdateCollapser("C", command.MaxBatch(3)))
		b.askAll(c, 4)
		time.Sleep(time.Hour)
		b.wantSent([]int{1, 2, 3})
		require.NoError(b, b.reg.UpdateCollapser("C", command.BatchWindow(5*ms)))
		assert.Equal(b, 5*ms, took(func() { b.answers(b.ask(b.ctx, c, 5)) }))
		b.wantSent([]int{1, 2, 3}, []int{4, 5})
	})
}

func TestCollapserTakesTheOptionsThatItSharesWithCommands(t *testing.T) {
	reg := command.NewRegistry()
	hystrix.NewCollapser(reg, "C", hystrix.NewCommand(reg, "Batch", spellKeys),
		command.Defaults(command.CacheEnabled(false)), command.RollingWindow(time.Second, 2), command.LatencyWindow(time.Hour, 3))
	for name, want := range map[string]string{
		"requestCache.enabled":                         "false",
		"metrics.rollingStats.timeInMilliseconds":      "1000",
		"metrics.rollingStats.numBuckets":              "2",
		"metrics.rollingPercentile.timeInMilliseconds": "3600000",
		"metrics.rollingPercentile.numBuckets":         "3",
		"timerDelayInMilliseconds":                     "10",
	} {
		value, _ := collapserSetting(t, reg, name)
		assert.Equal(t, want, value, name)
	}
}

func TestCollapserBadDefinitionPanicsAndNamesTheCause(t *testing.T) {
	reg := command.NewRegistry()
	batch := hystrix.NewCommand(reg, "Batch", spellKeys)
	define := func(options ...command.Option) func() {
		return func() { hystrix.NewCollapser(reg, "C", batch, options...) }
	}
	define(command.MaxBatch(5), command.AcrossRequests(false))()
	for want, bad := range map[string]func(){
		"MaxBatch must be":                          define(command.MaxBatch(0)),
		"BatchWindow must be":                       define(command.BatchWindow(-1)),
		"MaxBatch 6 here and 5 in another":          define(command.MaxBatch(6)),
		"AcrossRequests true here and false":        define(command.AcrossRequests(true)),
		"Timeout is not an option of a collapser":   define(command.Timeout(ms)),
		"Group is not an option of a collapser":     define(command.Group("G")),
		"RetryIf is not an option of a collapser":   define(command.RetryIf(func(error) bool { return true })),
		"AcrossRequests is not an option of a comm": func() { hystrix.NewCommand(reg, "K", spellKeys, command.AcrossRequests(true)) },
		"needs a name":                              func() { hystrix.NewCollapser(reg, "", batch) },
		"needs a registry":                          func() { hystrix.NewCollapser(nil, "C", batch) },
		"needs a batch command":                     func() { hystrix.NewCollapser[int, string](reg, "C", nil) },
	} {
		func() {
			defer func() { assert.Contains(t, recover(), want) }()
			bad()
		}()
	}
	assert.Equal(t, 5, reg.Snapshot().Collapsers[0].MaxBatch)
}

func TestCollapserDefinitionsOfOneNameKeepTheirBatchesApart(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		shouting := hystrix.NewCommand(b.reg, "Shout", func(ctx context.Context, keys []int) (map[int]string, error) {
			answers, err := spellKeys(ctx, keys)
			return map[int]string{1: strings.ToUpper(answers[1])}, err
		})
		one, other := b.collapser().WithCacheKey(strconv.Itoa), hystrix.NewCollapser(b.reg, "C", shouting).WithCacheKey(strconv.Itoa)
		assert.Equal(b, []string{"v1", "V1"}, b.answers(b.ask(b.ctx, one, 1), b.ask(b.ctx, other, 1)))
	})
}

func TestCollapserMetrics(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c := b.collapser().WithCacheKey(strconv.Itoa).WithShard(oddOrEven)
		calls := b.askAll(c, 1, 1, 2, 3)
		assert.Equal(b, 4, b.reg.Snapshot().Collapsers[0].Waiting)
		b.answers(calls...)

		m := b.reg.Snapshot().Collapsers[0]
		assert.Equal(b, metrics.CollapserCounts{Calls: 4, FromCache: 1, Batches: 2, Keys: 3}, m.Total)
		assert.Equal(b, m.Total, m.Recent)
		assert.Zero(b, m.Waiting)
		assert.InDelta(b, 1.5, m.BatchSize.Mean, 0.01)
		assert.Equal(b, 10*ms, m.TotalTime.Mean)
		assert.EqualValues(b, 2, b.metrics("Batch").Health.Calls)
		assert.EqualValues(b, 3, b.metrics("Batch").Total.Events[command.EventCollapsed])

		b.reg.RemoveCollapser("C")
		assert.Empty(b, b.reg.Snapshot().Collapsers)
		assert.Nil(b, b.reg.CollapserSettings("C"))
		assert.Equal(b, []string{"v4"}, b.answers(b.ask(b.ctx, c, 4)))
	})
}

func TestCollapserHookSeesTheKeysOfARefusedBatch(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		var keys []int
		b.reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
			keys = command.BatchKeys[int](ctx)
			return nil, nil
		})
		require.NoError(b, b.reg.Update("Batch", command.ForceOpen(true)))
		for _, call := range b.askAll(b.collapser(), 1, 2) {
			assert.ErrorIs(b, b.failure(call), breaker.ErrOpen)
		}
		assert.Equal(b, []int{1, 2}, keys)
		assert.Nil(b, command.BatchKeys[int](b.ctx))
	})
}
