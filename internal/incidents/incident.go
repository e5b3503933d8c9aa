package incidents

import (
	"cmp"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	streamFor = 20 * sec

	// spread is the sigma of the log-normal service times. The 99th percentile is 2.8 times the mean.
	spread = 0.5
)

// A phase is a stretch of time in which the load and the dependency stay the same.
type phase struct {
	length   time.Duration
	rate     float64       // Poisson arrivals a second, from all the clients together
	burst    int           // calls that also arrive at once, each second
	workers  int           // 0 is a hang: calls queue, and nothing is served
	service  time.Duration // the mean
	slow     float64       // the share of calls whose mean is slowness instead
	slowness time.Duration
	failing  float64       // the share of calls that are served, and then fail
	refusing bool          // every call fails at once
	maxQueue int           // calls that find this many queued fail at once; 0 is no bound
	knee     int           // with this many calls at work, each takes twice as long, and more only make it worse; 0 is never
	route    time.Duration // is added to every call on its way there
	streams  float64       // the share of calls that go on for streamFor after their answer, with no worker
	leaving  float64       // the share of callers who cancel, within twice the mean service time
	high     float64       // the share of calls that have High priority
}

func (p phase) dead() bool { return p.workers == 0 || p.refusing }

// capacity is the number of calls a second that the dependency can serve.
func (p phase) capacity() float64 {
	if p.dead() {
		return 0
	}
	busy := p.workers
	if p.knee > 0 {
		busy = min(busy, p.knee)
	}
	work := ((1-p.slow)*p.service.Seconds() + p.slow*p.slowness.Seconds())
	return float64(busy) / (work * p.slowdown(busy))
}

// slowdown is how many times longer a call takes that starts with so many at work.
func (p phase) slowdown(busy int) float64 {
	if p.knee == 0 {
		return 1
	}
	load := float64(busy) / float64(p.knee)
	return min(1+load*load, 40)
}

// An Incident with several phases is scored from the second on: the first lets a contender settle.
type Incident struct {
	Name string
	Mark Mark
	// Options are for our commands, in the few incidents that the defaults aren't meant for.
	Options []command.Option

	clients  int // each has a protection of its own; 0 means 1
	phases   []phase
	deadline time.Duration // how long a caller waits; 0 means a second
	retries  int           // how often a caller tries again at once, after any error
	uniform  bool          // service times are all the same
	twoKinds bool          // slow calls go through a command of their own, in the same pool
}

// Patience is how long a caller waits. A later answer is worthless.
func (in Incident) Patience() time.Duration { return cmp.Or(in.deadline, sec) }

// Length is how long calls keep arriving.
func (in Incident) Length() (total time.Duration) {
	for _, p := range in.phases {
		total += p.length
	}
	return total
}

// lasting is a normal phase, a permanent change, and no recovery.
func lasting(normal phase, change func(*phase)) []phase {
	before, after := normal, normal
	before.length, after.length = 20*sec, 40*sec
	change(&after)
	return []phase{before, after}
}

// passing is a normal phase, some trouble, and the normal phase again.
func passing(normal phase, length time.Duration, change func(*phase)) []phase {
	normal.length = 20 * sec
	trouble := normal
	trouble.length = length
	change(&trouble)
	return []phase{normal, trouble, normal}
}

var (
	roomy = phase{rate: 500, workers: 100, service: 50 * ms} // can serve 2,000 a second
	small = phase{rate: 300, workers: 20, service: 50 * ms}  // can serve 400 a second
)
