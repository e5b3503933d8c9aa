package dashboard

import "slices"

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
