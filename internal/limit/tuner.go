package limit

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// remeasureEvery is how often clients join in a trial, if the dependency is quick.
	remeasureEvery = 5 * time.Second
	// A congestion is over when there has been no call for idleAfter, or none has had to wait for easedAfter.
	idleAfter, easedAfter = time.Second, 5 * time.Second
)

// An Ending is how a call's wait for its first answer ended.
type Ending uint8

// The endings.
const (
	Answered Ending = iota
	Failed          // with an error that is no answer
	Lost            // by its timeout, or by its caller's leaving
)

// A tuner runs the rounds of an adaptive gate, and gives their readings to its controller.
type tuner struct {
	controller
	round       round
	activeAt    clock.Instant // when a call last began or ended, as far as it has heard
	pressedAt   clock.Instant // when one last waited, or the limit was cut
	movedAt     clock.Instant
	remeasureAt clock.Instant // zero unless a joint trial is wanted
}

// admit reports whether a call that is starting is to be timed. inFlight counts it.
func (t *tuner) admit(now clock.Instant, inFlight int, allowance time.Duration) bool {
	if t.activeAt = now; t.round.admitted == 0 {
		if now.Sub(t.round.start) < roundEvery && t.trial == nil {
			return false
		}
		window := roundEvery
		if t.last.useful() {
			window = max(window, min(duration(t.last.latency)/2, time.Second))
		}
		t.round = round{start: now, window: float32(window.Seconds()), most: mostSamples, earlier: int32(inFlight - 1), pressed: t.round.pressed}
		if t.normal == 0 {
			t.round.most = 2 * fewestSamples // the first calls of all have met no queue of ours
		}
	}
	return t.round.take(now, inFlight, allowance)
}

// end is told of a call that has stopped waiting for its first answer.
func (t *tuner) end(now clock.Instant, ticket Ticket, took time.Duration, how Ending) {
	r, seconds := &t.round, took.Seconds()
	switch t.activeAt = now; {
	case r.admitted == 0:
		return
	case how == Answered && ticket.round != r.start && r.hung(ticket.admitted) && (r.answered.n == 0 || seconds <= t.quick):
		t.round = round{} // the dependency has healed, so the round is old news
		t.move(max(t.limit, t.earned), Answers)
		t.earned = 0
		return
	case ticket.round != r.start:
		if ticket.round != 0 || ticket.admitted < r.start {
			r.earlier--
		}
		return
	}
	if ticket.Mark != 0 {
		r.stop(ticket.admitted)
	}
	began := ticket.admitted.Sub(r.start).Seconds()
	switch known := t.normal > 0; {
	case how == Answered:
		r.answer(began, seconds)
	case how == Lost && (known && seconds > t.hurried() || !known && took >= time.Second/2):
		r.waste(began, 2*seconds) // it would have taken longer, and was work for nothing
	case how == Failed && known && seconds > t.target(r.allowance()):
		r.waste(began, seconds)
	}
	// A quick failure, or a caller in a hurry, says nothing of latency.
}

// hurried returns the time within which a call that is lost had too little to tell anything.
func (t *tuner) hurried() float64 {
	if t.last.useful() && !t.looksQueued(t.last) {
		return max(t.quick, 0.75*t.last.latency)
	}
	return t.quick
}

// advance ends the round if that is due.
func (t *tuner) advance(now clock.Instant, inFlight int, refusing bool) {
	t.recover(now, inFlight)
	if t.remeasureDue(now, refusing) {
		if t.trial == nil {
			t.round = round{}
		}
		t.joinTrial()
	}
	switch r := &t.round; {
	case r.admitted == 0:
	case r.over(now):
		trying := t.trial != nil
		if r.calls() > 0 {
			t.controller.round(r.read(now, inFlight, t.quick))
		}
		if !trying && t.trial != nil {
			t.pressedAt = now
		}
		t.round = round{start: r.start}
	case r.closed(now) && r.calls() > 0:
		t.warn(r.read(now, inFlight, t.quick))
	}
}

// recover lifts a limit that is down for no good reason, since rounds alone might take long to.
func (t *tuner) recover(now clock.Instant, inFlight int) {
	patience := duration(2 * max(t.normal, t.last.latency*t.last.answered))
	switch still := now.Sub(t.activeAt); {
	case inFlight >= int(t.limit) && still > max(idleAfter, patience):
		t.activeAt = now
		t.makeRoom(inFlight)
	case t.limit >= initial && t.trial == nil && !t.congested():
	case inFlight == 0 && still > idleAfter, t.earned == 0 && now.Sub(t.pressedAt) > max(easedAfter, 2*patience):
		t.forget()
	}
}

// remeasureDue goes by the wall clock. One client alone can't empty a queue that many
// have made, and this way they all try at once.
func (t *tuner) remeasureDue(now clock.Instant, refusing bool) bool {
	doubtful := t.doubtful(refusing)
	due := doubtful && t.remeasureAt != 0 && now >= t.remeasureAt
	if !doubtful {
		t.remeasureAt = 0
	} else if due || t.remeasureAt == 0 {
		period := remeasureEvery
		for period.Seconds() < 30*t.normal { // a trial takes a few round trips
			period *= 2
		}
		wall := now.Time()
		t.remeasureAt = now.Add(wall.Truncate(period).Add(period).Sub(wall))
	}
	return due
}

// nextLook returns from when on the tuner wants to hear of calls that start.
func (t *tuner) nextLook(now clock.Instant) clock.Instant {
	switch r := &t.round; {
	case r.admitted == 0 && t.trial == nil:
		return r.start.Add(roundEvery)
	case r.admitted > 0 && r.closed(now):
		return now.Add(roundEvery / 4)
	}
	return 0
}

// hearBefore returns the time before which a call must have begun for the tuner to want to hear of its end.
func (t *tuner) hearBefore(now clock.Instant) clock.Instant {
	switch r := &t.round; {
	case r.admitted == 0:
		return 0
	case r.hung(now):
		return clock.Never
	default:
		return r.start
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
