package limit

import (
	"math"
	"time"
)

const (
	// initial is the limit until something is known. It is high enough for most bursts, and
	// low enough that a dependency which hangs at the start isn't buried.
	initial = 100
	// ColdBurst is the default of [Caller.ColdBurst].
	ColdBurst = 250
	// floor is low so that fifty clients together can still spare a small server.
	floor = 2
	// few is a load that can't be halved.
	few = 2 * floor
	// slack is the rise in latency that never counts as congestion, however quick the
	// dependency is. It covers pauses for garbage collection and a busy scheduler.
	slack = 100 * time.Millisecond
	// varied is the least spread of normal latencies in which a queue shows.
	varied = 0.2
	// wary is how many quick rounds in a row end a congestion. One may be luck.
	wary = 4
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

// A controller decides the limit from readings. It has no clock, lock or randomness.
//
// A dependency that is full serves no more for being sent more, so its latency is in
// proportion to the calls in flight. The limit that gives a target latency is then the
// calls in flight, times the target, over the latency. That is where the limit is steered.
//
// But latency also rises when a dependency with room to spare turns slower, and then a
// lower limit only does harm. No one reading can tell the two apart, so see trial.go.
type controller struct {
	limit  float64
	reason Reason
	earned float64 // what the limit was, if a warning has lowered it in this round

	normal float64 // the latency without queueing, in seconds; zero until there is an answer
	spread float64 // of normal latencies
	quick  float64 // an answer within this many seconds has met next to no queue
	last   reading

	queuedRounds int32  // how many in a row have looked queued
	congestion   int32  // how many more quick rounds it takes to believe that there is room
	trial        *trial // nil unless the round that is running is part of one
}

func newController() controller { return controller{limit: initial, reason: Initial} }

func (c *controller) congested() bool { return c.congestion > 0 }

// target is the latency to aim for. It leaves a short queue at the dependency, which keeps it
// busy, and leaves most of the callers' time for calls that are slower than the mean.
func (c *controller) target(allowance float64) float64 {
	queueing := min(max(0.75*c.normal, slack.Seconds()), (allowance-c.normal)/3)
	return c.normal + max(queueing, c.normal/4)
}

// looksQueued reports whether latencies are far more alike than they normally are. A queue does
// that, since it adds the same wait to every call. But so does a longer route, so it is no proof.
func (c *controller) looksQueued(r reading) bool {
	alike := min(c.spread/2, 0.21)
	if c.queuedRounds > 1 || c.congested() { // a queue is likelier now
		alike *= 1.5
	}
	return c.spread > varied && r.spread+r.noise < alike
}

func (c *controller) learn(normal, allowance float64) {
	c.normal = normal
	c.quick = normal + (c.target(allowance)-normal)/3
}

func (c *controller) move(limit float64, why Reason) {
	if int(limit) != int(c.limit) {
		c.reason = why
	}
	c.limit = limit
}

// cold reports whether nothing is known yet. A burst is then let in, since to wait for a slow
// dependency's first answers would cost the rest of it their time.
func (c *controller) cold() bool { return c.last.latency == 0 && c.reason == Initial }

// answer is told of an answer that came while other calls waited for a slot. Quick ones
// triple the limit in a round trip, so that a burst or a cold start needn't wait for rounds.
func (c *controller) answer(took float64) (grew bool) {
	if grew = !c.congested() && c.trial == nil && c.earned == 0 && (c.normal == 0 || took <= c.quick); grew {
		c.move(c.limit+2, Answers)
	}
	return grew
}

// warn is told of a round that isn't over, with its running calls at their ages. If that is
// too slow already, and a good part of the callers' time, no more calls than now may
// be in flight until more is known.
func (c *controller) warn(r reading) {
	if c.normal > 0 && c.trial == nil && c.earned == 0 && r.atLeast() > max((c.quick+c.target(r.allowance))/2, min(r.allowance/10, 4)) {
		c.earned = c.limit
		c.move(min(c.limit, max(r.current, few)), Measuring)
	}
}

// forget ends a congestion or a trial, for a load that turns out to be light.
func (c *controller) forget() {
	if t := c.trial; t != nil && t.peak.useful() && !c.looksQueued(t.peak) && !c.congested() {
		c.learn(t.peak.latency, t.peak.allowance)
	}
	c.move(max(c.limit, initial), Initial)
	c.trial, c.congestion = nil, 0
}

// makeRoom is for when every slot is held by calls that don't end. Only another
// call can show that the dependency has healed, but they must not pile up.
func (c *controller) makeRoom(inFlight int) {
	most := max(initial, c.earned)
	if c.trial != nil {
		most = max(most, c.trial.limit)
	}
	c.move(max(c.limit, min(float64(inFlight+floor), most)), Measuring)
}

// round is told of a round that has ended.
func (c *controller) round(r reading) {
	queued := c.looksQueued(r)
	if c.queuedRounds++; !queued {
		c.queuedRounds = 0
	}
	if r.useful() {
		c.observe(r, queued)
	}
	switch target := c.target(r.allowance); {
	case c.trial != nil:
		c.continueTrial(r)
	case c.congested() && (queued || r.atLeast() < 1.15*target || r.load() < few && r.atLeast() < 1.5*target):
		c.hold(r, target)
	case !r.useful() && r.current < few && r.load() < 2*few: // such as a breaker's probes, where there is nothing to cut
	case r.atLeast() > target, r.pressed && r.atLeast() > c.quick && r.latency > 0.85*target:
		c.startTrial(r)
	case r.answered > 0:
		c.relax(r, target)
	}
	c.last, c.earned = r, 0
}

// observe keeps normal up to date, from the rounds that can't have met a queue.
func (c *controller) observe(r reading, queued bool) {
	switch {
	case c.normal == 0:
		c.learn(r.latency, r.allowance)
		c.spread = r.spread
	case r.atMost() < c.normal/3, queued && r.atMost() < 0.8*c.normal: // normal was wrong
		c.learn(max(r.latency, c.normal/2), r.allowance)
	case c.congested() || c.trial != nil:
	case queued: // if it stays so for long, that is how the dependency is now
		c.spread += (r.spread - c.spread) / 32
	case r.load() > max(c.last.load(), 10) && r.levelWith(c.last): // as good as a trial
		c.learn(r.latency, r.allowance)
	case r.atLeast() <= c.quick, !r.pressed && r.sameAs(c.last) && r.atLeast() <= c.target(r.allowance):
		c.learn(c.normal+(r.latency-c.normal)/8, r.allowance)
		c.spread += (r.spread - c.spread) / 8
	}
}

// hold steers halfway to the target. The half slot that it adds helps a client with few slots
// more than one with many, so that clients who share a dependency drift to equal shares.
func (c *controller) hold(r reading, target float64) {
	factor := min(target/r.latency, 4)
	if r.latency <= c.quick {
		c.congestion, factor = c.congestion-1, max(factor, 2)
	} else {
		c.congestion = wary
	}
	limit := math.Sqrt(c.limit*r.scaled(factor)) + 0.5
	if limit > c.limit && r.pressed || limit < c.limit && r.latency > target {
		c.move(limit, Congested)
	}
}

// relax follows a dependency that is coping. It keeps room above the load, and
// slowly gives up more than that, so that an old peak doesn't let in a flood.
func (c *controller) relax(r reading, target float64) {
	wanted := max(r.scaled(min(3, target/r.latency)), c.earned)
	if r.latency <= c.quick && (!r.pressed || r.lingering > r.load()) {
		wanted = max(wanted, min(r.lingering+initial, 1.25*c.limit))
	}
	switch {
	case r.atLeast() > c.quick && r.current > max(2*r.inFlight, few): // this is how an overload begins
		c.move(min(c.limit, 1.5*r.current), Measuring)
	case wanted > c.limit:
		c.move(wanted, Answers)
	case !r.pressed && c.limit > initial:
		c.move(c.limit-(c.limit-max(wanted, initial))/200, Idle)
	}
}
