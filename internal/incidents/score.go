package incidents

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	notApplicable = -1
	never         = time.Duration(math.MaxInt64)
)

// A Score is how a contender did. A figure that has no meaning in the incident is negative.
type Score struct {
	Goodput  float64       // real answers, as a share of the ideal
	P50, P99 time.Duration // of real answers
	InFlight int           // the most calls that were open to the dependency at once
	Held     int           // the most callers that were waiting at once, there or in a queue
	DeadLoad float64       // the share of calls that were sent while the dependency was dead
	Fairness float64       // the answers of the client that got fewest, as a share of the mean
	Recovery time.Duration // from the start of the last phase until nine calls in ten are answered, for good
	High     float64       // the share of possible High calls that were answered
	Refusal  time.Duration // the 90th percentile of how long a call that was never sent took to fail

	// Timeline has the real answers to the calls of each second, over the whole incident.
	Timeline []int
}

func (in Incident) score(calls []*call) Score {
	first := min(1, len(in.phases)-1)
	offered := make([]float64, len(in.phases))
	possible := make([]float64, len(in.phases))
	var answers []time.Duration
	byClient := make([]float64, max(in.clients, 1))
	var offeredDead, sentDead, high, highAnswered float64
	var refusals []time.Duration
	timeline := make([]int, in.Length()/sec)
	for _, c := range calls {
		if c.answered {
			timeline[c.at/sec]++
		}
		if c.phase < first {
			continue
		}
		offered[c.phase]++
		if c.possible(in.Patience()) {
			possible[c.phase]++
		}
		if c.high && c.possible(in.Patience()) {
			if high++; c.answered {
				highAnswered++
			}
		}
		if !c.sent {
			refusals = append(refusals, c.took)
		}
		if in.phases[c.phase].dead() {
			offeredDead++
			if c.sent {
				sentDead++
			}
		} else if c.answered {
			answers = append(answers, c.took)
			byClient[c.client]++
		}
	}

	// The ideal is the lesser of load and capacity, less the calls that would fail anyway. Luck in the service times,
	// and a queue that is served in the next phase, can beat it by a percent or two.
	var ideal float64
	for i, p := range in.phases {
		if offered[i] > 0 {
			ideal += min(offered[i], p.capacity()*p.length.Seconds()) * possible[i] / offered[i]
		}
	}

	s := Score{Goodput: float64(len(answers)) / ideal, Recovery: in.recovery(calls)}
	s.DeadLoad, s.Fairness, s.High, s.Timeline = notApplicable, notApplicable, notApplicable, timeline
	if high > 0 {
		s.High = highAnswered / high
	}
	if len(refusals) > 0 {
		slices.Sort(refusals)
		s.Refusal = refusals[len(refusals)*9/10]
	}
	if len(answers) > 0 {
		slices.Sort(answers)
		s.P50, s.P99 = answers[len(answers)/2], answers[len(answers)*99/100]
	}
	if len(answers) > 0 && in.clients > 1 {
		s.Fairness = slices.Min(byClient) * float64(in.clients) / float64(len(answers))
	}
	if offeredDead > 0 {
		s.DeadLoad = sentDead / offeredDead
	}
	return s
}

// recovery finds the last second, in steps of a tenth, in which over a tenth of the calls that could succeed didn't.
func (in Incident) recovery(calls []*call) time.Duration {
	last := in.phases[len(in.phases)-1]
	if len(in.phases) == 1 || last.rate > last.capacity() {
		return notApplicable
	}
	var start time.Duration
	for _, p := range in.phases[:len(in.phases)-1] {
		start += p.length
	}
	const step, steps = sec / 10, 10
	possible := make([]int, last.length/step)
	lost := make([]int, len(possible))
	for _, c := range calls {
		if c.at >= start && c.possible(in.Patience()) {
			i := (c.at - start) / step
			possible[i]++
			if !c.answered {
				lost[i]++
			}
		}
	}
	for len(possible) > 0 && possible[len(possible)-1] == 0 { // a quiet end is no evidence
		possible = possible[:len(possible)-1]
	}
	for i := len(possible) - steps; i >= 0; i-- {
		if 10*sum(lost[i:i+steps]) > sum(possible[i:i+steps]) {
			if i == len(possible)-steps {
				return never
			}
			return time.Duration(i+1) * step
		}
	}
	return 0
}

func sum(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}

func (s Score) String() string {
	percent := func(share float64) string {
		if share == notApplicable {
			return "-"
		}
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	recovery := fmt.Sprintf("%.1f s", s.Recovery.Seconds())
	switch s.Recovery {
	case never:
		recovery = "never"
	case notApplicable:
		recovery = "-"
	}
	return fmt.Sprintf("goodput %s, p50 %d ms, p99 %d ms, in flight %d, held %d, to dead %s, fairness %s, high %s, refusal %d ms, recovery %s",
		percent(s.Goodput), s.P50.Milliseconds(),
		s.P99.Milliseconds(), s.InFlight, s.Held, percent(s.DeadLoad), percent(s.Fairness), percent(s.High), s.Refusal.Milliseconds(), recovery)
}

// A Mark is the worst score that passes. Zero means that there is no mark.
type Mark struct {
	Goodput  float64
	P99      time.Duration
	InFlight int
	DeadLoad float64
	Fairness float64
	Recovery time.Duration
	High     float64
	Refusal  time.Duration
}

// Passes reports whether s meets the mark.
func (m Mark) Passes(s Score) bool {
	return s.Goodput >= m.Goodput &&
		s.P99 <= cmp.Or(m.P99, never) &&
		s.InFlight <= cmp.Or(m.InFlight, s.InFlight) &&
		s.DeadLoad <= cmp.Or(m.DeadLoad, 1) &&
		(m.Fairness == 0 || s.Fairness >= m.Fairness) &&
		(m.High == 0 || s.High >= m.High) &&
		s.Refusal <= cmp.Or(m.Refusal, never) &&
		s.Recovery <= cmp.Or(m.Recovery, never)
}
