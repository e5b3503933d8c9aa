package breaker

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
)

// A caller who leaves proves nothing by itself: the dependency may be hung, or the
// caller in a hurry. This file tells them apart by what the dependency normally takes,
// and by whether anyone else is getting answers.

const (
	// shortestSilence is how long nobody must have had an answer before that means anything.
	shortestSilence = time.Second
	// fewestUnanswered is the shortest run of unanswered calls that is more than bad luck.
	fewestUnanswered = 3
)

// A typical is a running average of durations that one outlier can't move far.
type typical struct {
	value time.Duration
	known bool
}

func (t *typical) add(d time.Duration) {
	if t.known {
		t.value += (min(d, 3*t.value+time.Millisecond) - t.value) / 8
	} else {
		*t = typical{d, true}
	}
}

// silence is what a breaker knows of how its dependency answers.
type silence struct {
	latency typical // of a first answer
	gap     typical // of the longest pause in a stream that ran to its end
	// usualRun is how many calls in a row go unanswered in good times, in sixteenths. It is
	// high where most callers are in a hurry, since latency then shows only the quick calls.
	usualRun   int
	lastAnswer clock.Instant

	// The run of unanswered calls since the last answer.
	since        clock.Instant // since when they have waited with no answer for anyone; zero if there is none
	until        clock.Instant // when a call was last seen to go without one
	run          int
	uncounted    int           // those of run that have yet to count as errors
	counted      bool          // some of them do
	timedOut     bool          // one of them was a timeout that counted at once
	crowdedSince clock.Instant // when a call first found no slot
	tried        time.Duration // the most that any of their callers allowed

	// While latency is unknown: the most that a call has allowed, and when that runs out.
	longestAllowance time.Duration
	allowedUntil     clock.Instant

	stuck stuck
}

// answered learns from an answer, and ends the run.
func (s *silence) answered(start, end clock.Instant) {
	s.latency.add(end.Sub(start))
	s.endRun(end)
}

func (s *silence) endRun(answer clock.Instant) {
	s.lastAnswer = max(s.lastAnswer, answer)
	s.usualRun -= (s.usualRun + 31) / 32
	if s.since != 0 {
		if !s.counted {
			s.usualRun = max(s.usualRun, 16*s.run)
		}
		s.forgetRun()
	}
	if answer >= s.stuck.markedAt {
		s.stuck.markedAt = 0
	}
}

func (s *silence) forgetRun() {
	s.since, s.run, s.uncounted, s.crowdedSince, s.tried = 0, 0, 0, 0, 0
	s.counted, s.timedOut = false, false
	s.stuck.markedAt, s.stuck.counted = 0, 0
}

// suspicious reports whether a call that went unanswered had waited long enough to tell.
func (s *silence) suspicious(e call.Evidence) bool {
	if s.latency.known {
		return e.Took > s.latency.value
	}
	return e.Deadline || e.Took >= shortestSilence
}

// stalled reports whether a stream's last pause was far longer than its others, and
// than those of the streams that have run to their end.
func (s *silence) stalled(e call.Evidence) bool {
	least := shortestSilence
	if s.gap.known {
		least = max(2*s.gap.value, s.latency.value, 10*time.Millisecond)
	}
	return e.Took >= max(least, 2*e.Gap)
}

// extend adds calls to the run, which have waited between from and until.
func (s *silence) extend(calls int, from, until clock.Instant, allowance time.Duration) {
	if s.since == 0 {
		s.since = max(from, s.lastAnswer)
	}
	s.run += calls
	s.uncounted += calls
	s.until, s.tried = max(s.until, until), max(s.tried, allowance)
}

// crowdedOut notes a call that found no slot. That is our own doing, unless the slots are
// held by calls that go unanswered: then it joins their run, which might never grow otherwise.
func (s *silence) crowdedOut(r result, m *call.Monitor) {
	now, hadSlot := r.end, r.Finding == call.CutShort
	if s.stuck.crowded = true; hadSlot {
		s.until = max(s.until, now)
	}
	// A long queue leaves each call too little time. Those prove nothing, unless a timeout came first.
	unanswered := s.timedOut && (hadSlot || m.AnyWaiting()) || s.suspicious(call.Evidence{Took: s.stuck.longestWait(now, m)})
	switch {
	case s.since == 0:
	case s.crowdedSince == 0:
		s.crowdedSince = now
	case unanswered && s.isLong(now.Sub(s.crowdedSince)):
		s.extend(1, now, now, 0)
	}
}

// checkIdle comes before a call starts. An idle spell is no silence, so after one the run
// must prove itself by new calls. A quiet service's, which come one by one, are kept.
func (s *silence) checkIdle(now clock.Instant, m *call.Monitor) {
	if m.Waiting() > 0 || now.Sub(s.until) < shortestSilence {
		return
	}
	s.uncounted = min(s.uncounted, fewestUnanswered-1)
	if !m.AnyWaiting() { // or else stalled leases may have held the slots all along
		s.crowdedSince = 0
	}
}

func (s *silence) isLong(d time.Duration) bool { return d >= max(shortestSilence, 2*s.latency.value) }

// confirm returns how many more of the run's calls now count as errors.
func (s *silence) confirm(now clock.Instant) (errors int) {
	// With no latency to go by, a more patient caller may be about to get an answer.
	decided := s.latency.known || now >= s.allowedUntil
	if s.isLong(now.Sub(s.since)) && decided && s.run >= max(fewestUnanswered, s.usualRun/4) {
		errors, s.uncounted, s.counted = s.uncounted, 0, true
	}
	return errors
}

// admitted notes a call that starts while latency is unknown.
func (s *silence) admitted(now clock.Instant, allowance time.Duration) {
	if morePatient(allowance, s.longestAllowance) {
		s.longestAllowance, s.allowedUntil = allowance, now.Add(min(allowance, hungAfterIfUnknown))
	}
}

// morePatient reports whether a caller allows so much more time that it may be answered where others weren't.
func morePatient(allowance, than time.Duration) bool { return allowance-allowance/4 > than }
