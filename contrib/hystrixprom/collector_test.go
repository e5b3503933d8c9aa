package hystrixprom_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/contrib/hystrixprom"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

const ms = time.Millisecond

var errBoom = errors.New("boom")

// A job is a command's input: how long its function takes, and what it returns.
type job struct {
	takes time.Duration
	err   error
}

func define(reg *command.Registry, name string, options ...command.Option) *hystrix.Command[job, int] {
	return hystrix.NewCommand(reg, name, func(ctx context.Context, j job) (int, error) {
		select {
		case <-time.After(j.takes):
			return 0, j.err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}, options...)
}

type series = map[string]float64

func get(t *testing.T, from prometheus.Gatherer, accept string) string {
	t.Helper()
	page, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	req.Header.Set("Accept", accept)
	promhttp.HandlerFor(from, promhttp.HandlerOpts{EnableOpenMetrics: true}).ServeHTTP(page, req)
	require.Equal(t, http.StatusOK, page.Code, page.Body)
	return page.Body.String()
}

func pedantic(reg *command.Registry) *prometheus.Registry {
	metrics := prometheus.NewPedanticRegistry()
	metrics.MustRegister(hystrixprom.NewCollector(reg))
	return metrics
}

// scrape returns the series as the text format writes them, without "hystrix_".
func scrape(t *testing.T, reg *command.Registry) series {
	t.Helper()
	all := series{}
	for line := range strings.Lines(get(t, pedantic(reg), "text/plain")) {
		if line, ok := strings.CutPrefix(line, "hystrix_"); ok {
			space := strings.LastIndex(line, " ")
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			require.NoError(t, err)
			all[line[:space]] = value
		}
	}
	return all
}

func want(t *testing.T, reg *command.Registry, some series) {
	t.Helper()
	got := scrape(t, reg)
	maps.DeleteFunc(got, func(name string, _ float64) bool { _, ok := some[name]; return !ok })
	assert.InDeltaMapValues(t, some, got, 1e-9)
}

func TestEverySeriesIsThereBeforeItsFirstEventAndCountsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, ctx := command.NewRegistry(), request.NewScope(t.Context())
		bare := define(reg, "K", command.Group("g"), command.MaxConcurrent(1))
		guarded := bare.WithFallback(func(context.Context, job, error) (int, error) {
			time.Sleep(40 * ms)
			return 0, nil
		})
		before := scrape(t, reg)

		for range 3 {
			_, _ = bare.WithCacheKey(func(job) string { return "" }).Execute(ctx, job{takes: 10 * ms})
		}
		_, _ = guarded.Execute(ctx, job{takes: 20 * ms, err: errBoom})
		_, _ = bare.Execute(ctx, job{err: command.BadRequest(errBoom)})
		slow := bare.Queue(ctx, job{takes: time.Hour})
		_, _ = guarded.Execute(ctx, job{})
		_, _ = slow.Get(ctx)
		gone, cancel := context.WithCancel(ctx)
		cancel()
		_, _ = bare.Execute(gone, job{})
		require.NoError(t, reg.Update("K", command.ForceOpen(true)))
		_, _ = bare.Execute(ctx, job{})

		assert.ElementsMatch(t, slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(scrape(t, reg))))
		want(t, reg, series{
			`command_calls_total{command="K",outcome="success"}`:          1,
			`command_calls_total{command="K",outcome="cached"}`:           2,
			`command_calls_total{command="K",outcome="failure"}`:          1,
			`command_calls_total{command="K",outcome="bad_request"}`:      1,
			`command_calls_total{command="K",outcome="timeout"}`:          1,
			`command_calls_total{command="K",outcome="rejected"}`:         1,
			`command_calls_total{command="K",outcome="cancelled"}`:        1,
			`command_calls_total{command="K",outcome="short_circuited"}`:  1,
			`command_unanswered_calls_total{command="K"}`:                 3,
			`command_fallbacks_total{command="K",result="success"}`:       2,
			`command_fallbacks_total{command="K",result="missing"}`:       2,
			`command_rejections_total{command="K",limit="pool"}`:          1,
			`command_rejections_total{command="K",limit="semaphore"}`:     0,
			`command_run_duration_seconds_count{command="K"}`:             4,
			`command_run_duration_seconds_sum{command="K"}`:               1.03,
			`command_run_duration_seconds_bucket{command="K",le="0.01"}`:  2,
			`command_run_duration_seconds_bucket{command="K",le="0.05"}`:  3,
			`command_call_duration_seconds_bucket{command="K",le="0.05"}`: 2,
			`command_call_duration_seconds_sum{command="K"}`:              1.07,
			`pool_starts_total{pool="g"}`:                                 4,
			`pool_rejections_total{pool="g"}`:                             1,
		})
	})
}

func TestAttemptsAndValuesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, ctx := command.NewRegistry(), t.Context()
		_, _ = define(reg, "R", command.Retries(5), command.Budget(0, 2)).Execute(ctx, job{err: errBoom})
		_, _ = define(reg, "H", command.HedgeAfter(ms), command.MaxHedges(3)).Execute(ctx, job{takes: 10 * ms})
		_, _ = hystrix.NewObservableCommand(reg, "S", func(n int) observable.Observable[int] { return observable.Range(0, n) }).
			ToObservable(5).ToSlice(ctx)
		want(t, reg, series{
			`command_retries_total{command="R"}`:                         2,
			`command_budget_refusals_total{command="R"}`:                 1,
			`command_hedges_total{command="H"}`:                          3,
			`command_stream_values_total{command="S",source="function"}`: 5,
			`command_stream_values_total{command="S",source="fallback"}`: 0,
		})
	})
}

func defineCollapser(reg *command.Registry, name string) *hystrix.Collapser[int, int] {
	batch := hystrix.NewCommand(reg, name, func(context.Context, []int) (map[int]int, error) { return nil, nil })
	return hystrix.NewCollapser(reg, name, batch)
}

func TestACollapserIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, ctx := command.NewRegistry(), request.NewScope(t.Context())
		c := defineCollapser(reg, "C").WithCacheKey(strconv.Itoa)
		for _, key := range []int{1, 2, 3, 3, 3} {
			c.Queue(ctx, key)
		}
		want(t, reg, series{`collapser_waiting{collapser="C"}`: 5, `collapser_calls_total{collapser="C"}`: 0})
		time.Sleep(time.Second)
		want(t, reg, series{
			`collapser_calls_total{collapser="C"}`:                             5,
			`collapser_cache_hits_total{collapser="C"}`:                        2,
			`collapser_batches_total{collapser="C"}`:                           1,
			`collapser_keys_total{collapser="C"}`:                              3,
			`collapser_call_duration_seconds_bucket{collapser="C",le="0.005"}`: 0,
			`collapser_call_duration_seconds_bucket{collapser="C",le="0.01"}`:  5,
		})
	})
}

func TestGaugesFollowLoadAndSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		cmd := define(reg, "K", command.Group("g"), command.Pool("p"), command.MaxConcurrent(3), command.MaxQueue(5), command.Timeout(250*ms))
		for i := range 4 {
			cmd.Queue(t.Context(), job{takes: time.Duration(1+i) * 10 * ms})
		}
		synctest.Wait()
		want(t, reg, series{
			`command_info{command="K",group="g",isolation="goroutine",pool="p"}`: 1,

			`command_running{command="K"}`: 3, `command_timeout_seconds{command="K"}`: 0.25,
			`pool_slots_in_use{pool="p"}`: 3, `pool_queue_length{pool="p"}`: 1, `pool_queue_limit{pool="p"}`: 5,
		})
		time.Sleep(time.Second)
		require.NoError(t, reg.Update("K", command.Isolation(command.Semaphore), command.MaxConcurrent(7), command.Timeout(command.Forever)))
		want(t, reg, series{
			`command_info{command="K",group="g",isolation="semaphore",pool=""}`: 1,

			`command_running{command="K"}`: 0, `command_peak_running{command="K"}`: 3, `command_semaphore_limit{command="K"}`: 7,
			`pool_slots_in_use{pool="p"}`: 0, `pool_peak_slots_in_use{pool="p"}`: 3, `pool_slots_limit{pool="p"}`: 3,
		})
		assert.NotContains(t, scrape(t, reg), `command_timeout_seconds{command="K"}`)
	})
}

func TestACircuitIsInExactlyOneState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		cmd := define(reg, "K", command.VolumeThreshold(1))
		wantState := func(state, override string) {
			t.Helper()
			ones := map[bool]float64{true: 1}
			expected := series{}
			for _, s := range []string{"closed", "open", "half_open"} {
				expected[fmt.Sprintf(`circuit_state{command="K",state=%q}`, s)] = ones[s == state]
			}
			for _, o := range []string{"force_open", "force_closed", "disabled"} {
				expected[fmt.Sprintf(`circuit_override{command="K",override=%q}`, o)] = ones[o == override]
			}
			want(t, reg, expected)
		}
		wantState("closed", "")
		_, _ = cmd.Execute(t.Context(), job{err: errBoom})
		wantState("open", "")
		time.Sleep(time.Minute)
		probe := cmd.Queue(t.Context(), job{takes: ms})
		wantState("half_open", "")
		_, _ = probe.Get(t.Context())
		require.NoError(t, reg.Update("K", command.ForceClosed(true)))
		wantState("closed", "force_closed")
		require.NoError(t, reg.Update("K", command.ForceOpen(true)))
		wantState("open", "force_open")
		require.NoError(t, reg.Update("K", command.BreakerEnabled(false)))
		wantState("closed", "disabled")
	})
}

func TestNoNameFailsAScrapeOrSharesASeries(t *testing.T) {
	long := strings.Repeat("x", 5000)
	names := []string{"a\xff", "a\xfe", "a\ufffd", `"a\xff"`, "a\"} 1\nforged 2", `\`, "\x00", "<b>", " ", long, long + "y"}
	reg := command.NewRegistry()
	for _, name := range names {
		defineCollapser(reg, name)
	}
	for _, format := range []string{"text/plain", "application/openmetrics-text; version=1.0.0"} {
		page := get(t, pedantic(reg), format)
		assert.Equal(t, len(names), strings.Count(page, "\nhystrix_command_info{"))
		assert.Equal(t, len(names), strings.Count(page, "\nhystrix_pool_slots_limit{"))
		assert.False(t, strings.Contains(page, "\nforged"))
		assert.False(t, strings.Contains(page, long[:257]))
	}
}

func TestARemovedCommandsSeriesGo(t *testing.T) {
	reg := command.NewRegistry()
	metrics := pedantic(reg)
	_, _ = define(reg, "K").Execute(t.Context(), job{})
	require.Contains(t, get(t, metrics, ""), `command="K"`)
	reg.Remove("K")
	assert.Empty(t, get(t, metrics, ""))
}

func TestScrapesSucceedWhileCommandsComeAndGo(t *testing.T) {
	reg := command.NewRegistry()
	metrics := pedantic(reg)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 300 {
				name := strconv.Itoa(i % 3)
				_, _ = define(reg, name, command.Pool("shared")).Execute(t.Context(), job{})
				reg.Remove(name)
			}
		})
	}
	for range 30 {
		get(t, metrics, "")
	}
	wg.Wait()
}

func TestTwoRegistriesAreToldApartByALabel(t *testing.T) {
	metrics := prometheus.NewPedanticRegistry()
	for _, tenant := range []string{"a", "b"} {
		reg := command.NewRegistry()
		define(reg, "K")
		prometheus.WrapRegistererWith(prometheus.Labels{"tenant": tenant}, metrics).MustRegister(hystrixprom.NewCollector(reg))
	}
	assert.Contains(t, get(t, metrics, ""), "hystrix_command_running{command=\"K\",tenant=\"a\"} 0\nhystrix_command_running{command=\"K\",tenant=\"b\"} 0")
}

func TestNamesFollowTheConventionsAndAreThoseOfTheRules(t *testing.T) {
	reg := command.NewRegistry()
	defineCollapser(reg, "C")
	define(reg, "S", command.Isolation(command.Semaphore))
	problems, err := testutil.GatherAndLint(pedantic(reg))
	require.NoError(t, err)
	assert.Empty(t, problems)

	rules, err := os.ReadFile("alerts.yml")
	require.NoError(t, err)
	page := get(t, pedantic(reg), "")
	for _, name := range regexp.MustCompile(`hystrix_\w+`).FindAllString(string(rules), -1) {
		assert.True(t, strings.Contains(page, "# TYPE "+name+" "), name)
	}
}

func TestANilRegistryIsRefusedAtOnce(t *testing.T) {
	assert.PanicsWithValue(t, "hystrixprom: NewCollector needs a registry, got nil", func() { hystrixprom.NewCollector(nil) })
}

func TestAnAdaptiveLimitShowsItsValueItsWaitersAndWhyItMoved(t *testing.T) {
	for isolation, name := range map[command.Strategy]struct{ limit, waiting, ceiling, reason string }{
		command.Goroutine: {
			`pool_slots_limit{pool="K"}`, `pool_queue_length{pool="K"}`,
			`pool_slots_ceiling{pool="K"}`, `pool_limit_reason{pool="K",reason="%s"}`,
		},
		command.Semaphore: {
			`command_semaphore_limit{command="K"}`, `command_semaphore_queue_length{command="K"}`,
			`command_semaphore_ceiling{command="K"}`, `command_semaphore_limit_reason{command="K",reason="%s"}`,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			reg := command.NewRegistry()
			cmd := define(reg, "K", command.Isolation(isolation), command.ColdBurst(0))
			slots := func() scheduler.PoolStats { return reg.Snapshot().Commands[0].Slots }
			first := slots().Limit
			for range first + 50 {
				cmd.Queue(t.Context(), job{takes: 10 * ms})
			}
			synctest.Wait()
			initial, answers := fmt.Sprintf(name.reason, "initial"), fmt.Sprintf(name.reason, "answers")
			want(t, reg, series{name.limit: float64(first), name.waiting: 50, name.ceiling: 10_000, initial: 1, answers: 0})
			assert.NotContains(t, scrape(t, reg), `pool_queue_limit{pool="K"}`)

			time.Sleep(100 * ms)
			require.Greater(t, slots().Limit, first)
			want(t, reg, series{name.limit: float64(slots().Limit), name.waiting: 0, initial: 0, answers: 1})

			require.NoError(t, reg.Update("K", command.MaxConcurrent(3)))
			want(t, reg, series{name.limit: 3, name.waiting: 0})
			assert.NotContains(t, scrape(t, reg), name.ceiling)
			assert.NotContains(t, scrape(t, reg), answers)
		})
	}
}
