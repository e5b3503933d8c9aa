package dashboard

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

const membersOnCard = 3

// A circuitView is a card.
type circuitView struct {
	rowView
	Scope string   `json:"scope,omitzero"`
	Pool  string   `json:"pool,omitzero"` // empty under a semaphore
	Keys  []string `json:"keys,omitzero"` // the names of all members, for the filter

	Why       string `json:"why,omitzero"` // this and Callers are empty on a card with nothing to tell
	Callers   string `json:"callers,omitzero"`
	Hurts     bool   `json:"hurts,omitzero"` // whether callers get errors
	Faults    string `json:"faults,omitzero"`
	LastError string `json:"lastError,omitzero"`

	Members  []rowView `json:"members,omitzero"` // the sickest keys or instances
	MoreSick int       `json:"moreSick,omitzero"`

	Stuck   int         `json:"stuck,omitzero"`
	Running int         `json:"-"`
	Window  float64     `json:"window"`
	Counts  countsView  `json:"counts"`
	RunTime []float32   `json:"runTime,omitzero"`
	History [][]float32 `json:"history"`

	lastError    error
	lastErrorAge string
}

// A rowView is a circuit in brief, or its part in one of a fleet's instances, which has no ID.
type rowView struct {
	ID         string  `json:"id,omitzero"`
	Name       string  `json:"name"`
	Level      level   `json:"level"`
	State      string  `json:"state"`
	StateWord  string  `json:"stateWord"`
	Forced     string  `json:"forced,omitzero"`
	Health     string  `json:"health,omitzero"`
	ErrorShare float32 `json:"errorShare"` // -1 if no call shows it
	Rate       float32 `json:"rate"`
}

type countsView struct {
	Success        int64 `json:"success,omitzero"`
	Failure        int64 `json:"failure,omitzero"`
	Timeout        int64 `json:"timeout,omitzero"`
	Rejected       int64 `json:"rejected,omitzero"`
	ShortCircuited int64 `json:"shortCircuited,omitzero"`
	BadRequest     int64 `json:"badRequest,omitzero"`
	Cancelled      int64 `json:"cancelled,omitzero"`
	FromCache      int64 `json:"fromCache,omitzero"`

	Retried    int64 `json:"retried,omitzero"`
	Hedged     int64 `json:"hedged,omitzero"`
	Injected   int64 `json:"injected,omitzero"`
	Fallback   int64 `json:"fallback,omitzero"`
	Unanswered int64 `json:"unanswered,omitzero"` // without bad requests
}

// idOf stands for a name in JSON and in a query, even one that isn't UTF-8.
func idOf(name string) string { return url.QueryEscape(name) }

// describe puts the verdict into c.view. Its members come first.
func (c *circuit) describe(now time.Time) {
	s, v, verdict := story{c, now}, &c.view, &c.verdict
	*v = circuitView{
		rowView: rowView{ID: idOf(c.name), Name: c.name, Level: verdict.level, ErrorShare: shareOf(verdict.errors, verdict.judged, verdict.level)},
		Scope:   s.scope(), Pool: choose(c.command().Settings.Semaphore, "", c.command().Pool), Faults: s.faults(),
		Stuck: verdict.stuck, Window: millis(c.command().Window), RunTime: v.RunTime,
		Hurts: verdict.calls[gotError] > 0 || verdict.stuck > 0,
	}
	var recent metrics.Counts
	var rate float64
	for _, g := range c.counted {
		recent.Add(&g.Recent)
		rate, v.Running = rate+g.Rate(), v.Running+g.Running
	}
	v.Counts, v.Rate, v.Health = viewCounts(&recent), rounded(rate), s.health()
	v.State, v.StateWord = s.state()
	v.Forced, _ = c.forcing()
	if verdict.level >= levelUnknown || v.ErrorShare >= 0.01 || v.Faults != "" || verdict.level == levelRecovered && v.Counts.errors() > 0 {
		v.Why, v.Callers = s.why(), s.callers()
		v.lastErrorAge, v.lastError = s.lastError()
	}
	for _, member := range c.members {
		v.Keys = append(v.Keys, member.name)
	}
	if verdict.level >= levelUnknown {
		sick := c.rows(levelUnknown)
		v.Members, v.MoreSick = sick[:min(len(sick), membersOnCard)], max(len(sick)-membersOnCard, 0)
	}
}

func shareOf(errors, calls float32, l level) float32 {
	if calls == 0 || l == levelIdle {
		return -1
	}
	return choose(errors < calls, min(rounded(float64(errors/calls)), 0.999), 1)
}

// rows lists a circuit's members, and then its part in each of a fleet's instances, from
// the sickest down to a given level.
func (c *circuit) rows(least level) (rows []rowView) {
	for _, member := range c.members {
		if row := member.view.rowView; row.Level >= least {
			row.Name = member.shortName()
			rows = append(rows, row)
		}
	}
	if c.inFleet() {
		gauges := slices.DeleteFunc(slices.Clone(c.own), func(g *gauge) bool { return g.level < least })
		slices.SortStableFunc(gauges, func(a, b *gauge) int { return cmp.Compare(b.level, a.level) })
		for _, g := range gauges {
			rows = append(rows, g.row())
		}
		for _, g := range c.silent {
			rows = append(rows, rowView{Name: g.process.name, Level: levelUnknown, State: "silent", StateWord: "unknown", ErrorShare: -1})
		}
	}
	slices.SortStableFunc(rows, func(a, b rowView) int { return cmp.Compare(b.Level, a.Level) })
	return rows
}

func (g *gauge) row() rowView {
	return rowView{
		Name: g.process.name, Level: g.level, State: cmp.Or(g.forcing, g.State.String()), StateWord: g.State.String(),
		Forced: g.forcing, Health: choose(g.level == levelOpen, "", g.level.String()),
		ErrorShare: shareOf(g.errors, g.judged, g.level), Rate: rounded(g.Rate()),
	}
}

// showError runs an Error method, which is user code, so no lock may be held.
func (v *circuitView) showError() {
	if v.lastError != nil {
		v.LastError = fmt.Sprintf("%s: %.300v", v.lastErrorAge, v.lastError)
	}
}

func viewCounts(c *metrics.Counts) countsView {
	outcomes, events := &c.Outcomes, &c.Events
	return countsView{
		Success:        outcomes[command.OutcomeSuccess],
		Failure:        outcomes[command.OutcomeFailure],
		Timeout:        outcomes[command.OutcomeTimeout],
		Rejected:       outcomes[command.OutcomeRejected],
		ShortCircuited: outcomes[command.OutcomeShortCircuited],
		BadRequest:     outcomes[command.OutcomeBadRequest],
		Cancelled:      outcomes[command.OutcomeCancelled],
		FromCache:      events[command.EventFromCache],

		Retried:    events[command.EventRetried],
		Hedged:     events[command.EventHedged],
		Injected:   events[command.EventFaultInjected],
		Fallback:   events[command.EventFallbackSuccess],
		Unanswered: max(c.Unanswered-outcomes[command.OutcomeBadRequest], 0),
	}
}

func (c *countsView) errors() int64 { return c.Failure + c.Timeout + c.Rejected + c.ShortCircuited }
