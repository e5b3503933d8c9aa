package quota

import (
	"math"
	"time"
)

// maxDemand keeps a process that calls in a tight loop from taking every slot.
const maxDemand = 10

// minDemand is the least that a record can show. A process that has called in the last minute has at least that.
const minDemand = 0.0001

// A demand is a process's rate of calls, refused ones too, as a multiple of the quota.
type demand struct {
	recent   float64 // over a second, or over ten turns if they take longer
	steady   float64 // over ten times as long, so that chance doesn't move slots to and fro
	measured time.Time
	called   time.Time // when it was last measured with any calls
}

// measure takes in the calls since the last time. A change that is more than chance holds at once.
func (d *demand) measure(calls int64, perSecond float64) {
	now, span := time.Now(), max(1, 10/perSecond)
	seconds := max(now.Sub(d.measured), time.Millisecond).Seconds()
	latest := min(float64(calls)/seconds/perSecond, 4*maxDemand)
	follow := func(average, span float64) float64 {
		return min(latest+(average-latest)*math.Exp(-seconds/span), maxDemand)
	}
	d.recent, d.steady, d.measured = follow(d.recent, span), follow(d.steady, 10*span), now
	if calls > 0 {
		d.called = now
	}
	deviation := math.Sqrt((d.recent + d.steady) / 2 / (2 * span * perSecond)) // of recent, if calls come at random
	if math.Abs(d.recent-d.steady) > 3*deviation {
		d.steady = d.recent
	}
}

// told returns the demand as the other processes will read it, so that all divide the slots alike.
func (d *demand) told() float64 {
	rounded := math.Round(d.steady*1e4) / 1e4
	if d.measured.Sub(d.called) < time.Minute {
		return max(rounded, minDemand)
	}
	return rounded
}

// guess raises the demand to what it may well be.
func (d *demand) guess(likely float64) {
	d.recent, d.steady = max(d.recent, likely), max(d.steady, likely)
}
