//go:build !race

// The race detector makes these million calls ten times as slow, and the storm covers their code under it.

package incidents

import (
	"flag"
	"testing"
)

var (
	seed  = flag.Uint64("seed", 1, "the first seed")
	seeds = flag.Uint64("seeds", 1, "how many seeds each incident is played on")
)

func TestIncidents(t *testing.T) {
	for _, in := range All {
		t.Run(in.Name, func(t *testing.T) {
			t.Parallel()
			for n := range *seeds {
				s := in.Run(t, Ours(in.Options...), *seed+n)
				t.Logf("%s, seed %d: %v", in.Name, *seed+n, s)
				if !in.Mark.Passes(s) {
					t.Errorf("%s, seed %d, misses %+v", in.Name, *seed+n, in.Mark)
				}
			}
		})
	}
}

// The model itself: a healthy dependency needs no protection, and an overloaded one collapses without it.
func TestTheModel(t *testing.T) {
	healthy := Incident{phases: []phase{{length: 10 * sec, rate: 500, workers: 100, service: 50 * ms}}}
	if s := healthy.Run(t, Unprotected, *seed); s.Goodput != 1 || s.P99 < 125*ms || s.P99 > 160*ms {
		t.Errorf("healthy: %v", s)
	}
	overloaded := Incident{phases: []phase{{length: 10 * sec, rate: 1200, workers: 20, service: 50 * ms}}}
	if s := overloaded.Run(t, Unprotected, *seed); s.Goodput > 0.2 {
		t.Errorf("overloaded: %v", s)
	}
}
