package call

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// A signal is the part of a context that ends. Unlike package context's, it can end
// with any error, and takes no allocation but its channel.
type signal struct {
	mu        *sync.Mutex // its owner's; guards rare and followers
	done      chan struct{}
	rare      *rareSignal
	followers *follower
	ended     atomic.Bool
}

// rareSignal is what few signals need.
type rareSignal struct {
	ending    ending // unless it is the plain one
	withCause context.Context
}

// An ending is the error and cause of a context. Zero stands for the plain one.
type ending struct{ err, cause error }

var plainEnding = ending{context.Canceled, fmt.Errorf(
	"%w: the command's function has returned; for a result that outlives it, use Hold", context.Canceled)}

// A follower is told when a signal ends. They form a list, so that leaving takes no search.
type follower struct {
	listener
	previous, next *follower
	listed         bool
}

// A listener must not block.
type listener interface{ hear() }

type listenerFunc func()

func (f listenerFunc) hear() { f() }

func (s *signal) rareLocked() *rareSignal {
	if s.rare == nil {
		s.rare = new(rareSignal)
	}
	return s.rare
}

// endingLocked returns how the signal has ended.
func (s *signal) endingLocked() ending {
	if s.rare == nil || s.rare.ending.err == nil {
		return plainEnding
	}
	return s.rare.ending
}

// ending returns how the signal has ended, or zero if it hasn't.
func (s *signal) ending() ending {
	if !s.ended.Load() {
		return ending{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endingLocked()
}

// An aftermath is the part of an ending that may run others' code, and so needs no lock.
type aftermath struct {
	unfollow  func() bool
	followers *follower
}

func (a aftermath) run() {
	if a.unfollow != nil {
		a.unfollow()
	}
	for f := a.followers; f != nil; f = f.next {
		f.hear()
	}
}

// endLocked ends the signal, unless it has ended.
func (s *signal) endLocked(e ending) (rest aftermath) {
	if s.ended.Load() {
		return rest
	}
	if e.err != nil {
		s.rareLocked().ending = e
	}
	s.ended.Store(true)
	close(s.done)
	rest.followers, s.followers = s.followers, nil
	return rest
}

// afterFunc calls tell as the signal ends. It is for package context, whose tell never blocks.
func (s *signal) afterFunc(tell func()) (stop func() bool) {
	f := &follower{listener: listenerFunc(tell)}
	if !s.add(f) {
		go tell()
	}
	return func() bool { return s.remove(f) }
}

// add reports whether f will be told, which it won't if the signal has ended.
func (s *signal) add(f *follower) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended.Load() {
		return false
	}
	if f.next = s.followers; f.next != nil {
		f.next.previous = f
	}
	s.followers, f.listed = f, true
	return true
}

func (s *signal) remove(f *follower) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended.Load() || !f.listed {
		return false
	}
	if f.next != nil {
		f.next.previous = f.previous
	}
	if f.previous != nil {
		f.previous.next = f.next
	} else {
		s.followers = f.next
	}
	*f = follower{}
	return true
}

// cause answers context.Cause, which asks Value for a cancelled standard context by a
// key of its own. It returns nil for any other key, or if the signal hasn't ended.
func (s *signal) cause(key any) any {
	if !s.ended.Load() {
		return nil
	}
	s.mu.Lock()
	if s.rareLocked().withCause == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(s.endingLocked().cause)
		s.rare.withCause = ctx
	}
	withCause := s.rare.withCause
	s.mu.Unlock()
	return withCause.Value(key)
}
