package hystrixotel

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/internal/figure"
	measured "github.com/rxhystrix/hystrix/internal/meter"
)

// latencyParts bounds the histograms' memory: with cumulative temporality the SDK never
// lets one go, though its command has.
const latencyParts = 10

// latency is recorded call by call, since OpenTelemetry can't observe a histogram.
type latency struct {
	parts   []histograms
	stopped atomic.Bool

	mu     sync.Mutex // for adding to partOf
	names  int
	partOf sync.Map // of int by command name, for those in all parts but the last
}

type histograms struct{ run, total metric.Float64Histogram }

func newLatency(meters []metric.Meter) (*latency, error) {
	l := new(latency)
	for _, meter := range meters {
		histogram := func(h figure.Histogram) (metric.Float64Histogram, error) {
			return meter.Float64Histogram(h.OTel, metric.WithUnit("s"), metric.WithDescription(h.Help),
				metric.WithExplicitBucketBoundaries(measured.BoundsInSeconds()...))
		}
		run, runErr := histogram(figure.RunTime)
		total, totalErr := histogram(figure.TotalTime)
		if err := errors.Join(runErr, totalErr); err != nil {
			return nil, err
		}
		l.parts = append(l.parts, histograms{run, total})
	}
	return l, nil
}

func (l *latency) hook(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
	if l.stopped.Load() {
		return nil, nil
	}
	return nil, func(r command.Report) {
		if r.Ran {
			h, name := l.parts[l.part(r.Command)], metric.WithAttributeSet(attribute.NewSet(named(figure.Command, r.Command)))
			h.run.Record(ctx, r.RunTime.Seconds(), name)
			h.total.Record(ctx, r.Total.Seconds(), name)
		}
	}
}

// part fills the parts in order. The last takes all further names.
func (l *latency) part(name string) int {
	if part, ok := l.partOf.Load(name); ok {
		return part.(int)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if part, ok := l.partOf.Load(name); ok {
		return part.(int)
	}
	part := l.names / maxSeries
	if part < len(l.parts)-1 {
		l.partOf.Store(name, part)
		l.names++
	}
	return part
}
