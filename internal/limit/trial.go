package limit

// A trial finds out why latency is high, by changing the load for a round or more. If latency
// follows the load, there is a queue, and the limit is held down. If it stays level it is the
// new normal, and the limit goes back.
//
// One client of many can't move the queue that they have made together, and would take it for
// normal. So it wants more proof of what looks queued, and now and then all try at once.
type trial struct {
	peak  reading // the one with the most load
	limit float64 // before it began
	cuts  int
	joint bool // other clients are trying too
}

// startTrial halves the load, unless there is a way that costs no calls.
func (c *controller) startTrial(r reading) {
	c.trial = &trial{peak: r, limit: max(c.limit, c.earned)}
	switch plausible := r.useful() && r.answered >= 0.75 && !c.looksQueued(r); {
	case plausible && r.load() < 4*few: // so little that a few more can't matter
		c.move(min(max(r.current, r.inFlight)+2*few, c.trial.limit), Measuring)
	case plausible && r.current > 1.5*r.inFlight: // the load has risen by itself since r's calls began
		c.move(min(r.current, c.trial.limit), Measuring)
	default:
		c.cut(r, 0.5)
	}
}

// doubtful reports whether there is a queue at the dependency, which normal may have come to include.
func (c *controller) doubtful() bool {
	return c.congested() && c.last.pressed || c.queuedRounds > 2 && c.last.latency > slack.Seconds()
}

// joinTrial is for when all clients try. If normal is right, it leaves the dependency a little short of work.
func (c *controller) joinTrial() {
	if c.trial == nil {
		c.trial = &trial{peak: c.last, limit: max(c.limit, c.earned)}
		c.cut(c.last, min(0.5, 0.75*c.normal/c.last.latency))
		c.trial.joint = true
	} else if c.congested() {
		c.trial.joint = true
	}
}

func (c *controller) cut(r reading, factor float64) {
	c.move(min(r.scaled(factor), c.trial.limit), Measuring)
}

// continueTrial goes on cutting until latency is low enough, or stays level.
func (c *controller) continueTrial(r reading) {
	t, target, queued := c.trial, c.target(r.allowance), c.looksQueued(r)
	if r.load() > t.peak.load() {
		t.peak = r
	}
	t.cuts++
	small := r.load() < few
	fell := r.latency < t.peak.latency && !r.sameAs(t.peak)
	level := r.levelWith(c.last, 1.4) || r.levelWith(t.peak, 1.4)
	if small {
		level = r.sameAs(c.last) && r.atLeast() > 0.85*target && !fell
	}
	level = level || r.inFlight < 0.75*c.limit && r.sameAs(c.last) && !t.joint
	steady := r.within(c.last, 0.03) && r.within(t.peak, 0.03)
	switch {
	case !r.useful():
		c.cut(r, 0.25+r.answered/2)
	case queued && steady && (t.cuts > 1 || t.joint && small && r.latency > target): // a longer route, after all
		c.spread = r.spread
		c.adopt(r, r.latency)
	case level && (t.joint && !fell || !t.joint && !queued && !c.looksQueued(c.last)):
		c.adopt(r, max(r.latency, (r.latency+c.last.latency)/2))
	case t.joint && (small || level || r.atMost() >= 0.8*c.normal && r.latency <= target):
		c.learn(min(c.normal, r.atMost(), (c.normal+r.latency)/2), r.allowance) // no higher, since others may have finished and sent more
		c.holdDown(r)
	case !t.joint && (r.latency <= c.quick || fell && r.latency <= 1.15*target || small && (fell || queued && !steady)):
		c.holdDown(r)
	default:
		c.cut(r, 0.5)
	}
}

// adopt ends a trial that has found a new normal. There may have been a queue on top of it.
func (c *controller) adopt(r reading, normal float64) {
	if c.learn(normal, r.allowance); c.trial.peak.atLeast() > c.quick {
		c.holdDown(r)
		return
	}
	c.move(max(c.trial.limit, min(c.trial.peak.scaled(3), initial)), Slower)
	c.trial, c.congestion = nil, 0
}

// holdDown ends a trial that has found a queue.
func (c *controller) holdDown(r reading) {
	t := c.trial
	limit := t.peak.scaled(c.target(r.allowance) / t.peak.latency)
	c.move(max(min(limit, t.limit), c.limit), Congested)
	c.trial, c.congestion = nil, wary
}
