package storm

import (
	"context"
	"errors"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

var errRefused = command.Reject(errors.New("refused"))

type results = observable.Observable[result]

// An operator is a user's. Each job brings its own.
type operator struct {
	apply func(o results, pause time.Duration) results
	lossy bool // it may drop a value that it has been given
}

func unchanged(o results, _ time.Duration) results { return o }

var operators = []operator{
	{apply: unchanged},
	{apply: func(o results, _ time.Duration) results { return o.Filter(func(result) bool { return true }) }},
	{apply: func(o results, _ time.Duration) results { return o.Retry(1) }},
	{apply: func(results, time.Duration) results { return observable.Throw[result](errRefused) }},
	{apply: func(o results, _ time.Duration) results {
		return observable.Relay(func(ctx context.Context, next func(result) bool) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return o.Run(ctx, next)
		})
	}},
	{apply: func(o results, _ time.Duration) results {
		return observable.Create(func(ctx context.Context, next func(result) bool) error {
			return o.Run(context.WithoutCancel(ctx), next)
		})
	}},
	{lossy: true, apply: func(o results, _ time.Duration) results { return o.DoOnNext(func(result) { panic("operator") }) }},
	{lossy: true, apply: func(o results, pause time.Duration) results { return o.Timeout(2 * pause) }},
	{lossy: true, apply: func(o results, pause time.Duration) results { return o.Delay(pause) }},
	{lossy: true, apply: func(o results, _ time.Duration) results { return observable.Amb(o, o) }},
	{lossy: true, apply: func(o results, pause time.Duration) results {
		return scheduler.Hedge(o, scheduler.HedgePolicy[result]{Delay: pause})
	}},
}

func operate(j *job, o results) results { return j.operator.apply(o, j.operatorPause) }
