package quota

import (
	"math"
	"time"
)

// A timetable has one process's turns. Turn n comes n/perSecond seconds after the Unix epoch, by Redis's clock.
type timetable struct {
	perSecond float64
	burst     int
	clock     clock

	held  slotSet
	since [slotCount]int64 // each held slot's first turn: its last holder may have taken those before
	next  int64            // the turns before this one are taken, past or another's
}

// position counts the turns up to t, with the part of one that has passed since the last.
func (tt *timetable) position(t time.Duration) float64 { return t.Seconds() * tt.perSecond }

// peek returns the oldest turn that is ours and hasn't lapsed, and how long it is until that
// surely has come. Without a slot, that is forever.
func (tt *timetable) peek(now time.Time) (turn int64, wait time.Duration) {
	if tt.held == (slotSet{}) {
		return 0, math.MaxInt64
	}
	earliest, latest := tt.clock.read(now)
	turn = max(tt.next, int64(math.Ceil(tt.position(latest)))-int64(tt.burst-1))
	for slot := slotOf(turn); !tt.held.has(slot) || turn < tt.since[slot]; slot = slotOf(turn) {
		turn++
	}
	position := tt.position(earliest)
	if tt.next = max(tt.next, min(turn, int64(position))); float64(turn) <= position {
		return turn, 0
	}
	return turn, max(time.Microsecond, time.Duration((float64(turn)-position)/tt.perSecond*float64(time.Second)))
}

// take uses a turn if one has come, or else says how long that will take.
func (tt *timetable) take(now time.Time) (wait time.Duration) {
	turn, wait := tt.peek(now)
	if wait == 0 {
		tt.next = turn + 1
	}
	return wait
}

// hold replaces the slots. The new ones have only the turns after Redis's time at.
func (tt *timetable) hold(slots slotSet, at time.Duration) {
	for slot := range slots.without(tt.held).all() {
		tt.since[slot] = int64(tt.position(at)) + 1
	}
	tt.held = slots
}

// setClock learns from a round trip, during which Redis's time was at. If that clock has
// jumped, as in a failover, turns are numbered anew and none is saved up.
func (tt *timetable) setClock(sent, received time.Time, at time.Duration) {
	if jumped := tt.clock.observe(sent, received, at); jumped {
		tt.since, tt.next = [slotCount]int64{}, int64(tt.position(at))+1
	}
}

// A clock knows Redis's time, since the Unix epoch, to within the quickest recent round trip.
type clock struct {
	observed         time.Time     // zero until the first round trip
	earliest, latest time.Duration // Redis's time then
}

// maxDrift is how far two clocks may run apart, as one part in so many. NTP slews by half of that.
const maxDrift = 1000

func (c *clock) read(now time.Time) (earliest, latest time.Duration) {
	passed := now.Sub(c.observed)
	return c.earliest + passed, c.latest + passed
}

func (c *clock) observe(sent, received time.Time, at time.Duration) (jumped bool) {
	seen := clock{received, at, at + received.Sub(sent) + time.Microsecond} // Redis rounds down
	earliest, latest := c.read(received)
	drift := received.Sub(c.observed) / maxDrift
	both := clock{received, max(seen.earliest, earliest-drift), min(seen.latest, latest+drift)}
	if jumped = c.observed.IsZero() || both.earliest > both.latest; jumped {
		both = seen
	}
	*c = both
	return jumped
}
