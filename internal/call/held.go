package call

import (
	"context"
	"slices"
	"time"
)

// A heldContext is the function's context in a held call. It follows the attempt until
// the function returns, and from then on the value that the function gave: it ends
// when that is discarded, or with the lease. The lease's mutex guards it.
type heldContext struct {
	signal
	lease   *Lease
	attempt *Call
	// It follows the attempt's watch, or else a hedge attempt's plain context.
	place    follower
	unfollow func() bool

	value   Value
	partial bool // the value came with an error
}

var released = ending{context.Canceled, context.Canceled}

func (l *Lease) newContext(attempt *Call) *heldContext {
	h := &heldContext{signal: signal{mu: &l.mu, done: make(chan struct{})}, lease: l, attempt: attempt}
	if attempt.isHedgeAttempt() {
		h.unfollow = context.AfterFunc(attempt.Context, h.hear)
		return h
	}
	h.place.listener = h
	if !attempt.watched(attempt == l.call).add(&h.place) {
		h.hear()
	}
	if attempt == l.call {
		l.followCaller() // for the watch too
	}
	return h
}

// hear ends h as its attempt has ended.
func (h *heldContext) hear() {
	run := h.attempt.Run()
	h.end(ending{run.Err(), context.Cause(run)})
}

// returned is given what the function returned. It does nothing on a nil context.
func (h *heldContext) returned(v Value, err error) {
	if h == nil {
		return
	}
	if h.unfollow != nil {
		h.unfollow()
	} else {
		h.attempt.watch.Load().remove(&h.place)
	}
	l := h.lease
	l.mu.Lock()
	keep := v != nil && !l.ended && !l.forfeited
	if keep {
		h.value, h.partial = v, err != nil
		l.contexts = append(l.contexts, h)
	}
	l.mu.Unlock()
	if !keep {
		h.end(released)
	} else if err != nil {
		l.followCaller() // a fallback or a discard may use the value before the lease is open
	}
}

func (h *heldContext) end(e ending) {
	h.mu.Lock()
	rest := h.endLocked(e)
	h.mu.Unlock()
	rest.run()
}

// endContexts ends those that which accepts.
func (l *Lease) endContexts(e ending, which func(*heldContext) bool) {
	for {
		l.mu.Lock()
		i := slices.IndexFunc(l.contexts, which)
		if i < 0 {
			l.mu.Unlock()
			return
		}
		rest := l.contexts[i].endLocked(e)
		l.contexts[i].value = nil // the context may be kept
		l.contexts = slices.Delete(l.contexts, i, i+1)
		l.mu.Unlock()
		rest.run()
	}
}

func (l *Lease) endContextOf(v Value) {
	l.endContexts(released, func(h *heldContext) bool { return h.value == v })
}

// Deadline leaves out the timeout, which doesn't bound the result's life.
func (h *heldContext) Deadline() (time.Time, bool) { return h.lease.call.Deadline() }

func (h *heldContext) Done() <-chan struct{} { return h.done }

func (h *heldContext) Err() error {
	if caller := h.lease.call; !h.ended.Load() && caller.Err() != nil {
		h.end(caller.leaving(true))
	}
	return h.ending().err
}

func (h *heldContext) Value(key any) any {
	if key == (recordKey{}) {
		return h.attempt
	}
	if v := h.cause(key); v != nil {
		return v
	}
	return h.attempt.Value(key)
}

// AfterFunc lets package context derive from this one without a goroutine.
func (h *heldContext) AfterFunc(f func()) (stop func() bool) { return h.afterFunc(f) }

// String keeps package fmt from reading the record.
func (h *heldContext) String() string { return (*runContext)(h.attempt).String() }
