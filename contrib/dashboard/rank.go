package dashboard

import (
	"cmp"
	"math"
)

// A level is how sick a circuit is. words.js has the same order.
type level int

const (
	levelIdle level = iota // nothing recent shows how it is
	levelHealthy
	levelRecovered // well now, but not throughout the history
	levelUnknown   // those who would know have stopped reporting
	levelFailing
	levelStuck
	levelOpen // or half open
)

func (l level) String() string {
	return [...]string{"idle", "healthy", "recovered", "unknown", "failing", "stuck", "open"}[l]
}

func (l level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// sickestFirst compares in coarse steps, so that noise doesn't shuffle the page.
func sickestFirst(a, b *circuit) int {
	hurts := func(c *circuit) bool { return c.view.Level >= levelFailing && c.view.Hurts }
	tenths := func(c *circuit) float64 {
		if c.view.ErrorShare < 0.01 {
			return 0
		}
		return math.Ceil(float64(c.view.ErrorShare * 10))
	}
	overridden := func(c *circuit) bool { return c.view.Forced != "" || c.view.Faults != "" }
	return cmp.Or(
		cmp.Compare(b.view.Level, a.view.Level),
		trueFirst(hurts(a), hurts(b)),
		cmp.Compare(tenths(b), tenths(a)),
		trueFirst(overridden(a), overridden(b)),
		cmp.Compare(a.name, b.name),
	)
}

// compareGauges takes the sicker for the greater.
func compareGauges(a, b *gauge) int {
	if a.level == levelOpen && b.level == levelOpen { // their errors are refusals, which show only their traffic
		return 0
	}
	return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.errors, b.errors))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
