package dashboard

import (
	"math"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

type latency = metrics.Distribution[time.Duration]

func runTime(g *gauge) *latency   { return &g.RunTime }
func totalTime(g *gauge) *latency { return &g.TotalTime }

// A merger adds up distributions. It is only room to work in, kept from one use to the next.
// A fleet has millions of bins, so each finds its slot with no search.
type merger []metrics.Bin[time.Duration]

// slotOf cuts each doubling into 256, so values that share a slot are within 0.4%.
func slotOf(d time.Duration) int {
	return int(math.Float32bits(float32(max(d, 1)))-math.Float32bits(1)) >> 15
}

// percentiles returns p50, p90, p99, p99.9 and the maximum in milliseconds, or nil if nothing ran.
func (m *merger) percentiles(gauges []*gauge, of func(*gauge) *latency) (list []float32) {
	all := m.merge(gauges, of)
	if all.Count == 0 {
		return nil
	}
	for _, p := range []float64{50, 90, 99, 99.9, 100} {
		list = append(list, rounded(millis(all.Percentile(p))))
	}
	return list
}

// merge leaves out the mean.
func (m *merger) merge(gauges []*gauge, of func(*gauge) *latency) latency {
	if len(gauges) == 1 {
		return *of(gauges[0])
	}
	if *m == nil {
		*m = make(merger, slotOf(math.MaxInt64)+1)
	}
	slots, all := *m, latency{Min: math.MaxInt64}
	first, last := len(slots), 0
	for _, g := range gauges {
		d := of(g)
		if d.Count > 0 {
			all.Count, all.Min, all.Max = all.Count+d.Count, min(all.Min, d.Min), max(all.Max, d.Max)
		}
		for _, bin := range d.Bins {
			i := slotOf(bin.Value)
			slots[i].Value, slots[i].Count = bin.Value, slots[i].Count+bin.Count
			first, last = min(first, i), max(last, i)
		}
	}
	for i := first; i <= last; i++ {
		if slots[i].Count != 0 {
			all.Bins, slots[i].Count = append(all.Bins, slots[i]), 0
		}
	}
	return all
}
