package storm

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/observable"
)

var (
	calls    = flag.Int("calls", 30_000, "how many calls to make")
	seed     = flag.Uint64("seed", 1, "the seed of every choice")
	realtime = flag.Bool("realtime", false, "use the real clock")
)

const (
	rounds  = 10
	callers = 32
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // thousands of panics
	goleak.VerifyTestMain(m)
}

type storm struct {
	*testing.T
	tick      time.Duration // all delays are a few of these, so that many coincide
	reg       *command.Registry
	pools     map[string]*gauge
	targets   []*target
	byName    map[string]*target
	holdModes []mode
	leases    [command.OutcomeCancelled + 1]atomic.Int64 // by outcome
	collapser *hystrix.Collapser[int, int]
	collapsed atomic.Int64
	changes   atomic.Int64
	adaptive  struct{ pools, semaphores adaptiveTally }
}

func TestStorm(t *testing.T) {
	if *realtime {
		newStorm(t, 100*time.Microsecond).run()
	} else {
		synctest.Test(t, func(t *testing.T) { newStorm(t, time.Millisecond).run() })
	}
}

func newStorm(t *testing.T, tick time.Duration) *storm {
	s := &storm{T: t, tick: tick, reg: command.NewRegistry(command.AllowFaults()), pools: map[string]*gauge{}}
	s.set("command.default.execution.isolation.semaphore.maxConcurrentRequests", semaphoreLimit)
	s.set("threadpool.default.coreSize", poolLimit)
	for i := range 7 {
		s.pools[fmt.Sprint("pool", i)] = &gauge{limit: poolLimit}
	}
	s.byName, s.holdModes = map[string]*target{}, s.newHoldModes()
	for i := range 23 {
		target := s.newTarget(i)
		s.targets, s.byName[target.name] = append(s.targets, target), target
	}
	s.collapser = s.newCollapser()
	s.startAdaptive()
	s.reg.Use(func(ctx context.Context, call command.Call) (context.Context, func(command.Report)) {
		begun := call.Report()
		target := s.targetOf(begun.Command)
		if target == nil {
			return nil, nil
		}
		j := ctx.Value(jobKey{}).(*job)
		switch {
		case begun.Pool == "":
			j.bulkhead = &target.limitsOf(j).semaphore
		case target.ownPools:
			j.bulkhead = &target.limitsOf(j).pool
		default:
			j.bulkhead = s.pools[begun.Pool]
		}
		assert.EqualValues(t, 1, j.begun.Add(1))
		return nil, func(report command.Report) { j.report <- report }
	})
	return s
}

func (s *storm) newCollapser() *hystrix.Collapser[int, int] {
	var batches atomic.Uint64
	batch := hystrix.NewCommand(s.reg, "batch", func(ctx context.Context, keys []int) (map[int]int, error) {
		answers := map[int]int{}
		for _, key := range keys[:len(keys)-len(keys)/4] {
			answers[key] = -key
		}
		return answers, randomDeed(rand.New(rand.NewPCG(*seed, batches.Add(1))), s.tick, false).value(ctx)
	}, command.Timeout(10*s.tick), command.SleepWindow(10*s.tick))
	return hystrix.NewCollapser(s.reg, "collapser", batch, command.BatchWindow(2*s.tick), command.MaxBatch(4)).WithCacheKey(strconv.Itoa)
}

func (s *storm) set(property string, value int) {
	assert.NoError(s, s.reg.Set("hystrix."+property, strconv.Itoa(value)))
}

func (s *storm) run() {
	stopWatching := s.watch()
	var heaps []uint64
	for round := range rounds {
		s.rage(uint64(round))
		s.settle()
		heaps = append(heaps, liveHeap())
		require.False(s, s.Failed(), "in round %d", round)
	}
	s.checkTallies()
	s.checkAdaptiveTallies()
	s.checkNothingIsParked()
	s.Logf("%d changes of state; live heap after each round: %d", s.changes.Load(), heaps)
	// The runtime keeps the goroutines and timers of the busiest moment.
	assert.Less(s, heaps[rounds-1], heaps[2]+1<<20, "the heap grows")
	for _, t := range s.targets {
		s.checkRecovery(t, 0)
		if t.keyed && !t.evicts {
			s.checkRecovery(t, 1)
		}
	}
	stopWatching()
}

// watch follows the changes of state, and is a stuck observer of calls.
func (s *storm) watch() (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	states := map[string]breaker.State{}
	changes := s.reg.Changes().Subscribe(ctx, observable.Observer[breaker.Change]{OnError: func(error) {}, OnNext: func(c breaker.Change) {
		if s.changes.Add(1); c.Missed > 0 {
			clear(states)
		}
		renewed := c.From == breaker.Closed && s.isEvictable(c.Name)
		if before, known := states[c.Name]; known && before != c.From && !renewed {
			s.Errorf("%+v follows a change to %v", c, before)
		}
		states[c.Name] = c.To
	}})
	stuck := s.reg.Calls().Subscribe(ctx, observable.Observer[metrics.Call]{OnError: func(error) {}, OnNext: func(metrics.Call) { <-ctx.Done() }})
	return func() {
		cancel()
		assert.ErrorIs(s, changes.Wait(), context.Canceled)
		assert.ErrorIs(s, stuck.Wait(), context.Canceled)
	}
}

// rage makes one round's calls.
func (s *storm) rage(round uint64) {
	var calling, meddling sync.WaitGroup
	var over atomic.Bool
	for i := range uint64(callers) {
		calling.Go(func() {
			r := rand.New(rand.NewPCG(*seed, round<<32|i))
			for made := 0; made*rounds*callers < *calls && !s.Failed(); {
				made += s.request(r)
			}
		})
	}
	meddling.Go(func() {
		for r := rand.New(rand.NewPCG(*seed, ^round)); !over.Load(); time.Sleep(s.tick) {
			s.meddle(r)
		}
	})
	calling.Wait()
	over.Store(true)
	meddling.Wait()
}

func (s *storm) meddle(r *rand.Rand) {
	t := pick(r, s.targets...)
	assert.NoError(s, s.reg.Update(t.name, randomOption(r, s.tick)))
	switch r.IntN(20) {
	case 0, 1:
		t.sick.Store(r.IntN(3) == 0)
	case 2:
		s.reg.Breaker(t.name).Reset()
	case 3:
		s.set("threadpool.default.coreSize", pick(r, 2, poolLimit, poolLimit))
	case 4:
		if !slices.Contains(adaptiveSemaphores, t.name) {
			s.set("command."+t.name+"."+semaphoreSize, pick(r, 1, semaphoreLimit, semaphoreLimit))
		}
	case 5:
		snapshot := s.reg.Snapshot()
		s.checkKeys(snapshot, keyLimit)
		s.checkSlots(snapshot)
	case 6:
		s.switchPool(pick(r, switchedPools...), r.IntN(3) > 0)
	case 7:
		s.adapt("command."+t.name+"."+semaphoreSize, true)
	case 8:
		s.injectFaults(t, pick(r, 0, 0, 20), time.Duration(pick(r, 0, 0, 3))*s.tick)
	}
}

func (s *storm) injectFaults(t *target, failPercent int, delay time.Duration) {
	s.set("command."+t.name+".fault.failurePercentage", failPercent)
	s.set("command."+t.name+".fault.delayPercentage", 30)
	assert.NoError(s, s.reg.Set("hystrix.command."+t.name+".fault.delayInMilliseconds", delay.String()))
}

// settle waits for the functions that were abandoned, which takes a few hundred ticks at most.
func (s *storm) settle() {
	time.Sleep(2000 * s.tick)
	snapshot := s.reg.Snapshot()
	for _, c := range snapshot.Commands {
		assert.Zero(s, c.Running, c.Name)
		assert.Zero(s, c.Slots.InUse+c.Slots.Queued, c.Name)
	}
	for _, p := range snapshot.Pools {
		assert.Zero(s, p.InUse+p.Queued, p.Name)
	}
	assert.Zero(s, snapshot.Collapsers[0].Waiting)
	s.checkKeys(snapshot, 0)
}

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (s *storm) checkTallies() {
	snapshot := s.reg.Snapshot()
	measured := map[*target]metrics.Counts{}
	var sum metrics.Counts
	for _, c := range snapshot.Commands {
		t := s.targetOf(c.Name)
		family := measured[t]
		family.Add(&c.Total)
		measured[t] = family
		sum.Add(&c.Total)
	}
	for _, t := range s.targets {
		agree := assert.Equal
		if t.evicts {
			agree = assert.GreaterOrEqual // a key's metrics go with it
		}
		for outcome := range t.tally {
			agree(s, t.tally[outcome].Load(), measured[t].Outcomes[outcome], "%s: %v", t.name, command.Outcome(outcome))
		}
		agree(s, t.hits.Load(), measured[t].Events[command.EventFromCache], t.name)
		for i := range t.limits {
			l := &t.limits[i]
			assert.Zero(s, [3]int32{l.pool.excess.Load(), l.semaphore.excess.Load(), l.fallbacks.excess.Load()}, "%s went over a limit for tenant %d", t.name, i)
		}
		assert.Zero(s, t.misplaced.Load(), "%s mixed up values and errors", t.name)
		assert.Zero(s, t.unclaimed.Load(), "%s lost values", t.name)
		assert.Zero(s, t.claimedTwice.Load(), "%s gave values twice", t.name)
	}
	for name, pool := range s.pools {
		assert.Zero(s, pool.excess.Load(), "%s went over its limit", name)
	}
	assert.Equal(s, s.collapsed.Load(), snapshot.Collapsers[0].Total.Calls)
	s.Logf("%d calls of commands, %d of the collapser", sum.Calls, s.collapsed.Load())
	for _, outcome := range []command.Outcome{command.OutcomeSuccess, command.OutcomeFailure, command.OutcomeTimeout, command.OutcomeCancelled} {
		s.Logf("%10d leases ended as %v", s.leases[outcome].Load(), outcome)
		assert.Positive(s, s.leases[outcome].Load(), "no lease ended as %v", outcome)
	}
	for e, n := range sum.Events {
		s.Logf("%10d %v", n, command.Event(e))
		assert.Positive(s, n, "the storm never caused %v", command.Event(e))
	}
}

// checkRecovery shows that the circuit closes, and that of one slot exactly one is free.
func (s *storm) checkRecovery(t *target, tenant int) {
	name := t.name
	if tenant > 0 {
		name = fmt.Sprint(name, "/", tenant)
	}
	outcome := func(j *job) command.Report {
		_, _ = t.cold(j).ToSlice(context.WithValue(s.Context(), jobKey{}, j))
		return <-j.report
	}
	s.set("command."+t.name+".execution.isolation.semaphore.maxConcurrentRequests", 1)
	s.injectFaults(t, 0, 0)
	require.NoError(s, s.reg.Update(t.name, command.ForceOpen(false), command.ForceClosed(false), command.BreakerEnabled(true),
		command.RateLimit(0, 1), command.HedgeAfter(0), command.HedgeAtPercentile(0), command.SlowCalls(0, 50), command.Timeout(time.Minute),
		command.AttemptTimeout(0), command.Isolation(command.Semaphore), command.MaxFallbacks(1), command.FallbackEnabled(true)))
	// The first success may still open it, by completing a window of old errors.
	for range 40 {
		time.Sleep(60 * s.tick)
		outcome(steadyJob(tenant, succeed, succeed))
	}
	assert.Equal(s, breaker.Closed, s.reg.Breaker(name).State(), name)

	require.NoError(s, s.reg.Update(t.name, command.BreakerEnabled(false)))
	var inner command.Report
	outer := outcome(steadyJob(tenant, func() error {
		inner = outcome(steadyJob(tenant, succeed, succeed))
		return nil
	}, succeed))
	assert.Equal(s, command.OutcomeSuccess, outer.Outcome(), name)
	assert.Equal(s, command.OutcomeRejected, inner.Outcome(), name)
	assert.False(s, inner.Events.Has(command.EventFallbackRejection), name)
}
