package call

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// Sponsor makes c report on run, a shared run that it has started, until Part.
func (c *Call) Sponsor(run *Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detailLocked().shared = run
	run.events.Store(c.events.Load())
}

// How a caller parts from a shared run.
const (
	Stayed    = iota // it saw the end
	Satisfied        // it had enough
	Left             // its context ended, or its subscriber panicked
)

// Part settles a call that has been following run. One that stayed takes the
// run's events. One that didn't is judged as if it had been the only caller,
// while the run goes on for the others.
func (c *Call) Part(run *Call, how int, gotValue bool) {
	now := clock.Now()
	gone := c.departure(now, false)
	gone.enough = gone.enough || how == Satisfied

	c.mu.Lock()
	defer c.mu.Unlock()
	run.mu.Lock()
	defer run.mu.Unlock()
	sponsor := c.shared != nil
	c.end, c.left = max(now, run.readyLocked()), how == Left
	if sponsor {
		c.waited, c.began = run.readyLocked().Sub(c.start), run.began
		c.sent, c.fallbackSent = run.sent, run.fallbackSent
		c.retries, c.hedges, c.shared = run.retries, run.hedges, nil
		if run.end != 0 {
			c.end = run.end
		}
	}
	satisfied := gone.enough && gotValue
	if how != Stayed && !satisfied && !sponsor {
		c.cause = gone.err
		c.Note(event.Cancelled)
		return
	}

	events, cause := run.Events(), run.cause
	switch {
	case how == Stayed:
	case run.end == 0:
		var e event.Event
		e, cause = gone.verdict(gotValue)
		events |= event.SetOf(e)
	case !satisfied:
		events = events&^fallbackVerdicts | event.SetOf(event.Cancelled)
	case events.Has(event.FallbackEmit):
		events = events&^fallbackVerdicts | event.SetOf(event.FallbackSuccess)
	}
	c.cause = cause
	c.events.Or(uint32(events))
}

var fallbackVerdicts = event.SetOf(event.FallbackSuccess, event.FallbackFailure)

// Summary returns what Part needs of a run that is over, for the callers who come later.
// Unlike the run it has no context, so it keeps nothing of the first caller's alive.
func (c *Call) Summary() *Call {
	s := &Call{Context: context.Background(), link: c.link, detail: &noDetail, start: c.start, end: c.end, cause: c.cause}
	s.events.Store(c.events.Load())
	return s
}
