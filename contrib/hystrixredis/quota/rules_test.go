package quota

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds each property is tried with")

func forSeeds(t *testing.T, name string, property func(t *testing.T, seed uint64)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { property(t, seed) }) })
	}
}

func each(n int, demand float64, more ...float64) []float64 {
	return append(slices.Repeat([]float64{demand}, n), more...)
}

func TestTheTotalIsWithinFivePercent(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond float64
		demands   []float64
	}{
		"even":                   {100, each(10, 20)},
		"barely too much":        {100, each(10, 12)},
		"one has all":            {100, each(9, 0, 200)},
		"one has nearly all":     {100, each(9, 1, 150)},
		"a slope":                {100, []float64{1, 2, 4, 8, 12, 16, 24, 32, 48, 64}},
		"under one each":         {3, each(10, 10)},
		"under one each, uneven": {3, each(9, 0.02, 20)},
		"alone":                  {0.5, each(1, 10)},
	} {
		forSeeds(t, name, func(t *testing.T, seed uint64) {
			f := newFleet(t, seed, Config{PerSecond: c.perSecond}, c.demands...)
			f.run(10 * time.Second)
			got := f.run(time.Duration(max(20, 150/c.perSecond)) * time.Second)
			t.Logf("%.1f%%", 100*got/c.perSecond)
			assert.InEpsilon(t, c.perSecond, got, 0.05)
		})
	}
}

func TestAFleetWithRoomLosesFewCalls(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 200}, each(9, 5, 55)...)
		f.run(10 * time.Second)
		assert.InEpsilon(t, 100, f.run(30*time.Second), 0.05)
	})
}

func TestSharesFollowDemandWithoutARoundTripForEachCall(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 200}, each(9, 0, 400)...)
		f.run(10 * time.Second)
		f.processes[9].demand, f.processes[0].demand = 0, 400
		f.run(6 * time.Second)
		f.store.locked(func() { f.store.exchanges = 0 })
		assert.InEpsilon(t, 200, f.run(10*time.Second), 0.05)
		f.store.locked(func() { assert.Less(t, f.store.exchanges, 10*10*5) })
	})
}

// The fleet's run checks the bound at every step.
func TestNoMishapPutsTheFleetOverByMoreThanTheBurst(t *testing.T) {
	for _, config := range []Config{{PerSecond: 100}, {PerSecond: 100, Burst: 11}, {PerSecond: 3}, {PerSecond: 100, Burst: 12, Strict: true}} {
		forSeeds(t, fmt.Sprint(config.PerSecond, ",", config.Burst), func(t *testing.T, seed uint64) {
			demand := max(20, config.PerSecond/2)
			f := newFleet(t, seed, config, each(10, demand)...)
			for range 40 {
				f.run(f.upTo(3 * time.Second))
				f.mishap(demand)
				if config.Strict && f.random.IntN(3) == 0 {
					f.store.locked(func() { f.store.cutOff = f.processes[f.random.IntN(len(f.processes))].id })
					f.run(f.upTo(15 * time.Second))
				}
			}
			f.store.locked(func() { f.store.down, f.store.cutOff = false, "" })
			for _, p := range f.processes {
				p.demand = max(demand, 5*config.PerSecond/float64(len(f.processes)))
			}
			f.run(25 * time.Second)
			assert.InEpsilon(t, config.PerSecond, f.run(time.Duration(max(10, 100/config.PerSecond))*time.Second), 0.05, "once all is calm")
		})
	}
}

func (f *fleet) upTo(d time.Duration) time.Duration { return time.Duration(f.random.Int64N(int64(d))) }

func (f *fleet) mishap(demand float64) {
	i := f.random.IntN(len(f.processes))
	switch n := f.random.IntN(10); {
	case n < 2 || len(f.processes) < 3:
		f.start(demand)
	case n == 2:
		_ = f.kill(i).Close()
	case n == 3:
		f.kill(i)
	case n == 4:
		f.processes[i].freeze(f.upTo(10 * time.Second))
	case n == 5:
		f.processes[i].demand = demand * f.random.ExpFloat64() * f.random.ExpFloat64()
	case n == 6:
		f.store.flush()
	case n == 7:
		f.store.locked(func() { f.store.frozen = time.Now().Add(f.upTo(8 * time.Second)) })
	default:
		f.store.locked(func() { f.store.down = true })
		f.run(f.upTo(8 * time.Second))
		if n == 8 {
			f.store.flush()
		}
		f.store.locked(func() { f.store.down = false })
	}
}

func TestANewcomerToAnEmptyRedisLeavesOthersTimeToReturn(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100, Burst: 11}, each(3, 200)...)
		f.run(8 * time.Second)
		for _, p := range f.processes {
			p.freeze(2 * time.Second)
		}
		f.run(interval)
		f.store.flush()
		f.start(500)
		assert.Zero(t, f.run(time.Second))
		// Redis goes again before they are back, which must not count as their time.
		f.store.locked(func() { f.store.down = true })
		f.run(10 * time.Second)
		for _, p := range f.processes[:3] {
			p.freeze(2 * time.Second)
		}
		f.store.locked(func() { f.store.down = false })
		assert.Zero(t, f.run(1900*time.Millisecond))
		f.run(10 * time.Second)
		assert.Positive(t, f.processes[3].taken)
	})
}

func TestARedisThatGoesBackInTimeIsSurvived(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100}, each(4, 10, 200)...)
		f.run(8 * time.Second)
		var saved map[string]string
		f.store.locked(func() { saved = maps.Clone(f.store.records) })
		f.processes[4].demand, f.processes[0].demand = 10, 200
		f.run(8 * time.Second)
		for _, restore := range []func(){func() { f.store.records = saved }, func() { f.store.skew -= time.Hour }, func() { f.store.skew += 2 * time.Hour }} {
			f.store.locked(restore)
			f.run(8 * time.Second)
			assert.InEpsilon(t, 100, f.run(10*time.Second), 0.05)
		}
	})
}

func TestWithRedisAwayEachKeepsToItsLastShare(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100}, 100, 300)
		f.run(10 * time.Second)
		f.store.locked(func() { f.store.down = true })
		f.run(time.Second)
		light, heavy := f.processes[0], f.processes[1]
		share := float64(light.share.shared.held.count()) / slotCount
		assert.InDelta(t, 0.25, share, 0.1)
		light.demand, heavy.demand = 300, 100
		newcomer := f.start(100)
		assert.InEpsilon(t, 100, f.run(time.Minute), 0.01)
		assert.InEpsilon(t, share*6000, light.taken, 0.02)
		assert.Zero(t, newcomer.taken)
	})
}

func TestUnsharedLastsUntilThereIsAShare(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100, Unshared: 5})
		f.store.down = true
		f.start(200)
		assert.InEpsilon(t, 5, f.run(20*time.Second), 0.05)
		f.store.locked(func() { f.store.down = false })
		f.run(6 * time.Second)
		f.store.locked(func() { f.store.down = true })
		assert.InEpsilon(t, 100, f.run(10*time.Second), 0.05)
	})
}

func TestAThawedProcessDoesNotTrustItsShare(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100, Burst: 11}, each(2, 200)...)
		f.run(8 * time.Second)
		f.processes[0].freeze(7 * time.Second)
		f.run(6 * time.Second)
		f.store.locked(func() { f.store.down = true }) // so nothing tells it that the other has its slots
		f.run(5 * time.Second)
		assert.Zero(t, f.processes[0].taken)
	})
}

func TestAnOutageDoesNotUseUpALease(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100}, each(2, 200)...)
		f.run(8 * time.Second)
		f.processes[0].freeze(2 * time.Second)
		f.run(time.Second)
		f.store.locked(func() { f.store.down = true })
		f.run(10 * time.Second)
		f.processes[0].freeze(2 * time.Second) // it is the slower to return
		f.run(interval)
		f.store.locked(func() { f.store.down = false })
		f.run(1500 * time.Millisecond)
		f.store.locked(func() { assert.Contains(t, f.store.records, "p1") })
	})
}

// Nothing tells a process that is cut off from one that has died, so this is the one way to pass the quota.
func TestAProcessThatAloneLosesRedisAddsItsShareUntilItIsBack(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100}, each(2, 300)...)
		f.run(10 * time.Second)
		f.store.locked(func() { f.store.cutOff = "p1" })
		f.config.PerSecond = 160 // the bound that run checks
		f.run(8 * time.Second)
		assert.InEpsilon(t, 150, f.run(5*time.Second), 0.07)
		f.store.locked(func() { f.store.cutOff, f.store.random = "", nil }) // or the other may read between two of its writes
		f.run(500 * time.Millisecond)
		f.config.PerSecond, f.excess = 100, 0
		assert.InEpsilon(t, 100, f.run(3*time.Second), 0.05, "the slots that both had aren't dropped by both")
		f.run(5 * time.Second)
		assert.Positive(t, f.processes[0].taken)
	})
}

func TestAStrictProcessThatLosesRedisStopsBeforeOthersTakeItsShare(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100, Burst: 11, Strict: true}, each(2, 300)...)
		f.run(10 * time.Second)
		f.store.locked(func() { f.store.cutOff = "p1" })
		assert.InEpsilon(t, 100, f.run(2*time.Second), 0.05, "a short outage costs nothing")
		f.run(6 * time.Second)
		assert.InEpsilon(t, 100, f.run(5*time.Second), 0.05)
		assert.Zero(t, f.processes[0].taken)

		f.store.locked(func() { f.store.cutOff = "" })
		f.run(3 * time.Second)
		assert.InEpsilon(t, 100, f.run(5*time.Second), 0.05)
		assert.InEpsilon(t, 250, f.processes[0].taken, 0.3)
	})
}

func TestADamagedRecordKeepsItsSlots(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 100, Burst: 11}, each(2, 300)...)
		f.run(10 * time.Second)
		f.store.locked(func() { f.store.cutOff = "p1" }) // for less than a lease
		f.run(interval)
		f.store.locked(func() { f.store.records["p1"] = "junk" })
		assert.InEpsilon(t, 100, f.run(2*time.Second), 0.05)
	})
}

func TestAQuietProcessAmongBusyOnesIsNotStarved(t *testing.T) {
	forSeeds(t, "", func(t *testing.T, seed uint64) {
		f := newFleet(t, seed, Config{PerSecond: 1000}, each(3, 3000, 0.5, 0.5, 0.5)...)
		f.run(10 * time.Second)
		assert.InEpsilon(t, 1000, f.run(30*time.Second), 0.05)
		for _, p := range f.processes {
			assert.Positive(t, p.taken)
		}
	})
}
