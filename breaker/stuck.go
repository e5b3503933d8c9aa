package breaker

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// With no timeout, a call is given this long before it is taken for hung. It is given
	// longer while nothing is known of the dependency, and calls still find slots.
	hungAfter, hungAfterIfUnknown = 10 * time.Second, time.Minute
	// lookEvery is how often calls that are still waiting are looked at.
	lookEvery = 100 * time.Millisecond
)

// stuck finds the calls that may never end and give their evidence: those with no timeout
// or deadline, and those that ignore them. It looks at the monitor's counts now and then.
type stuck struct {
	since   clock.Instant // since when calls have been waiting and none has ended; or zero
	timeout time.Duration // the longest that was met meanwhile
	crowded bool          // a call has found no slot meanwhile
	running int32         // calls that were counted as hung, and have yet to end

	// These are figures of the monitor's.
	ended, counted int64
	begun          int64 // at begunBy
	begunBy        clock.Instant
}

func (s *stuck) crowdedOut(began bool) {
	if s.crowded = true; began { // its function has ended, but not because the dependency let it
		s.ended++
		s.counted++
		s.begun++
	}
}

// wasCounted reports whether a call that has ended unanswered is one that was counted as hung.
func (s *stuck) wasCounted() bool {
	was := s.running > 0
	if was {
		s.running--
	}
	return was
}

// look returns how many more calls are hung: nothing has ended for longer than any call may take.
func (s *stuck) look(now clock.Instant, m *call.Monitor, timeout time.Duration, latency typical) (hung int) {
	begun, ended := m.Waits()
	switch {
	case begun <= ended:
		s.since, s.timeout = 0, timeout
		return 0
	case s.since == 0:
		timeout = max(timeout, s.timeout) // the calls that are waiting began under the last look's
		fallthrough
	case ended != s.ended:
		*s = stuck{since: now, timeout: timeout, running: s.running, ended: ended, counted: ended, begun: begun, begunBy: now}
		m.Mark(now)
		return 0
	}
	s.timeout = max(s.timeout, timeout)

	// Of the calls behind the first, those that have only just begun aren't hung.
	limit, young := max(hungAfter, 4*latency.value), max(shortestSilence, 4*latency.value)
	if !latency.known {
		young = hungAfter
	}
	if s.timeout != call.Forever {
		limit = s.timeout
	} else if !latency.known && !s.crowded {
		limit = hungAfterIfUnknown
	}
	if now.Sub(s.begunBy) <= min(young, limit) {
		return 0
	}
	if now.Sub(s.since) > limit && s.begun > s.counted {
		hung, s.counted = int(s.begun-s.counted), s.begun
		s.running += int32(hung)
	}
	s.begun, s.begunBy = begun, now
	m.Mark(now)
	return hung
}
