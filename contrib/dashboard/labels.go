package dashboard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/scheduler"
)

// These are the short parts of a story, which head a card.

// state returns the circuit's own state, or else that of its members, and the same in one word.
func (s story) state() (label, word string) {
	how, forced := s.forcing()
	switch shut := s.countShut(); {
	case len(s.own) == 0 && s.verdict.worst == nil:
		return "no data", "unknown"
	case how == forcedOpen && forced == shut:
		return how + s.onSome(forced), "open"
	case shut > 0 && s.inFleet():
		return "open" + s.on(shut), "open"
	case shut > 0:
		return s.own[0].State.String(), s.own[0].State.String()
	}
	if n := count(s.members, func(m *circuit) bool { return m.countShut() > 0 }); n > 0 {
		return s.ofMembers(n) + " open", "open"
	}
	if how != "" {
		return how + s.onSome(forced), "closed"
	}
	return "closed", "closed"
}

func (c *circuit) inFleet() bool { return c.log.fleet }

func (c *circuit) on(n int) string { return " on " + number(n) + " of " + number(len(c.own)) }

func (c *circuit) onSome(n int) string { return choose(n < len(c.own), c.on(n), "") }

func (c *circuit) ofMembers(n int) string { return number(n) + " of " + c.allMembers() }

func (c *circuit) allMembers() string {
	return plural(len(c.members), choose(c.members[0].command().KeyOf != "", "key", "instance"))
}

// shortName is a member's name without its parent's.
func (c *circuit) shortName() string { return strings.TrimPrefix(c.name, c.parentName()+"/") }

// health names the level, or says for how long the circuit has been open.
func (s story) health() string {
	l := s.verdict.level
	own := count(s.own, func(g *gauge) bool { return g.level == l })
	members := count(s.members, func(m *circuit) bool { return m.verdict.level == l })
	switch opened := s.log.opened.at; {
	case l == levelOpen:
		return choose(opened.IsZero() || own == 0, "", "for "+age(s.now.Sub(opened)))
	case l == levelIdle && s.view.Running > 0:
		return "running"
	case l >= levelFailing && own > 0:
		return l.String() + s.onSome(own)
	case l >= levelFailing && members > 0:
		return s.ofMembers(members) + " " + l.String()
	}
	return l.String()
}

// scope says what the figures add up.
func (s story) scope() string {
	var group, members, processes, silent string
	if !strings.EqualFold(s.command().Group, s.name) {
		group = s.command().Group
	}
	if len(s.members) > 0 {
		members = s.allMembers()
	}
	if s.inFleet() && len(s.own) > 0 {
		processes = "on " + plural(len(s.own), "instance")
	}
	if len(s.silent) > 0 {
		silent = number(len(s.silent)) + " silent"
	}
	return join(" · ", group, members, processes, silent)
}

// injection returns a gauge whose calls get faults on purpose, or nil.
func injection(gauges []*gauge) *gauge {
	if i := slices.IndexFunc(gauges, injects); i >= 0 {
		return gauges[i]
	}
	return nil
}

func injects(g *gauge) bool { return g.injects }

// faults tells an exercise from an outage, and doesn't let the one hide the other.
func (s story) faults() string {
	var text, others string
	switch g, t := injection(s.watched), &s.verdict.calls; {
	case g != nil:
		where := choose(g.circuit != s.circuit, " for "+g.circuit.shortName(), "") + g.circuit.onSome(count(g.circuit.own, injects))
		text = "On purpose" + where + ", " + faultText(g.Settings.Faults) + "."
	case t[injected] > 0 && (s.verdict.current || s.verdict.level >= levelFailing):
		text = "Until lately, faults were injected on purpose."
	default:
		return ""
	}
	// Calls that straddle a change of state are counted only in part, hence the margin.
	if t := &s.verdict.calls; t[failed]+t[timedOut] >= t[injected]+1 && len(s.counted) == len(s.watched) {
		others = " Some recent errors were not injected."
	}
	return text + others
}

func faultText(f scheduler.Faults) string {
	return join(", and ",
		choose(f.FailPercent > 0, fmt.Sprintf("%g%% of attempts fail", f.FailPercent), ""),
		choose(f.DelayPercent > 0, fmt.Sprintf("%g%% of attempts wait %s", f.DelayPercent, duration(f.Delay)), ""))
}

// healthText gives the breaker's own counts.
func healthText(h breaker.Health) string {
	return plural(h.Errors, "error") + " in " + plural(h.Calls+h.Abandoned, "call") +
		choose(h.Unanswered > 0, " ("+number(h.Unanswered)+" with no answer)", "")
}

func reasonText(c *breaker.Change) string {
	switch c.Reason {
	case breaker.TooManyErrors:
		return healthText(c.Health)
	case breaker.TooManyInARow:
		return plural(c.Health.ErrorsInARow, "error") + " in a row"
	case breaker.TooManySlowCalls:
		return number(c.Health.Slow) + " of " + plural(c.Health.Calls+c.Health.Abandoned, "call") + " too slow"
	case breaker.ProbeDue:
		return "a probe was let through"
	case breaker.ProbeFailed:
		return plural(c.FailedProbes, "failed probe")
	}
	return string(c.Reason)
}
