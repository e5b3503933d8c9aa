package call

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// A Monitor lets a breaker see functions that are still waiting for their first answer,
// which may never end and give their evidence. A nil Monitor counts nothing.
type Monitor struct {
	begun, ended atomic.Int64
	leases       atomic.Int64 // whose holders are waiting
	answered     atomic.Int64 // a clock.Instant
	marked       atomic.Int64 // a clock.Instant; see Mark
	// timeout is the latest that was met beyond another operator, where a call can't see it as it starts.
	timeout atomic.Int64
}

// Waits returns how many waits have begun, and how many have ended.
func (m *Monitor) Waits() (begun, ended int64) {
	ended = m.ended.Load()
	return m.begun.Load(), ended
}

// Mark says that the breaker is watching the waits that began before at.
func (m *Monitor) Mark(at clock.Instant) { m.marked.Store(int64(at)) }

// AnyWaiting reports whether any function or lease is waiting on the dependency.
func (m *Monitor) AnyWaiting() bool {
	begun, ended := m.Waits()
	return begun > ended || m.leases.Load() > 0
}

// LastAnswer returns when a stream or a lease last had its first answer.
func (m *Monitor) LastAnswer() clock.Instant { return clock.Instant(m.answered.Load()) }

func (m *Monitor) begin() {
	if m != nil {
		m.begun.Add(1)
	}
}

func (m *Monitor) end() {
	if m != nil {
		m.ended.Add(1)
	}
}

// pause ends a wait because the function has turned to its caller. Unless the breaker is watching
// that wait, it is taken back instead: a hung server's buffers accept the start of every upload.
func (m *Monitor) pause(began clock.Instant) {
	if m != nil && int64(began) >= m.marked.Load() {
		m.begun.Add(-1)
	} else {
		m.end()
	}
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
	for c := recordIn(ctx); c != nil; c = c.top().relatives().service {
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
	c.link.monitor.pause(c.readyLocked())
	return func() {
		c.link.monitor.begin()
		now := clock.Now()
		// A caller who has left during the pause never waited on the dependency.
		left := c.runningAt(now) && c.departure(now, true).err != nil
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; left || c.pauses > 0 || c.end != 0 || c.sent > 0 {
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
