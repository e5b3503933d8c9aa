package scheduler

import (
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/observable"
)

// A Semaphore is a number of slots. If that is fixed, it has no queue. It is safe for concurrent use.
type Semaphore struct{ gate limit.Gate }

// NewSemaphore returns a semaphore of limit slots. It panics if limit is negative.
func NewSemaphore(limit int) *Semaphore {
	s := new(Semaphore)
	s.Resize(limit)
	return s
}

// NewAdaptiveSemaphore is [NewAdaptivePool] for [Limit].
func NewAdaptiveSemaphore(ceiling int) *Semaphore {
	s := new(Semaphore)
	s.Adapt(ceiling)
	return s
}

// Resize fixes the limit. Slots that are taken stay taken.
func (s *Semaphore) Resize(limit int) {
	need(limit >= 0, "a semaphore's limit must not be negative", limit)
	s.gate.Fix(limit, 0)
}

// Adapt is [Pool.Adapt] for a semaphore.
func (s *Semaphore) Adapt(ceiling int) {
	need(ceiling >= 1, "a semaphore's ceiling must be at least 1", ceiling)
	s.gate.Adapt(ceiling)
}

// TryAcquire takes a slot if one is free.
func (s *Semaphore) TryAcquire() bool { return s.gate.TryAcquire() }

// Release returns a slot that TryAcquire took. It panics if none is taken.
func (s *Semaphore) Release() { s.gate.Release() }

// InUse returns how many slots are taken.
func (s *Semaphore) InUse() int { return s.gate.InUse() }

// Size returns the limit.
func (s *Semaphore) Size() int { return s.gate.Size() }

// Stats returns the semaphore's size and load.
func (s *Semaphore) Stats() PoolStats { return PoolStats(s.gate.Stats()) }

// Limit runs src on the subscriber's goroutine while holding a slot of s. If none is free it
// fails with [ErrRejected]: at once if the limit is fixed, and otherwise after a brief wait.
func Limit[T any](src observable.Observable[T], s *Semaphore) observable.Observable[T] {
	return call.Operator(src, call.Protection{Stage: call.Isolation, Bulkhead: &s.gate, Run: s.isolate})
}

func (s *Semaphore) isolate(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	ticket, passed := s.gate.Pass(c.Start())
	if !passed {
		var err error
		if ticket, _, err = awaitSlot(c, &s.gate, event.SemaphoreRejected); err != nil {
			return err
		}
	}
	return slot{&s.gate, ticket}.runInline(c, &s.gate, inner, next)
}
