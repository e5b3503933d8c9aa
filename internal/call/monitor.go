package call

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// A Monitor lets a breaker see calls whose functions are still waiting on the dependency,
// which may never end and give their evidence. A nil Monitor counts nothing.
type Monitor struct {
	waiting  atomic.Int64
	marked   atomic.Int64 // those of waiting whose waits had begun by markedAt
	markedAt atomic.Int64 // a clock.Instant
	leases   atomic.Int64 // whose holders are waiting
	answered atomic.Int64 // a clock.Instant
	// timeout is the latest that was met beyond another operator, where a call can't see it as it starts.
	timeout atomic.Int64
}

// Waiting returns how many calls are waiting.
func (m *Monitor) Waiting() int { return int(m.waiting.Load()) }

// Mark singles out the waits that have begun by now, in place of any earlier ones.
func (m *Monitor) Mark() (now clock.Instant) {
	now = clock.Now()
	m.markedAt.Store(int64(now))
	m.marked.Store(m.waiting.Load())
	return now
}

// Marked returns how many of the marked waits go on. One that begins or ends during Mark
// may be miscounted until the next.
func (m *Monitor) Marked() int { return max(0, min(int(m.marked.Load()), m.Waiting())) }

// AnyWaiting reports whether any function or lease is waiting on the dependency.
func (m *Monitor) AnyWaiting() bool { return m.Waiting() > 0 || m.leases.Load() > 0 }

// LastAnswer returns when a stream or a lease last had its first answer.
func (m *Monitor) LastAnswer() clock.Instant { return clock.Instant(m.answered.Load()) }

func (m *Monitor) add(delta int64, began clock.Instant) {
	if m == nil {
		return
	}
	if m.waiting.Add(delta); int64(began) <= m.markedAt.Load() {
		m.marked.Add(delta)
	}
}

// monitorLocked follows any change to what waitingLocked reads. If the call has just
// begun to wait, that was at now.
func (c *Call) monitorLocked(now clock.Instant) {
	if !c.waitingLocked() {
		c.unmonitorLocked()
		return
	}
	if c.monitored {
		return
	}
	if c.monitored = true; now > c.start {
		c.detailLocked().monitoredFrom = now
	}
	c.link.monitor.add(1, max(c.start, c.monitoredFrom))
}

func (c *Call) unmonitorLocked() {
	if c.monitored {
		c.monitored = false
		c.link.monitor.add(-1, max(c.start, c.monitoredFrom))
	}
}

// waitingLocked reports whether a function has yet to give its first value, or has
// outlasted its context. A stream's other pauses may be of any length.
func (c *Call) waitingLocked() bool {
	if c.functions == 0 || c.nested.waiting() {
		return false
	}
	if c.sent == 0 {
		return c.pauses == 0
	}
	w := c.watch.Load()
	return w != nil && w.ended.Load() && (!c.sending || c.satisfied)
}

// leaseWaits is told how many waits a lease had, and how many it has now.
func (m *Monitor) leaseWaits(before, after int) {
	if delta := min(after, 1) - min(before, 1); m != nil && delta != 0 {
		m.leases.Add(int64(delta))
	}
}

func (m *Monitor) answer(now clock.Instant) {
	if m != nil {
		m.answered.Store(int64(now))
	}
}

// AwaitCaller is command.AwaitCaller.
func AwaitCaller(ctx context.Context) (done func()) {
	var resumes []func()
	for c := recordIn(ctx); c != nil; c = c.around() {
		if c.attemptOf() != nil && !c.runningAt(clock.Now()) {
			break // the call has gone on without it
		}
		resumes = append(resumes, c.Root().awaitCaller())
	}
	return sync.OnceFunc(func() {
		for _, resume := range resumes {
			resume()
		}
	})
}

func (c *Call) awaitCaller() (resume func()) {
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end != 0 || c.sent > 0 || c.expiredLocked(now) {
		return func() {}
	}
	c.detailLocked().pauses++
	c.sending = true
	c.parkLocked()
	c.monitorLocked(now)
	return func() {
		now := clock.Now()
		// A caller who has left during the pause never waited on the dependency.
		left := c.runningAt(now) && c.departure(now, true).err != nil
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		c.parkLocked()
		if c.monitorLocked(now); left || c.pauses > 0 || c.end != 0 || c.sent > 0 {
			return
		}
		c.sending, c.queued, c.waited = false, false, now.Sub(c.start)
		if limits := c.link.limits; limits != nil {
			c.deadline = now.Add(limits.first)
		}
		if w := c.watch.Load(); w != nil {
			w.extraLocked().deadline = time.Time{}
			w.armLocked()
		}
	}
}
