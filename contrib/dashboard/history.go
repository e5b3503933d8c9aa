package dashboard

import (
	"math"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

const historyLength = 120 // seconds

// A point is one second of a circuit. chart.js reads it. Cards get it up to runTimeAt.
type point [inFlightAt + 1]float32

const (
	kinds      = 6 // calls a second: success, failure, timeout, rejected, short-circuited, and all others
	marksAt    = kinds
	runTimeAt  = kinds + 1 // the mean in milliseconds, or -1 if nothing ran
	limitAt    = kinds + 2 // 0 if there is none to show
	inFlightAt = kinds + 3

	markOpen, markIncomplete = 1, 2
)

// A flow turns one gauge's totals into rates. Adding up totals first would turn every
// restart, and every reading that comes late, into a spike or a dip.
type flow struct {
	counted rates // since the last point
	elapsed time.Duration
	rates   rates
}

// rates has the calls of each kind, then those that ran, and their run time in seconds.
type rates [kinds + 2]float64

func kindsOf(c *metrics.Counts) rates {
	n := &c.Outcomes
	return rates{
		float64(n[command.OutcomeSuccess]), float64(n[command.OutcomeFailure]), float64(n[command.OutcomeTimeout]),
		float64(n[command.OutcomeRejected]), float64(n[command.OutcomeShortCircuited]),
		float64(n[command.OutcomeBadRequest] + n[command.OutcomeCancelled] + c.Events[command.EventFromCache]),
	}
}

func totalsOf(c *metrics.Command) rates {
	totals := kindsOf(&c.Total)
	totals[kinds], totals[kinds+1] = float64(c.RunTimeHistogram.Count), c.RunTimeHistogram.Seconds
	return totals
}

// estimate takes the rates from the rolling window, for want of an earlier reading.
func (f *flow) estimate(c *metrics.Command) {
	for i, n := range kindsOf(&c.Recent) {
		f.rates[i] = n * c.Rate() / float64(max(c.Recent.Calls, 1))
	}
}

func (f *flow) add(before, c *metrics.Command, elapsed time.Duration) {
	old := totalsOf(before)
	for i, n := range totalsOf(c) {
		f.counted[i] += n - old[i]
	}
	f.elapsed += elapsed
}

// take returns the rates since it was last called or, with no reading since, the same again.
func (f *flow) take() *rates {
	if f.elapsed > 0 {
		for i, n := range f.counted {
			f.rates[i] = n / f.elapsed.Seconds()
		}
		f.counted, f.elapsed = rates{}, 0
	}
	return &f.rates
}

func (c *circuit) point() point {
	var sum rates
	p, marks := point{runTimeAt: -1}, 0
	for _, g := range c.counted {
		for i, n := range g.flow.take() {
			sum[i] += n
		}
	}
	for i, n := range sum[:kinds] {
		p[i] = rounded(n)
	}
	if ran := sum[kinds]; ran > 0 {
		p[runTimeAt] = rounded(1000 * sum[kinds+1] / ran)
	}
	for _, g := range c.own {
		if p[inFlightAt] += float32(g.Slots.InUse); isLimited(&g.Slots) {
			p[limitAt] += float32(g.Slots.Limit)
		}
		if g.shut {
			marks = markOpen
		}
	}
	if len(c.silent) > 0 {
		marks |= markIncomplete
	}
	p[marksAt] = float32(marks)
	return p
}

// A history is the points of one circuit, oldest first.
type history []point

// extend adds p for each of some seconds. There are several after a pause of the process.
func (h *history) extend(p point, seconds int) {
	for range min(seconds, historyLength) {
		if len(*h) == historyLength {
			*h = slices.Delete(*h, 0, 1)
		}
		*h = append(*h, p)
	}
}

// latest returns the first columns of the last n points.
func (h history) latest(n, columns int) [][]float32 {
	points := slices.Clone(h[max(len(h)-n, 0):])
	rows := make([][]float32, len(points))
	for i := range points {
		rows[i] = points[i][:columns]
	}
	return rows
}

// rounded keeps three digits, which is all that the page shows. JSON has no NaN or infinity.
func rounded(x float64) float32 {
	if !(x > 1e-9 && x < 1e18) {
		return 0
	}
	scale := math.Pow(10, 2-math.Floor(math.Log10(x)))
	return float32(math.Round(x*scale) / scale)
}
