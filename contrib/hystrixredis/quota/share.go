package quota

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A share is this process's part of a quota: what its calls take from, and its member adjusts.
type share struct {
	calls atomic.Int64 // since the member last asked

	mu       sync.Mutex
	shared   timetable
	unshared *timetable // on our own clock; nil without Config.Unshared
	stranded bool       // Redis has failed us, and we have had no slot since we began or stood still
	hadSlots bool
	lastBeat time.Time // the member's last sign of life; zero once the quota is closed
}

func newShare(c Config) *share {
	now := time.Now()
	s := &share{shared: timetable{perSecond: c.PerSecond, burst: c.Burst}, lastBeat: now}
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
	case s.pausedLocked(now): // a call may run before the member has noticed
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

func (s *share) setClock(sent, received time.Time, at time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared.setClock(sent, received, at)
}

// cutOff notes that Redis can't be used.
func (s *share) cutOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stranded = !s.hadSlots
}

// beat notes that the member is running. If it had paused, the slots may be another's, so they are dropped.
func (s *share) beat() (paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if paused = s.pausedLocked(now); paused {
		s.shared.held, s.hadSlots = slotSet{}, false
	}
	s.lastBeat = now
	return paused
}

func (s *share) pausedLocked(now time.Time) bool { return now.Sub(s.lastBeat) > maxPause }

// close gives no more turns. The member must have stopped.
func (s *share) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastBeat = time.Time{}
}
