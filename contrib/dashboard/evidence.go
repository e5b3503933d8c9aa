package dashboard

import "time"

const (
	evidenceSeconds = 10
	evidenceSpan    = evidenceSeconds * time.Second
	// Trouble is told in the present tense for this long after it was last seen.
	presentSpan = 2 * time.Second
)

// evidence is what a command is judged by: its last ten seconds, and nothing from before
// its circuit last opened or closed. The rolling window won't do, since it spans such
// changes, may be of any length, and empties between the calls of a quiet command.
type evidence struct {
	sum     tally // of seconds or, once they are empty, as it last was
	current bool  // whether sum is of seconds
	latest  tally // of the last reading that had calls

	lastCall, clearedAt time.Time

	cause    column // the commonest kind of error among the latest
	lastSeen [cancelled + 1]time.Time

	tick    int
	seconds [evidenceSeconds]tally
}

// A moment is when a sample is taken.
type moment struct {
	time.Time
	tick int // seconds since the recorder began
}

// add takes the calls since the last reading, which may be none.
func (e *evidence) add(calls *tally, now moment) {
	if now.tick == e.tick && calls.calls() == 0 {
		return
	}
	for tick := max(e.tick, now.tick-evidenceSeconds) + 1; tick <= now.tick; tick++ {
		e.seconds[tick%evidenceSeconds] = tally{}
	}
	e.tick = now.tick
	if calls.calls() > 0 {
		e.seconds[now.tick%evidenceSeconds].add(calls)
		e.latest, e.lastCall = *calls, now.Time
	}
	var sum tally
	for i := range e.seconds {
		sum.add(&e.seconds[i])
	}
	if e.current = sum.calls() > 0; e.current {
		e.sum = sum
	}
}

// findCause takes the same calls as add, and comes first. The cause outlasts clear.
func (e *evidence) findCause(calls *tally, now time.Time) {
	for kind := range e.lastSeen {
		if calls[kind] > 0 {
			e.lastSeen[kind] = now
		}
	}
	if calls.errors() == calls[shortCircuited] {
		return
	}
	most := float32(0)
	for kind := failed; kind < shortCircuited; kind++ {
		if n := e.sum[kind] + calls[kind]; n > most && now.Sub(e.lastSeen[kind]) <= presentSpan {
			e.cause, most = kind, n
		}
	}
}

func (e *evidence) clear(now moment) {
	*e = evidence{tick: now.tick, clearedAt: now.Time, cause: e.cause, lastSeen: e.lastSeen}
}

// hasTurnedBad reports whether the latest calls had far more errors than chance would give a
// healthy command. A busy past could hide them in the sum.
func (e *evidence) hasTurnedBad() bool {
	errors, calls := e.latest.errors(), e.latest.errors()+e.latest.answers()
	return errors > 0 && errors >= min(calls/2, 4+calls/10)
}

// onlyGaveUp reports whether several callers have left, and none has had an answer.
func (e *evidence) onlyGaveUp() bool {
	gaveUp := func(t *tally) bool { return t[cancelled] >= several && t[cancelled] > t.errors() && t.answers() == 0 }
	return gaveUp(&e.latest) || gaveUp(&e.sum)
}
