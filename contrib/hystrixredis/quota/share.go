package quota

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A share is this process's part of a quota: what its calls take from, and its member adjusts.
type share struct {
	calls  atomic.Int64 // since the member last asked
	strict bool

	mu       sync.Mutex
	shared   timetable
	unshared *timetable // on our own clock; nil without Config.Unshared
	stranded bool       // Redis has failed us, and we have had no slot since we began or stood still
	hadSlots bool
	renewed  time.Time // when the last write that Redis answered was sent
	lastBeat time.Time // the member's last sign of life; zero once the quota is closed
}

func newShare(c Config) *share {
	now := time.Now()
	s := &share{strict: c.Strict, shared: timetable{perSecond: c.PerSecond, burst: c.Burst}, lastBeat: now}
	if c.Unshared > 0 {
		s.unshared = &timetable{perSecond: c.Unshared, burst: defaultBurst(c.Unshared), held: allSlots()}
		s.unshared.setClock(now, now, 0)
		s.unshared.next = 0 // the first turn has come
	}
	return s
}

// take uses a turn if one has come, or else says how long that will take.
func (s *share) take() (wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case s.lapsedLocked(now): // a call may run before the member has noticed
		return math.MaxInt64
	case s.stranded && s.unshared != nil:
		return s.unshared.take(now)
	default:
		return s.shared.take(now)
	}
}

func (s *share) hasTurn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, wait := s.shared.peek(time.Now())
	return wait == 0
}

func (s *share) hold(slots slotSet, at time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared.hold(slots, at); slots != (slotSet{}) {
		s.hadSlots, s.stranded = true, false
	}
}

// renew notes a round trip, during which Redis's time was at.
func (s *share) renew(sent, received time.Time, at time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared.setClock(sent, received, at)
	s.renewed = sent
}

// cutOff notes that Redis can't be used.
func (s *share) cutOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stranded = !s.hadSlots
}

// beat notes that the member is running. If the slots have lapsed, they are dropped.
func (s *share) beat() (lapsed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if lapsed = s.lapsedLocked(now); lapsed {
		s.shared.held, s.hadSlots = slotSet{}, false
	}
	s.lastBeat = now
	return lapsed
}

// lapsedLocked reports whether the slots are too likely to be another's: the process has
// stood still, or it is strict and Redis hasn't heard from it.
func (s *share) lapsedLocked(now time.Time) bool {
	return now.Sub(s.lastBeat) > maxSilence || s.strict && s.hadSlots && now.Sub(s.renewed) > maxSilence
}

// close gives no more turns. The member must have stopped.
func (s *share) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastBeat = time.Time{}
}
