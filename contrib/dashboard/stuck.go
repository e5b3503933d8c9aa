package dashboard

import (
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// A call is stuck after three times the p99, within these bounds.
const leastPatience, mostPatience = 3 * time.Second, time.Minute

// stuck finds calls that don't end, and so are in no count. It watches for a stretch of
// time through which more calls ran than those that ended can account for.
type stuck struct {
	calls int
	exact bool          // if not, there may be more
	age   time.Duration // how long there have been some

	patience time.Duration
	watch    stretch
}

type stretch struct {
	length, elapsed time.Duration
	fewest          int     // calls running at any reading
	ended, burst    int64   // in all, and the most between two readings
	runSeconds      float64 // of those that ended
}

func (s *stuck) observe(before, c *metrics.Command, elapsed time.Duration) {
	w, ended := &s.watch, c.RunTimeHistogram.Count-before.RunTimeHistogram.Count
	w.elapsed, w.fewest = w.elapsed+elapsed, min(w.fewest, c.Waiting)
	w.ended, w.burst = w.ended+ended, max(w.burst, ended)
	runSeconds := c.RunTimeHistogram.Seconds - before.RunTimeHistogram.Seconds
	if w.runSeconds += runSeconds; runSeconds >= float64(ended)*leastPatience.Seconds() { // those that ended had been stuck
		s.calls = max(s.calls-int(ended), 0)
	}
	s.calls, s.age = min(s.calls, w.fewest), s.age+elapsed
	switch {
	case w.fewest > 0 && w.elapsed < w.length:
		return
	case s.calls == 0:
		s.age = w.elapsed
	}
	s.calls = w.unexplained()
	s.exact = w.ended == 0
	if c.RunTime.Count > 0 {
		s.patience = patienceFor(&c.RunTime)
	}
	*w = stretch{length: max(s.patience, leastPatience), fewest: c.Waiting}
}

func patienceFor(runTime *latency) time.Duration {
	if runTime.Max <= leastPatience/3 { // spares reading the bins
		return leastPatience
	}
	return 3 * min(runTime.Percentile(99), mostPatience/3)
}

// unexplained allows for twice the load that Little's law gives, and for bursts of
// calls that come in step with the readings.
func (w *stretch) unexplained() int {
	if w.fewest == 0 {
		return 0
	}
	load := int64(2*w.runSeconds/w.elapsed.Seconds()) + 1
	return max(w.fewest-int(min(w.ended, max(load, w.burst))), 0)
}
