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
	fewestSamples, mostSamples = 8, 200
	// longestAllowance stands for that of a caller who allows more, or has no deadline.
	longestAllowance = time.Minute
)

// A round is some calls that were admitted one after another, and what became of them. Calls
// are picked as they begin, so all have met the same limit, and slow ones count as much as quick.
type round struct {
	start clock.Instant
	last  clock.Instant // its latest admission
	until clock.Instant // it takes in calls until then, if it has enough
	most  int32

	answered, running int32
	earlier           int32 // calls from before it that are still in flight
	admitted          int32 // with those that turned out to tell nothing
	full, pressed     bool

	ended fit // how long they took, against when they began

	// Sums. Times are in seconds, and starts count from the round's.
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
	n := r.calls()
	r.full = r.full || n >= r.most || r.admitted >= 4*r.most || n >= fewestSamples && now >= r.until
	return r.full
}

// forget is told that a call, admitted at that time, is no longer running. It returns the call's start.
func (r *round) forget(admitted clock.Instant) (start float64) {
	start = admitted.Sub(r.start).Seconds()
	r.running--
	r.starts -= start
	return start
}

func (r *round) add(start, took float64, answered bool) {
	if r.ended.add(1, start, took); answered {
		r.answered++
	}
}

// calls returns how many calls the round counts.
func (r *round) calls() int32 { return int32(r.ended.n) + r.running }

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
		return r.closed(now) && since >= slack && 5*r.running < r.calls()-3 && 3*r.waiting(now) <= r.ended.y
	}
}

// read counts the calls that are still running at their age. There must have been some call.
func (r *round) read(now clock.Instant, inFlight int) reading {
	all := r.ended
	if running := float64(r.running); running > 0 {
		all.add(running, r.starts/running, r.waiting(now)/running)
	}
	n, mean := all.n, max(all.y/all.n, 1e-9)
	spread := all.scatter() / mean
	if n < fewestSamples {
		spread = max(spread, 0.5)
	}
	return reading{
		latency:   mean,
		spread:    spread,
		noise:     spread / math.Sqrt(n),
		allowance: r.allowances / float64(r.admitted),
		inFlight:  r.inFlight / float64(r.admitted),
		current:   float64(inFlight),
		lingering: float64(max(r.earlier, 0)),
		answered:  float64(r.answered) / n,
		pressed:   r.pressed,
	}
}

// A fit is the sums for a straight line through some points.
type fit struct{ n, x, y, xx, xy, yy float64 }

func (f *fit) add(n, x, y float64) {
	*f = fit{f.n + n, f.x + n*x, f.y + n*y, f.xx + n*x*x, f.xy + n*x*y, f.yy + n*y*y}
}

// scatter returns the standard deviation of the points about the line.
func (f *fit) scatter() float64 {
	xx, xy, yy := f.xx-f.x*f.x/f.n, f.xy-f.x*f.y/f.n, f.yy-f.y*f.y/f.n
	if xx > 1e-12 {
		yy -= xy * xy / xx
	}
	return math.Sqrt(max(yy, 0) / max(f.n-2, 1))
}
