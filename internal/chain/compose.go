package chain

import (
	"context"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/internal/substitute"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A plan is a chain as composed for one command, and one version of its settings.
type plan struct {
	*registry.Version
	chain *Chain
	state *registry.Command
	link  *call.Link
	// limits are nil if timeouts are off.
	limits *call.Limits
}

type values = observable.Observable[call.Value]

// compose is how a command runs, from the inside out. It is done once for each
// change of settings; a call's input travels in its record.
func (p *plan) compose(o values, predicates registry.Predicates) values {
	f := &p.chain.functions
	if faults := p.chain.registry.Faults(p.Values); faults != (scheduler.Faults{}) {
		o = scheduler.InjectFaults(o, faults)
	}
	if d := setting.AttemptTimeout.In(p.Values); d > 0 && !p.chain.options.Instance { // an instance has its service's
		o = scheduler.AttemptTimeout(o, d)
	}
	if p.Retries() {
		o = scheduler.Retry(o, p.retryPolicy(predicates.Retry))
	}
	if p.Hedges() {
		o = scheduler.Hedge(o, p.hedgePolicy())
	}
	if p.Pooled {
		o = scheduler.Bulkhead(o, p.Pool())
	} else {
		o = scheduler.Limit(o, p.state.Semaphore)
	}
	if p.limits != nil {
		o = call.Operator(o, p.limits.Protection()) // Observable.Timeout, with limits that a lease shares
	}
	if p.Limiter != nil {
		o = scheduler.RateLimit(o, p.Limiter)
	}
	if f.Operator != nil {
		o = call.Stream[values](call.Through(call.LinkOf(o), f.Operator))
	}
	o = breaker.Protect(o, p.state.Breaker)
	o = call.Operator(o, substitute.Protection(p.fallbackPolicy())) // command.Fallback, with the call's input
	if f.CacheKey != nil && setting.CacheEnabled.In(p.Values) {
		o = call.Operator(o, call.Protection{Stage: call.Cache, Run: p.share})
	}
	return o
}

func (ch *Chain) newPlan(state *registry.Command, ofKey registry.Predicates) *plan {
	p, f := &plan{Version: state.Current(), chain: ch, state: state}, &ch.functions
	if setting.TimeoutEnabled.In(p.Values) {
		p.limits = call.NewLimits(setting.Timeout.In(p.Values), setting.IdleTimeout.In(p.Values), p.IdleSet)
	}
	predicates := ch.registry.Predicates().With(ch.options.Predicates).With(p.FamilyUpdated).With(ofKey).With(p.Updated)
	p.link = call.LinkOf(p.compose(call.Stream[values](f.Run), predicates)).In(&call.Command{
		Name: state.Name(), Single: f.Run.Single(), Instance: ch.options.Instance, ColdBurst: setting.ColdBurst.In(p.Values),
		Limits: p.limits, Alarm: state.Alarm, Running: p.Meter, NewError: newError,
		Answer: predicates.Answer, BadRequest: predicates.BadRequest, Repeatable: f.Repeatable, Discard: f.Discard,
	})
	return p
}

func newError(f fault.Failure) error { return (*command.Error)(&f) }

func (p *plan) fallbackPolicy() substitute.Policy {
	return substitute.Policy{
		Run: p.chain.functions.Fallback, Limit: p.state.Fallbacks,
		Disabled: !setting.FallbackEnabled.In(p.Values), NewError: newError,
	}
}

func (p *plan) retryPolicy(worth func(error) bool) scheduler.RetryPolicy {
	policy := scheduler.RetryPolicy{
		Retries: setting.Retries.In(p.Values),
		Backoff: scheduler.Backoff{
			First:  setting.Backoff.In(p.Values),
			Max:    setting.MaxBackoff.In(p.Values),
			Jitter: setting.Jitter.In(p.Values),
		},
		Budget: p.Budget,
	}
	if worth != nil {
		policy.If = func(err error) (yes bool) {
			call.Shielded(context.Background(), p.state.Name(), func() { yes = worth(err) })
			return yes
		}
	}
	return policy
}

func (p *plan) hedgePolicy() scheduler.HedgePolicy[call.Value] {
	return scheduler.HedgePolicy[call.Value]{
		Delay:      setting.HedgeDelay.In(p.Values),
		Percentile: p.Latency,
		Hedges:     setting.MaxHedges.In(p.Values),
		Budget:     p.Budget,
	}
}
