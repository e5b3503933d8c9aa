package scheduler

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/rolling"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A Pool is a number of slots with a bounded, first-in-first-out queue for them.
// It is only a limit, and keeps no workers. It is safe for concurrent use.
type Pool struct {
	mu       sync.Mutex
	limit    int
	maxQueue int
	refusal  error // made when it is first needed
	inUse    int
	queue    list.List // of chan struct{}, closed to hand over a slot
	recent   rolling.Window[PoolCounts]
	total    PoolCounts
}

// NewPool returns a pool of limit slots, for which maxQueue more may wait. It
// panics if limit is below 1 or maxQueue is negative.
func NewPool(limit, maxQueue int) *Pool {
	p := new(Pool)
	p.SetWindow(10*time.Second, 10)
	p.Resize(limit, maxQueue)
	return p
}

// mustExist explains a nil pool, which a registry gives for an unknown name.
func (p *Pool) mustExist() {
	if p == nil {
		fault.PoolLookup.Panic()
	}
}

// needPool is mustExist for an operator's argument.
func needPool(operator string, p *Pool) {
	if p == nil {
		need(false, operator+" needs a pool", "<nil>"+fault.PoolLookup.Hint())
	}
}

// Resize changes the limits. Work that is running or queued keeps its place.
func (p *Pool) Resize(limit, maxQueue int) {
	p.mustExist()
	need(limit >= 1, "a pool's limit must be at least 1", limit)
	need(maxQueue >= 0, "a pool's queue size must not be negative", maxQueue)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit, p.maxQueue, p.refusal = limit, maxQueue, nil
	p.admitLocked()
}

// TryAcquire takes a slot if one is free.
func (p *Pool) TryAcquire() bool {
	p.mustExist()
	now := clock.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeLocked(now)
}

// Release returns a slot that TryAcquire took. It panics if none is taken.
func (p *Pool) Release() {
	p.mustExist()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inUse == 0 {
		panic(overRelease)
	}
	p.inUse--
	p.admitLocked()
}

// takeLocked cannot jump the queue, which is empty whenever a slot is free.
func (p *Pool) takeLocked(now clock.Instant) bool {
	if p.inUse >= p.limit {
		return false
	}
	p.inUse++
	p.countLocked(now, PoolCounts{Started: 1, PeakInUse: p.inUse})
	return true
}

func (p *Pool) admitLocked() {
	for p.queue.Len() > 0 && p.takeLocked(clock.Now()) {
		close(p.queue.Remove(p.queue.Front()).(chan struct{}))
	}
}

// enter takes a slot, or a place in the queue to be passed to await, or refuses.
func (p *Pool) enter(now clock.Instant) (place *list.Element, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.takeLocked(now):
		return nil, nil
	case p.queue.Len() >= p.maxQueue:
		p.countLocked(now, PoolCounts{Rejected: 1})
		return nil, p.refusalLocked()
	}
	return p.queue.PushBack(make(chan struct{})), nil
}

func (p *Pool) refusalLocked() error {
	if p.refusal == nil {
		p.refusal = &fault.Limit{
			Kinds:  []error{ErrRejected},
			Text:   fmt.Sprintf("rejected: the pool's limit of %d at once, with %d queued, is reached", p.limit, p.maxQueue),
			Option: "command.MaxConcurrent or command.MaxQueue",
		}
	}
	return p.refusal
}

// await waits in the queue for a slot. If ctx ends it gives up its place.
func (p *Pool) await(ctx context.Context, place *list.Element) error {
	stream.Attached(ctx)
	admitted := place.Value.(chan struct{})
	select {
	case <-admitted:
	case <-ctx.Done():
	}
	err := ctx.Err()
	if err == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-admitted:
		p.inUse--
		p.admitLocked()
	default:
		p.queue.Remove(place)
	}
	return err
}
