package limit

import (
	"math"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

const (
	// A round takes in calls for roundEvery or more, but at least fewestSamples and at most mostSamples.
	// No round starts sooner than that after the last did, so a busy gate times few of its calls.
	roundEvery                 = 100 * time.Millisecond
	fewestSamples, mostSamples = 8, 200
	// longestAllowance stands for that of a caller who allows more, or has no deadline.
	longestAllowance = 24 * time.Hour
)

// A round is some calls that were admitted one after another, and what became of them. Calls
// are picked as they begin, so all have met the same limit, and slow ones count as much as quick.
// Times are in seconds, and starts count from the round's.
type round struct {
	start clock.Instant
	last  clock.Instant // its latest admission

	answered             fit     // how long they took, against their starts
	starts               float64 // the sum of those of the running
	latestAnswered       float32 // the start of that call
	wasted, wastedStarts float32 // sums over the unanswered

	inFlight, allowances float32 // sums over all that were admitted

	window                        float32 // how long it takes in calls
	earlier                       int32   // calls from before it that are still in flight
	running, unanswered, admitted int16   // the last has those too that turned out to tell nothing
	most                          int16
	full, pressed                 bool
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
	r.inFlight += float32(inFlight)
	r.allowances += float32(min(allowance, longestAllowance).Seconds())
	return true
}

func (r *round) closed(now clock.Instant) bool {
	n := r.calls()
	r.full = r.full || n >= r.most || r.admitted >= 4*r.most || n >= fewestSamples && now.Sub(r.start).Seconds() >= float64(r.window)
	return r.full
}

// calls returns how many calls the round counts.
func (r *round) calls() int16 { return int16(r.answered.n) + r.unanswered + r.running }

func (r *round) allowance() float64 { return float64(r.allowances) / float64(r.admitted) }

func (r *round) mark() Mark { return Mark(uint64(r.start)/uint64(time.Millisecond)%255) + 1 }

// stop is told that a call, admitted at that time, is no longer running.
func (r *round) stop(admitted clock.Instant) {
	if r.running > 0 {
		r.running--
		r.starts -= admitted.Sub(r.start).Seconds()
	}
}

func (r *round) answer(start, took float64) {
	r.answered.add(1, start, took)
	r.latestAnswered = max(r.latestAnswered, float32(start))
}

func (r *round) waste(start, took float64) {
	r.unanswered++
	r.wastedStarts += float32(start)
	r.wasted += float32(took)
}

// waiting returns the total age of the calls that are running.
func (r *round) waiting(now clock.Instant) float64 {
	return max(0, float64(r.running)*now.Sub(r.start).Seconds()-r.starts)
}

// over reports whether enough is known. The last few calls aren't waited for if they look like
// the others' tail, or have taken far longer than those. With no answer, nothing is known.
func (r *round) over(now clock.Instant) bool {
	switch since := now.Sub(r.last); {
	case r.running == 0:
		return r.closed(now)
	case since >= time.Second && since.Seconds()*r.answered.n > 4*r.answered.y:
		return true
	default:
		return r.closed(now) && since >= slack && 5*r.running < r.calls()-3 && 3*r.waiting(now) <= r.answered.y+float64(r.wasted)
	}
}

// hung reports whether most of its calls had gone long with no answer, at that time.
func (r *round) hung(at clock.Instant) bool {
	return r.running > 0 && 2*r.answered.n < float64(r.calls()) && at.Sub(r.last) > time.Second/2
}

// bypassed reports whether quick answers flow past the calls that have had none. Those are then long
// polls, or go to a part of the dependency that is down, and a lower limit would cure neither.
func (r *round) bypassed(quick float64) bool {
	n, others := r.answered.n, float64(r.running+r.unanswered)
	overtaken := n >= 3 && float64(r.latestAnswered)*others > r.starts+float64(r.wastedStarts)
	return r.answered.y <= n*quick && (n >= 2*others || overtaken)
}

// read counts the calls that are still running at their age. There must have been some call.
func (r *round) read(now clock.Instant, inFlight int, quick float64) reading {
	all := r.answered
	if !r.bypassed(quick) {
		if n := float64(r.running); n > 0 {
			all.add(n, r.starts/n, r.waiting(now)/n)
		}
		if n := float64(r.unanswered); n > 0 {
			all.add(n, float64(r.wastedStarts)/n, float64(r.wasted)/n)
		}
	}
	mean := max(all.y/all.n, 1e-9)
	spread := all.scatter() / mean
	if r.calls() < fewestSamples {
		spread = max(spread, 0.5)
	}
	return reading{
		latency: mean, spread: spread, noise: spread / math.Sqrt(all.n), allowance: r.allowance(), answered: r.answered.n / all.n,
		inFlight: float64(r.inFlight) / float64(r.admitted), current: float64(inFlight), lingering: float64(max(r.earlier, 0)),
		pressed: r.pressed,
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
