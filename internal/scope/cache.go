package scope

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/cancel"
	"github.com/rxhystrix/hystrix/internal/clock"
)

// An Entry is a run that the calls with one cache key share.
type Entry struct {
	// Until is for the first caller to set before it starts the run. See [WantedUntil].
	Until clock.Instant

	work    Work
	key     any
	failure Failure

	// The scope's mutex guards the rest.
	run       any         // what the first caller made
	stop      cancel.Func // nil once the run is over
	callers   int
	abandoned bool
}

// Join adds a caller to the entry for key, and the caller must later Leave it. If
// there is none, or it failed before retry, one is made, with first true. Its run comes
// from create, which is given the context for the work: that has the values of ctx, and
// ends only when every caller has left. Then joined is given the run. Both functions
// are called under the lock.
//
// Join returns nil to a call that would wait on itself, because the entry's own
// run has made it, directly or through other work.
func (s *Scope) Join(ctx context.Context, key any, retry Moment, create func(context.Context) any, joined func(run any)) (e *Entry, first bool) {
	inside := s.WorkOf(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e = s.entries[key]; e == nil || e.failure.Before(retry) {
		e, first = &Entry{work: Work{scope: s}, key: key}, true
		ctx, e.stop = e.work.Context(ctx, &e.Until)
		e.run = create(ctx)
		if s.entries == nil {
			s.entries = make(map[any]*Entry)
		}
		s.entries[key] = e
	}
	if !inside.awaitLocked(&e.work) {
		return nil, false
	}
	e.callers++
	joined(e.run)
	return e, first
}

// Leave takes a caller away. If it was the last, and the run isn't finished, the
// entry is dropped and the run's context ends with err and cause.
func (e *Entry) Leave(err, cause error) {
	e.work.scope.mu.Lock()
	e.callers--
	last, stop := e.callers == 0 && !e.work.finished, e.stop
	if last {
		e.abandoned = true
		e.dropLocked()
	}
	e.work.scope.mu.Unlock()
	if last {
		stop(err, cause)
	}
}

// Finish marks the run as over, and reports whether anyone can still get its result.
// Later callers are given summary in place of the run.
func (e *Entry) Finish(summary any, err error) (wanted bool) {
	if err != nil {
		e.failure.Note()
	}
	e.work.scope.mu.Lock()
	defer e.work.scope.mu.Unlock()
	e.work.finishLocked()
	e.run, e.stop = summary, nil
	return !e.abandoned
}

// Drop keeps later callers from joining. Those who have joined are not disturbed.
func (e *Entry) Drop() {
	e.work.scope.mu.Lock()
	defer e.work.scope.mu.Unlock()
	e.dropLocked()
}

func (e *Entry) dropLocked() {
	if e.work.scope.entries[e.key] == e {
		delete(e.work.scope.entries, e.key)
	}
}

// Clear drops the entry for key, if there is one.
func (s *Scope) Clear(key any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, key)
}
