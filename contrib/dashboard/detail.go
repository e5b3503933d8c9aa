package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A detailView is all about one circuit. Its Members are all of them, and its History is whole.
type detailView struct {
	circuitView
	Parent    *rowView      `json:"parent,omitzero"`
	TotalTime []float32     `json:"totalTime,omitzero"`
	Load      string        `json:"load"`
	Breaker   string        `json:"breaker"`
	LimitNote string        `json:"limitNote,omitzero"`
	Changes   []changeView  `json:"changes"`
	InEffect  []effectView  `json:"inEffect"`
	Settings  []settingView `json:"settings,omitzero"`
	Controls  bool          `json:"controls"`
}

// An effectView is the timeout or the limit that calls run under.
type effectView struct {
	Label  string `json:"label"`
	Value  string `json:"value"`
	Origin string `json:"origin,omitzero"`
}

func (c *circuit) detail(now time.Time, m *merger) *detailView {
	s := story{c, now}
	d := &detailView{
		circuitView: c.view, TotalTime: m.percentiles(c.counted, totalTime), LimitNote: c.limitNote(),
		Changes: c.log.lines.newestFirst(c.log.unexplained...), InEffect: c.inEffect(), Controls: c.isCommand(),
	}
	d.Why, d.Callers, d.History = s.why(), s.callers(), c.history.latest(historyLength, len(point{}))
	d.lastErrorAge, d.lastError = s.lastError()
	d.Members, d.MoreSick, d.Keys = c.rows(levelIdle), 0, nil
	if c.parent != nil {
		d.Parent = new(c.parent.view.rowView)
	}
	var health breaker.Health
	var peak int
	for _, g := range c.counted {
		peak += g.PeakRunning
		health.Calls, health.Abandoned = health.Calls+g.Health.Calls, health.Abandoned+g.Health.Abandoned
		health.Errors, health.Unanswered = health.Errors+g.Health.Errors, health.Unanswered+g.Health.Unanswered
	}
	d.Load = number(d.Running) + choose(len(c.counted) > 1, " (peaks add up to ", " (peak ") + number(peak) + ")"
	d.Breaker = healthText(health)
	return d
}

// inEffect gives the range over the processes. Only a registry can tell the origins.
func (c *circuit) inEffect() []effectView {
	if len(c.own) == 0 {
		return []effectView{}
	}
	spread := func(compare func(a, b *gauge) int, text func(*gauge) string) string {
		least, most := text(slices.MinFunc(c.own, compare)), text(slices.MaxFunc(c.own, compare))
		return choose(least == most, least, "from "+least+" to "+most)
	}
	timeout := spread(func(a, b *gauge) int { return cmp.Compare(a.Settings.Timeout, b.Settings.Timeout) },
		func(g *gauge) string {
			return choose(g.Settings.Timeout == command.Forever, "off", duration(g.Settings.Timeout))
		})
	limit := spread(func(a, b *gauge) int { return cmp.Compare(a.Slots.Limit, b.Slots.Limit) },
		func(g *gauge) string { return choose(isLimited(&g.Slots), number(g.Slots.Limit), "any number") })
	g := c.own[0]
	limit = join(", ", limit+" at once"+choose(c.inFleet(), " on each instance", ""), choose(g.Slots.Adaptive, "adaptive", ""),
		choose(g.Slots.MaxQueue > 0, "with a queue of "+number(g.Slots.MaxQueue), ""),
		choose(g.Settings.Semaphore, "under its semaphore", "in pool “"+g.Pool+"”"))
	if slices.ContainsFunc(c.counted, func(key *gauge) bool { return key.KeyOf == c.name && (key.Settings.Semaphore || key.Pool != g.Pool) }) {
		limit = "one for each key; with no key, " + limit
	}
	return []effectView{{Label: "Timeout", Value: timeout}, {Label: "Limit", Value: limit}}
}

// limitNote says what the chart of the limit shows, and why an adaptive one last moved.
func (c *circuit) limitNote() string {
	switch {
	case len(c.counted) > len(c.own):
		return "Its parts that have a limit of their own show it in their details."
	case len(c.own) != 1:
		return choose(len(c.own) > 1, "Both are added up over the instances.", "")
	}
	g := c.own[0]
	switch {
	case !g.Slots.Adaptive:
		return ""
	case g.Slots.MovedAt.IsZero():
		return "The limit adapts, and hasn't had to move."
	}
	return "The limit last moved " + ago(g.process.snapshot.Time.Sub(g.Slots.MovedAt)) + map[scheduler.LimitReason]string{
		scheduler.LimitInitial:   ": it went back to its first value, since the load was light",
		scheduler.LimitAnswers:   ": it rose, since calls were answered quickly",
		scheduler.LimitIdle:      ": it fell, since its room went unused",
		scheduler.LimitMeasuring: ": it was cut, to see whether the dependency gets faster",
		scheduler.LimitCongested: ": it follows what the dependency can serve, since more at once made it slower",
		scheduler.LimitSlower:    ": it went back up, since the dependency was no faster with fewer calls",
	}[g.Slots.Reason] + "."
}
