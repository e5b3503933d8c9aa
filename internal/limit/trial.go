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
	joint bool    // other clients are trying too
}

// startTrial halves the load, unless there is a way that costs no calls.
func (c *controller) startTrial(r reading) {
	c.trial = &trial{peak: r, limit: max(c.limit, c.earned)}
	switch plausible := r.useful() && r.answered >= 0.75 && !c.looksQueued(r); {
	case plausible && r.current > max(1.5*r.inFlight, few): // the load has risen by itself since r's calls began
		c.move(min(r.current, c.trial.limit), Measuring)
	case plausible && r.load() < few:
		c.endTrial(r, r.latency)
	default:
		c.cut(r, 0.5)
	}
}

// doubtful reports whether there is a queue at the dependency, which normal may have come to include.
func (c *controller) doubtful() bool {
	return c.trial != nil || c.congested() && c.last.pressed || c.looksQueued(c.last) && c.last.latency > slack.Seconds()
}

// joinTrial is for when all clients try. If normal is right, it leaves the dependency a little short of work.
func (c *controller) joinTrial() {
	if c.trial == nil {
		c.trial = &trial{peak: c.last, limit: max(c.limit, c.earned)}
		c.cut(c.last, min(0.5, 0.75*c.normal/c.last.latency))
	}
	c.trial.joint = true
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
	level := r.levelWith(c.last, 1.4) || r.levelWith(t.peak, 1.4) || r.load() < few && r.sameAs(c.last)
	fell := r.latency < t.peak.latency && !r.sameAs(t.peak)
	switch {
	case !r.useful():
		c.cut(r, 0.5)
	case queued && r.levelWith(t.peak, 3.5) && r.sameAs(c.last): // a longer route, after all
		c.spread = r.spread
		c.endTrial(r, r.latency)
	case level && (t.joint || !queued && !c.looksQueued(c.last)):
		c.endTrial(r, max(r.latency, (r.latency+c.last.latency)/2))
	case r.latency <= c.quick && !queued:
		c.endTrial(r, (c.normal+r.latency)/2)
	case !t.joint && (fell && r.latency <= 1.15*target || queued && r.load() < few):
		c.endTrial(r, c.normal)
	default:
		c.cut(r, 0.5)
	}
}

// endTrial takes normal as what latency is without a queue.
func (c *controller) endTrial(r reading, normal float64) {
	t := c.trial
	c.trial, c.congestion = nil, 0
	if c.learn(normal, r.allowance); t.peak.atLeast() <= c.quick && !c.looksQueued(t.peak) {
		c.move(t.limit, Slower)
		return
	}
	c.congestion = wary
	limit := t.peak.scaled(c.target(r.allowance) / t.peak.latency)
	c.move(max(min(limit, t.limit), c.limit), Congested)
}
