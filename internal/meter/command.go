// Package meter takes the measurements that package metrics describes.
package meter

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// Windows are the spans of a meter's recent figures, and the steps in which they move.
type Windows struct {
	Counts, Percentiles             time.Duration
	CountBuckets, PercentileBuckets int
	NoPercentiles                   bool
}

// A Command measures one command. It is safe for concurrent use, once it has been
// given its windows.
type Command struct {
	running atomic.Int64
	// Enter needs the lock only to beat the newest bucket's peak, or start a new bucket.
	peak, peakUntil atomic.Int64

	mu sync.Mutex
	// Plain successes and shed calls wait here to be entered together, which costs a third as much.
	pendingUntil clock.Instant // when the newest buckets close; zero if that isn't known
	pendingShed  int64
	pending      [12]time.Duration // the successes' run times
	pendingCount uint8

	noPercentiles      bool
	counts             counts // of the newest bucket
	pastCounts         archive
	expired            int64     // calls in the bucket just before the window
	latencies          latencies // of the newest bucket
	pastLatencies      archive
	total              counts
	runTime, totalTime histogram
	lastFailure        error
	lastFailureAt      clock.Instant
}

// Reshape sets the windows.
func (m *Command) Reshape(w Windows) {
	now := clock.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pastCounts.Span() > 0 {
		m.rollLocked(now, false)
	}
	if m.pastCounts.Span() != w.Counts || m.pastCounts.Width() != w.Counts/time.Duration(w.CountBuckets) {
		m.expired = 0
	}
	m.pastCounts.reshape(now, w.Counts, w.CountBuckets, m.expireLocked)
	m.pastLatencies.reshape(now, w.Percentiles, w.PercentileBuckets, (*packed).empty)
	m.noPercentiles, m.pendingUntil = w.NoPercentiles, 0
	m.peakUntil.Store(int64(m.pastCounts.Closes()))
}

// rollLocked enters what is pending, and moves the windows on to now. A new bucket's peak starts at the functions
// that are still running, with one more if the caller's has only just returned.
func (m *Command) rollLocked(now clock.Instant, returned bool) {
	m.enterPendingLocked()
	if due := m.pastCounts.Closes(); now >= due {
		m.pastCounts.keep(now, m.counts.pack)
		if now.Sub(due) >= m.pastCounts.Span() {
			m.expired = 0
		}
		running := m.running.Load()
		if returned && running < m.counts.peak {
			running++
		}
		m.counts = counts{peak: running}
		m.peak.Store(running)
		m.peakUntil.Store(int64(m.pastCounts.Closes()))
	}
	if now >= m.pastLatencies.Closes() || m.latencies.full() {
		m.pastLatencies.keep(now, m.latencies.pack)
		m.latencies = latencies{}
	}
	m.pendingUntil = min(m.pastCounts.Closes(), m.pastLatencies.Closes())
}

func (m *Command) expireLocked(bucket *packed) {
	var c counts
	c.addPacked(*bucket)
	m.expired = c.read().Calls
	bucket.empty()
}

// Enter counts a function as running, from about now until Exit.
func (m *Command) Enter(now clock.Instant) {
	if n := m.running.Add(1); n > m.peak.Load() || int64(now) >= m.peakUntil.Load() {
		m.raisePeak(now, n)
	}
}

// Exit undoes Enter.
func (m *Command) Exit() { m.running.Add(-1) }

func (m *Command) raisePeak(now clock.Instant, running int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rollLocked(now, false)
	m.counts.peak = max(m.counts.peak, running)
	m.peak.Store(m.counts.peak)
}

// Record counts a call that is over.
func (m *Command) Record(now clock.Instant, r *event.Report) {
	m.mu.Lock()
	m.rollLocked(now, r.Ran)
	m.counts.record(r)
	m.total.record(r)
	if r.Events.Has(event.Failure) && !r.Events.Has(event.FromCache) {
		m.lastFailure, m.lastFailureAt = r.Cause, now
	}
	if r.Ran {
		m.runTime.record(r.RunTime)
		m.totalTime.record(r.Total)
		if !m.noPercentiles {
			m.latencies.record(r.RunTime, r.Total)
		}
	}
	m.mu.Unlock()
}

// RecordSuccess is Record for a call that did nothing but run and succeed.
func (m *Command) RecordSuccess(now clock.Instant, took time.Duration) {
	m.mu.Lock()
	if now >= m.pendingUntil || int(m.pendingCount) == len(m.pending) {
		m.rollLocked(now, true)
	}
	m.pending[m.pendingCount] = took
	m.pendingCount++
	m.mu.Unlock()
}

func (m *Command) enterPendingLocked() {
	if m.pendingShed > 0 {
		for _, c := range [...]*counts{&m.counts, &m.total} {
			c.events[event.ShortCircuited] += m.pendingShed
			c.events[event.FallbackSuccess] += m.pendingShed
		}
		m.pendingShed = 0
	}
	if m.pendingCount == 0 {
		return
	}
	times := m.pending[:m.pendingCount]
	m.pendingCount = 0
	m.counts.events[event.Success] += int64(len(times))
	m.total.events[event.Success] += int64(len(times))
	for _, took := range times {
		i := bucketOf(took)
		m.runTime.add(i, took)
		m.totalTime.add(i, took)
	}
	if !m.noPercentiles {
		m.latencies.recordAll(times)
	}
}

// RecordShed is Record for a call that was short-circuited, and got its fallback's value.
func (m *Command) RecordShed(now clock.Instant) {
	m.mu.Lock()
	if now >= m.pendingUntil {
		m.rollLocked(now, false)
	}
	m.pendingShed++
	m.mu.Unlock()
}

// Read fills in the measured part of c, and returns its latency for adding up.
func (m *Command) Read(now clock.Instant, c *metrics.Command) *Latency {
	// Calls wait for the lock, so the figures are only copied under it.
	m.mu.Lock()
	m.rollLocked(now, false)
	pastCounts := m.pastCounts.appendTo(nil, now)
	var latencies packed
	if !m.noPercentiles {
		latencies = m.latencies.pack(m.pastLatencies.appendTo(nil, now))
	}
	window, recent, total, runTime, totalTime := m.pastCounts.Span(), m.counts, m.total, m.runTime, m.totalTime
	c.Fading = float64(m.expired) * min(1, float64(m.pastCounts.Closes().Sub(now))/float64(m.pastCounts.Width()))
	if c.LastFailure = m.lastFailure; c.LastFailure != nil {
		c.LastFailureAt = m.lastFailureAt.Time()
	}
	m.mu.Unlock()

	latency := new(Latency)
	latency.addPacked(latencies)
	recent.addPacked(pastCounts)
	c.Window, c.Recent, c.Total = window, recent.read(), total.read()
	c.Running = int(m.running.Load())
	c.PeakRunning = max(c.Running, int(recent.peak))
	c.RunTime, c.TotalTime = latency.Distributions()
	c.RunTimeHistogram, c.TotalTimeHistogram = runTime.read(), totalTime.read()
	return latency
}
