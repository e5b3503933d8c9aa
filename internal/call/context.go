package call

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// Run returns the function's context. It ends with the caller's, at the timeout,
// when the subscriber has had enough, and when the call is settled.
func (c *Call) Run() context.Context { return (*runContext)(c) }

// runContext costs nothing until someone waits on it or finds it ended. From then
// on the call has a watch. A hedge attempt's is just the context that it was given.
type runContext Call

// Deadline leaves out a stream's timeouts, which move with each value.
func (r *runContext) Deadline() (time.Time, bool) {
	c := (*Call)(r)
	theirs, ok := c.Deadline()
	if c.isHedgeAttempt() || !c.link.single {
		return theirs, ok
	}
	c.mu.Lock()
	ours := c.deadline
	if c.sending { // the clock is stopped
		ours = clock.Never
	}
	c.mu.Unlock()
	if ours == clock.Never || ok && clock.At(theirs) <= ours {
		return theirs, ok
	}
	w := c.watched(false)
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.extraLocked().deadline.IsZero() {
		w.extra.deadline = ours.Time()
	}
	return w.extra.deadline, true
}

func (r *runContext) Done() <-chan struct{} {
	c := (*Call)(r)
	if c.isHedgeAttempt() {
		return c.Done()
	}
	return c.watched(false).done
}

// Err leaves the caller's context alone once it has its answer: some are recycled.
func (r *runContext) Err() error {
	c := (*Call)(r)
	if c.isHedgeAttempt() {
		return c.Err()
	}
	w := c.watch.Load()
	switch {
	case w == nil && c.runningAt(clock.Now()) && c.Err() == nil:
		return nil
	case w == nil:
		w = c.watched(false)
	case !w.ended.Load() && c.Err() != nil:
		w.follow()
	}
	return w.ending().err
}

// String keeps package fmt from reading the record.
func (r *runContext) String() string { return "hystrix.Call(" + (*Call)(r).Name() + ")" }

func (r *runContext) Value(key any) any {
	if key == (recordKey{}) {
		return (*Call)(r)
	}
	if w := r.watch.Load(); w != nil {
		if v := w.cause(key); v != nil {
			return v
		}
	}
	return r.Context.Value(key)
}

// AfterFunc lets package context derive from this one without a goroutine.
func (r *runContext) AfterFunc(f func()) (stop func() bool) {
	c := (*Call)(r)
	if c.isHedgeAttempt() {
		return context.AfterFunc(c.Context, f)
	}
	return c.watched(false).afterFunc(f)
}

// Discard is how a source hands over a pointer to a value that it made too late to send.
func (r *runContext) Discard(v any) {
	if !r.link.single {
		(*Call)(r).Discard(v)
	}
}

func (c *Call) runningAt(now clock.Instant) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.end == 0 && !c.satisfied && !c.expiredLocked(now)
}
