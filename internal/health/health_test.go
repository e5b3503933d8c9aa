package health

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

var (
	draws = flag.Uint64("draws", 120, "how many draws to make")
	seed  = flag.Uint64("seed", 1, "the seed of the first draw")
)

const ms = time.Millisecond

// A setup is a command's settings, with those that the test must know.
type setup struct {
	name    string
	options []command.Option
	timeout time.Duration
	sleep   time.Duration // zero for the default
}

var setups = []setup{
	{"defaults", nil, time.Second, 0},
	{"defaults", nil, time.Second, 0},
	{"Timeout(30s)", []command.Option{command.Timeout(30 * time.Second)}, 30 * time.Second, 0},
	{"Timeout(Forever)", []command.Option{command.Timeout(command.Forever)}, command.Forever, 0},
	{"Classic", []command.Option{command.Classic()}, time.Second, 5 * time.Second},
	{"SleepWindow(2s)", []command.Option{command.SleepWindow(2 * time.Second)}, time.Second, 2 * time.Second},
	{"a queue", []command.Option{command.MaxConcurrent(10), command.MaxQueue(50)}, time.Second, 0},
	{"retries", []command.Option{command.Retries(2)}, time.Second, 0},
	{"hedges", []command.Option{command.HedgeAfter(100 * ms)}, time.Second, 0},
	{"LastCalls(30)", []command.Option{command.LastCalls(30)}, time.Second, 0},
}

// A habit is a kind of caller.
type habit struct {
	name  string
	needs traits
	burst int // calls that come together
	// call returns the nth call and its deadline, which is zero for none.
	call func(n int, d *dependency) (ask, time.Duration)
}

// enough is a deadline that lets any healthy call finish.
func enough(d *dependency) time.Duration { return max(200*ms, 4*d.slowest()) }

var habits = []habit{
	{"plain", traits{}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 3}, 0 }},
	{"deadlines", traits{}, 1, func(_ int, d *dependency) (ask, time.Duration) { return ask{values: 3}, enough(d) }},
	{"deadlines of 5s", traits{}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 3}, 5 * time.Second }},
	{"mostly in a hurry", traits{}, 1, func(n int, d *dependency) (ask, time.Duration) {
		if n%5 == 0 {
			return ask{values: 3}, 0
		}
		return ask{values: 3}, d.latency / 2
	}},
	{"cancels after three values", traits{streams: true}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 100, leave: 3}, 0 }},
	{"deadline mid-stream", traits{streams: true}, 1, func(_ int, d *dependency) (ask, time.Duration) { return ask{values: 1000}, 2*time.Second + enough(d) }},
	{"slow uploads", traits{uploads: true}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 1, upload: 1500 * ms}, 0 }},
	{"unread results", traits{holds: true}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 1, unread: true}, 3 * time.Second }},
	{"bursts", traits{}, 25, func(int, *dependency) (ask, time.Duration) { return ask{values: 1}, 0 }},
	{"nested calls", traits{nests: true}, 1, func(int, *dependency) (ask, time.Duration) { return ask{values: 1, nested: true}, 0 }},
	{"mostly misses", traits{}, 1, func(n int, _ *dependency) (ask, time.Duration) { return ask{values: 1, miss: n%30 > 0}, 0 }},
}

func (t traits) has(needs traits) bool {
	return (t.streams || !needs.streams) && (t.holds || !needs.holds) && (t.uploads || !needs.uploads) && (t.nests || !needs.nests)
}

func (t traits) hasLongIdleTimeout() bool { return t.streams && t.holds }

// A draw is one run's choices.
type draw struct {
	way       way
	habit     habit
	setup     setup
	isolation command.Strategy
	latency   time.Duration
	spread    float64
	gap       time.Duration // between calls
	sickness  condition
	cold      bool // it is sick from the start
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newDraw(r *rand.Rand) draw {
	for {
		d := draw{
			pick(r, slices.Concat(commandWays, adapterWays)...), pick(r, habits...), pick(r, setups...), pick(r, command.Goroutine, command.Semaphore),
			pick(r, 5*ms, 20*ms, 200*ms), pick(r, 0, 0.2, 0.8), pick(r, 40*ms, 40*ms, 250*ms), pick(r, dead, hung, hung, deaf, stalls), r.IntN(4) == 0,
		}
		if d.way.has(d.habit.needs) && d.canStall() && d.hasVolume() {
			return d
		}
	}
}

// canStall leaves out the stalls that nobody waits for, and those that nothing ends: with
// no limit on a pause, a stream that has stalled is the same as one that is quiet. So is
// one that is left within a second of its first value, if none has ever given a second:
// a healthy feed gives just that evidence, and by H1 its circuit must stay closed.
func (d draw) canStall() bool {
	dep := &dependency{latency: d.latency, spread: d.spread}
	a, deadline := d.habit.call(0, dep)
	looksQuiet := deadline == 0 && d.setup.timeout == command.Forever || d.cold && deadline > 0 && deadline-dep.slowest() < time.Second
	return d.sickness != stalls || d.way.streams && a.values > 1 && !a.miss && d.habit.name != "mostly in a hurry" && !looksQuiet
}

// hasVolume leaves out traffic that is too thin for Hystrix's own rule, which is all that
// Classic has; and an instance whose waits nothing ends, or that has no limit on a wait and has
// never answered. Its service runs out of slots, and opens, first, and no more calls reach it.
func (d draw) hasVolume() bool {
	if d.setup.name == "Classic" {
		fewBatches := d.way.name == "collapser" && d.habit.burst > 1
		return d.habit.name != "mostly in a hurry" && !fewBatches && (d.sickness != stalls || d.way.name == "stream")
	}
	_, deadline := d.habit.call(0, &dependency{latency: d.latency, spread: d.spread})
	endless := d.sickness == deaf || d.sickness == hung && deadline == 0
	return d.way.name != "HTTP instance" || d.setup.timeout != command.Forever || !d.cold && !endless
}

func (d draw) String() string {
	return fmt.Sprintf("%s, %s, %s, %s; latency %v±%v, a call each %v; %s, cold: %t",
		d.way.name, d.habit.name, d.setup.name, d.isolation, d.latency, d.spread, d.gap, d.sickness, d.cold)
}

func TestACircuitOpensWhenItsDependencyIsSickAndOnlyThen(t *testing.T) {
	for s := *seed; s < *seed+*draws; s++ {
		t.Run(fmt.Sprint("seed=", s), func(t *testing.T) {
			r := rand.New(rand.NewPCG(s, 0))
			d := newDraw(r)
			t.Log(d)
			synctest.Test(t, func(t *testing.T) { newRun(t, d, r).play() })
		})
	}
}

// A run is one draw, played out.
type run struct {
	draw
	*world
	opened, refused atomic.Int64
}

func newRun(t *testing.T, d draw, r *rand.Rand) *run {
	made := &run{draw: d, world: &world{
		T: t, reg: command.NewRegistry(), options: append([]command.Option{command.Isolation(d.isolation)}, d.setup.options...),
		dependency: &dependency{latency: d.latency, spread: d.spread, condition: healthy, random: r, healed: make(chan struct{})},
	}}
	// Calls that hang for long hold every slot. No probe can go until they end, so healing ends them.
	if d.setup.timeout > time.Second || d.way.hasLongIdleTimeout() {
		made.reset = made.healed
	}
	return made
}

// withoutBreaker leaves an instance's circuit to itself.
func (w *world) withoutBreaker() []command.Option {
	return append(slices.Clone(w.options), command.BreakerEnabled(false))
}

func (r *run) play() {
	ctx, stop := context.WithCancel(r.Context())
	var traffic sync.WaitGroup
	heal := sync.OnceFunc(func() {
		r.become(healthy)
		close(r.healed)
	})
	defer func() {
		heal()
		stop()
		traffic.Wait()
	}()
	r.reg.Changes().Subscribe(ctx, observable.Observer[breaker.Change]{OnError: func(error) {}, OnNext: func(c breaker.Change) {
		if c.Name == r.way.circuit && c.From == breaker.Closed {
			r.Log("opened:", c.At.Format("04:05.000"), c.Reason, c.Health)
			r.opened.Add(1)
		}
	}})
	if r.cold {
		r.become(r.sickness)
	}
	call := r.way.open(r.world)
	traffic.Go(func() { r.send(ctx, call, &traffic) })

	if !r.cold {
		time.Sleep(15 * time.Second)
		require.Zero(r, r.opened.Load(), "it opened while the dependency was healthy")
		require.Zero(r, r.refused.Load())
		// Outer calls can hold every slot while their inner ones queue. Then nothing gets as far as
		// an answer, sickness changes nothing that the breaker sees, and by H2 it must stay closed.
		if r.habit.needs.nests && r.unansweredFor() > 5*time.Second {
			return
		}
		r.become(r.sickness)
	}
	require.True(r, within(r.timeToOpen(), func() bool { return r.opened.Load() > 0 }), "it didn't open: %v", r.circuit().Health())
	time.Sleep(7300 * ms)
	if r.sickness != stalls { // which passes for well until the stall
		assert.NotEqual(r, breaker.Closed, r.circuit().State(), "it closed while the dependency was sick")
	}

	heal()
	closed := func() bool { return r.circuit().State() == breaker.Closed }
	require.True(r, within(r.timeToClose(), closed), "it didn't close: %v", r.circuit().State())
}

func (r *run) circuit() *breaker.Breaker {
	synctest.Wait()
	return r.reg.Breaker(r.way.circuit)
}

func (r *run) send(ctx context.Context, call caller, traffic *sync.WaitGroup) {
	for n := 0; ctx.Err() == nil; _ = sleep(ctx, r.interval()) {
		for range r.habit.burst {
			a, deadline := r.habit.call(n, r.dependency)
			n++
			traffic.Go(func() {
				ctx, cancel := ctx, func() {}
				if deadline > 0 {
					ctx, cancel = context.WithTimeout(ctx, deadline)
				}
				defer cancel()
				if errors.Is(call(ctx, a), breaker.ErrOpen) {
					r.refused.Add(1)
				}
				if a.unread {
					<-ctx.Done()
				}
			})
		}
	}
}

func (r *run) interval() time.Duration { return min(time.Second, r.gap*time.Duration(r.habit.burst)) }

// timeToOpen allows for the longest that a caller waits, for a window to fill with errors, and for
// the 20 calls of the volume threshold.
func (r *run) timeToOpen() time.Duration {
	wait := min(r.setup.timeout, time.Minute)
	if _, deadline := r.habit.call(0, r.dependency); deadline > 0 && r.sickness != deaf {
		wait = deadline
	} else if r.way.hasLongIdleTimeout() {
		wait = max(wait, time.Minute)
	}
	if r.sickness == stalls || r.way.hasLongIdleTimeout() {
		wait *= 2 // ten slots take two rounds to make 20 errors
	}
	return wait + 12*time.Second + max(100*r.gap, 20*r.interval()) // a burst may be one batch
}

// timeToClose is the sleep window, with the wait for a caller who can be a probe and the time
// that its call takes. A sleep window that is set starts when the last probe has failed.
func (r *run) timeToClose() time.Duration {
	a, deadline := r.habit.call(0, r.dependency)
	probe := 5*r.interval() + a.upload + 3*r.slowest() + 250*ms
	// An open instance that is the only one still gets requests. They may take all ten of its
	// service's slots, and no call can be its probe until one is free.
	if r.way.name == "HTTP instance" && (r.setup.name == "Classic" || r.setup.name == "a queue") {
		probe += a.upload
		if a.unread || r.habit.name == "deadline mid-stream" {
			probe += deadline
		}
	}
	if r.setup.sleep == 0 || r.way.name == "HTTP instance" { // an instance has settings of its own
		return 5*time.Second + probe
	}
	return r.setup.sleep + max(r.setup.timeout, deadline) + a.upload + probe
}

func within(limit time.Duration, done func() bool) bool {
	for start := time.Now(); !done() && time.Since(start) < limit; {
		time.Sleep(50 * ms)
	}
	return done()
}
