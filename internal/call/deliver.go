package call

import (
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// Deliver takes a value from the function and reports whether it should go on.
// The value is sent to next, with the timeout's clock stopped, or kept as the result
// if next is nil, or discarded if it comes too late.
func (c *Call) Deliver(next func(Value) bool, v Value) bool {
	switch {
	case c.isHedgeAttempt():
		c.sent++ // an attempt has only one goroutine
		return next(v)
	case next == nil:
		if c.keepResult(v, false) {
			return true
		}
	case c.pause():
		if !next(v) {
			c.Stop()
			return false
		}
		c.resume()
		return true
	}
	c.Discard(v)
	return false
}

func (c *Call) keepResult(v Value, exit bool) bool {
	c.mu.Lock()
	if exit {
		c.exitLocked()
	}
	wanted := c.end == 0
	if wanted {
		c.result = v
	}
	c.mu.Unlock()
	return wanted
}

// Result returns the value of a single call that is over, or nil.
func (c *Call) Result() Value { return c.result }

// SetResult gives a settled call a value that is not its function's.
func (c *Call) SetResult(v Value) { c.result = v }

// pause stops the clock for a value, unless that is too late to be sent.
func (c *Call) pause() bool {
	if c.Err() != nil {
		return false
	}
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end != 0 || c.expiredLocked(now) {
		return false
	}
	if c.sent == 0 {
		c.detailLocked().firstValue = now
		if c.countsValues() {
			c.Note(event.Emit)
		}
		c.link.monitor.answer(now)
	} else {
		c.gap = max(c.gap, now.Sub(c.resumed))
	}
	c.sent++
	c.sending = true
	c.parkLocked()
	c.unmonitorLocked()
	return true
}

func (c *Call) resume() {
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sending = false
	c.resumed = now
	c.monitorLocked(now)
	if limits := c.link.limits; limits != nil {
		c.deadline = now.Add(limits.idle)
	}
	if w := c.watch.Load(); w != nil {
		w.armLocked()
	}
}

// Stop records that next returned false, and ends the function's context.
func (c *Call) Stop() {
	if c.Err() != nil {
		return
	}
	c.mu.Lock()
	c.satisfied = true
	rest := c.closeWatchLocked(ending{})
	c.mu.Unlock()
	rest.run()
}

// Sent returns how many values the function has sent.
func (c *Call) Sent() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sent
}

// NoteFallbackValue counts a value of a stream's fallback.
func (c *Call) NoteFallbackValue() {
	c.Note(event.FallbackEmit)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detailLocked().fallbackSent++
}
