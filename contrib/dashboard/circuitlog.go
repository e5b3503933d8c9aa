package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
)

// A circuitLog is one circuit's changes, and what they have told so far.
type circuitLog struct {
	fleet bool
	lines changeLog
	all   *changeLog // of every circuit

	known    bool   // whether an earlier sample had it
	state    string // empty until a line has told it, which stands for closed
	shut, of int    // on how many of a fleet's instances
	forcing  string
	faults   string
	opened   opening
	// unexplained stands in for a change that the card shows, and the breaker has yet to tell of.
	unexplained []changeView
}

// An opening is how a circuit came to be open. It is zero while it is closed, or if that isn't known.
type opening struct {
	at    time.Time
	cause string
}

func (c *circuit) list(at time.Time, line changeView) {
	line.ID, line.Name, line.Time = idOf(c.name), c.name, at.UnixMilli()
	c.log.state, c.log.unexplained = line.State, nil
	c.log.lines.add(line, circuitLogLength)
	// A thousand keys may follow their command in being forced.
	if p := c.parent; !line.Forced || p == nil || p.log.forcing != c.log.forcing || p.log.faults != c.log.faults {
		c.log.all.add(line, logLength)
	}
}

// listChange takes what the breaker has told. listSettings has more to say about forcing.
func (c *circuit) listChange(change *breaker.Change) {
	// A reset from the page is noted at once, and the breaker may tell of it too.
	if change.Reason == breaker.Forced || change.Reason == breaker.WasReset && c.log.wasJustReset(change.At) {
		return
	}
	line := changeView{State: change.To.String(), Label: change.To.String(), Reason: reasonText(change)}
	switch {
	case change.Reason == breaker.ProbeDue:
		line.run = runProbing
	case change.Reason == breaker.ProbeFailed:
		line.run, line.Label = runFailedProbes, "still open"
	case change.To == breaker.Closed:
		c.log.opened = opening{}
	default:
		c.log.opened = opening{change.At, line.Reason}
	}
	if change.Missed > 0 {
		line.Reason += " (" + plural(change.Missed, "earlier change") + " missed)"
	}
	c.list(change.At, line)
}

func (l *circuitLog) wasJustReset(at time.Time) bool {
	last := len(l.lines) - 1
	return last >= 0 && l.lines[last].Reason == string(breaker.WasReset) && at.UnixMilli()-l.lines[last].Time < 1000
}

// ownState is the state without members, in one word.
func (c *circuit) ownState() string {
	if !c.inFleet() {
		return c.own[0].State.String()
	}
	return choose(c.countShut() > 0, "open", "closed")
}

// listSettings names forcing and fault injection, which may leave the state as it was.
func (c *circuit) listSettings(now time.Time) {
	l, state := &c.log, c.ownState()
	if how, _ := c.forcing(); how != l.forcing {
		reason := choose(l.forcing == breakerOff, "the breaker is on again", "released")
		if how != "" {
			reason = choose(how == forcedOpen, "every call is refused", "every call is let through")
		}
		l.forcing, l.shut, l.of = how, c.countShut(), len(c.own)
		c.list(now, changeView{State: state, Label: cmp.Or(how, state), Reason: reason, Forced: true})
		if l.opened = (opening{}); state != "closed" {
			l.opened.at = l.ifKnown(now)
		}
	}
	var faults string
	if g := injection(c.own); g != nil {
		faults = faultText(g.Settings.Faults)
	}
	if faults != l.faults {
		l.faults = faults
		reason := choose(faults == "", "faults are no longer injected", "faults are injected: "+faults)
		c.list(now, changeView{State: state, Label: state, Reason: reason, Forced: true})
	}
}

// listState makes the list agree with the card.
func (c *circuit) listState(now time.Time) {
	l, state := &c.log, c.ownState()
	switch shut := c.countShut(); {
	case c.inFleet() && (shut != l.shut || shut > 0 && len(c.own) != l.of):
		c.listSpread(now, shut)
	case state == cmp.Or(l.state, "closed"):
		l.unexplained = nil
	case len(l.unexplained) == 0 || l.unexplained[0].State != state:
		l.unexplained = []changeView{{ID: idOf(c.name), Name: c.name, Time: now.UnixMilli(), State: state, Label: state, Reason: choose(l.known, "", "when first seen")}}
	}
	if state == "closed" {
		l.opened = opening{}
	}
	l.known = true
}

// ifKnown returns now, unless the circuit is new to us and may have been as it is for long.
func (l *circuitLog) ifKnown(now time.Time) time.Time { return choose(l.known, now, time.Time{}) }

// listSpread is for a fleet, whose breakers are known only by their snapshots.
func (c *circuit) listSpread(now time.Time, shut int) {
	line := changeView{State: "closed", Label: "closed", Reason: "on every instance that reports"}
	if lost := c.findLost(); lost != nil {
		line.Reason += ", but " + lost.process.name + " has gone silent"
	}
	if shut > 0 {
		first := c.own[slices.IndexFunc(c.own, func(g *gauge) bool { return g.shut })]
		label, _ := story{c, now}.state()
		line = changeView{State: "open", Label: label, Reason: first.process.name + choose(shut > 1, " and "+number(shut-1)+" more", "")}
		if c.log.shut > 0 {
			line.run = runSpreading
		} else {
			c.log.opened.at = c.log.ifKnown(now)
		}
	}
	c.log.shut, c.log.of = shut, len(c.own)
	c.list(now, line)
}
