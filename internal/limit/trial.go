package limit

// A trial finds out why latency is high, by changing the load for a round or more. If latency
// follows the load there is a queue, and the limit is held down. If it stays level it is the
// new normal, and the limit goes back.
//
// One client of many can't move a queue that they have made together, and would take it for
// normal. So it wants more proof of what looks queued, and now and then all try at once.
type trial struct {
	peak   reading // the one with the most load
	limit  float64 // before it began
	borne  float64 // the load before it, which was served in time; zero if there was none
	rounds int
	joint  bool // other clients are trying too
}

// startTrial halves the load, unless the dependency may well have room and more load will do as well.
func (c *controller) startTrial(r reading) {
	c.trial = &trial{peak: r, limit: max(c.limit, c.earned)}
	if c.last.useful() {
		c.trial.borne = c.last.load()
	}
	switch roomy := r.latency < 0.8*r.allowance && r.answered >= 0.75 && !c.looksQueued(r) && !c.congested(); {
	case roomy && r.load() < floor && r.current < few: // there is nothing to cut
		c.adopt(r, r.latency)
	case roomy && r.load() < 4*few: // so little that some more can't matter
		c.try(max(r.current, r.inFlight) + 2*few)
	case roomy && r.current > 1.5*r.inFlight: // it has risen by itself since r's calls began
		c.try(r.current)
	default:
		c.try(r.scaled(0.5))
	}
}

func (c *controller) try(limit float64) { c.move(min(limit, c.trial.limit), Measuring) }

// doubtful reports whether normal may have come to include a queue. While no call is
// refused, a limit that is held down costs nothing, and a trial might.
func (c *controller) doubtful(refusing bool) bool {
	if c.congested() {
		return refusing && c.last.latency > c.quick
	}
	return c.queuedRounds > 2 && c.last.latency > slack.Seconds()
}

// joinTrial is for when all clients try. If normal is right, it leaves the dependency a little short of work.
func (c *controller) joinTrial() {
	if c.trial == nil {
		c.trial = &trial{peak: c.last, limit: max(c.limit, c.earned), joint: true}
		c.try(c.last.scaled(min(0.5, 0.75*c.normal/c.last.latency)))
	}
	c.trial.joint = c.trial.joint || c.congested()
}

// continueTrial goes on cutting until latency is low enough, or stays level.
func (c *controller) continueTrial(r reading) {
	t, target, queued := c.trial, c.target(r.allowance), c.looksQueued(r)
	if t.rounds++; r.load() > t.peak.load() {
		t.peak = r
	}
	small := r.load() < few
	fell := r.latency < t.peak.latency && !r.sameAs(t.peak)
	level := r.levelWith(c.last) || r.levelWith(t.peak)
	if small {
		level = r.sameAs(c.last) && r.atLeast() > 0.85*target && !fell
	}
	// Latency that stays as it was with slots to spare is no queue either: one would have grown.
	level = level || !t.joint && r.inFlight < 0.75*c.limit && r.sameAs(c.last)
	// Other clients' queue is never so steady while they are all cutting. A longer route is.
	steady := r.within(c.last, 0.03) && r.within(t.peak, 0.03)
	if c.spread <= varied { // nothing looks queued where latencies were always alike, but chance explains less
		level = level && r.within(c.last, 0.02)
	}

	switch {
	case !r.useful():
		c.try(r.scaled(0.25 + r.answered/2))
	case queued && steady && (t.rounds > 1 || t.joint && small && r.latency > target):
		c.spread = r.spread
		c.adopt(r, r.latency)
	case level && (t.joint && !fell || !t.joint && !queued && !c.looksQueued(c.last)):
		c.adopt(r, max(r.latency, (r.latency+c.last.latency)/2))
	case t.joint && (small || level || r.latency <= target && r.atMost() >= 0.8*c.normal):
		// Normal may only fall here, since others may have finished their trials and sent more.
		c.learn(min(c.normal, r.atMost(), (c.normal+r.latency)/2), r.allowance)
		c.holdDown(r)
	case !t.joint && (r.latency <= c.quick || fell && r.latency <= 1.15*target || small && (fell || queued && !steady)):
		c.holdDown(r)
	default:
		c.try(r.scaled(0.5))
	}
}

// adopt ends a trial that has found a new normal. There may have been a queue on top of it.
func (c *controller) adopt(r reading, normal float64) {
	t := c.trial
	if c.learn(normal, r.allowance); t.peak.atLeast() > c.target(r.allowance) {
		c.holdDown(r)
		return
	}
	if !c.congested() {
		t.limit = max(t.limit, min(t.peak.scaled(3), initial))
	}
	c.move(t.limit, Slower)
	c.trial, c.congestion, c.queuedRounds = nil, c.congestion/2, 0 // after a congestion, some doubt remains
}

// holdDown ends a trial that has found a queue. The peak has shown what the dependency can serve.
func (c *controller) holdDown(r reading) {
	t := c.trial
	limit := t.peak.scaled(c.target(r.allowance) / t.peak.latency)
	c.trial, c.congestion = nil, wary
	switch {
	case t.peak.useful():
	case t.borne > 0: // it has not, as when the dependency was hung
		limit = max(limit, r.lingering+1.25*t.borne)
	case t.peak.answered == 0 && !c.looksQueued(r): // nor has anything else, so answers must find the limit anew
		c.congestion = 0
	}
	c.limit, c.reason = max(min(limit, t.limit), c.limit), Congested
}
