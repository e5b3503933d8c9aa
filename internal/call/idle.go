package call

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// A lease looks whether its handle has been collected, less often as it grows older.
// A runtime cleanup would be prompter, but can't reach into a testing/synctest bubble.
const (
	firstLook = 50 * time.Millisecond
	lookEvery = 5 * time.Second
)

// Wait adds delta to the number of the holder's waits on the dependency. The idle
// timeout runs while there are any, and starts anew when one ends.
func (l *Lease) Wait(delta int) { l.change(delta, false) }

// ExpectAnswer notes that the result itself is no word from the dependency.
func (l *Lease) ExpectAnswer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered = true
}

// Progress notes that the dependency has delivered something.
func (l *Lease) Progress() { l.change(0, true) }

func (l *Lease) change(delta int, progress bool) {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	// Once time has run out, the waits stay as they were, for the call to be judged by.
	if l.ended || l.overdueLocked(now) || now >= l.deadline {
		return
	}
	switch waited := now.Sub(l.since); {
	case l.waits == 0:
	case l.delivered:
		l.gap = max(l.gap, waited)
	default:
		l.first = max(l.first, waited)
	}
	if progress && !l.delivered {
		l.delivered = true
		l.call.link.monitor.answer(now)
	}
	if delta <= 0 || l.waits == 0 { // a new wait gives a stalled one no more time
		l.since = now
	}
	l.call.link.monitor.leaseWaits(l.waits, max(0, l.waits+delta))
	l.waits = max(0, l.waits+delta)
	if l.waits > 0 {
		l.call.link.alarm.ringBy(&l.appointment, l.since.Add(l.idle()))
	}
}

func (l *Lease) endedByTimeout() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.timedOut
}

func (l *Lease) overdueLocked(now clock.Instant) bool {
	return l.waits > 0 && now >= l.since.Add(l.idle())
}

// currentWait is [Call.currentWait] for a lease, if the caller has it.
func (l *Lease) currentWait() (w wait, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w = wait{delivered: l.delivered, hasResult: !l.unanswered, first: l.first, gap: l.gap, quiet: l.limits.isQuiet()}
	if l.waits > 0 {
		w.since = l.since
	}
	return w, l.opened != 0
}

func (l *Lease) armLocked(now clock.Instant) {
	due := now.Add(min(max(now.Sub(l.opened), firstLook), lookEvery))
	if l.waits > 0 {
		due = min(due, l.since.Add(l.idle()))
	}
	l.call.link.alarm.ringBy(&l.appointment, due)
}

// ring ends the lease on another goroutine, since hooks run then and the alarm has other calls to tell.
func (l *Lease) ring() {
	now := clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.armed = false; {
	case l.ended:
	case l.overdueLocked(now):
		go l.end(nil, l.limits.idleErr)
	case l.handle.Value() == nil:
		go l.end(nil, ErrDropped)
	default:
		l.armLocked(now)
	}
}
