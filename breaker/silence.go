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
	// With no timeout, a call is given this long before it is taken for hung. It is given
	// longer while nothing is known of the dependency, and calls still find slots.
	hungAfter, hungAfterIfUnknown = 10 * time.Second, time.Minute
	// lookEvery is how often calls that are still waiting are looked at.
	lookEvery = 100 * time.Millisecond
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
	usualRun int

	// The run of unanswered calls since the last answer.
	since        clock.Instant // when the first began to wait; zero if there is none
	run          int
	uncounted    int           // those of run that have yet to count as errors
	crowdedSince clock.Instant // when a call first found no slot
	tried        time.Duration // the most that any of their callers allowed

	// While latency is unknown: the most that a call has allowed, and when that runs out.
	longestAllowance time.Duration
	allowedUntil     clock.Instant

	// The calls that were waiting at a look, if none has ended since.
	stuckSince     clock.Instant
	ended, counted int64 // the monitor's figures
	crowded        bool  // a call has found no slot meanwhile
}

// answered learns from an answer, and ends the run.
func (s *silence) answered(took time.Duration) {
	s.latency.add(took)
	s.endRun()
}

func (s *silence) endRun() {
	s.usualRun -= (s.usualRun + 31) / 32
	if s.since != 0 {
		if s.uncounted == s.run {
			s.usualRun = max(s.usualRun, 16*s.run)
		}
		s.forgetRun()
	}
}

func (s *silence) forgetRun() {
	s.since, s.run, s.uncounted, s.crowdedSince, s.tried, s.stuckSince = 0, 0, 0, 0, 0, 0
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

// extend adds calls to the run, of which the first began to wait at from.
func (s *silence) extend(calls int, from clock.Instant, allowance time.Duration) {
	if s.since == 0 {
		s.since = from
	}
	s.run += calls
	s.uncounted += calls
	s.tried = max(s.tried, allowance)
}

// crowdedOut notes a call that found no slot. That is our own doing, unless the slots are
// held by calls that go unanswered: then it joins their run, which might never grow otherwise.
func (s *silence) crowdedOut(now clock.Instant, began bool) {
	if began { // its function has ended, but not because the dependency let it
		s.ended++
		s.counted++
	}
	switch s.crowded = true; {
	case s.since == 0:
	case s.crowdedSince == 0:
		s.crowdedSince = now
	case s.isLong(now.Sub(s.crowdedSince)):
		s.extend(1, now, 0)
	}
}

func (s *silence) isLong(d time.Duration) bool { return d >= max(shortestSilence, 2*s.latency.value) }

// confirm returns how many more of the run's calls now count as errors.
func (s *silence) confirm(now clock.Instant) (errors int) {
	// With no latency to go by, a more patient caller may be about to get an answer.
	decided := s.latency.known || now >= s.allowedUntil
	if s.isLong(now.Sub(s.since)) && decided && s.run >= max(fewestUnanswered, s.usualRun/4) {
		errors, s.uncounted = s.uncounted, 0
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

// look returns how many more calls are hung: nothing has ended for longer than any may take.
// It finds those that have no timeout or deadline, and those that ignore them.
func (s *silence) look(now clock.Instant, m *call.Monitor, timeout time.Duration) (hung int) {
	begun, ended := m.Waits()
	if s.stuckSince == 0 || ended != s.ended || begun <= ended {
		s.stuckSince, s.ended, s.counted, s.crowded = now, ended, ended, false
		if begun <= ended {
			s.stuckSince = 0
		}
		return 0
	}
	limit := max(hungAfter, 4*s.latency.value)
	switch {
	case timeout != call.Forever:
		limit = timeout
	case !s.latency.known && !s.crowded:
		limit = hungAfterIfUnknown
	}
	if now.Sub(s.stuckSince) <= limit {
		return 0
	}
	hung, s.counted = int(max(0, begun-s.counted)), begun
	s.allowedUntil = 0
	return hung
}
