package behavior

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A layer is an operator from one of the tables below, with its argument.
type layer struct {
	Name string
	Span time.Duration
}

type layerTable map[string]func(o source, d time.Duration, own layerSlots) source

// layerSlots are for the operators that need some. There are always enough.
type layerSlots struct {
	pool      *scheduler.Pool
	semaphore *scheduler.Semaphore
}

func newLayerSlots() layerSlots {
	return layerSlots{scheduler.NewPool(10_000, 0), scheduler.NewSemaphore(10_000)}
}

func (s layerSlots) taken() int { return s.pool.Stats().InUse + s.semaphore.InUse() }

func (l layer) apply(o source, own layerSlots) source {
	for _, table := range []layerTable{inlineLayers, handoffLayers, activeLayers} {
		if operator := table[l.Name]; operator != nil {
			return operator(o, l.Span, own)
		}
	}
	panic("no operator " + l.Name)
}

// stack draws up to four operators.
func (d plotter) stack(tables ...layerTable) []layer {
	var names []string
	for _, table := range tables {
		names = append(names, slices.Sorted(maps.Keys(table))...)
	}
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) layer {
		d := plotter{t, d.dust}
		// A remainder is fair to every name, where rapid favours the first.
		return layer{names[rapid.Uint32().Draw(t, "operator")%uint32(len(names))], d.span("span", 3, 25)}
	}), 1, 4).Draw(d.T, "stack")
}

func plainLayer(operator func(source) source) func(source, time.Duration, layerSlots) source {
	return func(o source, _ time.Duration, _ layerSlots) source { return operator(o) }
}

func acceptAll(o source) source { return o.Filter(func(string) bool { return true }) }

func passThrough(o source) source { return observable.Relay(o.Run) }

func deriving(derive func(context.Context) (context.Context, context.CancelFunc)) func(source) source {
	return func(o source) source {
		return observable.Relay(func(ctx context.Context, next func(string) bool) error {
			ctx, cancel := derive(ctx)
			defer cancel()
			return o.Run(ctx, next)
		})
	}
}

func startingAfter(d time.Duration, o source) source {
	return observable.ConcatMap(observable.Timer(d), func(int) source { return o })
}

// inlineLayers change nothing, and run their source on the subscriber's goroutine.
var inlineLayers = layerTable{
	"itself":           plainLayer(func(o source) source { return o }),
	"Filter":           plainLayer(acceptAll),
	"Relay":            plainLayer(passThrough),
	"Relay WithCancel": plainLayer(deriving(context.WithCancel)),
	"Relay WithValue": plainLayer(deriving(func(ctx context.Context) (context.Context, context.CancelFunc) {
		return context.WithValue(ctx, layer{}, 1), func() {}
	})),
	"Relay WithTimeout": plainLayer(deriving(func(ctx context.Context) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, time.Hour)
	})),
	"Map there and back": plainLayer(func(o source) source {
		bytes := observable.Map(o, func(v string) []byte { return []byte(v) })
		return observable.Map(bytes, func(v []byte) string { return string(v) })
	}),
	"Defer":              plainLayer(func(o source) source { return observable.Defer(func() source { return o }) }),
	"Retry(0)":           plainLayer(func(o source) source { return o.Retry(0) }),
	"Repeat(1)":          plainLayer(func(o source) source { return o.Repeat(1) }),
	"Take(many)":         plainLayer(func(o source) source { return o.Take(1000) }),
	"Concat(Empty)":      plainLayer(func(o source) source { return observable.Concat(observable.Empty[string](), o) }),
	"resume with Throw":  plainLayer(func(o source) source { return o.OnErrorResumeNext(observable.Throw[string]) }),
	"Timeout(long)":      plainLayer(func(o source) source { return o.Timeout(time.Hour) }),
	"scheduler.Retry(0)": plainLayer(func(o source) source { return scheduler.Retry(o, scheduler.RetryPolicy{}) }),
	"RateLimit": plainLayer(func(o source) source {
		return scheduler.RateLimit(o, scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 1, Burst: 10_000}))
	}),
	"Protect": plainLayer(func(o source) source {
		settings := breaker.Defaults()
		settings.ErrorPercent = 101
		return breaker.Protect(o, breaker.New(settings))
	}),
	"Limit": func(o source, _ time.Duration, own layerSlots) source { return scheduler.Limit(o, own.semaphore) },
}

// handoffLayers change nothing either, but run their source on another goroutine.
var handoffLayers = layerTable{
	"Merge(Empty)": plainLayer(func(o source) source { return observable.Merge(o, observable.Empty[string]()) }),
	"Amb(Never)":   plainLayer(func(o source) source { return observable.Amb(o, observable.Never[string]()) }),
	"Hedge(late)": plainLayer(func(o source) source {
		return scheduler.Hedge(o, scheduler.HedgePolicy[string]{Delay: time.Hour})
	}),
	"Bulkhead":    func(o source, _ time.Duration, own layerSlots) source { return scheduler.Bulkhead(o, own.pool) },
	"SubscribeOn": func(o source, _ time.Duration, own layerSlots) source { return scheduler.SubscribeOn(o, own.pool) },
}

// activeLayers change values, errors or times, or subscribe again.
var activeLayers = layerTable{
	"Map":           plainLayer(func(o source) source { return observable.Map(o, func(v string) string { return v + "!" }) }),
	"Filter(odd)":   plainLayer(func(o source) source { return o.Filter(func(v string) bool { return len(v)%2 == 1 }) }),
	"Take(1)":       plainLayer(func(o source) source { return o.Take(1) }),
	"TakeLast(1)":   plainLayer(func(o source) source { return o.TakeLast(1) }),
	"Retry(1)":      plainLayer(func(o source) source { return o.Retry(1) }),
	"Repeat(2)":     plainLayer(func(o source) source { return o.Repeat(2) }),
	"Concat(Just)":  plainLayer(func(o source) source { return observable.Concat(observable.Just("first"), o) }),
	"Concat(Throw)": plainLayer(func(o source) source { return observable.Concat(o, observable.Throw[string](errBoom)) }),
	"OnErrorReturn": plainLayer(func(o source) source { return o.OnErrorReturn(func(error) string { return "resumed" }) }),
	"wrap errors": plainLayer(func(o source) source {
		return o.OnErrorResumeNext(func(err error) source { return observable.Throw[string](fmt.Errorf("wrapped: %w", err)) })
	}),
	"command.Fallback": plainLayer(func(o source) source {
		return command.Fallback(o, func(error) source { return observable.Just("stand-in") }, nil)
	}),
	"Delay":   func(o source, d time.Duration, _ layerSlots) source { return o.Delay(d) },
	"Timeout": func(o source, d time.Duration, _ layerSlots) source { return o.Timeout(d) },
	"Merge":   func(o source, d time.Duration, _ layerSlots) source { return observable.Merge(o, startingAfter(d, o)) },
	"Amb":     func(o source, d time.Duration, _ layerSlots) source { return observable.Amb(o, startingAfter(d, o)) },
	"scheduler.Retry": func(o source, d time.Duration, _ layerSlots) source {
		return scheduler.Retry(o, scheduler.RetryPolicy{Retries: 1, Backoff: scheduler.Backoff{First: d}, Budget: scheduler.NewBudget(0, 10_000)})
	},
	"Hedge": func(o source, d time.Duration, _ layerSlots) source {
		return scheduler.Hedge(o, scheduler.HedgePolicy[string]{Delay: d, Budget: scheduler.NewBudget(0, 10_000)})
	},
}
