// Package hystrixotel gives a registry's calls to OpenTelemetry, as spans and metrics.
//
// Neither holds a caller's input, nor the text of an error, which may quote it.
//
// It uses only OpenTelemetry's API, and the providers that it is given. For the global
// ones, pass otel.GetTracerProvider() and otel.GetMeterProvider().
package hystrixotel

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/internal/figure"
)

const scope = "github.com/rxhystrix/hystrix/contrib/hystrixotel"

// Trace makes an internal span for each call of reg's commands, from the next call on. Call
// it once for a registry. It panics if an argument is nil.
//
// A span is named for its command, and covers the wait for a turn, every attempt and the
// fallback. It is a child of the caller's span, and the parent of those that the function
// and the fallback make, in every mode and isolation.
//
//   - A cache hit has a span with no children, and the outcome of the run that it shared.
//     That run's spans are under the call that started it.
//   - A collapser's batch has one span. In a request scope, that is a child of the first
//     caller's. A batch that may mix requests starts a trace of its own.
//   - A function that outlives its timeout may end its spans after the command's has ended.
//
// To record errors, whose text is left out, add a hook to reg after Trace: its context
// holds the span.
func Trace(reg *command.Registry, provider trace.TracerProvider) {
	if reg == nil || provider == nil {
		panic("hystrixotel: Trace needs a registry and a provider, got nil")
	}
	tracer := provider.Tracer(scope)
	reg.Use(func(ctx context.Context, call command.Call) (context.Context, func(command.Report)) {
		r := call.Report()
		ctx, span := tracer.Start(ctx, figure.Text(r.Command), trace.WithAttributes(names(&r)...))
		return ctx, func(r command.Report) {
			defer span.End()
			if span.IsRecording() {
				describe(span, &r)
			}
		}
	})
}

func names(r *command.Report) []attribute.KeyValue {
	list := []attribute.KeyValue{named(figure.Command, r.Command), named(figure.Group, r.Group)}
	if r.Pool != "" {
		list = append(list, named(figure.Pool, r.Pool))
	}
	return list
}

func named(label figure.Name, name string) attribute.KeyValue {
	return attribute.String(label.OTel, figure.Text(name))
}

func describe(span trace.Span, r *command.Report) {
	outcome := r.Outcome()
	list := []attribute.KeyValue{
		attribute.String(figure.Outcome.OTel, outcome.String()),
		attribute.Bool("hystrix.call.cached", r.Events.Has(command.EventFromCache)),
	}
	if result, ok := figure.Fallbacks.Find(r.Events); ok {
		list = append(list, attribute.String(figure.Fallback.OTel, result))
	}
	if limit, ok := figure.Limits.Find(r.Events); ok {
		list = append(list, attribute.String(figure.Limit.OTel, limit))
	}
	for key, n := range map[string]int{
		"hystrix.retry.count":          r.Retries,
		"hystrix.hedge.count":          r.Hedges,
		"hystrix.value.count":          r.Values,
		"hystrix.fallback.value.count": r.FallbackValues,
		"hystrix.batch.size":           r.Collapsed,
	} {
		if n > 0 {
			list = append(list, attribute.Int(key, n))
		}
	}
	// By the conventions, an error that was handled is none, and nor is a caller's leaving.
	if r.Err != nil && outcome != command.OutcomeCancelled && outcome != command.OutcomeSuccess {
		list = append(list, attribute.String("error.type", outcome.String()))
		span.SetStatus(codes.Error, "")
	}
	span.SetAttributes(list...)
}
