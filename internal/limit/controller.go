package limit

import (
	"math"
	"time"
)

const (
	// initial is the limit until something is known. It is high enough for most bursts, and
	// low enough that a dependency which hangs at the start isn't buried.
	initial = 100
	// floor is low so that fifty clients together can still spare a small server.
	floor = 2
	// slack is the rise in latency that never counts as congestion, however quick the
	// dependency is. It covers pauses for garbage collection and a busy scheduler.
	slack = 100 * time.Millisecond
)

// A Reason says why a limit last moved.
type Reason string

// The reasons, which package scheduler explains.
const (
	Initial   Reason = "initial"
	Answers   Reason = "answers"
	Idle      Reason = "idle"
	Measuring Reason = "measuring"
	Congested Reason = "congested"
	Slower    Reason = "slower"
)

// A reading is what one round has shown.
type reading struct {
	latency   float64 // the mean, in seconds
	noise     float64 // its standard error, as a share of it
	allowance float64 // the mean time that callers allow, in seconds
	inFlight  float64 // the mean, as the round's calls began
	lingering float64 // calls in flight that outlasted the whole round, and that no cut would end
	answered  float64 // the share of calls that were
	pressed   bool    // some call had to wait for a slot
}

// load is the calls in flight that the limit has a hold on.
func (r reading) load() float64 { return max(1, r.inFlight-r.lingering) }

// scaled returns the limit that would multiply the load by factor.
func (r reading) scaled(factor float64) float64 { return r.lingering + max(floor, r.load()*factor) }

// surely returns the least that the true latency is likely to be.
func (r reading) surely() float64 { return r.latency * math.Exp(-2*r.noise) }

// A controller decides the limit from readings. It has no clock, lock or randomness.
//
// A dependency that is full serves no more for being sent more, so its latency is in
// proportion to the calls in flight. The limit which gives a target latency is then
// the calls in flight times the target over the latency, and that is the limit we set.
//
// But latency also rises when a dependency with room to spare turns slower, and no
// measurement can tell the two apart. So we try: send half as much for one round. If
// latency falls it was queueing. If it doesn't, it is the new normal and the limit goes back.
type controller struct {
	limit  float64
	normal float64 // the latency without queueing, in seconds; zero until there is an answer
	quick  float64 // an answer within this many seconds has met next to no queue
	reason Reason
	// saturated says that sending less was seen to lower latency, and that it hasn't been normal since.
	saturated bool
	trial     *trial // nil unless the round that is running is one
}

// A trial is a run of rounds with a lowered limit, to find what latency is without our queue.
type trial struct {
	first, last reading // before the first cut, and before the latest
	limit       float64 // before the first cut
}

func newController() controller { return controller{limit: initial, reason: Initial} }

// target is the latency to aim for. It leaves a short queue at the dependency, which keeps it
// busy, and leaves most of the callers' time for calls that are slower than the mean.
func (c *controller) target(allowance float64) float64 {
	queueing := min(max(c.normal, slack.Seconds()), (allowance-c.normal)/3)
	return c.normal + max(queueing, c.normal/4)
}

func (c *controller) learn(normal, allowance float64) {
	c.normal = max(normal, 1e-9)
	c.quick = c.normal + (c.target(allowance)-c.normal)/3
}

func (c *controller) move(limit float64, why Reason) {
	if int(limit) != int(c.limit) {
		c.reason = why
	}
	c.limit = limit
}

// answer is told of an answer that came while other calls waited for a slot. Quick ones
// triple the limit in a round trip, so that a burst or a cold start needn't wait for rounds.
func (c *controller) answer(took float64) (grew bool) {
	if grew = !c.saturated && c.trial == nil && (c.normal == 0 || took <= c.quick); grew {
		c.move(c.limit+2, Answers)
	}
	return grew
}

// round is told of a round that has ended. With remeasure, a limit that is holding calls
// back is put on trial, since what passes for normal may include a queue.
func (c *controller) round(r reading, remeasure bool) {
	if c.normal == 0 && r.answered > 0.5 {
		c.learn(r.latency, r.allowance)
	}
	target := c.target(r.allowance)
	switch {
	case c.trial != nil:
		c.judgeTrial(r)
	case c.saturated && remeasure:
		c.cut(r, 0.75*min(1, c.normal/r.latency))
	case c.saturated && r.surely() < 1.5*target && r.latency > c.quick:
		c.hold(r)
	case r.surely() > target, r.pressed && r.latency > max(c.quick, 0.85*target):
		c.cut(r, 0.5)
	default:
		c.relax(r)
	}
}

// hold steers toward the target. The half slot that it adds helps a client with few slots more
// than one with many, so that clients who share a dependency drift to equal shares.
func (c *controller) hold(r reading) {
	limit := r.scaled(math.Sqrt(c.target(r.allowance)/r.latency)) + 0.5
	if r.pressed || limit < c.limit {
		c.move(limit, Congested)
	}
}

// relax follows a dependency that is coping, and keeps room above its load.
func (c *controller) relax(r reading) {
	if r.answered == 0 {
		return
	}
	c.saturated = c.saturated && r.latency > c.quick
	if r.latency <= c.quick { // or else a queue that builds slowly would pass for normal
		c.learn(c.normal+(r.latency-c.normal)/8, r.allowance)
	}
	room := min(3, c.target(r.allowance)/r.latency)
	wanted := r.scaled(room)
	if r.latency <= c.quick {
		wanted = max(wanted, min(initial, 2*c.limit))
	}
	if wanted > c.limit {
		c.move(wanted, Answers)
	} else if !r.pressed && c.limit > initial {
		c.move(c.limit-(c.limit-max(wanted, initial))/200, Idle)
	}
}

// cut starts a trial, or takes one further.
func (c *controller) cut(r reading, factor float64) {
	if c.trial == nil {
		c.trial = &trial{first: r, limit: c.limit}
	}
	if c.trial.last = r; r.load() < 1.5*floor && r.answered > 0.5 {
		c.endTrial(r) // there is nothing left to cut
		return
	}
	c.move(min(r.scaled(factor), c.trial.limit), Measuring)
}

// judgeTrial goes on cutting until latency is back to normal, or stays as it was.
func (c *controller) judgeTrial(r reading) {
	last := c.trial.last
	// A queue would have shrunk as the load did. More than halfway to that is a fall.
	fell := r.latency < last.latency*math.Sqrt(min(r.load()/last.load(), 0.75))
	rose := r.surely() > 1.25*last.latency
	c.saturated = fell || c.saturated && last != c.trial.first
	switch {
	case r.answered <= 0.5, rose, fell && (r.latency > c.quick || r.latency < 0.8*c.normal):
		c.cut(r, 0.5)
	default:
		c.endTrial(r)
	}
}

// endTrial takes r's latency as normal.
func (c *controller) endTrial(r reading) {
	t := c.trial
	c.trial = nil
	c.learn(r.latency, r.allowance)
	if !c.saturated {
		c.move(max(t.limit, c.limit), Slower)
		return
	}
	limit := t.first.scaled(c.target(r.allowance) / t.first.latency)
	c.move(max(min(limit, t.limit), c.limit), Congested)
}
