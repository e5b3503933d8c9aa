package call

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// End returns when the call was settled. Only the caller's goroutine may ask.
func (c *Call) End() clock.Instant { return c.end }

// Latency returns how long the dependency took to give a settled call its first
// value, or its outcome. It is zero if the function never ran.
func (c *Call) Latency() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.began {
		return 0
	}
	from, until := c.readyLocked(), c.end
	if c.sent > 0 {
		until = c.firstValue
	}
	return until.Sub(from) - c.nested.within(from, until)
}

// Plain reports whether a settled call's events and run time are all there is to report.
func (c *Call) Plain() bool { return c.plain }

// Began reports whether the function of a settled call was started.
func (c *Call) Began() bool { return c.began }

// Fill describes the call as it is at now, except for its names and final error.
func (c *Call) Fill(r *event.Report, now clock.Instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared != nil {
		c.shared.Fill(r, now)
	} else {
		r.Events, r.Cause = c.Events(), c.cause
		if r.Events.Has(event.Emit) {
			r.Values = c.sent
		}
		r.FallbackValues = c.fallbackSent
		r.Retries, r.Hedges = int(c.retries), int(c.hedges)
		r.Ran = c.began
		if r.Ran && c.end != 0 && !c.leased {
			r.RunTime = c.end.Sub(c.readyLocked())
		} else if r.Ran {
			r.RunTime = now.Sub(c.readyLocked())
		}
	}
	r.Left = c.left || r.Events.Has(event.Cancelled)
	r.Collapsed, r.Total = int(c.keys), now.Sub(c.start)
}
