package breaker

import (
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// With ProbeEarly, a probe goes once so many calls are refused and so long has passed.
	earlyRefusals, earlySleep = 50, 250 * time.Millisecond
	// A probe with a longer timeout than this has only this long before another may start.
	longestTurn = 5 * time.Second
)

// An outage is why a circuit isn't closed.
type outage struct {
	reason       Reason
	health       Health
	opened       clock.Instant // last
	passedProbes int           // since then
	failedProbes int
	silent       bool // it opened for want of answers, and no probe has had an error since
	// slept is how long the last probe hung. That counts toward the default sleep, so
	// that a dependency which heals meanwhile is found no later.
	slept time.Duration
	// tried is the time that unanswered callers allowed, if more might be enough. Otherwise it is zero.
	tried time.Duration
}

// A probe is a call that a half-open circuit has admitted.
type probe struct {
	call      *call.Call
	allowance time.Duration
	overdue   clock.Instant // when its turn is over
	timer     *time.Timer   // for a stream, which may go on for ever
}

// isDue reports whether an open circuit would take c as a probe.
func (g *gate) isDue(c *call.Call) bool {
	now := c.Start()
	switch {
	case now >= g.shutUntil:
		return true
	case g.earlyFrom != clock.Never && (g.refused.Load() >= earlyRefusals || g.refused.Add(1) > earlyRefusals) && now >= g.earlyFrom:
		return true
	}
	return g.tried != 0 && morePatient(c.Allowance(), g.tried)
}

// admitProbe decides on a call that found the circuit half open, or due for a probe.
// With no refusal and no probe, it has closed meanwhile, or the call is part of a probe.
func (b *Breaker) admitProbe(c *call.Call, due *gate) (g *gate, p *probe, refusal error) {
	now, callers, allowance, timeout := clock.Now(), c.Callers(), c.Allowance(), c.Timeout()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reviewLocked(now)
	switch g = b.gate.Load(); {
	case g.state == Closed:
		return g, nil, nil
	case g.state == Open && g != due && now < g.shutUntil:
		return g, nil, g.refusal
	case g.state == Open:
		b.moveLocked(HalfOpen, now, ProbeDue, b.healthLocked(now))
	case slices.ContainsFunc(b.probes, func(p *probe) bool { return slices.Contains(callers, p.call) }):
		return g, nil, nil
	default:
		if next, busy := b.nextTurnLocked(now, allowance); busy {
			return g, nil, b.refusalLocked(next)
		}
	}
	turn := max(b.settings.SleepWindow, time.Millisecond)
	if timeout != call.Forever {
		turn = max(turn, min(timeout, longestTurn))
	}
	p = &probe{call: c, allowance: allowance, overdue: c.Start().Add(turn)}
	if !c.Brief() {
		p.timer = time.AfterFunc(b.trialLocked(p), func() { b.checkOn(p) })
	}
	b.probes = append(b.probes, p)
	return g, p, nil
}

// nextTurnLocked reports whether the probes have all the turns, and when one is over. A
// caller in a hurry may never get an answer, so it doesn't keep out one who allows more.
func (b *Breaker) nextTurnLocked(now clock.Instant, allowance time.Duration) (next clock.Instant, busy bool) {
	s := &b.silence
	hung := len(b.probes) > 0 && now.Sub(b.probes[0].call.Start()) >= hungAfterIfUnknown
	if b.outage.silent && !s.latency.known && morePatient(allowance, s.tried) && !hung {
		return 0, false // nothing has shown that it would go unanswered
	}
	next, taken := clock.Never, 0
	for _, p := range b.probes {
		if now < p.overdue && !morePatient(allowance, p.allowance) {
			next = min(next, p.overdue)
			taken++
		}
	}
	return next, taken >= max(1, b.settings.Probes-b.outage.passedProbes)
}

// trialLocked returns how long a stream must deliver to pass as a probe: well beyond
// the point at which the last one went wrong.
func (b *Breaker) trialLocked(p *probe) time.Duration {
	turn := p.overdue.Sub(p.call.Start())
	if b.settings.probesEarly() {
		return min(turn, max(earlySleep, 2*b.breaks.after))
	}
	return turn
}

// reviewLocked passes the probes that have been delivering for long enough.
func (b *Breaker) reviewLocked(now clock.Instant) {
	for _, p := range slices.Clone(b.probes) {
		passes, since := p.call.Start().Add(b.trialLocked(p)), clock.Instant(0)
		if b.breaks.stalled { // then a pause that began before may be another stall
			since = passes
		}
		if p.timer != nil && now >= passes && p.call.Delivering(now, since, now >= p.overdue) {
			latency, slowCall := p.call.Latency(), b.settings.SlowCall
			b.judgeProbeLocked(p, result{
				Evidence: call.Evidence{Finding: call.Answered, Latency: latency, Delivered: true, Left: true},
				end:      now, slow: slowCall > 0 && latency >= slowCall,
			})
		}
	}
}

// checkOn closes the circuit for a stream that is delivering, though no other call comes.
func (b *Breaker) checkOn(p *probe) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reviewLocked(clock.Now()); slices.Contains(b.probes, p) {
		p.timer.Reset(max(earlySleep, time.Since(p.call.Start().Time())/8))
	}
}

// judgeProbeLocked takes a probe's result. One that shows nothing only frees its turn.
func (b *Breaker) judgeProbeLocked(p *probe, r result) {
	i := slices.Index(b.probes, p)
	if i < 0 {
		return
	}
	// A later probe has a better view of the dependency, unless this one has an answer.
	superseded := r.end >= p.overdue && i < len(b.probes)-1
	p.dismiss()
	b.probes = slices.Delete(b.probes, i, i+1)

	o, finding := b.outage, b.findingLocked(r)
	probes := Health{Calls: o.passedProbes + 1, Errors: 1, ErrorsInARow: 1}
	switch {
	case finding == call.Answered && !r.slow:
		if o.passedProbes++; o.passedProbes >= b.settings.Probes {
			b.closeLocked(r, ProbeSucceeded, Health{Calls: o.passedProbes})
		}
		return
	case superseded, finding == call.Unanswered && r.Finding == call.CutShort && !r.slow:
		return
	case finding == call.Failed:
		o.silent, b.breaks, o.tried = o.silent && r.TimedOut, r.breaks(), 0
	case finding == call.Unanswered && slices.ContainsFunc(b.probes, func(other *probe) bool { return morePatient(other.allowance, p.allowance) }):
		return
	case finding == call.Unanswered:
		probes.Unanswered, b.breaks, o.tried = 1, streamBreak{}, r.allowance
	case finding == call.CrowdedOut && o.silent && b.monitor.AnyWaiting():
		probes.Unanswered, o.tried = 1, 0
	case !r.slow:
		return
	case finding == call.Answered:
		probes = Health{Calls: o.passedProbes + 1}
	default:
		probes = Health{Calls: o.passedProbes, Abandoned: 1}
	}
	if r.slow {
		probes.Slow = 1
	}
	b.silence.tried = max(b.silence.tried, r.allowance)
	o.failedProbes++
	o.slept = min(r.hung(), defaultSleep-earlySleep)
	b.moveLocked(Open, r.end, ProbeFailed, probes)
}

// closeLocked closes the circuit on an answer. The dependency may have come back slower,
// and callers who allow less than it now takes must not open it again.
func (b *Breaker) closeLocked(r result, reason Reason, cause Health) {
	b.silence.latency = typical{max(b.silence.latency.value, r.Latency), true}
	b.moveLocked(Closed, r.end, reason, cause)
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
