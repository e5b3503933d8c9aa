package dashboard

import (
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/scheduler"
)

const (
	// failingShare is the error share from which a closed circuit is called failing.
	failingShare = 0.05
	// several is the fewest errors that aren't taken for strays.
	several = 3
)

// A gauge follows one command in one process, and judges it.
type gauge struct {
	*metrics.Command // as last read
	process          *process
	circuit          *circuit
	finding

	evidence evidence
	stuck    stuck
	flow     flow
}

// A finding has what circuits ask of every gauge, close together, since a fleet's don't fit a cache.
type finding struct {
	level          level // never levelRecovered or levelUnknown, which are for circuits
	forcing        string
	shut, injects  bool
	unanswered     bool    // the trouble is that the dependency is silent
	stray          bool    // it is failing on the strength of an error or two
	errors, judged float32 // calls that went wrong, and all that showed anything
	stuckCalls     int
}

// join starts from a command whose past is unknown, except for its rolling window.
func (g *gauge) join(c *metrics.Command, now moment) {
	g.Command = c
	g.flow.estimate(c)
	g.stuck.observe(c, c, 0)
	calls := tallySince(&metrics.Counts{}, &c.Recent, c)
	g.judge(&calls, isShut(c) || calls[shortCircuited] > 0, now)
}

// follow takes the next reading, which came elapsed after the last.
func (g *gauge) follow(c *metrics.Command, elapsed time.Duration, now moment) {
	before := g.Command
	if before == nil || !continues(before, c) {
		*g, before = gauge{process: g.process, circuit: g.circuit}, new(metrics.Command)
	}
	g.Command = c
	g.flow.add(before, c, elapsed)
	g.stuck.observe(before, c, elapsed)
	calls := tallySince(&before.Total, &c.Total, c)
	// Answers from a circuit that is open show that it was closed in between.
	g.judge(&calls, isShut(before) != isShut(c) || isShut(c) && calls.answers() > 0, now)
}

// continues is false if the command was defined anew in between, or its process restarted.
func continues(before, c *metrics.Command) bool {
	for i, n := range c.Total.Outcomes {
		if n < before.Total.Outcomes[i] {
			return false
		}
	}
	return c.Serial == before.Serial && c.Total.Calls >= before.Total.Calls
}

func isShut(c *metrics.Command) bool { return c.State != breaker.Closed }

func (g *gauge) judge(calls *tally, openedOrClosed bool, now moment) {
	e := &g.evidence
	g.shut, g.forcing, g.injects = isShut(g.Command), forcingOf(&g.Settings.Breaker), g.Settings.Faults != scheduler.Faults{}
	e.findCause(calls, now.Time)
	if !g.LastFailureAt.IsZero() {
		e.lastSeen[failed] = g.process.heardAt.Add(g.LastFailureAt.Sub(g.process.snapshot.Time))
	}
	if openedOrClosed {
		e.clear(now)
		switch {
		case g.shut:
			*calls = calls.afterOpening()
		case g.forcing == "": // closing cleared the breaker's counts
			*calls = calls.afterClosing(float32(g.Health.Errors))
		default:
			*calls = calls.afterClosing(calls.errors())
		}
	}
	e.add(calls, now)
	g.unanswered, g.stuckCalls = g.isUnanswered(), g.stuck.calls
	g.errors = e.sum.errors() + choose(g.unanswered, e.sum[cancelled], 0)
	g.judged = g.errors + e.sum.answers()
	g.level = g.findLevel()
	g.stray = g.level == levelFailing && g.errors < several && g.Health.ErrorsInARow < several
}

// isUnanswered asks the breaker first. The calls of a silent dependency end as cancelled
// or rejected, so only the breaker knows the cause.
func (g *gauge) isUnanswered() bool {
	switch h := g.Health; {
	case g.forcing != "" && g.evidence.latest.answers() > 0: // its counts may stand still
		return false
	case h.ErrorsInARow > 0 && h.Errors > 0:
		return h.Unanswered > h.Errors/2
	}
	return g.evidence.onlyGaveUp() || g.unanswered && g.evidence.latest.answers() == 0 && g.Health.ErrorsInARow > 0
}

func (g *gauge) findLevel() level {
	e := &g.evidence
	switch {
	case g.shut:
		return levelOpen
	case g.stuckCalls > 0:
		return levelStuck
	case g.unanswered, isFailing(g.errors, g.judged), e.hasTurnedBad(), e.sum.answers() == 0 && g.Health.ErrorsInARow > 0:
		return levelFailing
	case e.sum.answers() > 0 && (e.current || g.Recent.Outcomes[command.OutcomeSuccess] > 0):
		return levelHealthy
	}
	return levelIdle
}

func isFailing(errors, calls float32) bool { return errors > 0 && errors/calls >= failingShare }

// levelAmongMany is the level without stray errors. Of a thousand quiet instances or keys,
// a few have always just had one.
func (g *gauge) levelAmongMany() level {
	if g.stray {
		return choose(g.judged > g.errors, levelHealthy, levelIdle)
	}
	return g.level
}

// The ways in which settings override a breaker.
const (
	forcedOpen   = "forced open"
	forcedClosed = "forced closed"
	breakerOff   = "breaker off"
)

func forcingOf(s *breaker.Settings) string {
	switch {
	case s.Disabled:
		return breakerOff
	case s.ForceOpen:
		return forcedOpen
	case s.ForceClosed:
		return forcedClosed
	}
	return ""
}
