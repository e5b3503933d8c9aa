package hystrixotel_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixotel"
)

// hosts returns a function that calls a command which has room for limit keys.
func hosts(t *testing.T, limit int, readers ...sdkmetric.Reader) func(host string, calls int) {
	reg := command.NewRegistry()
	var options []sdkmetric.Option
	for _, reader := range readers {
		options = append(options, sdkmetric.WithReader(reader))
	}
	_, err := hystrixotel.Measure(reg, sdkmetric.NewMeterProvider(options...))
	require.NoError(t, err)
	cmd := hystrix.NewCommand(reg, "K", func(context.Context, string) (int, error) { return 0, nil }).
		WithKey(func(host string) string { return host }, command.MaxKeys(limit))
	return func(host string, calls int) {
		for range calls {
			_, err := cmd.Execute(t.Context(), host)
			require.NoError(t, err)
		}
	}
}

// sums collects once, and adds up each counter, and each histogram's count, by "metric name".
func sums(t *testing.T, reader sdkmetric.Reader) map[string]float64 {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	all := map[string]float64{}
	add := func(metric string, attributes attribute.Set, n float64) {
		require.False(t, attributes.HasValue("otel.metric.overflow"), metric)
		require.GreaterOrEqual(t, n, 0.0, metric)
		name, ok := attributes.Value("hystrix.command.name")
		if !ok {
			name, _ = attributes.Value("hystrix.pool.name")
		}
		all[metric+" "+name.AsString()] += n
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if sum, _ := m.Data.(metricdata.Sum[float64]); sum.IsMonotonic {
				for _, p := range sum.DataPoints {
					add(m.Name, p.Attributes, p.Value)
				}
			}
			histogram, _ := m.Data.(metricdata.Histogram[float64])
			for _, p := range histogram.DataPoints {
				add(m.Name, p.Attributes, float64(p.Count))
			}
		}
	}
	return all
}

func TestDeltasAreExactForAHostThatIsEvictedAndReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delta := sdkmetric.WithTemporalitySelector(func(sdkmetric.InstrumentKind) metricdata.Temporality { return metricdata.DeltaTemporality })
		quick, slow := sdkmetric.NewManualReader(delta), sdkmetric.NewManualReader(delta)
		call := hosts(t, 1, quick, slow)
		for round := range 40 {
			calls := []int{50, 1, 70}[round%3]
			call("a", calls)
			for _, reader := range []sdkmetric.Reader{quick, slow} {
				assert.Subset(t, sums(t, reader), map[string]float64{
					"hystrix.command.calls K/a": float64(calls), "hystrix.pool.starts K/a": float64(calls),
				})
			}
			call("b", 1)
			if round%2 == 0 {
				sums(t, quick) // only this reader sees that it has gone
			}
			time.Sleep(time.Second)
		}
	})
}

func TestEveryLiveCommandIsMeasuredWithinTheSDKsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := sdkmetric.NewManualReader()
		call := hosts(t, 300, reader)
		for host := range 3000 {
			call(strconv.Itoa(host), 1)
			time.Sleep(time.Millisecond)
		}
		all, live := sums(t, reader), 0
		for host := range 3000 {
			name := " K/" + strconv.Itoa(host)
			require.EqualValues(t, 1, all["hystrix.command.run.duration"+name], name)
			if all["hystrix.command.calls"+name] == 1 && all["hystrix.command.runs"+name] == 1 {
				live++
			}
		}
		assert.Equal(t, 300, live)
	})
}
