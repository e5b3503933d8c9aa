package metrics

import (
	"math"
	"time"
)

// A Distribution describes recent measurements. With none, it is all zero. Every
// measurement in the window counts; none is sampled. Min and Max are exact, and Mean comes
// from the sum.
type Distribution[T time.Duration | float64] struct {
	Count          int64
	Min, Mean, Max T
	Bins           []Bin[T] // in rising order
}

// A Bin stands for Count measurements that are within 5% of Value.
type Bin[T time.Duration | float64] struct {
	Value T
	Count int64
}

// Percentile returns, to within 5%, the least measurement that p percent of them don't
// exceed. The 0th and the 100th are exact. For latency, that holds from 100 ns up.
func (d Distribution[T]) Percentile(p float64) T {
	// The small subtraction keeps 99.9% of 1,000 from rounding up to the 1,000th.
	rank := int64(math.Ceil(min(max(p, 0), 100)*float64(d.Count)/100 - 1e-9))
	if rank <= 1 {
		return d.Min
	}
	if rank < d.Count {
		for _, bin := range d.Bins {
			if rank -= bin.Count; rank <= 0 {
				return bin.Value
			}
		}
	}
	return d.Max
}

// A Histogram counts all measurements against fixed bounds, from 100µs to a minute.
// They are the same in every process, so that a fleet's can be added up.
type Histogram struct {
	Count   int64
	Seconds float64 // the sum of the measurements
	Buckets []Bucket
}

// A Bucket counts the measurements that don't exceed a bound, with those of lower buckets.
type Bucket struct {
	AtMost time.Duration
	Count  int64
}
