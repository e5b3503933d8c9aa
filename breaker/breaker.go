package breaker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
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
	gate     atomic.Pointer[gate]
	nextLook atomic.Int64 // a clock.Instant
	changes  feed.Feed[Change]
	name     string
	board    *Board // nil if it is on none
	// The mutex guards settings and all that follows. They stand first to keep what
	// every call reads a cache line away from what every call writes.
	settings Settings

	mu           sync.Mutex
	state        State  // beneath any forcing
	generation   uint64 // counts changes of state; a call is judged only in its own
	errorsInARow int
	firstError   clock.Instant // of those in a row
	window       window
	silence      silence
	monitor      call.Monitor
	breaks       streamBreak // of the last error
	outage       *outage     // nil while it is closed
	probes       []*probe
}

// A gate is what most calls need to know, readable without the lock.
type gate struct {
	state      State // with forcing
	generation uint64
	slowCall   time.Duration

	// For an open circuit.
	refusal              error
	shutUntil, earlyFrom clock.Instant
	tried                time.Duration // as in its outage
	refused              atomic.Int64  // up to earlyRefusals
}

// New returns a closed breaker. It panics if a setting is invalid.
func New(s Settings) *Breaker {
	b := new(Breaker)
	if err := b.Configure(s); err != nil {
		panic(err)
	}
	return b
}

// Configure replaces the settings, or returns an error and changes nothing. A command's
// breaker is configured through its registry, which would overwrite these.
//
// The state and the counts stay. If the window is resized, the counts are treated as new;
// on a change to LastCalls, each old bucket takes the place of one call.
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

// Waiting returns how many admitted calls have yet to hear from the dependency. Streams
// that have delivered, and leases, are left out.
func (b *Breaker) Waiting() int {
	b.mustExist()
	return b.monitor.Waiting()
}

// Reset closes the circuit and forgets its health, and the calls in flight. It doesn't lift
// any forcing.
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
	return Health{Calls: t.calls, Errors: int(t.errors), Unanswered: int(t.unanswered), Slow: int(t.slow), Abandoned: int(t.abandoned), ErrorsInARow: b.errorsInARow}
}

// moveLocked is the only place where the state changes.
func (b *Breaker) moveLocked(to State, now clock.Instant, reason Reason, cause Health) {
	b.state = to
	b.generation++
	b.dismissProbesLocked()
	switch to {
	case Open:
		b.outage.opened, b.outage.passedProbes = now, 0
	case Closed:
		b.window.clear()
		b.errorsInARow = 0
		b.silence.forgetRun()
	}
	b.publishLocked(now, reason, cause)
	if to == Closed {
		b.outage, b.breaks = nil, streamBreak{}
	}
}

// publishLocked rebuilds the gate, and tells listeners if the state they see has changed.
func (b *Breaker) publishLocked(now clock.Instant, reason Reason, cause Health) {
	s := &b.settings
	g := &gate{state: b.state, generation: b.generation, slowCall: s.SlowCall, earlyFrom: clock.Never}
	switch {
	case s.Disabled, s.ForceClosed && !s.ForceOpen:
		g.state = Closed
	case s.ForceOpen:
		g.state, g.shutUntil, g.refusal = Open, clock.Never, &OpenError{Reason: Forced}
	case b.state == Open:
		sleep := s.sleep(b.outage.failedProbes)
		if s.probesEarly() {
			sleep, g.earlyFrom = sleep-b.outage.slept, b.outage.opened.Add(earlySleep)
		}
		g.shutUntil, g.tried = b.outage.opened.Add(sleep), b.outage.tried
		g.refusal = b.refusalLocked(g.shutUntil)
	}
	if old := b.gate.Swap(g); old != nil && old.state != g.state {
		change := Change{From: old.state, To: g.state, At: now.Time(), Reason: reason, Health: cause}
		if b.outage != nil {
			change.FailedProbes = b.outage.failedProbes
		}
		b.announceLocked(change)
	}
}

func (b *Breaker) refusalLocked(nextProbe clock.Instant) error {
	return &OpenError{Reason: b.outage.reason, Health: b.outage.health, NextProbe: nextProbe.Time()}
}
