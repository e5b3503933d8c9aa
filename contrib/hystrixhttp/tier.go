package hystrixhttp

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A tier is the instances of one priority. Its balancer's mutex guards it.
//
// It is judged as a whole, since the breakers of a large zone that has died would each need
// errors of their own, and the service's circuit would open long before they all had them.
type tier struct {
	priority uint16
	members  []member
	weighted bool // their weights differ
	cursor   int  // whose turn is next

	trouble    int  // rises with each error, and falls with each answer
	offers     uint // the picks that have come to it
	lastAnswer time.Time
}

// A member is an instance as one list has it.
type member struct {
	*instance
	entry entry
}

const (
	// errorCost is how many answers make up for an error. A tier that has more for each keeps its calls.
	errorCost = 8
	// tolerated is how many errors a tier may be behind. Each one more halves its share of the calls.
	tolerated = 4
	// maxHalvings leaves a dead tier one call in 32, so that it is seen to recover.
	maxHalvings = 5
)

// tiersOf groups members, the most preferred first. A priority that was in use keeps its tier.
func tiersOf(members []member, old []*tier, start int) []*tier {
	groups, known := map[uint16][]member{}, map[uint16]*tier{}
	for _, m := range members {
		groups[m.entry.priority] = append(groups[m.entry.priority], m)
	}
	for _, t := range old {
		known[t.priority] = t
	}
	var tiers []*tier
	for _, priority := range slices.Sorted(maps.Keys(groups)) {
		t := known[priority]
		if t == nil {
			t = &tier{priority: priority, cursor: start}
		}
		t.members = groups[priority]
		t.weighted = slices.ContainsFunc(t.members, func(m member) bool { return m.entry.weight != t.members[0].entry.weight })
		tiers = append(tiers, t)
	}
	return tiers
}

// firstChoice offers a pick to each tier in turn. If all pass it on, it goes to the least troubled.
func firstChoice(tiers []*tier) *tier {
	for _, t := range tiers {
		halvings := max(t.trouble/errorCost-tolerated, 0)
		if t.offers++; t.offers%(1<<halvings) == 0 {
			return t
		}
	}
	return slices.MinFunc(tiers, func(a, b *tier) int { return cmp.Compare(a.trouble, b.trouble) })
}

func (t *tier) add(trouble int) {
	const most = (tolerated+maxHalvings+1)*errorCost - 1
	t.trouble = min(max(t.trouble+trouble, 0), most)
}
