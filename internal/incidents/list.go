package incidents

import "github.com/rxhystrix/hystrix/command"

var (
	unharmed = Mark{Goodput: 0.99}
	adjusts  = Mark{Goodput: 0.95, Recovery: 3 * sec}
	sheds    = Mark{Goodput: 0.97, P99: 400 * ms, InFlight: 250, Recovery: sec, Refusal: 100 * ms}
	lenient  = []command.Option{command.ErrorPercent(95)}
	endless  = []command.Option{command.Timeout(command.Forever)}
)

// All are the incidents. A mark may be raised, and never lowered.
var All = []Incident{
	// Nothing is wrong, so nothing may be lost.
	{Name: "busy", Mark: Mark{Goodput: 0.999, P99: 150 * ms},
		phases: []phase{{length: 60 * sec, rate: 1000, workers: 1000, service: 50 * ms}}},
	{Name: "bursty", Mark: Mark{Goodput: 0.999, P99: 160 * ms},
		phases: []phase{{length: 60 * sec, burst: 100, workers: 1000, service: 50 * ms}}},
	{Name: "mixed", Mark: Mark{Goodput: 0.999, P99: 460 * ms},
		phases: []phase{{length: 60 * sec, rate: 500, workers: 1000, service: 5 * ms, slow: 0.1, slowness: 250 * ms}}},
	{Name: "mixed-quiet", Mark: unharmed,
		phases: []phase{{length: 120 * sec, rate: 50, workers: 1000, service: 5 * ms, slow: 0.1, slowness: 400 * ms}}},
	{Name: "burst-500", Mark: unharmed,
		phases: []phase{{length: 30 * sec, burst: 500, workers: 1000, service: 50 * ms}}},
	{Name: "burst-queues", Mark: unharmed,
		phases: []phase{{length: 60 * sec, rate: 50, burst: 100, workers: 20, service: 50 * ms}}},
	{Name: "slow-cold", Mark: Mark{Goodput: 0.98},
		phases: []phase{{length: 30 * sec, rate: 1000, workers: 2000, service: 400 * ms}}},
	{Name: "traffic-10x", Mark: unharmed,
		phases: lasting(phase{rate: 100, workers: 1000, service: 150 * ms}, func(p *phase) { p.rate = 1000 })},

	// It is slower for good, and has room to spare.
	{Name: "latency-2.3x", Mark: adjusts,
		phases: lasting(phase{rate: 500, workers: 1000, service: 100 * ms}, func(p *phase) { p.service = 230 * ms })},
	{Name: "latency-5x", Mark: adjusts,
		phases: lasting(phase{rate: 1000, workers: 1000, service: 50 * ms}, func(p *phase) { p.service *= 5 })},
	{Name: "latency-near-timeout", Mark: Mark{Goodput: 0.9},
		phases: lasting(phase{rate: 300, workers: 1000, service: 40 * ms}, func(p *phase) { p.service = 550 * ms })},
	{Name: "mix-shifts", Mark: adjusts,
		phases: lasting(phase{rate: 500, workers: 1000, service: 5 * ms, slow: 0.05, slowness: 300 * ms},
			func(p *phase) { p.slow = 0.5 })},

	// It gets more than it can serve.
	{Name: "capacity-third", Mark: sheds,
		phases: passing(phase{rate: 600, workers: 45, service: 50 * ms}, 30*sec, func(p *phase) { p.workers = 15 })},
	{Name: "overload-3x", Mark: sheds, phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "mild-overload", Mark: Mark{Goodput: 0.97, P99: 400 * ms, InFlight: 250, Recovery: sec},
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 440 })},
	{Name: "cold-overload", Mark: Mark{Goodput: 0.97, P99: 400 * ms},
		phases: []phase{{length: 40 * sec, rate: 1200, workers: 20, service: 50 * ms}}},
	{Name: "fast-overload", Mark: sheds,
		phases: passing(phase{rate: 300, workers: 2, service: 5 * ms}, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "slow-overload", Mark: Mark{Goodput: 0.8},
		phases: passing(phase{rate: 30, workers: 10, service: 250 * ms}, 60*sec, func(p *phase) { p.rate = 120 })},
	{Name: "slow-and-full", Mark: Mark{Goodput: 0.95, Recovery: sec},
		phases: passing(roomy, 30*sec, func(p *phase) { p.service *= 6 })},
	{Name: "ten-clients", clients: 10, Mark: Mark{Goodput: 0.95, P99: 800 * ms, Fairness: 0.5, Recovery: 3 * sec},
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "ten-for-long", clients: 10, Mark: Mark{Goodput: 0.95, P99: 700 * ms, Recovery: 3 * sec},
		phases: passing(phase{rate: 150, workers: 10, service: 50 * ms}, 120*sec, func(p *phase) { p.rate = 400 })},
	{Name: "fifty-clients", clients: 50, Mark: Mark{Goodput: 0.85},
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},

	// It is dead for a while.
	{Name: "hang", Mark: Mark{Goodput: 0.95, InFlight: 250, DeadLoad: 0.05, Recovery: 1500 * ms},
		phases: passing(roomy, 20*sec, func(p *phase) { p.workers = 0 })},
	{Name: "fail-fast", Mark: Mark{Goodput: 0.95, DeadLoad: 0.1, Recovery: sec},
		phases: passing(roomy, 20*sec, func(p *phase) { p.refusing = true })},
	{Name: "quiet-hang", Mark: Mark{DeadLoad: 0.45, Recovery: 7 * sec},
		phases: passing(phase{rate: 1, workers: 100, service: 50 * ms}, 80*sec, func(p *phase) { p.workers = 0 })},

	// Some calls fail. Past half, the default breaker is meant to open.
	{Name: "errors-30", Mark: unharmed, phases: lasting(roomy, func(p *phase) { p.failing = 0.3 })},
	{Name: "errors-60", Mark: unharmed, Options: lenient, phases: lasting(roomy, func(p *phase) { p.failing = 0.6 })},
	{Name: "sheds-itself", Mark: Mark{Goodput: 0.95}, Options: lenient,
		phases: passing(small, 30*sec, func(p *phase) { p.rate, p.maxQueue = 1200, 20 })},

	// Its latency changes in other ways, and it still has room to spare.
	{Name: "longer-route", Mark: adjusts, phases: lasting(roomy, func(p *phase) { p.route = 300 * ms })},
	{Name: "one-shard-hangs", Mark: Mark{Goodput: 0.95},
		phases: lasting(phase{rate: 500, workers: 5000, service: 50 * ms, slowness: 5 * sec}, func(p *phase) { p.slow = 0.2 })},
	{Name: "uniform-5x", uniform: true, Mark: adjusts,
		phases: lasting(phase{rate: 1000, workers: 1000, service: 50 * ms}, func(p *phase) { p.service *= 5 })},

	// Its service times are all the same, so they don't give a queue away.
	{Name: "uniform-overload", uniform: true, Mark: sheds, phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "uniform-ten", uniform: true, clients: 10, Mark: Mark{Goodput: 0.95, Recovery: 3 * sec},
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},

	// It slows as its load grows: at its best, with 40 at work, it serves 400 a second.
	{Name: "contended", Mark: unharmed, phases: []phase{{length: 40 * sec, rate: 300, workers: 1000, knee: 40, service: 50 * ms}}},
	{Name: "contended-overload", Mark: Mark{Goodput: 0.85, P99: 600 * ms, Recovery: 3 * sec},
		phases: passing(phase{rate: 250, workers: 1000, knee: 40, service: 50 * ms}, 30*sec, func(p *phase) { p.rate = 1200 })},

	// Long streams go beside the other calls.
	{Name: "streams", Mark: Mark{Goodput: 0.999, P99: 150 * ms},
		phases: []phase{{length: 40 * sec, rate: 500, workers: 100, service: 50 * ms, streams: 0.2}}},
	{Name: "streams-overload", Mark: Mark{Goodput: 0.97, P99: 400 * ms, Recovery: sec},
		phases: passing(with(small, func(p *phase) { p.streams = 0.1 }), 30*sec, func(p *phase) { p.rate = 1200 })},

	// Callers try again, or leave.
	{Name: "retry-storm", retries: 2, Mark: Mark{Goodput: 0.97, P99: 500 * ms, Recovery: sec},
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "retries-overload", Options: []command.Option{command.Retries(2)}, Mark: Mark{Goodput: 0.9, Recovery: sec},
		phases: passing(with(small, func(p *phase) { p.failing = 0.05 }), 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "cancels", Mark: unharmed, phases: lasting(roomy, func(p *phase) { p.leaving = 0.6 })},
	{Name: "cancels-overload", Mark: Mark{Goodput: 0.85, P99: 400 * ms, Recovery: sec},
		phases: passing(with(small, func(p *phase) { p.leaving = 0.2 }), 30*sec, func(p *phase) { p.rate = 1200 })},

	// Only the callers' deadlines end a call.
	{Name: "long-timeout", deadline: 2 * sec, Options: []command.Option{command.Timeout(30 * sec)}, Mark: sheds,
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "no-timeout", deadline: 2 * sec, Options: endless, Mark: sheds,
		phases: passing(small, 30*sec, func(p *phase) { p.rate = 1200 })},
	{Name: "no-timeout-slower", deadline: 2 * sec, Options: endless, Mark: Mark{Goodput: 0.9},
		phases: lasting(roomy, func(p *phase) { p.workers, p.service = 1000, 800*ms })},
	{Name: "no-timeout-hang", deadline: 2 * sec, Options: endless, Mark: Mark{Goodput: 0.9, InFlight: 250, DeadLoad: 0.05, Recovery: 3 * sec},
		phases: passing(roomy, 20*sec, func(p *phase) { p.workers = 0 })},
	{Name: "short-deadlines", deadline: 100 * ms, Mark: Mark{Goodput: 0.9, Recovery: sec},
		phases: passing(phase{rate: 300, workers: 4, service: 10 * ms}, 30*sec, func(p *phase) { p.rate = 1200 })},

	// It takes a millisecond.
	{Name: "1ms-busy", Mark: Mark{Goodput: 0.999, P99: 5 * ms}, phases: []phase{{length: 10 * sec, rate: 5000, workers: 100, service: ms}}},
	{Name: "1ms-overload", Mark: sheds,
		phases: passing(phase{rate: 500, workers: 1, service: ms}, 20*sec, func(p *phase) { p.rate = 3000 })},

	// A 2 ms command and a 400 ms one share a pool.
	{Name: "shared-pool", twoKinds: true, Mark: Mark{Goodput: 0.999},
		phases: []phase{{length: 30 * sec, rate: 1000, workers: 1000, service: 2 * ms, slow: 0.1, slowness: 400 * ms}}},
	{Name: "shared-pool-shifts", twoKinds: true, Mark: adjusts,
		phases: lasting(phase{rate: 1000, workers: 1000, service: 2 * ms, slow: 0.02, slowness: 400 * ms}, func(p *phase) { p.slow = 0.3 })},
	{Name: "shared-pool-overload", twoKinds: true, Mark: Mark{Goodput: 0.9, Recovery: sec},
		phases: passing(phase{rate: 300, workers: 20, service: 2 * ms, slow: 0.1, slowness: 400 * ms}, 30*sec, func(p *phase) { p.rate = 1400 })},

	// A fifth of the calls are High, at three times capacity.
	{Name: "priorities", Mark: Mark{Goodput: 0.97, High: 0.99, Recovery: sec},
		phases: passing(small, 30*sec, func(p *phase) { p.rate, p.high = 1200, 0.2 })},
}

func with(p phase, change func(*phase)) phase {
	change(&p)
	return p
}
