package call

import "github.com/rxhystrix/hystrix/internal/clock"

// Attend is called before a single call's function is started on another goroutine.
// The caller must then Await it.
func (c *Call) Attend() { c.watched(true) }

// Return gives Await the error with which the function has returned, and ends its context.
func (c *Call) Return(err error) {
	w, e := c.watch.Load(), ending{}
	if w.ended.Load() {
		return
	}
	if c.Err() != nil {
		e = c.leaving(true)
	}
	now := clock.Now()
	c.mu.Lock()
	if !w.ended.Load() {
		if w.returned = now; err != nil {
			w.extraLocked().result = err
		}
	}
	rest := w.endLocked(e)
	c.mu.Unlock()
	rest.run()
}

// Await waits until the function returns, its time runs out, or the caller's context ends.
func (c *Call) Await() error {
	w := c.watch.Load()
	select {
	case <-w.done:
	case <-c.Done():
		w.follow()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case w.returned == 0:
		return w.endingLocked().err
	case w.extra != nil:
		return w.extra.result
	}
	return nil
}

// overAt returns the time to judge the call by. A caller that is slow to get its
// turn must not make a timeout of a function that returned in time.
func (c *Call) overAt() clock.Instant {
	if w := c.watch.Load(); w != nil && w.ended.Load() && w.returned != 0 {
		return w.returned
	}
	return clock.Now()
}
