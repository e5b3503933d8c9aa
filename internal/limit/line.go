package limit

import (
	"container/list"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// lookEvery is how often a line checks whether its backlog has grown.
	lookEvery = 50 * time.Millisecond
	// A backlog that has grown on this many looks is no burst, and no fixed set of callers.
	lasting = 3
	// shortWait is all that a call waits in a line that is shedding.
	shortWait = 25 * time.Millisecond
	// A line sheds for between shortestShed and longestShed at a time.
	shortestShed, longestShed = 250 * time.Millisecond, 4 * time.Second
)

// A Waiter is a call's place in a line.
type Waiter struct {
	caller  Caller
	place   *list.Element // nil once it is decided
	decided chan struct{}
	since   clock.Instant
	until   clock.Instant // after this, too little of its time would be left for the call
	ticket  Ticket
	refusal error
}

// A line is the calls of one priority that wait for a slot.
//
// It is patient and goes in order as long as that loses nobody: a burst drains, and a fixed
// set of callers just take turns. But if the backlog keeps growing, going in order would make
// every call late. The newest then goes first, and once one has been lost the line sheds:
// it refuses those who don't get a slot almost at once.
type line struct {
	waiters list.List
	moved   clock.Instant // when its oldest call last got a slot

	looked  clock.Instant
	backlog int // as it last grew, with the calls in flight
	growths int
	grew    clock.Instant

	lost   int // since it last grew
	lostAt clock.Instant

	shedding bool
	refused  clock.Instant // when it last shed a call
	since    clock.Instant // when it began to, with no long pause since
	retryAt  clock.Instant
}

// look notes whether the backlog has grown. inFlight is a part of it, since a cut only moves calls here.
func (l *line) look(now clock.Instant, inFlight int, congested bool) {
	if now >= l.retryAt || now.Sub(l.refused) > time.Second {
		l.retry()
	}
	switch backlog := l.waiters.Len() + inFlight; {
	case l.waiters.Len() == 0:
		l.looked, l.backlog, l.growths, l.lost = now, 0, 0, 0
	case now.Sub(l.looked) < lookEvery:
	default:
		if backlog+l.lost > l.backlog+l.backlog/16 { // those that ran out of time would still be in it
			l.backlog, l.grew, l.lost = backlog, now, 0
			l.growths++
		}
		l.looked = now
	}
	if l.shedding || !congested || !l.growing(now) {
		return
	}
	w := l.oldest()
	if l.shedLately(now) || l.growths >= 2*lasting && now.Sub(w.since) > w.until.Sub(w.since)/3 {
		l.shed(now)
	}
}

func (l *line) shedLately(now clock.Instant) bool {
	return l.refused != 0 && now.Sub(l.refused) < 2*longestShed
}

// shed goes on for about as long as the overload has lasted so far, and then has to prove it anew.
func (l *line) shed(now clock.Instant) {
	if !l.shedLately(now) {
		l.since = now
	}
	if !l.shedding {
		l.shedding, l.retryAt = true, now.Add(min(max(now.Sub(l.since), shortestShed), longestShed))
	}
	l.refused = now
}

func (l *line) growing(now clock.Instant) bool {
	return l.growths >= lasting && now.Sub(l.grew) <= 5*lookEvery
}

// retry makes the line patient again. Callers who come straight back when they are refused look
// like an overload for as long as it sheds, but make no backlog grow.
func (l *line) retry() {
	if l.shedding {
		l.shedding, l.backlog, l.growths = false, 0, 0
	}
}

// next returns the call that should get a free slot.
func (l *line) next(now clock.Instant) *Waiter {
	if l.shedding || l.growing(now) {
		return l.newest()
	}
	l.moved = now
	return l.oldest()
}

func (l *line) oldest() *Waiter { return l.waiters.Front().Value.(*Waiter) }

func (l *line) newest() *Waiter { return l.waiters.Back().Value.(*Waiter) }

// due returns when w is to be refused, if the line doesn't move for as long as stall.
func (l *line) due(w *Waiter, stall time.Duration) clock.Instant {
	if l.shedding {
		return min(w.until, w.since.Add(shortWait))
	}
	return min(w.until, max(w.since, l.moved).Add(stall))
}

// lose notes that a call was refused after waiting, or that its caller has left.
func (l *line) lose(now clock.Instant) {
	if l.lostAt = now; !l.shedding {
		l.lost++
	}
	if l.shedding || l.growing(now) {
		l.shed(now)
	}
}
