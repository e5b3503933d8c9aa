package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// recoveredSpan ends when the last errors, which a verdict outlasts, leave the chart.
const recoveredSpan = historyLength*time.Second - evidenceSpan

// A circuit is one command in every process. The commands of its keys, or of the
// instances that it balances over, are its members, and have no cards of their own.
type circuit struct {
	name string
	gathered

	history   history
	log       circuitLog
	troubleAt time.Time // when it was last failing or worse

	verdict verdict
	view    circuitView
}

// gathered is worked out anew for each sample.
type gathered struct {
	own, silent []*gauge // by process
	counted     []*gauge // own, and those of its keys. An instance's calls are its service's too.
	watched     []*gauge // own, and those of all its members
	parent      *circuit
	members     []*circuit
}

func (c *circuit) forgetGauges() {
	for _, list := range [][]*gauge{c.own, c.silent, c.counted, c.watched} {
		clear(list)
	}
	c.gathered = gathered{own: c.own[:0], silent: c.silent[:0], counted: c.counted[:0], watched: c.watched[:0]}
}

func (c *circuit) gather(g *gauge) {
	if g.process.silent {
		c.silent = append(c.silent, g)
		return
	}
	c.own, c.counted = append(c.own, g), append(c.counted, g)
}

// isCommand is false for a service that only has instances.
func (c *circuit) isCommand() bool { return len(c.own)+len(c.silent) > 0 }

// command returns it as one of the processes has it, for what they have in common.
func (c *circuit) command() *metrics.Command {
	switch {
	case len(c.own) > 0:
		return c.own[0].Command
	case len(c.silent) > 0:
		return c.silent[0].Command
	}
	return c.members[0].command()
}

func (c *circuit) parentName() string { return cmp.Or(c.command().KeyOf, c.command().InstanceOf) }

func (c *circuit) adopt(member *circuit) {
	member.parent, c.members = c, append(c.members, member)
	if member.command().KeyOf != "" || !c.isCommand() {
		c.counted = append(c.counted, member.own...)
	}
}

// A verdict is all that is true of a circuit now. Each sentence about it comes from this.
type verdict struct {
	level level
	worst *gauge // the sickest of those watched; nil if no process reports
	lost  *gauge // one that was sick when its process fell silent, or nil

	calls          tally // the evidence of those counted: of the last ten seconds, or else the last there was
	errors, judged float32
	current        bool
	lastCall       time.Time
	stuck          int
}

// judge comes after its members are sorted, so that of equally sick ones it tells of the first.
func (c *circuit) judge(now time.Time) {
	c.watched = append(c.watched, c.own...)
	for _, member := range c.members {
		c.watched = append(c.watched, member.own...)
	}
	v := c.sumEvidence()
	levelOf := (*gauge).levelAmongMany
	if len(c.watched) == 1 {
		levelOf = func(g *gauge) level { return g.level }
	}
	if len(c.watched) > 0 {
		v.worst = slices.MaxFunc(c.watched, func(a, b *gauge) int {
			return cmp.Or(cmp.Compare(levelOf(a), levelOf(b)), compareGauges(a, b))
		})
		v.level = levelOf(v.worst)
	}
	if v.level < levelFailing && v.errors > 0 { // then strays are what there is to tell of
		v.worst = slices.MaxFunc(c.counted, compareGauges)
	}
	if isFailing(v.errors, v.judged) {
		v.level = max(v.level, levelFailing)
	}
	if v.lost = c.findLost(); v.lost != nil || v.worst == nil {
		v.level = max(v.level, levelUnknown)
	}
	switch {
	case v.level >= levelFailing:
		c.troubleAt = now
	case v.level == levelHealthy && now.Sub(c.troubleAt) < recoveredSpan:
		v.level = levelRecovered
	}
	c.verdict = v
}

func (c *circuit) sumEvidence() (v verdict) {
	v.current = slices.ContainsFunc(c.counted, func(g *gauge) bool { return g.evidence.current })
	for _, g := range c.counted {
		if v.stuck += g.stuckCalls; g.evidence.current != v.current {
			continue
		}
		v.errors, v.judged = v.errors+g.errors, v.judged+g.judged
		if v.calls.add(&g.evidence.sum); g.evidence.lastCall.After(v.lastCall) {
			v.lastCall = g.evidence.lastCall
		}
	}
	return v
}

// findLost keeps a circuit from reading as recovered because its sick instance stopped reporting.
func (c *circuit) findLost() *gauge {
	for _, g := range c.silent {
		if g.levelAmongMany() >= levelFailing {
			return g
		}
	}
	for _, member := range c.members {
		if g := member.findLost(); g != nil {
			return g
		}
	}
	return nil
}

func count[T any](list []T, matches func(T) bool) (n int) {
	for _, item := range list {
		if matches(item) {
			n++
		}
	}
	return n
}

func (c *circuit) countShut() int {
	return count(c.own, func(g *gauge) bool { return g.shut })
}

// forcing returns the most drastic in any process, and in how many that is.
func (c *circuit) forcing() (how string, n int) {
	for _, how := range []string{forcedOpen, forcedClosed, breakerOff} {
		if n := count(c.own, func(g *gauge) bool { return g.forcing == how }); n > 0 {
			return how, n
		}
	}
	return "", 0
}
