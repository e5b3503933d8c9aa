package limit

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// remeasureEvery is how often clients join in a trial, if the dependency is quick.
	remeasureEvery = 5 * time.Second
	// forgetAfter is how long without a call makes a congestion old news.
	forgetAfter = 30 * time.Second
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
	refusedAt   clock.Instant
	movedAt     clock.Instant
	remeasureAt clock.Instant // zero unless a joint trial is wanted
}

// admit reports whether a call that is starting is to be timed. inFlight counts it.
func (t *tuner) admit(now clock.Instant, inFlight int, allowance time.Duration) bool {
	if t.round.admitted == 0 {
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
func (t *tuner) end(ticket Ticket, took time.Duration, how Ending) {
	r, seconds := &t.round, took.Seconds()
	switch {
	case r.admitted == 0:
		return
	case ticket.round != r.start:
		if ticket.round != 0 || ticket.admitted < r.start {
			r.earlier--
		}
		return
	}
	began := r.stop(ticket.admitted)
	switch known := t.normal > 0; {
	case how == Answered:
		r.answer(began, seconds)
	case how == Lost && (known && seconds > t.quick || !known && took >= time.Second/2):
		r.waste(began, 2*seconds) // it would have taken longer, and was work for nothing
	case how == Failed && known && seconds > t.target(r.allowance()):
		r.waste(began, seconds)
	}
	// A quick failure, or a caller in a hurry, says nothing of latency.
}

// advance ends the round if that is due, and reports whether it was the end of a trial.
func (t *tuner) advance(now clock.Instant, inFlight int) (tried bool) {
	r := &t.round
	if r.running == 0 && now.Sub(r.last) > forgetAfter {
		t.forget()
		t.round = round{last: now}
	}
	if t.remeasureDue(now) {
		if t.trial == nil {
			t.round = round{last: now}
		}
		t.joinTrial()
	}
	if r.admitted == 0 {
		if t.trial != nil && now.Sub(r.last) >= max(time.Second, duration(2*t.normal)) {
			t.makeRoom(now, inFlight)
		}
		return false
	}
	if !r.over(now, t.patience()) {
		if r.closed(now) && r.calls() > 0 {
			t.warn(r.read(now, inFlight, t.quick))
		}
		return false
	}
	if r.calls() > 0 {
		reading, trying := r.read(now, inFlight, t.quick), t.trial != nil
		t.controller.round(reading)
		tried = trying && t.trial == nil
	}
	t.round = round{start: r.start, last: now}
	return tried
}

// makeRoom lets a trial begin whose slots are all held by calls that don't end.
func (t *tuner) makeRoom(now clock.Instant, inFlight int) {
	t.round.last = now
	t.move(max(t.limit, min(float64(inFlight+floor), t.trial.limit)), Measuring)
}

// patience is how long a round waits for its last calls. It doubles for as long as none ends.
func (t *tuner) patience() time.Duration {
	return min(max(time.Second, duration((2+2*t.last.answered)*t.last.latency)), longestAllowance)
}

// remeasureDue goes by the wall clock. One client alone can't empty a queue that many
// have made, and this way they all try at once.
func (t *tuner) remeasureDue(now clock.Instant) bool {
	doubtful := t.doubtful(now.Sub(t.refusedAt) < 2*calm)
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

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
