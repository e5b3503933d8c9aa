package hystrixhttp

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
)

// A route is where one call has been. Its balancer's mutex guards it.
type route struct {
	stops map[*instance]stop
	tier  *tier // the last stop's
}

type stop struct {
	visits, running int
	served          int // the visits that went well, as one that was redirected did
}

// recheck is the longest that an open instance goes unasked, in case its settings change.
const recheck = time.Second

// A rank orders instances for one pick, lowest first.
type rank struct {
	// fit is whether its circuit is known to be open, this call's attempts there now, and
	// those so far that didn't go well. It counts for more than priority.
	fit [3]int

	// These count only within a tier.
	served     int
	load, draw float64
}

func (k rank) compareFit(other rank) int { return slices.Compare(k.fit[:], other.fit[:]) }

func (k rank) before(other rank) bool {
	return cmp.Or(k.compareFit(other), cmp.Compare(k.served, other.served), cmp.Compare(k.load, other.load), cmp.Compare(k.draw, other.draw)) < 0
}

func (b *Balancer) rankLocked(t *tier, m *member, r *route, now time.Time) rank {
	s := r.stops[m.instance]
	k := rank{fit: [3]int{0, s.running, s.visits - s.served}, served: s.served}
	if now.Before(m.shutUntil) && m.breaker.State() != breaker.Closed {
		k.fit[0] = 1
	}
	if b.byLoad {
		k.load = float64(m.load)
	}
	if t.weighted {
		// Each one's chance of the least draw is in proportion to its weight, whichever take
		// part. RFC 2782 gives a weight of 0 a very small chance.
		weight := max(float64(m.entry.weight), 0.001)
		k.load, k.draw = k.load/weight, rand.ExpFloat64()/weight
	}
	return k
}

// A candidate is the best member of a tier for one pick. Its tier is nil if there is none.
type candidate struct {
	tier  *tier
	index int
	rank  rank
}

// bestLocked leaves out those that are passed. Ties go round.
func (b *Balancer) bestLocked(t *tier, r *route, passed map[*instance]bool, now time.Time) (best candidate) {
	for step := range t.members {
		n := (t.cursor + step) % len(t.members)
		if passed[t.members[n].instance] {
			continue
		}
		if k := b.rankLocked(t, &t.members[n], r, now); best.tier == nil || k.before(best.rank) {
			best = candidate{t, n, k}
		}
		if best.rank == (rank{}) {
			break
		}
	}
	return best
}

// pick takes the best instance that is not passed, or returns nil.
func (b *Balancer) pick(r *route, passed map[*instance]bool) (*instance, *tier) {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.tiers) == 0 {
		return nil, nil
	}
	first := firstChoice(b.tiers)
	best := b.bestLocked(first, r, passed, now)
	for _, t := range b.tiers {
		if t == first || best.tier != nil && best.rank.compareFit(rank{}) == 0 {
			continue
		}
		if c := b.bestLocked(t, r, passed, now); best.tier == nil || c.tier != nil && c.rank.compareFit(best.rank) < 0 {
			best = c
		}
	}
	if best.tier == nil {
		return nil, nil
	}
	// If a retry took a turn too, the failing one of two would get every first attempt.
	if r.tier != best.tier {
		r.tier, best.tier.cursor = best.tier, best.index+1
	}
	if r.stops == nil {
		r.stops = map[*instance]stop{}
	}
	i := best.tier.members[best.index].instance
	s := r.stops[i]
	r.stops[i] = stop{s.visits + 1, s.running + 1, s.served}
	i.load++
	return i, best.tier
}

// leave undoes the load of a visit's pick, and learns from it.
func (b *Balancer) leave(v *visit, e evidence) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, i := v.route, v.instance
	s := r.stops[i]
	if s.running--; e == finished {
		s.served++
	}
	r.stops[i] = s
	i.load--
	b.learnLocked(v, e)
	if v.refusal != nil {
		i.shutUntil = time.Now().Add(recheck)
		if probe := v.refusal.NextProbe; !probe.IsZero() && probe.Before(i.shutUntil) {
			i.shutUntil = probe
		}
	}
}
