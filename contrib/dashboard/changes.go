package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
)

const logLength, circuitLogLength = 100, 30

// A changeView is one line in a list of changes.
type changeView struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Time   int64  `json:"time"`
	Latest int64  `json:"latest,omitzero"` // of a run that is folded into one line
	State  string `json:"state"`           // in one word, afterwards
	Label  string `json:"label"`
	Reason string `json:"reason"`
	Forced bool   `json:"forced,omitzero"`

	run run
}

// A run is a kind of change that may repeat for as long as an outage lasts.
type run int

const (
	runProbing run = iota + 1
	runFailedProbes
	runSpreading // a circuit is open on more or fewer of a fleet's instances
)

// A changeLog has the latest changes, oldest first.
type changeLog []changeView

// add folds a run into one line, which keeps the time of its first change. Otherwise a
// long outage would push out how it began, and everything else.
func (l *changeLog) add(change changeView, length int) {
	if change.run == runFailedProbes {
		l.takeLast(change.ID, runProbing)
	}
	if change.run == runFailedProbes || change.run == runSpreading {
		if first := l.takeLast(change.ID, change.run); first != 0 {
			change.Time, change.Latest = first, change.Time
		}
	}
	// Clocks can step back, so a line never goes before an earlier one of its own circuit.
	i := len(*l)
	for i > 0 && (*l)[i-1].Time > change.Time && (*l)[i-1].ID != change.ID {
		i--
	}
	*l = slices.Insert(*l, i, change)
	*l = slices.Delete(*l, 0, max(len(*l)-length, 0))
}

// takeLast removes a circuit's last change if it is of the given run, and returns its time or 0.
func (l *changeLog) takeLast(id string, of run) int64 {
	for i, last := range slices.Backward(*l) {
		if last.ID != id {
			continue
		}
		if last.run != of {
			return 0
		}
		*l = slices.Delete(*l, i, i+1)
		return last.Time
	}
	return 0
}

// newestFirst returns a copy, with more lines before it.
func (l changeLog) newestFirst(more ...changeView) []changeView {
	lines := append(append([]changeView{}, l...), more...)
	slices.Reverse(lines)
	return lines
}

// A circuitLog is one circuit's changes, and what they have told so far.
type circuitLog struct {
	fleet bool
	lines changeLog
	all   *changeLog // of every circuit

	state   string // empty until a line has told it, which stands for closed
	shut    int    // on how many of a fleet's instances
	forcing string
	faults  string
	opened  opening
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
	if change.Reason == breaker.Forced {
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
		l.forcing, l.shut = how, choose(how == "", l.shut, c.countShut())
		c.list(now, changeView{State: state, Label: cmp.Or(how, state), Reason: reason, Forced: true})
		if l.opened = (opening{}); state != "closed" {
			l.opened.at = now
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
	case c.inFleet() && shut != l.shut:
		c.listSpread(now, shut)
	case state == cmp.Or(l.state, "closed"):
		l.unexplained = nil
	case len(l.unexplained) == 0 || l.unexplained[0].State != state:
		l.unexplained = []changeView{{ID: idOf(c.name), Name: c.name, Time: now.UnixMilli(), State: state, Label: state, Reason: "first seen so"}}
	}
	if state == "closed" {
		l.opened = opening{}
	}
}

// listSpread is for a fleet, whose breakers are known only by their snapshots.
func (c *circuit) listSpread(now time.Time, shut int) {
	line := changeView{State: "closed", Label: "closed", Reason: "on every instance that reports"}
	if shut > 0 {
		first := c.own[slices.IndexFunc(c.own, func(g *gauge) bool { return g.shut })]
		line = changeView{State: "open", Label: "open" + c.on(shut), Reason: first.process.name + choose(shut > 1, " and "+number(shut-1)+" more", "")}
		if c.log.shut > 0 {
			line.run = runSpreading
		} else {
			c.log.opened.at = now
		}
	}
	c.log.shut = shut
	c.list(now, line)
}
