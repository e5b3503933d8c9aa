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
// or deadline, and those that ignore them. It has the monitor mark the calls that are
// waiting, and looks now and then at how many of those are left.
type stuck struct {
	markedAt    clock.Instant // zero if the mark is out of date, since an answer has come
	timeout     time.Duration // the longest that a marked call may have
	lastTimeout time.Duration
	crowded     bool // a call has found no slot since the mark

	counted   int           // calls that were counted as hung, and have yet to end
	countedBy clock.Instant // when they had all begun to wait
}

// wasCounted reports whether a call that has ended unanswered is one that was counted as hung.
func (s *stuck) wasCounted(waitedFrom clock.Instant) bool {
	was := s.counted > 0 && waitedFrom <= s.countedBy
	if was {
		s.counted--
	}
	return was
}

// longestWait returns how long one of the calls that are waiting has been at it, at least.
func (s *stuck) longestWait(now clock.Instant, m *call.Monitor) time.Duration {
	switch {
	case s.markedAt == 0 || m.Marked() == 0:
		return 0
	case s.counted > 0:
		return call.Forever
	}
	return now.Sub(s.markedAt)
}

// look returns how many more calls are hung, and since when they have waited.
func (s *stuck) look(now clock.Instant, m *call.Monitor, timeout time.Duration, latency typical) (hung int, since clock.Instant) {
	marked := m.Marked()
	if marked == 0 || s.markedAt == 0 {
		longest := timeout
		if m.Waiting() > 0 { // they began under the last look's
			longest = max(timeout, s.lastTimeout)
		}
		*s = stuck{markedAt: m.Mark(), timeout: longest, lastTimeout: timeout}
		return 0, 0
	}
	s.timeout, s.lastTimeout, s.counted = max(s.timeout, timeout), timeout, min(s.counted, marked)
	if now.Sub(s.markedAt) <= s.limit(latency) {
		return 0, 0
	}
	hung, since = marked-s.counted, s.markedAt
	s.counted, s.countedBy, s.markedAt = marked, s.markedAt, m.Mark()
	return hung, since
}

// limit returns how long a call may wait. Behind one that is hung, that is just long enough
// to spare those that have only begun.
func (s *stuck) limit(latency typical) time.Duration {
	limit := max(hungAfter, 4*latency.value)
	if s.timeout != call.Forever {
		limit = s.timeout
	} else if !latency.known && !s.crowded {
		limit = hungAfterIfUnknown
	}
	switch {
	case s.counted == 0:
		return limit
	case latency.known:
		return min(limit, max(shortestSilence, 4*latency.value))
	}
	return min(limit, hungAfter)
}
