package chain

import (
	"slices"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A run is one call on its way through a plan, with those who are told when it is over.
type run struct {
	plan  *plan
	call  *call.Call
	key   *keyEntry // nil unless the command has keys
	watch *reporter // nil unless a hook or a log is watching
}

// A reporter is the view that hooks and logs have of a call.
type reporter struct {
	plan   *plan
	call   *call.Call
	final  atomic.Pointer[event.Report]
	hooked bool
	ends   []func(event.Report)
	log    *scope.Scope
	place  int
}

// Report describes the call so far.
func (w *reporter) Report() (r event.Report) {
	if final := w.final.Load(); final != nil {
		return *final
	}
	w.plan.describe(w.call, &r, clock.Now())
	return r
}

func (p *plan) describe(c *call.Call, r *event.Report, now clock.Instant) {
	c.Fill(r, now)
	r.Command, r.Group, r.Pool = p.Listed.Command, p.Listed.Group, p.Listed.Pool
}

// execute runs the chain and reports the call, however it ends.
func (r *run) execute(next func(call.Value) bool) (err error) {
	err = call.ErrUnwound // stands if the chain never returns
	defer func() { r.finish(err) }()
	r.begin()
	if err := r.call.Err(); err != nil {
		return r.call.Settle(err)
	}
	return r.plan.link.Run(r.call, next)
}

func (r *run) begin() {
	c := r.call
	for _, hook := range r.plan.chain.registry.Hooks() {
		w := r.reporter()
		w.hooked = true
		call.Shielded(c.Context, c.Name(), func() {
			ctx, end := hook(c.Context, w)
			if ctx != nil {
				c.Context = ctx
			}
			if end != nil {
				w.ends = append(w.ends, end)
			}
		})
	}
	if !r.plan.Logged {
		return
	}
	if log := scope.From(c.Context); log != nil {
		w := r.reporter()
		w.log, w.place = log, log.Begin(w)
	}
}

func (r *run) reporter() *reporter {
	if r.watch == nil {
		r.watch = &reporter{plan: r.plan, call: r.call}
	}
	return r.watch
}

func (r *run) finish(err error) {
	c := r.call
	c.Unwind()
	plain := c.Plain()
	if !plain {
		c.ResolvePartials(c.Awaited && err != nil && err != call.ErrUnwound) //nolint:errorlint // never wrapped
	}
	if c.Leased() {
		r.finishAfterLease()
		return
	}
	r.key.done()
	// Skip building a Report when no hook, log or subscriber will read it.
	if plain && r.watch == nil && !r.plan.chain.registry.CallFeed.Watched() {
		switch c.Events() {
		case 1 << event.Success:
			r.plan.Meter.RecordSuccess(c.End(), c.End().Sub(c.Start()))
			return
		case 1<<event.ShortCircuited | 1<<event.FallbackSuccess:
			r.plan.Meter.RecordShed(clock.Now())
			c.Unseen = r.key == nil
			return
		}
	}
	r.report(err)
}

// finishAfterLease counts the lease as running, in place of the function.
func (r run) finishAfterLease() {
	r.plan.Meter.Enter(r.call.Start())
	r.call.AfterLease(func(err error) {
		r := r // so that the closure holds a copy, and not a second allocation
		r.plan.Meter.Exit()
		if r.call.NeedsFallback() {
			err = newError(r.call.Failure(err, nil))
		}
		r.key.done()
		r.report(err)
	})
}

func (r *run) report(err error) {
	c, calls := r.call, &r.plan.chain.registry.CallFeed
	now := c.End()
	if c.Events() != 1<<event.Success {
		now = clock.Now()
	}
	report := event.Report{Err: err}
	r.plan.describe(c, &report, now)
	r.plan.Meter.Record(now, &report)
	if calls.Watched() {
		calls.Publish(metrics.Call{Report: report, Time: now.Time()})
	}
	if r.watch != nil {
		r.watch.end(report)
	}
}

func (w *reporter) end(report event.Report) {
	if w.log != nil {
		w.log.End(w.place, &report)
	}
	if !w.hooked {
		return
	}
	final := report // only a hook's view outlives the call
	w.final.Store(&final)
	for _, end := range slices.Backward(w.ends) {
		call.Shielded(w.call.Context, w.call.Name(), func() { end(report) })
	}
}
