package breaker

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// This file turns a call's evidence into health, for every command and adapter.

// A result is a settled call, as the breaker needs it.
type result struct {
	call.Evidence
	start, end clock.Instant
	allowance  time.Duration
	slow       bool
}

// A streamBreak is how far a stream got before it went wrong. It is zero for other errors.
type streamBreak struct {
	after   time.Duration
	stalled bool
}

func (r result) breaks() streamBreak {
	if !r.Delivered {
		return streamBreak{}
	}
	return streamBreak{r.end.Sub(r.start) - r.Took, r.TimedOut || r.Finding == call.Stalled}
}

// hung returns how long a call that went wrong kept its caller waiting in vain. For a
// stream that ended in an error of its own, that is its longest pause.
func (r result) hung() time.Duration {
	switch {
	case r.TimedOut, r.Left:
		return r.end.Sub(r.start)
	case r.Delivered && r.Finding == call.Failed:
		return max(r.Took, r.Gap)
	}
	return 0
}

// waitedFrom returns when a call that had no answer began the wait that ended it.
func (r result) waitedFrom() clock.Instant { return r.end.Add(-r.Took) }

// answeredAt returns when a call that was answered last showed that the dependency works.
// A stream that is left may have had its answer long ago.
func (r result) answeredAt() clock.Instant {
	if r.Left {
		return min(r.start.Add(r.Latency), r.end)
	}
	return r.end
}

func (b *Breaker) record(c *call.Call, g *gate, p *probe) {
	if c.Leased() {
		c.AfterLease(func(error) { b.record(c, g, p) })
		return
	}
	c.Unwind()
	if p == nil && g.slowCall == 0 && c.Plain() && c.Events() == 1<<event.Success && b.countClean(g.generation, c) {
		return
	}
	r := result{Evidence: c.Evidence(), start: c.Start(), end: c.End(), slow: g.slowCall > 0 && c.Latency() >= g.slowCall}
	r.slow = r.slow && r.Finding != call.Nothing && r.Finding != call.CrowdedOut
	if r.Finding != call.Answered {
		r.allowance = c.Allowance()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case p != nil:
		b.judgeProbeLocked(p, r)
	case g.generation == b.generation && b.state == Closed:
		b.countLocked(r)
	}
	if p == nil && b.endsSilenceLocked(r) {
		b.closeLocked(r, LateAnswer, Health{Calls: 1})
	}
}

// endsSilenceLocked reports whether r is an answer to a circuit that opened for want of one.
func (b *Breaker) endsSilenceLocked(r result) bool {
	return b.state != Closed && b.outage.silent && !b.settings.Disabled &&
		r.Finding == call.Answered && !r.slow && r.answeredAt() >= b.silence.since
}

// countClean is record's fast path: a success in a window with nothing against it,
// which cannot open the circuit. It reports whether this was that case.
func (b *Breaker) countClean(generation uint64, c *call.Call) bool {
	now := c.End()
	b.mu.Lock()
	w := &b.window
	clean := generation == b.generation && b.state == Closed && b.settings.ErrorPercent > 0 &&
		w.total.errors|w.total.slow == 0 && w.width != 0 && now < w.closes
	if clean {
		w.buckets[w.newest].calls++
		w.total.calls++
		b.errorsInARow = 0
		b.silence.answered(c.Start(), now)
	}
	b.mu.Unlock()
	return clean
}

// findingLocked settles the findings that depend on what is normal for the dependency.
func (b *Breaker) findingLocked(r result) call.Finding {
	s := &b.silence
	switch {
	case r.Finding == call.Stalled && s.stalled(r.Evidence):
		return call.Failed
	case r.Finding == call.Stalled:
		return call.Answered
	case r.Finding == call.CutShort && s.latency.known && (r.TimedOut || !r.Left) && r.Took > 2*s.latency.value:
		return call.Failed
	case r.Finding == call.CutShort && s.latency.known && s.suspicious(r.Evidence):
		return call.Unanswered
	case r.Finding == call.CutShort:
		return call.CrowdedOut
	case r.Finding == call.Unanswered && !s.suspicious(r.Evidence):
		return call.Nothing
	}
	return r.Finding
}

// countLocked judges the circuit after a call that was admitted while it was closed.
func (b *Breaker) countLocked(r result) {
	s, t := &b.silence, tally{}
	b.hearStreamsLocked()
	run := s.run
	finding := b.findingLocked(r)
	if (finding == call.Unanswered || finding == call.Failed && r.TimedOut) && s.stuck.wasCounted(r.waitedFrom()) {
		finding = call.Nothing
	}
	switch finding {
	case call.Answered:
		t.calls, b.errorsInARow = 1, 0
		b.learnLocked(r)
	case call.Failed:
		t = tally{calls: 1, errors: 1}
		b.noteErrorsLocked(1, r.end)
		if b.breaks = r.breaks(); r.TimedOut {
			// It counts at once, and shows that the calls crowded out behind it are no accident.
			s.extend(1, r.waitedFrom(), r.end, r.allowance)
			s.uncounted, s.counted, s.timedOut = s.uncounted-1, true, true
		}
	case call.Unanswered:
		s.extend(1, r.waitedFrom(), r.end, r.allowance)
	case call.CrowdedOut:
		s.crowdedOut(r, &b.monitor)
	}
	if r.slow {
		t.slow, t.abandoned = 1, int32(1-t.calls)
	}
	if t != (tally{}) {
		b.window.add(r.end, t)
		b.judgeLocked(r.end, false)
	}
	if s.run > run { // or else the time since may have been idle
		b.countSilenceLocked(r.end)
	}
}

func (b *Breaker) learnLocked(r result) {
	s := &b.silence
	s.latency.add(r.Latency)
	if r.Delivered && !r.Left {
		s.gap.add(r.Gap)
	}
	if at := r.answeredAt(); !r.Left || at >= s.since {
		s.endRun(at)
	}
}

// hearStreamsLocked ends the run of unanswered calls if a stream that is still going has had an answer.
func (b *Breaker) hearStreamsLocked() {
	if last := b.monitor.LastAnswer(); last > b.silence.lastAnswer {
		b.silence.endRun(last)
	}
}

func (b *Breaker) noteErrorsLocked(n int, at clock.Instant) {
	if b.errorsInARow == 0 {
		b.firstError = at
	}
	b.errorsInARow += n
}

// countSilenceLocked counts the run's calls as errors, once it is clear that they are.
func (b *Breaker) countSilenceLocked(now clock.Instant) {
	if b.state != Closed || b.silence.uncounted == 0 {
		return
	}
	if n := b.silence.confirm(now); n > 0 {
		b.noteErrorsLocked(n, b.silence.since)
		b.window.addEach(now, n, tally{calls: 1, errors: 1, unanswered: 1})
		b.breaks = streamBreak{}
		b.judgeLocked(now, true)
	}
}

// judgeLocked opens the circuit if health is bad.
func (b *Breaker) judgeLocked(now clock.Instant, silent bool) {
	health := b.healthLocked(now)
	if reason := b.settings.tripReason(health, now.Sub(b.firstError)); reason != "" {
		b.outage = &outage{reason: reason, health: health, silent: silent}
		if silent && !b.silence.latency.known {
			b.outage.tried = b.silence.tried
		}
		b.moveLocked(Open, now, reason, health)
	}
}

// look is called now and then as a call is admitted, and for each until latency is known.
func (b *Breaker) look(c *call.Call) {
	now, timeout, allowance := c.Start(), c.Timeout(), c.Allowance()
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &b.silence
	if s.latency.known {
		b.nextLook.Store(int64(now.Add(lookEvery)))
	} else {
		s.admitted(now, allowance)
	}
	if b.state != Closed {
		return
	}
	b.hearStreamsLocked()
	s.checkIdle(now, &b.monitor)
	if hung, from := s.stuck.look(now, &b.monitor, timeout, s.latency); hung > 0 {
		s.allowedUntil = 0
		s.extend(hung, from, now, call.Forever)
		b.countSilenceLocked(now)
	}
}
