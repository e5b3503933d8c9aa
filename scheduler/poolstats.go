package scheduler

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// PoolStats is a pool's size and load at one moment.
type PoolStats struct {
	Limit, MaxQueue int
	InUse, Queued   int
}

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
	p.mu.Lock()
	defer p.mu.Unlock()
	return PoolStats{Limit: p.limit, MaxQueue: p.maxQueue, InUse: p.inUse, Queued: p.queue.Len()}
}

// Usage returns what the pool has done.
func (p *Pool) Usage() PoolUsage {
	p.mustExist()
	now := clock.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countLocked(now, PoolCounts{PeakInUse: p.inUse})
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

func (p *Pool) countLocked(now clock.Instant, c PoolCounts) {
	p.recent.Newest(now).add(&c)
	p.total.add(&c)
}
