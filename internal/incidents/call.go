package incidents

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A call is one request: first what was drawn for it, and then what became of it.
type call struct {
	at                 time.Duration // its arrival, from the start of the run
	phase              int
	client             int
	travel             time.Duration // to the dependency; it also puts calls that are sent together in a fixed order
	service            time.Duration
	doomed             bool // it fails if it is served
	slow, stream, high bool
	leaves             time.Duration // after how long its caller cancels; 0 is never

	sent     bool
	answered bool // with a success, within patience
	took     time.Duration
}

// possible says whether an idle dependency would have answered the call in time.
func (c *call) possible(patience time.Duration) bool {
	return !c.doomed && c.service+c.travel.Truncate(ms) < cmp.Or(c.leaves, patience)
}

// draw returns the incident's calls in order of arrival.
func (in Incident) draw(seed uint64) []*call {
	rng, kinds := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 2))
	var calls []*call
	var start time.Duration
	for i, p := range in.phases {
		add := func(at time.Duration) {
			mean, slow := p.service, rng.Float64() < p.slow
			if slow {
				mean = p.slowness
			}
			c := &call{
				at:      start + at,
				phase:   i,
				client:  rng.IntN(max(in.clients, 1)),
				travel:  p.route + 100*time.Microsecond + time.Duration(rng.IntN(100_000)),
				service: time.Duration(float64(mean) * math.Exp(spread*rng.NormFloat64()-spread*spread/2)),
				doomed:  rng.Float64() < p.failing,
				slow:    slow,
				stream:  kinds.Float64() < p.streams,
				high:    kinds.Float64() < p.high,
			}
			if in.uniform {
				c.service = mean
			}
			if kinds.Float64() < p.leaving {
				c.leaves = 1 + time.Duration(kinds.Int64N(int64(2*p.service)))
			}
			calls = append(calls, c)
		}
		if p.rate > 0 {
			gap := func() time.Duration { return 1 + time.Duration(rng.ExpFloat64()/p.rate*float64(sec)) }
			for at := gap(); at < p.length; at += gap() {
				add(at)
			}
		}
		for at := time.Duration(0); at < p.length; at += sec {
			for n := range p.burst {
				add(at + time.Duration(n+1)*time.Microsecond)
			}
		}
		start += p.length
	}
	slices.SortStableFunc(calls, func(a, b *call) int { return int(a.at - b.at) })
	return calls
}
