package limit

import (
	"math"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// A round takes in calls for roundEvery, but at least fewestSamples and at most mostSamples.
	// No round starts sooner than that after the last did, so a busy gate times few of its calls.
	roundEvery                 = 100 * time.Millisecond
	fewestSamples, mostSamples = 8, 64
	// longestAllowance stands for that of a caller who allows more, or has no deadline.
	longestAllowance = time.Minute
)

// A round is some calls that were admitted one after another, and what became of them. Calls
// are picked as they begin, so all have met the same limit, and slow ones count as much as quick.
type round struct {
	start clock.Instant
	last  clock.Instant // its latest admission

	ended, answered, running int32
	earlier                  int32 // calls from before it that are still in flight
	admitted                 int32 // with those that turned out to tell nothing
	full, pressed            bool

	// Sums. Times are in seconds, and starts count from the round's.
	took, tookSquared    float64 // over those that have ended
	starts               float64 // over those that are running
	inFlight, allowances float64 // over all that were admitted
}

// take adds a call that is starting, unless the round has enough.
func (r *round) take(now clock.Instant, inFlight int, allowance time.Duration) bool {
	if r.closed(now) {
		return false
	}
	r.admitted++
	r.running++
	r.last = now
	r.starts += now.Sub(r.start).Seconds()
	r.inFlight += float64(inFlight)
	r.allowances += min(allowance, longestAllowance).Seconds()
	return true
}

func (r *round) closed(now clock.Instant) bool {
	n := r.ended + r.running
	r.full = r.full || n >= mostSamples || n >= fewestSamples && now.Sub(r.start) >= roundEvery
	return r.full
}

// forget is told that a call, admitted at that time, is no longer running.
func (r *round) forget(admitted clock.Instant) {
	r.running--
	r.starts -= admitted.Sub(r.start).Seconds()
}

func (r *round) add(took float64, answered bool) {
	r.ended++
	r.took += took
	r.tookSquared += took * took
	if answered {
		r.answered++
	}
}

// waiting returns the total age of the calls that are running.
func (r *round) waiting(now clock.Instant) float64 {
	return max(0, float64(r.running)*now.Sub(r.start).Seconds()-r.starts)
}

// over reports whether enough is known. The last few calls aren't waited for if they
// look like the others' tail, and none is waited for longer than patience.
func (r *round) over(now clock.Instant, patience time.Duration) bool {
	switch since := now.Sub(r.last); {
	case r.running == 0:
		return r.closed(now)
	case since >= patience:
		return true
	default:
		return r.closed(now) && since >= slack && 4*r.running <= r.ended && 3*r.waiting(now) <= r.took
	}
}

// read counts the calls that are still running at their age. There must have been some call.
func (r *round) read(now clock.Instant) reading {
	n, waiting := float64(r.ended+r.running), r.waiting(now)
	mean := max((r.took+waiting)/n, 1e-9)
	squares := r.tookSquared + waiting*waiting/float64(max(r.running, 1))
	spread := math.Sqrt(max(0, squares/n-mean*mean)) / mean
	if n < fewestSamples {
		spread = max(spread, 0.5)
	}
	return reading{
		latency:   mean,
		noise:     spread / math.Sqrt(n),
		allowance: r.allowances / float64(r.admitted),
		inFlight:  r.inFlight / float64(r.admitted),
		lingering: float64(max(r.earlier, 0)),
		answered:  float64(r.answered) / n,
		pressed:   r.pressed,
	}
}
