package breaker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/feed"
)

// A State is the position of a circuit.
type State uint8

// The states.
const (
	Closed   State = iota // calls go through
	Open                  // calls are refused
	HalfOpen              // only probes go through
)

func (s State) String() string {
	switch s {
	case Closed:
		return "closed"
	case Open:
		return "open"
	case HalfOpen:
		return "half-open"
	}
	return "unknown"
}

// A Breaker is one circuit. It is safe for concurrent use, and needs no closing.
type Breaker struct {
	gate    atomic.Pointer[gate]
	changes feed.Feed[Change]
	name    string
	board   *Board // nil if it is on none
	// The mutex guards settings and all that follows. They stand first to keep what
	// every call reads a cache line away from what every call writes.
	settings Settings

	mu           sync.Mutex
	state        State  // beneath any forcing
	generation   uint64 // counts changes of state; a call is judged only in its own
	errorsInARow int
	window       window
	opened       clock.Instant
	failedProbes int // since the circuit was last closed
	passedProbes int // since it was last open
	probes       []*probe
	patience     time.Duration // the least that a probe is given, once they have proved slow
}

// A gate is what most calls need to know, readable without the lock.
type gate struct {
	state      State // with forcing
	generation uint64
	slowCall   time.Duration
	shutUntil  clock.Instant
	refusal    error
}

// New returns a closed breaker. It panics if a setting is invalid.
func New(s Settings) *Breaker {
	b := new(Breaker)
	if err := b.Configure(s); err != nil {
		panic(err)
	}
	return b
}

// Configure replaces the settings, or returns an error and changes nothing. The
// state and the counts stay. A command's breaker is configured through its
// registry, which would overwrite these.
func (b *Breaker) Configure(s Settings) error {
	b.mustExist()
	if err := s.validate(); err != nil {
		return err
	}
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settings = s
	b.window.reshape(&s, now)
	b.publishLocked(now, Forced, b.healthLocked(now))
	return nil
}

// Settings returns the current settings.
func (b *Breaker) Settings() Settings {
	b.mustExist()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.settings
}

// State returns the state, which follows ForceOpen, ForceClosed and Disabled.
// Asking changes nothing: an open circuit turns half open when it admits a probe.
func (b *Breaker) State() State {
	b.mustExist()
	return b.gate.Load().state
}

// Health returns the counts of recent calls.
func (b *Breaker) Health() Health {
	b.mustExist()
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.healthLocked(now)
}

// Reset closes the circuit and forgets its health, and the calls in flight. It
// doesn't lift ForceOpen.
func (b *Breaker) Reset() {
	b.mustExist()
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.moveLocked(Closed, now, WasReset, b.healthLocked(now))
}

func (b *Breaker) healthLocked(now clock.Instant) Health {
	b.window.roll(now)
	t := b.window.total
	return Health{Calls: t.calls, Errors: t.errors, Slow: t.slow, Abandoned: t.abandoned, ErrorsInARow: b.errorsInARow}
}

// count judges the circuit after a call that was admitted while it was closed.
func (b *Breaker) count(generation uint64, now clock.Instant, t tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if generation != b.generation || b.state != Closed {
		return
	}
	b.window.add(now, t)
	if t.errors > 0 {
		b.errorsInARow++
	} else if t.calls > 0 {
		b.errorsInARow = 0
	}
	health := b.healthLocked(now)
	if reason := b.settings.tripReason(health); reason != "" {
		b.moveLocked(Open, now, reason, health)
	}
}

// countClean is count for the usual case: a success in a window with nothing against
// it, which cannot open the circuit. It reports whether this was that case.
func (b *Breaker) countClean(generation uint64, now clock.Instant) bool {
	b.mu.Lock()
	w := &b.window
	clean := generation == b.generation && b.state == Closed && b.settings.ErrorPercent > 0 &&
		w.total.errors|w.total.slow == 0 && w.width != 0 && now < w.closes
	if clean {
		w.buckets[w.newest].calls++
		w.total.calls++
		b.errorsInARow = 0
	}
	b.mu.Unlock()
	return clean
}

// moveLocked is the only place where the state changes.
func (b *Breaker) moveLocked(to State, now clock.Instant, reason Reason, cause Health) {
	b.state = to
	b.generation++
	b.passedProbes = 0
	b.dismissProbesLocked()
	switch to {
	case Open:
		b.opened = now
	case Closed:
		b.window.clear()
		b.errorsInARow, b.failedProbes, b.patience = 0, 0, 0
	}
	b.publishLocked(now, reason, cause)
}

// publishLocked rebuilds the gate, and tells listeners if the state they see has changed.
func (b *Breaker) publishLocked(now clock.Instant, reason Reason, cause Health) {
	s := &b.settings
	g := &gate{state: b.state, generation: b.generation, slowCall: s.SlowCall}
	switch {
	case s.Disabled, s.ForceClosed && !s.ForceOpen:
		g.state = Closed
	case s.ForceOpen:
		g.state, g.shutUntil, g.refusal = Open, clock.Never, &OpenError{}
	case b.state == Open:
		g.shutUntil = b.opened.Add(s.sleep(b.failedProbes))
		g.refusal = &OpenError{NextProbe: g.shutUntil.Time()}
	}
	if old := b.gate.Swap(g); old != nil && old.state != g.state {
		b.announceLocked(Change{From: old.state, To: g.state, At: now.Time(), Reason: reason, Health: cause})
	}
}
