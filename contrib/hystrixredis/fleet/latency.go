package fleet

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

type distribution = metrics.Distribution[time.Duration]

// A scale lists, in rising order, the values that a report's bins have. A distribution is
// then a run of counts along it, at about a byte for each bin. The bins at a distribution's
// Min and Max are its own, and so are left out.
type scale struct {
	values []time.Duration
	read   int // bins so far
}

const (
	maxScale = 10_000
	maxBins  = 5_000_000 // in a report, where a repeated cell could make many of few bytes
)

func scaleOf(commands []metrics.Command) *scale {
	values := map[time.Duration]struct{}{}
	for i := range commands {
		for _, d := range []*distribution{&commands[i].RunTime, &commands[i].TotalTime} {
			for _, bin := range d.Bins {
				if d.Min < bin.Value && bin.Value < d.Max {
					values[bin.Value] = struct{}{}
				}
			}
		}
	}
	return &scale{values: slices.Sorted(maps.Keys(values))}
}

func (s *scale) code(c *coder) {
	table(c, "scale", &s.values, maxScale, func(value *time.Duration) { count(c, "", "value", value) })
	c.need(slices.IsSorted(s.values))
}

// distribution codes the count, and unless that is 0: the minimum, mean and maximum, the
// counts at the minimum and the maximum, the run's start and length, and the run.
func (s *scale) distribution(c *coder, name string, d *distribution) {
	switch col := c.begin("", name); {
	case col == nil:
	case c.reading:
		s.readDistribution(c, col, d)
	case d.Count == 0:
		col.write([]byte{0})
	default:
		var cell [256]byte
		col.write(s.appendDistribution(cell[:0], d))
	}
}

func (s *scale) appendDistribution(cell []byte, d *distribution) []byte {
	var atMin, atMax int64
	first, run := 0, make([]int64, 0, 128)
	for _, bin := range d.Bins {
		switch {
		case bin.Value <= d.Min:
			atMin += bin.Count
		case bin.Value >= d.Max:
			atMax += bin.Count
		default:
			if len(run) == 0 {
				first, _ = slices.BinarySearch(s.values, bin.Value)
				run = append(run, 0)
			}
			for s.values[first+len(run)-1] < bin.Value {
				run = append(run, 0)
			}
			run[len(run)-1] += bin.Count
		}
	}
	for _, numbers := range [][]int64{{d.Count, int64(d.Min), int64(d.Mean), int64(d.Max), atMin, atMax, int64(first), int64(len(run))}, run} {
		for _, n := range numbers {
			cell = binary.AppendUvarint(cell, uint64(max(n, 0)))
		}
	}
	return cell
}

func (s *scale) readDistribution(c *coder, col *column, d *distribution) {
	if d.Count = c.readCount(col); d.Count == 0 {
		return
	}
	d.Min, d.Mean, d.Max = time.Duration(c.readCount(col)), time.Duration(c.readCount(col)), time.Duration(c.readCount(col))
	atMin, atMax, first, length := c.readCount(col), c.readCount(col), c.readCount(col), c.readCount(col)
	if c.need(d.Min <= d.Max && length <= int64(len(s.values))-first && s.read < maxBins); c.err != nil {
		return
	}
	s.read += int(length)
	bins := make([]metrics.Bin[time.Duration], 0, length+2)
	add := func(value time.Duration, n int64) {
		if n > 0 {
			bins = append(bins, metrics.Bin[time.Duration]{Value: min(max(value, d.Min), d.Max), Count: n})
		}
	}
	add(d.Min, atMin)
	for _, value := range s.values[first : first+length] {
		if n, ok := col.readSmall(); ok {
			add(value, int64(n))
		} else {
			add(value, c.readCount(col))
		}
	}
	add(d.Max, atMax)
	d.Bins = bins
}
