package storm

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/scheduler"
)

const semaphoreSize = "execution.isolation.semaphore.maxConcurrentRequests"

var (
	// These turn from fixed to adaptive and back, with their keys' pools. So do most semaphores.
	switchedPools = []string{"pool3", "pool4", "command16", "command20", "batch"}
	// These stay adaptive, and so have the time to move.
	adaptivePools      = []string{"pool5", "pool6", "command18"}
	adaptiveSemaphores = []string{"command1", "command3", "command5", "command7", "command9", "command17", "command19"}
)

func (s *storm) startAdaptive() {
	s.setCeilings(poolLimit, semaphoreLimit)
	for _, name := range adaptivePools {
		s.switchPool(name, true)
	}
	for _, name := range adaptiveSemaphores {
		s.adapt("command."+name+"."+semaphoreSize, true)
		assert.NoError(s, s.reg.Update(name, command.Isolation(command.Semaphore)))
	}
}

// setCeilings also bounds a pool that is halfway through a switch, with a queue and no size.
func (s *storm) setCeilings(pool, semaphore int) {
	s.set("threadpool.default.ceiling", pool)
	s.set("threadpool.default.coreSizeIfQueued", pool)
	s.set("command.default.execution.isolation.semaphore.ceiling", semaphore)
}

// adapt hides the size that lower levels give a property, or stops doing so.
func (s *storm) adapt(property string, adaptive bool) {
	if adaptive {
		assert.NoError(s, s.reg.Set("hystrix."+property, "adaptive"))
	} else {
		assert.NoError(s, s.reg.Unset("hystrix."+property))
	}
}

func (s *storm) switchPool(name string, adaptive bool) {
	s.adapt("threadpool."+name+".coreSize", adaptive)
	s.adapt("threadpool."+name+".maxQueueSize", adaptive)
}

// An adaptiveTally counts what adaptive limits were seen to do.
type adaptiveTally struct{ moved, refused atomic.Int64 }

func (s *storm) tallyRefusal(report command.Report) {
	if text := fmt.Sprint(report.Err); !strings.Contains(text, "it was found") && !strings.Contains(text, "ceiling of") {
		return
	}
	if report.Events.Has(command.EventPoolRejected) {
		s.adaptive.pools.refused.Add(1)
	}
	if report.Events.Has(command.EventSemaphoreRejected) {
		s.adaptive.semaphores.refused.Add(1)
	}
}

func (s *storm) checkSlots(snapshot metrics.Snapshot) {
	check := func(name string, slots scheduler.PoolStats, tally *adaptiveTally, most int) {
		assert.LessOrEqual(s, slots.InUse, most, name)
		assert.LessOrEqual(s, slots.Limit, most, name)
		assert.Positive(s, slots.Limit, name)
		if slots.Adaptive && slots.Reason != scheduler.LimitInitial {
			tally.moved.Add(1)
		}
	}
	for _, p := range snapshot.Pools {
		check(p.Name, p.PoolStats, &s.adaptive.pools, poolLimit)
		// Calls that an adaptive pool let wait keep their places once it is fixed.
		if family, _, _ := strings.Cut(p.Name, "/"); !p.Adaptive && !slices.Contains(switchedPools, family) {
			assert.LessOrEqual(s, p.Queued, queueLimit, p.Name)
		}
	}
	for _, c := range snapshot.Commands {
		if c.Settings.Semaphore {
			check(c.Name, c.Slots, &s.adaptive.semaphores, semaphoreLimit)
		}
	}
}

func (s *storm) checkAdaptiveTallies() {
	for kind, tally := range map[string]*adaptiveTally{"pool": &s.adaptive.pools, "semaphore": &s.adaptive.semaphores} {
		s.Logf("%10d refusals by an adaptive %s, and %d sightings of one that had moved", tally.refused.Load(), kind, tally.moved.Load())
		assert.Positive(s, tally.refused.Load(), "no adaptive %s refused a call", kind)
	}
	assert.Positive(s, s.adaptive.pools.moved.Load()+s.adaptive.semaphores.moved.Load(), "no adaptive limit moved")
}

// checkNothingIsParked makes every limit adaptive afresh. A stream or lease that was still counted would add to it.
func (s *storm) checkNothingIsParked() {
	const ceiling = 10_000
	fresh := scheduler.NewAdaptivePool(ceiling).Stats().Limit
	s.setCeilings(ceiling, ceiling)
	defer s.setCeilings(poolLimit, semaphoreLimit)
	for _, isolation := range []command.Strategy{command.Goroutine, command.Semaphore} {
		for _, t := range s.targets {
			assert.NoError(s, s.reg.Update(t.name, command.Isolation(isolation)))
		}
		for _, adaptive := range []bool{false, true} {
			for _, c := range s.reg.Snapshot().Commands {
				s.switchPool(c.Pool, adaptive)
				s.adapt("command."+c.Name+"."+semaphoreSize, adaptive)
			}
		}
		for _, c := range s.reg.Snapshot().Commands {
			assert.Equal(s, fresh, c.Slots.Limit, "%s under %v", c.Name, isolation)
			s.adapt("command."+c.Name+"."+semaphoreSize, false)
		}
	}
}
