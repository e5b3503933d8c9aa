package breaker

import (
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
)

// A probe is a call that a half-open circuit has admitted and is waiting for.
type probe struct {
	call  *call.Call
	timer *time.Timer // for a stream, which may go on for ever
	// replacedAfter is how long it was given, if it had no verdict by then.
	replacedAfter time.Duration
	generation    uint64
}

// admitProbe decides on a call that found the circuit due for a probe. With no
// refusal and no probe, the circuit has closed meanwhile.
func (b *Breaker) admitProbe(c *call.Call) (g *gate, p *probe, refusal error) {
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	nextDue := b.reviewLocked(now, true)
	g = b.gate.Load()
	switch {
	case g.state == Closed:
		return g, nil, nil
	case now < g.shutUntil:
		return g, nil, g.refusal
	case b.state == Open:
		b.moveLocked(HalfOpen, now, ProbeDue, b.healthLocked(now))
	case len(b.probes) >= max(1, b.settings.Probes-b.passedProbes):
		return g, nil, &OpenError{NextProbe: nextDue.Time()}
	}
	p = &probe{call: c, generation: b.generation}
	if !c.Brief() {
		p.timer = time.AfterFunc(b.patienceLocked(p), func() { b.checkOn(p) })
	}
	b.probes = append(b.probes, p)
	return g, p, nil
}

// patienceLocked returns how long p may take: both its timeout and the sleep window.
func (b *Breaker) patienceLocked(p *probe) time.Duration {
	return max(b.settings.SleepWindow, p.call.Timeout(), b.patience, time.Millisecond)
}

func (b *Breaker) overdueLocked(p *probe) clock.Instant {
	return p.call.Start().Add(b.patienceLocked(p))
}

// reviewLocked passes overdue probes that are delivering, and if asked drops the
// silent ones. It returns when the next of the rest is overdue.
func (b *Breaker) reviewLocked(now clock.Instant, dropSilent bool) clock.Instant {
	next := clock.Never
	for _, p := range slices.Clone(b.probes) {
		switch due := b.overdueLocked(p); {
		case now < due:
			next = min(next, due)
		case p.call.Delivering(now):
			b.judgeLocked(p, now, b.gate.Load().timed(p.call, tally{calls: 1}))
		case dropSilent:
			p.replacedAfter = b.patienceLocked(p)
			b.judgeLocked(p, now, tally{})
		}
	}
	return next
}

// checkOn closes the circuit for a stream that is delivering, though no other call comes.
func (b *Breaker) checkOn(p *probe) {
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reviewLocked(now, false)
	if due := b.overdueLocked(p); now < due && slices.Contains(b.probes, p) {
		p.timer.Reset(due.Sub(now))
	}
}

func (b *Breaker) judge(p *probe, now clock.Instant, t tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// If the dependency works but always takes longer than a probe is given, each
	// would be replaced before its verdict, for ever. So later ones get more time.
	if p.generation == b.generation && t.calls > t.errors {
		b.patience = max(b.patience, 2*p.replacedAfter)
	}
	b.judgeLocked(p, now, t)
}

// judgeLocked takes a probe's result. An empty one only frees its turn.
func (b *Breaker) judgeLocked(p *probe, now clock.Instant, t tally) {
	i := slices.Index(b.probes, p)
	if i < 0 {
		return
	}
	p.dismiss()
	b.probes = slices.Delete(b.probes, i, i+1)
	probes := Health{Calls: b.passedProbes + t.calls, Errors: t.errors, Slow: t.slow, Abandoned: t.abandoned, ErrorsInARow: t.errors}
	switch {
	case t.errors > 0 || t.slow > 0:
		b.failedProbes++
		b.moveLocked(Open, now, ProbeFailed, probes)
	case t.calls > 0:
		if b.passedProbes++; b.passedProbes >= b.settings.Probes {
			b.moveLocked(Closed, now, ProbeSucceeded, probes)
		}
	}
}

func (b *Breaker) dismissProbesLocked() {
	for _, p := range b.probes {
		p.dismiss()
	}
	b.probes = nil
}

func (p *probe) dismiss() {
	if p.timer != nil {
		p.timer.Stop()
	}
}
