package chain

import (
	"math"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
)

// evictLocked removes e, unless it has a call.
func (k *keys) evictLocked(e *keyEntry) bool {
	if !e.calls.CompareAndSwap(0, math.MinInt64) {
		return false
	}
	k.entries.CompareAndDelete(e.key, e)
	k.releaseLocked(e)
	return true
}

func (k *keys) releaseLocked(e *keyEntry) {
	if e != nil && !e.released {
		e.released = true
		k.registry.Release(e.state)
	}
}

// retire takes the keys out of the registry. They go on working, unlisted.
func (k *keys) retire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.entries.Range {
		k.releaseLocked(e.(*keyEntry))
	}
	k.releaseLocked(k.host)
}

// sample is how many idle keys are compared to make room, so that the cost doesn't grow with the cap.
const sample = 16

// makeRoomLocked evicts a key that has been idle for long, if any is idle. One whose
// circuit is open stays, or its dependency would be called again as if it were well.
func (k *keys) makeRoomLocked() bool {
	oldest := -1
	for seen, idle := 0, 0; seen < len(k.listed) && idle < sample; seen++ {
		k.hand = (k.hand + 1) % len(k.listed)
		if e := k.listed[k.hand]; e.calls.Load() == 0 && !e.isTripped() {
			if idle++; oldest < 0 || e.lastCall.Load() < k.listed[oldest].lastCall.Load() {
				oldest = k.hand
			}
		}
	}
	if oldest < 0 || !k.evictLocked(k.listed[oldest]) {
		return false
	}
	last := len(k.listed) - 1
	k.listed[oldest], k.listed[last] = k.listed[last], nil
	k.listed = k.listed[:last]
	return true
}

// recentlyTripped is how long an open circuit keeps its place at the cap with no call.
const recentlyTripped = time.Minute

func (e *keyEntry) isTripped() bool {
	return e.state.Breaker.State() != breaker.Closed && e.idleFor(clock.Now()) < recentlyTripped
}

func (e *keyEntry) idleFor(now clock.Instant) time.Duration {
	return now.Sub(clock.Instant(e.lastCall.Load()))
}

func (k *keys) scheduleLocked() {
	if !k.sweeping && k.EvictAfter != call.Forever && (len(k.listed) > 0 || k.host != nil) {
		k.sweeping = true
		time.AfterFunc(max(k.EvictAfter/4, time.Millisecond), k.sweep)
	}
}

func (k *keys) sweep() {
	now := clock.Now()
	k.mu.Lock()
	defer k.mu.Unlock()
	expired := func(e *keyEntry) bool { return e.idleFor(now) >= k.EvictAfter && k.evictLocked(e) }
	k.listed = slices.DeleteFunc(k.listed, expired)
	if k.host != nil && expired(k.host) {
		k.host = nil
	}
	k.sweeping = false
	k.scheduleLocked()
}
