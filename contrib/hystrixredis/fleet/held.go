package fleet

import "time"

// A held record has its expiry on the monotonic clock, so no clock's setting moves it.
type held struct {
	record
	deadline time.Time
	slack    time.Duration // how late the deadline may be
	skew     time.Duration // of Redis's clock from our wall clock, when it was read
}

// hold counts the time left from Redis's reply, which errs late. Erring early would end
// the change for everyone.
func hold(r record, stored settings) held {
	r = r.at(stored.now)
	return held{r, stored.received.Add(r.Expires.Sub(stored.now)), stored.roundTrip, stored.skew()}
}

func (s *settings) skew() time.Duration { return s.now.Sub(s.received) }

func (h held) due(now time.Time) bool { return h.temporary() && !h.deadline.After(now) }

// expiresOn returns the deadline by the clock that stored was read on. It too errs late.
func (h held) expiresOn(stored settings) time.Time {
	return stored.now.Add(h.deadline.Sub(stored.received)).Add(stored.roundTrip) // their sum could overflow
}

// misdated reports whether Redis's clock has jumped since h was read, as it may in a
// failover, by more than slow replies could explain. Both our clocks must say so: the
// monotonic one stands still while a machine is suspended, and the wall clock can be set.
func (h held) misdated(stored settings) bool {
	jump := min(h.expiresOn(stored).Sub(h.Expires).Abs(), (stored.skew() - h.skew).Abs())
	return h.temporary() && jump > time.Second+h.slack+stored.roundTrip
}

// onClockOf returns the record to write back, which keeps the time that is left.
func (h held) onClockOf(stored settings) record {
	if h.misdated(stored) {
		return h.expiringAt(h.expiresOn(stored))
	}
	return h.record
}
