package hystrixotel_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/contrib/hystrixotel"
)

// A measured is a rig whose metrics can be collected.
type measured struct {
	*rig
	reader *sdkmetric.ManualReader
	stop   func() error
}

func measure(r *rig) *measured {
	m := &measured{rig: r, reader: sdkmetric.NewManualReader()}
	var err error
	m.stop, err = hystrixotel.Measure(r.reg, sdkmetric.NewMeterProvider(sdkmetric.WithReader(m.reader)))
	require.NoError(r, err)
	return m
}

func (m *measured) collect() map[string]metricdata.Metrics {
	var collected metricdata.ResourceMetrics
	require.NoError(m, m.reader.Collect(m.Context(), &collected))
	all := map[string]metricdata.Metrics{}
	for _, scope := range collected.ScopeMetrics {
		for _, data := range scope.Metrics {
			all[strings.TrimPrefix(data.Name, "hystrix.")] = data
		}
	}
	return all
}

// series returns the sums and gauges as "name{key=value,key=value}", without "hystrix.".
func (m *measured) series() map[string]float64 {
	all := map[string]float64{}
	for name, data := range m.collect() {
		sum, _ := data.Data.(metricdata.Sum[float64])
		gauge, _ := data.Data.(metricdata.Gauge[float64])
		for _, p := range append(sum.DataPoints, gauge.DataPoints...) {
			all[name+"{"+strings.ReplaceAll(p.Attributes.Encoded(attribute.DefaultEncoder()), "hystrix.", "")+"}"] = p.Value
		}
	}
	return all
}

func (m *measured) histogram(name string) metricdata.HistogramDataPoint[float64] {
	points := m.collect()[name].Data.(metricdata.Histogram[float64]).DataPoints
	require.Len(m, points, 1)
	return points[0]
}

func TestMetricsCountCallsAndTimeThoseThatRan(t *testing.T) {
	eachWay(t, func(r *rig) {
		m, ctx := measure(r), request.NewScope(r.ctx)
		cmd := r.define("K", command.VolumeThreshold(2)).WithFallback(r.fallback(job{takes: 40 * ms}))
		assert.Subset(r, m.series(), map[string]float64{"command.calls{call.outcome=timeout,command.name=K}": 0})
		for range 3 {
			call(ctx, r, cmd.WithCacheKey(func(job) string { return "" }), job{takes: 10 * ms})
		}
		call(ctx, r, cmd, job{20 * ms, errBoom})
		call(ctx, r, cmd, job{})

		info := "command.info{command.isolation=goroutine,command.name=K,group.name=K,pool.name=K}"
		if r.isolation == command.Semaphore {
			info = "command.info{command.isolation=semaphore,command.name=K,group.name=K}"
		}
		assert.Subset(r, m.series(), map[string]float64{
			"command.calls{call.outcome=success,command.name=K}":         1,
			"command.calls{call.outcome=cached,command.name=K}":          2,
			"command.calls{call.outcome=failure,command.name=K}":         1,
			"command.calls{call.outcome=short_circuited,command.name=K}": 1,
			"command.fallbacks{command.name=K,fallback.result=success}":  2,
			"circuit.status{circuit.state=open,command.name=K}":          1,
			"circuit.status{circuit.state=closed,command.name=K}":        0,
			"command.timeout{command.name=K}":                            1,
			info:                                                         1,
		})

		own := r.reg.Snapshot().Commands[0]
		run, total := m.histogram("command.run.duration"), m.histogram("command.call.duration")
		assert.InDelta(r, 0.03, run.Sum, 1e-9)
		assert.InDelta(r, 0.07, total.Sum, 1e-9)
		assert.EqualValues(r, 2, total.Count)
		var atMost uint64
		for i, bucket := range own.RunTimeHistogram.Buckets {
			atMost += run.BucketCounts[i]
			assert.InDelta(r, bucket.AtMost.Seconds(), run.Bounds[i], 0)
			assert.EqualValues(r, bucket.Count, atMost, "the same as the registry's own, up to %v", bucket.AtMost)
		}
	})
}

func TestAnAdaptiveLimitShowsItsValueItsWaitersAndWhyItMoved(t *testing.T) {
	for isolation, want := range map[command.Strategy]map[string]float64{
		command.Goroutine: {
			"pool.slot.limit{pool.name=K}": 2, "pool.slot.ceiling{pool.name=K}": 2, "pool.queue.usage{pool.name=K}": 3,
			"pool.limit_reason{limit.reason=initial,pool.name=K}": 1, "pool.limit_reason{limit.reason=congested,pool.name=K}": 0,
		},
		command.Semaphore: {
			"command.semaphore.limit{command.name=K}": 2, "command.semaphore.ceiling{command.name=K}": 2,
			"command.semaphore.queue.usage{command.name=K}":                       3,
			"command.semaphore.limit_reason{command.name=K,limit.reason=initial}": 1,
		},
	} {
		oneWay(t, "Execute", isolation, func(r *rig) {
			m, cmd := measure(r), r.define("K", command.ConcurrencyCeiling(2))
			for range 5 {
				cmd.Queue(r.ctx, job{takes: 10 * ms})
			}
			time.Sleep(ms)
			assert.Subset(r, m.series(), want)
			time.Sleep(time.Second)
		})
	}
}

func TestAnExemplarLeadsToTheCommandsSpan(t *testing.T) {
	oneWay(t, "Execute", command.Goroutine, func(r *rig) {
		m := measure(r)
		call(r.ctx, r, r.define("K"), job{})
		span, _ := r.last("K")
		id, exemplars := span.SpanContext().SpanID(), m.histogram("command.run.duration").Exemplars
		require.Len(r, exemplars, 1)
		assert.Equal(r, id[:], exemplars[0].SpanID)
	})
}

func TestMetricsFollowTheNamingConventions(t *testing.T) {
	oneWay(t, "Execute", command.Goroutine, func(r *rig) {
		m := measure(r)
		call(r.ctx, r, r.define("K"), job{})
		r.collapser()
		all := m.collect()
		require.Greater(r, len(all), 20)
		for name, data := range all {
			assert.Regexp(r, `^hystrix(\.[a-z]+(_[a-z]+)*)+$`, data.Name)
			assert.NotRegexp(r, `total$|seconds`, name)
			assert.Regexp(r, `^(s|1|\{[a-z]+\})$`, data.Unit, name)
			assert.NotEmpty(r, data.Description, name)
			if sum, ok := data.Data.(metricdata.Sum[float64]); ok && data.Unit != "s" && name != "circuit.status" {
				assert.Equal(r, sum.IsMonotonic, strings.HasSuffix(name, "s"), "counters are plural, and only they: %s", name)
			}
		}
	})
}

func TestMetricsOfARemovedCommandGo(t *testing.T) {
	oneWay(t, "Execute", command.Goroutine, func(r *rig) {
		m := measure(r)
		call(r.ctx, r, r.define("K\xff"), job{})
		require.Contains(r, m.series(), `command.running{command.name="K\\xff"}`)
		r.reg.Remove("K\xff")
		assert.Empty(r, m.series())
	})
}

func TestNothingIsMeasuredAfterStop(t *testing.T) {
	oneWay(t, "Execute", command.Goroutine, func(r *rig) {
		m, cmd := measure(r), r.define("K")
		call(r.ctx, r, cmd, job{})
		require.NotEmpty(r, m.series())
		require.NoError(r, m.stop())
		require.NoError(r, m.stop())
		call(r.ctx, r, cmd, job{takes: time.Millisecond})
		assert.Empty(r, m.series())
		assert.EqualValues(r, 1, m.histogram("command.run.duration").Count)
	})
}

// These refuse one kind of instrument.
type (
	refusingProvider struct{ noop.MeterProvider }
	refusingMeter    struct{ noop.Meter }
)

func (refusingProvider) Meter(string, ...metric.MeterOption) metric.Meter { return refusingMeter{} }

func (refusingMeter) Float64ObservableGauge(string, ...metric.Float64ObservableGaugeOption) (metric.Float64ObservableGauge, error) {
	return nil, errBoom
}

func TestAProvidersErrorNamesTheMetric(t *testing.T) {
	_, err := hystrixotel.Measure(command.NewRegistry(), refusingProvider{})
	require.ErrorIs(t, err, errBoom)
	assert.ErrorContains(t, err, "hystrixotel: hystrix.command.peak_running: ")
}

func TestMetricsOfACollapser(t *testing.T) {
	oneWay(t, "Execute", command.Goroutine, func(r *rig) {
		m, c := measure(r), r.collapser()
		c.Queue(r.ctx, 1)
		c.Queue(r.ctx, 2)
		assert.Subset(r, m.series(), map[string]float64{"collapser.waiting{collapser.name=C}": 2})
		time.Sleep(time.Second)
		assert.Subset(r, m.series(), map[string]float64{
			"collapser.calls{collapser.name=C}":     2,
			"collapser.batches{collapser.name=C}":   1,
			"collapser.call.time{collapser.name=C}": 0.03,
		})
	})
}
