package scheduler

import (
	"fmt"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/observable"
)

// A Semaphore is a number of slots, with no queue. It is safe for concurrent use.
type Semaphore struct {
	limit, inUse atomic.Int64
	lastRefusal  atomic.Pointer[semaphoreRefusal] // made when it is first needed
}

type semaphoreRefusal struct {
	limit int64
	err   error
}

// NewSemaphore returns a semaphore of limit slots. It panics if limit is negative.
func NewSemaphore(limit int) *Semaphore {
	s := new(Semaphore)
	s.Resize(limit)
	return s
}

// Resize changes the limit. Slots that are taken stay taken.
func (s *Semaphore) Resize(limit int) {
	need(limit >= 0, "a semaphore's limit must not be negative", limit)
	s.limit.Store(int64(limit))
}

func (s *Semaphore) refusal() error {
	r, limit := s.lastRefusal.Load(), s.limit.Load()
	if r == nil || r.limit != limit {
		r = &semaphoreRefusal{limit, &fault.Limit{
			Kinds:  []error{ErrRejected},
			Text:   fmt.Sprintf("rejected: the semaphore's limit of %d at once is reached", limit),
			Option: "command.MaxConcurrent",
		}}
		s.lastRefusal.Store(r)
	}
	return r.err
}

// TryAcquire takes a slot if one is free.
func (s *Semaphore) TryAcquire() bool {
	limit := s.limit.Load()
	for {
		n := s.inUse.Load()
		if n >= limit {
			return false
		}
		if s.inUse.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// Release returns a slot that TryAcquire took. It panics if none is taken.
func (s *Semaphore) Release() {
	if s.inUse.Add(-1) < 0 {
		s.inUse.Add(1)
		panic(overRelease)
	}
}

// InUse returns how many slots are taken.
func (s *Semaphore) InUse() int { return int(s.inUse.Load()) }

// Size returns the limit.
func (s *Semaphore) Size() int { return int(s.limit.Load()) }

// Limit runs src on the subscriber's goroutine while holding a slot of s. If none
// is free it fails at once with [ErrRejected].
func Limit[T any](src observable.Observable[T], s *Semaphore) observable.Observable[T] {
	return call.Operator(src, call.Protection{Stage: call.Isolation, Bulkhead: s, Run: s.isolate})
}

func (s *Semaphore) isolate(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	if !s.TryAcquire() {
		return c.Refuse(event.SemaphoreRejected, s.refusal())
	}
	defer c.ReleaseSlot(s)
	return inner.Run(c, next)
}
