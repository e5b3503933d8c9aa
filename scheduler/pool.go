package scheduler

import (
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/internal/rolling"
)

// A Pool is a number of slots, with a queue for them. It is only a limit, and keeps
// no workers. It is safe for concurrent use.
type Pool struct {
	gate limit.Gate

	mu     sync.Mutex
	recent rolling.Window[PoolCounts]
	total  PoolCounts
}

// NewPool returns a pool of limit slots, for which maxQueue more may wait, first in, first
// out. It panics if limit is below 1 or maxQueue is negative.
func NewPool(limit, maxQueue int) *Pool {
	p := newPool()
	p.Resize(limit, maxQueue)
	return p
}

// NewAdaptivePool returns a pool that finds its own limit, up to ceiling, from how the
// sources that [Bulkhead] runs in it answer. It loses no call to a dependency with room to
// spare. One that is sent more than it can serve is kept busy, and the excess fails with
// [ErrRejected], lowest priority first. It panics if ceiling is below 1.
func NewAdaptivePool(ceiling int) *Pool {
	p := newPool()
	p.Adapt(ceiling)
	return p
}

func newPool() *Pool {
	p := &Pool{gate: limit.Gate{Pool: true}}
	p.SetWindow(10*time.Second, 10)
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

// Resize fixes the limits. Work that is running or queued keeps its place.
func (p *Pool) Resize(limit, maxQueue int) {
	p.mustExist()
	need(limit >= 1, "a pool's limit must be at least 1", limit)
	need(maxQueue >= 0, "a pool's queue size must not be negative", maxQueue)
	p.gate.Fix(limit, maxQueue)
}

// Adapt makes the pool as one from [NewAdaptivePool]. If it is already, it keeps the limit it has found.
func (p *Pool) Adapt(ceiling int) {
	p.mustExist()
	need(ceiling >= 1, "a pool's ceiling must be at least 1", ceiling)
	p.gate.Adapt(ceiling)
}

// TryAcquire takes a slot if one is free.
func (p *Pool) TryAcquire() bool {
	p.mustExist()
	taken := p.gate.TryAcquire()
	if taken {
		p.countStart(clock.Now())
	}
	return taken
}

// Release returns a slot that TryAcquire took. It panics if none is taken.
func (p *Pool) Release() {
	p.mustExist()
	p.gate.Release()
}

// poolSlots is a pool as a call.Bulkhead.
type poolSlots struct{ *Pool }

func (p poolSlots) Park(delta int) { p.gate.Park(delta) }

func (p poolSlots) Pause(mark limit.Mark, admitted clock.Instant) { p.gate.Pause(mark, admitted) }
