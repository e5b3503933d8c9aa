package hystrixotel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/internal/figure"
)

// Measure reports the metrics of reg's commands, pools and collapsers to provider,
// until stop is called. Counts run from each definition, and latency from now. After
// [Trace], the latency histograms' exemplars lead to the commands' spans.
//
// The provider keeps reg alive until stop, which a program that has one registry for
// its whole life need not call. On an error nothing is reported.
//
// A histogram is recorded call by call, so it appears with the first call. With cumulative
// temporality the SDK keeps it after its command is removed; every other series goes.
// Counters are read at each collection, so they miss the calls that a command makes between
// the last one and its eviction. Histograms count those too.
//
// A command that is removed or evicted and then comes back goes in another instrumentation
// scope, so that its counters are new series and no delta is negative.
func Measure(reg *command.Registry, provider metric.MeterProvider) (stop func() error, err error) {
	if reg == nil || provider == nil {
		return nil, errors.New("hystrixotel: Measure needs a registry and a provider, got nil")
	}
	meters := newMeters(provider)
	l, err := newLatency(meters[:latencyParts])
	if err != nil {
		return nil, fmt.Errorf("hystrixotel: %w", err)
	}
	var registrations []metric.Registration
	stop = func() (err error) {
		l.stopped.Store(true)
		for _, r := range registrations {
			err = errors.Join(err, r.Unregister())
		}
		return err
	}
	shares := &divider{registry: reg}
	for part, meter := range meters {
		registration, err := observe(meter, func() *metrics.Snapshot { return shares.read(part) })
		if err != nil {
			return nil, errors.Join(fmt.Errorf("hystrixotel: %w", err), stop())
		}
		registrations = append(registrations, registration)
	}
	reg.Use(l.hook)
	return stop, nil
}

var figures = append(figure.All(), figure.Times()...)

// observe reads every figure from one snapshot at each collection.
func observe(meter metric.Meter, read func() *metrics.Snapshot) (metric.Registration, error) {
	instruments, all := make([]metric.Float64Observable, len(figures)), make([]metric.Observable, len(figures))
	for i, f := range figures {
		instrument, err := newInstrument(meter, f)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.OTel, err)
		}
		instruments[i], all[i] = instrument, instrument
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		snapshot := read()
		for i, f := range figures {
			f.Read(snapshot, func(value float64, labels ...string) {
				o.ObserveFloat64(instruments[i], value, attributes(f.Labels, labels))
			})
		}
		return nil
	}, all...)
}

func newInstrument(meter metric.Meter, f figure.Figure) (metric.Float64Observable, error) {
	unit, help := metric.WithUnit(f.Unit), metric.WithDescription(f.Help)
	switch f.Kind {
	case figure.Counter:
		return meter.Float64ObservableCounter(f.OTel, unit, help)
	case figure.Level:
		return meter.Float64ObservableUpDownCounter(f.OTel, unit, help)
	}
	return meter.Float64ObservableGauge(f.OTel, unit, help)
}

func attributes(labels []figure.Name, values []string) metric.MeasurementOption {
	list := make([]attribute.KeyValue, 0, len(labels))
	for i, value := range values {
		if value != "" {
			list = append(list, attribute.String(labels[i].OTel, value))
		}
	}
	return metric.WithAttributeSet(attribute.NewSet(list...))
}
