package scheduler

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/limit"
)

// PoolStats is the size and load of a pool or a semaphore at one moment.
type PoolStats struct {
	// An adaptive Limit includes the streams and leases that have had their first answer,
	// which count only against the ceiling. Its MaxQueue is zero, since time bounds its queue.
	Limit, MaxQueue int
	InUse, Queued   int

	// Adaptive says that the limit is found and not set. If it isn't, the rest are zero.
	Adaptive bool
	Ceiling  int
	Reason   LimitReason // why the limit last moved
	MovedAt  time.Time   // zero if it never has
}

// A LimitReason says why an adaptive limit last moved.
type LimitReason = limit.Reason

// The reasons.
const (
	LimitInitial   = limit.Initial   // it hasn't but for a cold burst, or it went back to its first value when the load turned light
	LimitAnswers   = limit.Answers   // it rose, since calls were answered quickly
	LimitIdle      = limit.Idle      // it fell, since its room went unused
	LimitMeasuring = limit.Measuring // it was cut for a moment, to see whether latency falls
	LimitCongested = limit.Congested // latency did fall, so the limit follows what the dependency can serve
	LimitSlower    = limit.Slower    // latency didn't fall, so it is the new normal and the limit went back
)

// PoolUsage is what a pool has done, lately and in all.
type PoolUsage struct {
	Window        time.Duration // the span of Recent
	Recent, Total PoolCounts
}

// PoolCounts say how a pool has been used.
type PoolCounts struct {
	Started   int64 // slots given out
	Rejected  int64 // work turned away, without hedges that were skipped
	PeakInUse int   // as seen whenever a slot is given out, or the usage is read
}

func (c *PoolCounts) add(other *PoolCounts) {
	c.Started += other.Started
	c.Rejected += other.Rejected
	c.PeakInUse = max(c.PeakInUse, other.PeakInUse)
}

// Stats returns the pool's size and load.
func (p *Pool) Stats() PoolStats {
	p.mustExist()
	return PoolStats(p.gate.Stats())
}

// Usage returns what the pool has done. A pool sees its peak when it gives out a slot and
// when it is read, so it can miss work that began before the window and ended unread.
func (p *Pool) Usage() PoolUsage {
	p.mustExist()
	now := clock.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countLocked(now, PoolCounts{PeakInUse: p.gate.InUse()})
	s := PoolUsage{Window: p.recent.Span(), Total: p.total}
	for _, bucket := range p.recent.All(now) {
		s.Recent.add(bucket)
	}
	return s
}

// SetWindow sets the span of the recent counts, and the number of steps in which it
// moves on. The default is 10 seconds in 10. It panics unless both are positive.
func (p *Pool) SetWindow(span time.Duration, buckets int) {
	p.mustExist()
	need(span > 0, "a pool's window must be positive", span)
	need(buckets > 0, "a pool's window needs at least one bucket", buckets)
	now := clock.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent.Reshape(now, span, buckets, (*PoolCounts).add)
}

func (p *Pool) countStart(now clock.Instant) {
	p.count(now, PoolCounts{Started: 1, PeakInUse: p.gate.InUse()})
}

func (p *Pool) count(now clock.Instant, c PoolCounts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countLocked(now, c)
}

func (p *Pool) countLocked(now clock.Instant, c PoolCounts) {
	p.recent.Newest(now).add(&c)
	p.total.add(&c)
}
