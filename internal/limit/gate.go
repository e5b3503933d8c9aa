package limit

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// A Gate is a number of slots, which is either fixed or found. [Gate.Fix] or
// [Gate.Adapt] comes first. It is safe for concurrent use.
//
// A limit that is found holds for the calls that have yet to get their first answer. A stream
// or a lease that has had one is parked: it counts only against the size, which is then a ceiling.
type Gate struct {
	// While nobody waits and no call is to be timed, these are all that a call touches.
	inUse, parked, waiting atomic.Int32
	size, limit            atomic.Int32
	adaptive               atomic.Bool
	lookAt                 atomic.Int64 // from when on calls that start go to the tuner
	hearBefore             atomic.Int64 // calls from before this go to the tuner as they end

	mu       sync.Mutex
	maxQueue int32
	Pool     bool     // whether its errors speak of a pool or a semaphore; set before use
	tuner    *tuner   // nil until an adaptive gate has a call
	lines    *[3]line // from High to Low; nil until a call waits
	refusal  *refusal // the last that was made
}

// A Caller is what a gate needs to know of a call that doesn't get straight in.
type Caller struct {
	Priority Priority
	// Deadline is the earlier of its caller's and its timeout's, or clock.Never.
	Deadline clock.Instant
	// ColdBurst is how many calls may be in flight for it to get in, while nothing is known of the dependency.
	ColdBurst int
	// Nested says that it is made by a call which holds a slot here, and so must not wait for that.
	Nested bool
	// Untimed says that it won't report to [Gate.End].
	Untimed bool
}

// A Ticket is given with a slot, to be passed to [Gate.End].
type Ticket struct {
	admitted clock.Instant
	round    clock.Instant // the start of the round that times the call, if any
	// Mark is zero unless a round times the call. Its holder zeroes it on passing it to [Gate.Pause].
	Mark Mark
}

// A Mark tells a round from its neighbours, in little room.
type Mark uint8

// Fix sets the number of slots, and how many calls may wait for one. Calls keep their places, unless
// they are waiting under an adaptive limit and the queue has no room for them.
func (g *Gate) Fix(size, maxQueue int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wasAdaptive := g.adaptive.Swap(false)
	g.size.Store(int32(min(size, math.MaxInt32)))
	g.limit.Store(math.MaxInt32)
	g.lookAt.Store(int64(clock.Never))
	g.hearBefore.Store(0)
	g.maxQueue, g.tuner = int32(min(maxQueue, math.MaxInt32)), nil
	g.settleLocked(clock.Now())
	if wasAdaptive {
		g.trimLocked()
	}
}

// Adapt makes the gate find its limit, up to ceiling. One that does so already keeps what it has learnt.
func (g *Gate) Adapt(ceiling int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.size.Store(int32(min(ceiling, math.MaxInt32)))
	if !g.adaptive.Swap(true) {
		g.maxQueue = 0
		g.limit.Store(initial)
		g.lookAt.Store(0)
	}
	g.settleLocked(clock.Now())
}

// Pass is the quick way in, for a call that starts at now. If it fails, [Gate.Enter] decides.
func (g *Gate) Pass(now clock.Instant) (Ticket, bool) {
	return Ticket{admitted: now}, int64(now) < g.lookAt.Load() && g.TryAcquire()
}

// TryAcquire takes a slot if one is free, and nobody is waiting for it.
func (g *Gate) TryAcquire() bool { return g.waiting.Load() == 0 && g.take(g.limit.Load()) }

func (g *Gate) take(limit int32) bool {
	for {
		n := g.inUse.Load()
		if n >= g.size.Load() || n-g.parked.Load() >= limit {
			return false
		}
		if g.inUse.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// Release returns a slot. It panics if none is taken.
func (g *Gate) Release() {
	if g.inUse.Add(-1) < 0 {
		g.inUse.Add(1)
		panic("scheduler: Release was called with no slot taken")
	}
	g.wake()
}

// Park is given 1 when a call that keeps its slot stops waiting on the dependency, and later -1.
func (g *Gate) Park(delta int) {
	if g.parked.Add(int32(delta)); delta > 0 {
		g.wake()
	}
}

// Pause is told that a timed call, admitted at about that time, has turned to its caller. Its age
// is no latency from then on, but the time that it takes in the end still counts.
func (g *Gate) Pause(mark Mark, admitted clock.Instant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.tuner; t != nil && t.round.running > 0 && t.round.mark() == mark && admitted > t.round.start.Add(-time.Second) {
		t.round.stop(admitted)
	}
}

// wake misses nobody: a call counts itself as waiting before it tries for a slot a last time.
func (g *Gate) wake() {
	if g.waiting.Load() > 0 {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.settleLocked(clock.Now())
	}
}

// Enter gives a slot, or a place to be passed to [Gate.Await], or a refusal.
func (g *Gate) Enter(caller Caller) (Ticket, *Waiter, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, adaptive := clock.Now(), g.adaptive.Load()
	if adaptive && g.tuner == nil {
		g.tuner = &tuner{controller: newController()}
	}
	g.settleLocked(now)
	if g.TryAcquire() || adaptive && g.takeBeyondLimitLocked(caller) {
		ticket := g.ticketLocked(now, now, caller)
		g.publishLocked(now)
		return ticket, nil, nil
	}
	if !adaptive && g.waiting.Load() >= g.maxQueue {
		return Ticket{}, nil, g.refusalLocked()
	}
	w := g.joinLocked(now, caller)
	g.settleLocked(now)
	return Ticket{}, w, nil
}

// takeBeyondLimitLocked is for the calls that an adaptive limit must not keep waiting.
func (g *Gate) takeBeyondLimitLocked(caller Caller) bool {
	if g.tuner.cold() && g.take(int32(caller.ColdBurst)) {
		g.tuner.limit = max(g.tuner.limit, float64(g.inFlight()))
		return true
	}
	return caller.Nested && g.take(math.MaxInt32)
}

func (g *Gate) ticketLocked(now, arrived clock.Instant, caller Caller) Ticket {
	ticket := Ticket{admitted: now}
	if t := g.tuner; t != nil && !caller.Untimed && t.admit(now, g.inFlight(), caller.Deadline.Sub(arrived)) {
		ticket.round, ticket.Mark = t.round.start, t.round.mark()
	}
	return ticket
}

func (g *Gate) inFlight() int { return max(0, int(g.inUse.Load()-g.parked.Load())) }

// Adaptive reports whether the limit is found.
func (g *Gate) Adaptive() bool { return g.adaptive.Load() }

// Watches reports whether [Gate.End] has any use for the call. For most it has none.
func (g *Gate) Watches(ticket Ticket) bool {
	return ticket.round != 0 || int64(ticket.admitted) < g.hearBefore.Load() || g.waiting.Load() > 0 && g.Adaptive()
}

// End is told how a call's wait for its first answer ended, and how long the dependency had by then.
func (g *Gate) End(ticket Ticket, took time.Duration, how Ending) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t, now := g.tuner, clock.Now()
	if t == nil {
		return
	}
	t.end(now, ticket, took, how)
	// Slots that the limit has and the ceiling withholds are of no use.
	if how == Answered && g.waiting.Load() > 0 && g.limit.Load() < g.size.Load() && t.answer(took.Seconds()) {
		g.retryLocked()
	}
	g.settleLocked(now)
}

// settleLocked brings the limit up to date, and then decides the calls that wait.
func (g *Gate) settleLocked(now clock.Instant) {
	if t := g.tuner; t != nil {
		t.advance(now, g.inFlight(), g.refusingLocked(now))
	}
	g.publishLocked(now)
	if g.lines != nil {
		g.dispatchLocked(now)
		g.publishLocked(now)
	}
}

// publishLocked shows the tuner's state to the calls that take no lock.
func (g *Gate) publishLocked(now clock.Instant) {
	t := g.tuner
	if t == nil {
		return
	}
	t.limit = min(t.limit, max(float64(g.size.Load()), initial))
	if limit := int32(t.limit); g.limit.Swap(limit) != limit {
		t.movedAt = now
	}
	g.lookAt.Store(int64(t.nextLook(now)))
	g.hearBefore.Store(int64(t.hearBefore(now)))
}
