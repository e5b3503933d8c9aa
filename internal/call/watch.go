package call

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A watch ends the function's context on time, and holds how it ended. The call's
// mutex guards it.
type watch struct {
	signal
	appointment
	call     *Call
	returned clock.Instant // when the function did, if that ended it; set before ended
	unfollow func() bool
	extra    *extra
}

// extra is what few watches need.
type extra struct {
	result   error // what the function returned
	deadline time.Time
}

func (w *watch) extraLocked() *extra {
	if w.extra == nil {
		w.extra = new(extra)
	}
	return w.extra
}

// watched returns the call's watch, making it if need be. With attended, the caller
// promises to settle the call when its own context ends, so nobody need follow that.
func (c *Call) watched(attended bool) *watch {
	if w := c.watch.Load(); w != nil {
		return w
	}
	w, gone := &watch{call: c, signal: signal{mu: &c.mu, done: make(chan struct{})}}, c.Err() != nil
	w.owner = w
	var unfollow func() bool
	if !attended && !gone && c.Done() != nil {
		unfollow = context.AfterFunc(c.Context, w.follow)
	}
	now := c.start // recent enough for a function that has yet to start
	if !attended {
		now = clock.Now()
	}
	left := c.leaving(gone)

	c.mu.Lock()
	if other := c.watch.Load(); other != nil {
		c.mu.Unlock()
		if unfollow != nil {
			unfollow()
		}
		return other
	}
	w.unfollow = unfollow
	var rest aftermath
	switch {
	case c.end != 0 || c.satisfied:
		rest = w.endLocked(c.endingLocked(left))
	case gone:
		rest = w.endLocked(left)
	case w.ended.Load():
	case c.expiredLocked(now):
		c.timedOut = true
		rest = w.endLocked(c.endingLocked(left))
	default:
		w.armLocked()
	}
	c.watch.Store(w)
	c.mu.Unlock()
	rest.run()
	return w
}

// leaving returns how the caller's context has ended, if it is gone.
func (c *Call) leaving(gone bool) ending {
	if !gone {
		return ending{context.DeadlineExceeded, context.DeadlineExceeded} // about to, if the clock says so
	}
	return ending{c.Err(), context.Cause(c.Context)}
}

// endingLocked returns how the function's context ends, for a call that is over.
func (c *Call) endingLocked(left ending) ending {
	switch {
	case c.timedOut:
		_, cause := c.limitLocked()
		return ending{context.DeadlineExceeded, cause}
	case c.satisfied:
		return ending{context.Canceled, stream.ErrEnough}
	case c.left:
		return left
	}
	return ending{}
}

// endLocked ends the context, unless it has ended.
func (w *watch) endLocked(e ending) (rest aftermath) {
	if w.ended.Load() {
		return rest
	}
	w.call.link.alarm.cancel(&w.appointment)
	rest = w.signal.endLocked(e)
	rest.unfollow = w.unfollow
	if c := w.call; c.functions > 0 && c.sent > 0 {
		c.monitorLocked(clock.Now())
	}
	return rest
}

// follow ends the context as the caller's has ended.
func (w *watch) follow() {
	if w.ended.Load() {
		return
	}
	left := w.call.leaving(true)
	w.mu.Lock()
	rest := w.endLocked(left)
	w.mu.Unlock()
	rest.run()
}

func (w *watch) armLocked() {
	if c := w.call; !c.sending && !w.ended.Load() {
		c.link.alarm.ringBy(&w.appointment, c.deadline)
	}
}

func (w *watch) ring() {
	c, now := w.call, clock.Now()
	var rest aftermath
	c.mu.Lock()
	if w.armed = false; c.expiredLocked(now) && !w.ended.Load() {
		c.timedOut = true
		rest = w.endLocked(c.endingLocked(ending{}))
	} else {
		w.armLocked()
	}
	c.mu.Unlock()
	rest.run()
}
