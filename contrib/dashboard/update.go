package dashboard

import (
	"strconv"
	"strings"
	"time"
)

// An update is the JSON that the page reads. It is no public format. Times are Unix
// milliseconds, and durations milliseconds.
type update struct {
	Title     string        `json:"title"`
	Cursor    string        `json:"cursor"`
	Continues bool          `json:"continues"` // whether history goes on from the cursor that was sent
	Time      int64         `json:"time"`      // 0 until there is data
	Wait      int64         `json:"wait"`      // until it is time to ask again
	Problem   string        `json:"problem,omitzero"`
	Circuits  []circuitView `json:"circuits"`
	Limits    []limitView   `json:"limits"`
	Changes   []changeView  `json:"changes"`
	Detail    *detailView   `json:"detail,omitzero"`

	Instances  *instancesView `json:"instances,omitzero"` // the rest is for a fleet
	Properties []propertyView `json:"properties,omitzero"`
	Revision   string         `json:"revision,omitzero"`

	problem error
}

type instancesView struct {
	Total  int          `json:"total"`
	Silent []silentView `json:"silent"`
}

type silentView struct {
	Name string `json:"name"`
	For  string `json:"for,omitzero"`
}

type propertyView struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Author  string `json:"author,omitzero"`
	Time    int64  `json:"time,omitzero"`
	Expires int64  `json:"expires,omitzero"`
	Note    string `json:"note,omitzero"`
}

// since returns the present, with the history that came after an earlier update's cursor.
// For any other cursor it has all the history. It has the details of the circuit named detail.
func (r *recorder) since(cursor, detail string) update {
	r.mu.Lock()
	defer r.mu.Unlock()
	u := update{
		Cursor: r.run + strconv.Itoa(r.tick), Time: unixMillis(r.sampled), Wait: time.Until(r.due).Milliseconds(),
		Circuits: make([]circuitView, len(r.cards)), Limits: r.limits, problem: r.problem,
	}
	wanted := historyLength
	rest, ours := strings.CutPrefix(cursor, r.run)
	if tick, err := strconv.Atoi(rest); ours && err == nil && tick >= 0 && tick <= r.tick {
		wanted, u.Continues = r.tick-tick, true
	}
	var unexplained []changeView
	for i, c := range r.cards {
		u.Circuits[i] = c.view
		u.Circuits[i].History = c.history.latest(wanted, runTimeAt)
		unexplained = append(unexplained, c.log.unexplained...)
		for _, member := range c.members {
			unexplained = append(unexplained, member.log.unexplained...)
		}
	}
	u.Changes = r.log.newestFirst(unexplained...)
	u.Changes = u.Changes[:min(len(u.Changes), logLength)]
	if c := r.circuits[detail]; c != nil {
		u.Detail = c.detail(r.sampled, &r.merger)
	}
	if r.fleet {
		u.Instances = r.viewInstances()
	}
	return u
}

func (r *recorder) viewInstances() *instancesView {
	v := &instancesView{Total: len(r.processes), Silent: []silentView{}}
	for _, p := range r.processes {
		if p.silent {
			v.Silent = append(v.Silent, silentView{p.name, choose(p.heard, age(r.sampled.Sub(p.heardAt)), "")})
		}
	}
	return v
}

func unixMillis(t time.Time) int64 { return choose(t.IsZero(), 0, t.UnixMilli()) }
