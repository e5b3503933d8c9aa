package scope

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/cancel"
	"github.com/rxhystrix/hystrix/internal/clock"
)

// Work is something that several calls of a scope wait for: a cached run or a
// batch. It knows what it waits for itself, so that no call is made to wait in a
// circle. A nil *Work stands for none, and never closes a circle.
type Work struct {
	scope *Scope

	// The scope's mutex guards the rest.
	finished bool
	needs    map[*Work]struct{}
}

type workKey struct{}

// NewWork returns new work in s, or nil if s is nil.
func (s *Scope) NewWork() *Work {
	if s == nil {
		return nil
	}
	return &Work{scope: s}
}

// WorkOf returns the work of s that a call under ctx is a part of, or nil.
func (s *Scope) WorkOf(ctx context.Context) *Work {
	if s == nil {
		return nil
	}
	if c, ok := ctx.Value(workKey{}).(*workContext); ok && c.work != nil && c.work.scope == s {
		return c.work
	}
	return nil
}

// Context returns the context for w to run under. It has the values of ctx, but
// not its deadline, and ends only by the function that is returned. until is what
// [WantedUntil] reports, and must be set before w starts.
func (w *Work) Context(ctx context.Context, until *clock.Instant) (context.Context, cancel.Func) {
	return cancel.WithError(&workContext{context.WithoutCancel(ctx), w, until})
}

type workContext struct {
	context.Context
	work  *Work
	until *clock.Instant
}

func (c *workContext) Value(key any) any {
	if key == (workKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// WantedUntil returns when a caller under ctx, who started at start, is due to leave. Shared
// work has no deadline, since others may join it, so it goes by the callers who began it.
func WantedUntil(ctx context.Context, start clock.Instant) clock.Instant {
	until := clock.Never
	if d, ok := ctx.Deadline(); ok {
		until = clock.At(d)
	}
	if c, ok := ctx.Value(workKey{}).(*workContext); ok && *c.until > start { // or else it has outlived them
		until = min(until, *c.until)
	}
	return until
}

// Await notes that w waits for other. It refuses if other waits for w, or is w.
func (w *Work) Await(other *Work) (ok bool) {
	if w == nil || other == nil {
		return true
	}
	w.scope.mu.Lock()
	defer w.scope.mu.Unlock()
	return w.awaitLocked(other)
}

func (w *Work) awaitLocked(other *Work) bool {
	switch {
	case w == nil, w.finished, other.finished:
		return true
	case other.waitsForLocked(w, map[*Work]bool{}):
		return false
	case w.needs == nil:
		w.needs = make(map[*Work]struct{})
	}
	w.needs[other] = struct{}{}
	return true
}

func (w *Work) waitsForLocked(other *Work, seen map[*Work]bool) bool {
	if w == other {
		return true
	}
	seen[w] = true
	for needed := range w.needs {
		if !seen[needed] && needed.waitsForLocked(other, seen) {
			return true
		}
	}
	return false
}

// Finish marks w as over.
func (w *Work) Finish() {
	if w == nil {
		return
	}
	w.scope.mu.Lock()
	defer w.scope.mu.Unlock()
	w.finishLocked()
}

func (w *Work) finishLocked() { w.finished, w.needs = true, nil }
