package limit

import "math"

// A reading is what one round has shown. Times are in seconds.
type reading struct {
	latency   float64 // the mean
	spread    float64 // the standard deviation about its trend, as a share of the mean
	noise     float64 // the standard error, likewise
	allowance float64 // the mean time that callers allow
	answered  float64 // the share of calls that were

	inFlight  float64 // the mean, as the round's calls began
	current   float64 // the calls in flight at its end
	lingering float64 // those that outlasted the whole round, and that no cut would end
	pressed   bool    // some call had to wait for a slot
}

// load is the calls in flight that the limit has a hold on.
func (r reading) load() float64 { return max(1, r.inFlight-r.lingering) }

// scaled returns the limit that would multiply the load by factor.
func (r reading) scaled(factor float64) float64 { return r.lingering + max(floor, r.load()*factor) }

// atLeast and atMost are the bounds within which the true latency is likely to be.
func (r reading) atLeast() float64 { return r.latency * math.Exp(-2*r.noise) }
func (r reading) atMost() float64  { return r.latency * math.Exp(2*r.noise) }

// useful reports whether most calls were answered, and in time. A latency that isn't can't be normal.
func (r reading) useful() bool { return r.answered > 0.5 && r.latency < r.allowance }

// sameAs reports whether the two latencies differ by no more than chance.
func (r reading) sameAs(other reading) bool { return r.within(other, 0.08) }

func (r reading) within(other reading, share float64) bool {
	return math.Abs(math.Log(r.latency/other.latency)) <= share+2*math.Hypot(r.noise, other.noise)
}

// levelWith reports whether latency has stayed as it was, though the load has changed by a good
// deal. A queue's would have changed as much, so it must be less than halfway to that.
func (r reading) levelWith(other reading) bool {
	load := math.Log(r.load() / other.load())
	return math.Abs(load) >= math.Log(1.4) && math.Log(r.latency/other.latency)/load < 0.5 && r.sameAs(other)
}
