package meter

import (
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/event"
)

// counts is metrics.Counts without what can be worked out from the rest.
type counts struct {
	events     [event.Count]int64
	cancelled  int64 // the outcome, which the event may not be
	unanswered int64
	peak       int64
}

func (c *counts) record(r *event.Report) {
	if r.Events == 1<<event.Success {
		c.events[event.Success]++
		return
	}
	if r.Events.Has(event.FromCache) {
		c.events[event.FromCache]++
		return
	}
	for e := range r.Events.All() {
		c.events[e] += weight(r, e)
	}
	if r.Outcome() == event.OutcomeCancelled {
		c.cancelled++
	}
	if r.Err != nil && !r.Left {
		c.unanswered++
	}
}

func weight(r *event.Report, e event.Event) int64 {
	switch e {
	case event.Emit:
		return int64(r.Values)
	case event.FallbackEmit:
		return int64(r.FallbackValues)
	case event.Retried:
		return int64(r.Retries)
	case event.Hedged:
		return int64(r.Hedges)
	case event.Collapsed:
		return int64(r.Collapsed)
	}
	return 1
}

func (c *counts) pack(p packed) packed {
	if *c == (counts{}) {
		return p
	}
	var happened event.Set // most events never do, and take no room
	for e, n := range c.events {
		if n != 0 {
			happened |= event.SetOf(event.Event(e))
		}
	}
	p = p.with(int64(happened))
	for e := range happened.All() {
		p = p.with(c.events[e])
	}
	return p.with(c.cancelled, c.unanswered, c.peak)
}

func (c *counts) addPacked(p packed) {
	for len(p) > 0 {
		for e := range event.Set(p.next()).All() {
			c.events[e] += p.next()
		}
		c.cancelled += p.next()
		c.unanswered += p.next()
		c.peak = max(c.peak, p.next())
	}
}

func (c *counts) read() metrics.Counts {
	out := metrics.Counts{Calls: c.events[event.FromCache], Events: c.events, Unanswered: c.unanswered}
	for e, n := range c.events {
		out.Outcomes[event.SetOf(event.Event(e)).Outcome()] += n
	}
	out.Outcomes[event.OutcomePending], out.Outcomes[event.OutcomeCancelled] = 0, c.cancelled
	for _, n := range out.Outcomes {
		out.Calls += n
	}
	return out
}
