package behavior

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// workers returns a dependency that serves so many calls at once, in order, and queues the rest.
func workers(n int, service time.Duration) script {
	busy := make(chan struct{}, n)
	return func(context.Context) (string, error) {
		busy <- struct{}{}
		time.Sleep(service)
		<-busy
		return "served", nil
	}
}

func sleeping(d time.Duration) script {
	return func(context.Context) (string, error) {
		time.Sleep(d)
		return "served", nil
	}
}

// A crowd makes calls side by side, and counts those that fail.
type crowd struct {
	sync.WaitGroup
	calls, lost atomic.Int64
}

func (c *crowd) call(call func() error) {
	if c.calls.Add(1); call() != nil {
		c.lost.Add(1)
	}
}

func (c *crowd) burst(n int, call func() error) *crowd {
	for range n {
		c.Go(func() { c.call(call) })
	}
	return c
}

// arrive starts calls at a rate, whatever becomes of them.
func (c *crowd) arrive(perSecond int, length time.Duration, call func() error) *crowd {
	c.Go(func() {
		random := rand.New(rand.NewPCG(1, uint64(perSecond)))
		for end := time.Now().Add(length); time.Now().Before(end); {
			c.burst(1, call)
			time.Sleep(time.Duration(random.ExpFloat64() / float64(perSecond) * float64(time.Second)))
		}
	})
	return c
}

func (c *crowd) shareLost() float64 {
	c.Wait()
	return float64(c.lost.Load()) / float64(c.calls.Load())
}

func executing(ctx context.Context, c *single, s script) func() error {
	return func() error {
		_, err := c.Execute(ctx, s)
		return err
	}
}

func TestA1HungCallsDoNotPileUp(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Hung", command.Timeout(command.Forever), command.BreakerEnabled(false))
		r.value(c, sleeping(10*ms))
		healed := make(chan struct{})
		callers := new(crowd).arrive(50, 40*time.Second, executing(r.Context(), c, func(context.Context) (string, error) {
			<-healed
			return "", nil
		}))
		time.Sleep(51 * time.Second)
		m := r.metrics("Hung")
		assert.LessOrEqual(r, m.Running, 100)
		assert.Equal(r, callers.calls.Load()-int64(m.Running), callers.lost.Load(), "nobody waits for a slot for long")
		close(healed)
		callers.Wait()
	})
}

func TestA1AWaitEndsWithinTheCallersDeadline(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guarded("Full", command.Timeout(time.Minute))
		holders := new(crowd).burst(250, executing(r.Context(), c, sleeping(time.Second)))
		synctest.Wait()
		start := time.Now()
		got, err := c.Execute(r.deadlineAfter(200*ms), sleeping(ms))
		require.NoError(r, err)
		assert.Equal(r, "fallback", got)
		assert.Equal(r, 100*ms, time.Since(start), "half the time is left for the fallback")
		assert.Zero(r, holders.shareLost())
	})
}

func TestA1TheCeilingHolds(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Capped", command.ConcurrencyCeiling(150))
		var refusal atomic.Pointer[error]
		new(crowd).arrive(2000, 2*time.Second, func() error {
			_, err := c.Execute(r.Context(), sleeping(200*ms))
			if errors.Is(err, command.ErrRejected) {
				refusal.Store(&err)
			}
			return err
		}).Wait()
		assert.Equal(r, 150, r.metrics("Capped").PeakRunning)
		assert.ErrorContains(r, *refusal.Load(), "ceiling of 150 at once is reached; it was set (raise command.ConcurrencyCeiling)")
	})
}

func TestA2AColdBurstLosesNothing(t *testing.T) {
	missing := command.Answer(errors.New("no such row"))
	eachIsolation(t, func(r *rig) {
		assert.Zero(r, new(crowd).burst(2000, executing(r.Context(), r.define("Hits"), sleeping(100*ms))).shareLost())

		misses := r.define("Misses")
		assert.Zero(r, new(crowd).burst(2000, func() error {
			_, err := misses.Execute(r.Context(), func(context.Context) (string, error) {
				time.Sleep(100 * ms)
				return "", missing
			})
			if errors.Is(err, missing) {
				return nil
			}
			return err
		}).shareLost(), "an Answer grows the limit as a success does")
	})
}

func TestA2AColdBurstOfSlowCallsLosesNothing(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		assert.Zero(r, new(crowd).burst(250, executing(r.Context(), r.define("Slow"), sleeping(900*ms))).shareLost())
	})
}

func TestA2CallersWhoLeaveTheLineDoNotCostTheOthersTheirTurn(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, dependency := r.define("Batch", command.Timeout(30*time.Second)), workers(20, 50*ms)
		batch := new(crowd).burst(2000, executing(r.Context(), c, dependency))
		hurried := new(crowd).arrive(20, 4*time.Second, func() error { return executing(r.deadlineAfter(200*ms), c, dependency)() })
		assert.Zero(r, batch.shareLost())
		assert.Positive(r, hurried.shareLost())
	})
}

// The dependency is full, but callers who wait for their answers can't overload it. The first
// calls may have stood anywhere in its queue, and so have set any latency as normal.
func TestA2AFixedSetOfCallersTakesTurns(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		for _, first := range []time.Duration{50 * ms, 200 * ms, 300 * ms, 400 * ms, 500 * ms} {
			c := r.define(fmt.Sprint("Busy ", first))
			new(crowd).burst(16, executing(r.Context(), c, sleeping(first))).Wait()
			call, callers := executing(r.Context(), c, workers(10, 50*ms)), new(crowd)
			end := time.Now().Add(6 * time.Second)
			for range 120 {
				callers.Go(func() {
					for time.Now().Before(end) {
						callers.call(call)
					}
				})
			}
			assert.Zero(r, callers.shareLost(), first)
		}
	})
}

func TestA2ABatchJobWithALongTimeoutIsServedInTurn(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Batch", command.Timeout(30*time.Second))
		assert.Zero(r, new(crowd).burst(2000, executing(r.Context(), c, workers(10, 50*ms))).shareLost())
	})
}

func TestA2NestedCallsDoNotWaitForTheirCallersSlots(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Nested")
		assert.Zero(r, new(crowd).burst(500, executing(r.Context(), c, func(ctx context.Context) (string, error) {
			time.Sleep(10 * ms)
			return c.Execute(ctx, sleeping(10*ms))
		})).shareLost())
	})
}

func TestA2CallsThatAreNotWaitingOnTheDependencyLeaveRoom(t *testing.T) {
	const long = 20 * time.Second
	eachIsolation(t, func(r *rig) {
		leases, uploads := r.define("Leases"), r.define("Uploads")
		streams := r.defineStream("Streams", command.IdleTimeout(time.Minute))
		for name, call := range map[string]func() error{
			"Leases": func() error {
				_, lease, err := leases.Hold(r.Context(), sleeping(ms))
				if err == nil {
					time.Sleep(long)
					lease.Release(nil)
				}
				return err
			},
			"Uploads": executing(r.Context(), uploads, func(ctx context.Context) (string, error) {
				defer command.AwaitCaller(ctx)()
				return sleeping(long)(ctx)
			}),
			"Streams": func() error {
				_, err := r.collect(r.Context(), streams, observable.Create(func(_ context.Context, next func(string) bool) error {
					next("first")
					time.Sleep(long)
					return nil
				}))
				return err
			},
		} {
			callers := new(crowd).burst(500, call)
			time.Sleep(long / 2)
			assert.Equal(r, 500, r.metrics(name).Slots.InUse, name)
			assert.Zero(r, callers.shareLost(), name)
			assert.Zero(r, r.metrics(name).Slots.InUse, name)
		}
	})
}

func TestAnAwaitCallerThatIsNeverEndedDoesNotRaiseTheLimit(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Careless")
		for range 5 {
			r.value(c, func(ctx context.Context) (string, error) {
				command.AwaitCaller(ctx)
				return "", nil
			})
		}
		assert.Equal(r, 100, r.metrics("Careless").Slots.Limit)
	})
}

// Long polls hold their slots with no answer, and no cut of the limit ends them.
func TestA2LongPollsDoNotStarveShortCalls(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Mixed", command.Timeout(time.Minute))
		short := new(crowd).arrive(100, 40*time.Second, executing(r.Context(), c, sleeping(10*ms)))
		time.Sleep(2 * time.Second)
		polls := new(crowd).arrive(10, 35*time.Second, executing(r.Context(), c, sleeping(30*time.Second)))
		assert.Zero(r, short.shareLost())
		assert.Zero(r, polls.shareLost())
	})
}

func TestA2AnOldCongestionIsForgotten(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Calm")
		new(crowd).arrive(100, 6*time.Second, executing(r.Context(), c, workers(1, 30*ms))).Wait()
		require.Less(r, r.metrics("Calm").Slots.Limit, 20)
		time.Sleep(time.Minute)
		assert.Zero(r, new(crowd).burst(2000, executing(r.Context(), c, sleeping(30*ms))).shareLost())
	})
}

func TestA2AFewCallsThatNeverReturnDoNotShutOutAHealedDependency(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, end := r.define("Healed", command.Timeout(command.Forever)), make(chan struct{})
		defer close(end)
		new(crowd).arrive(100, 6*time.Second, executing(r.Context(), c, workers(1, 30*ms))).Wait()
		new(crowd).arrive(10, 4*time.Second, executing(r.Context(), c, func(context.Context) (string, error) {
			<-end
			return "", nil
		}))
		time.Sleep(4 * time.Second)
		assert.Less(r, new(crowd).arrive(10, 20*time.Second, executing(r.Context(), c, sleeping(30*ms))).shareLost(), 0.1)
		assert.Zero(r, new(crowd).burst(300, executing(r.Context(), c, sleeping(30*ms))).shareLost())
	})
}

func TestA2BatchesOfDifferentSpeedsLoseNothing(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Batches")
		for range 5 {
			for _, takes := range []time.Duration{20 * ms, 400 * ms} {
				assert.Zero(r, new(crowd).burst(80, executing(r.Context(), c, sleeping(takes))).shareLost())
				time.Sleep(2 * time.Second)
			}
		}
	})
}

func TestA2ADependencyThatTakesMinutesLosesNothing(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Slow", command.Timeout(10*time.Minute))
		assert.Zero(r, new(crowd).arrive(1, 15*time.Minute, executing(r.Context(), c, sleeping(70*time.Second))).shareLost())
	})
}

func TestFixingALimitRefusesTheWaitersThatItHasNoRoomFor(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Switched", command.Timeout(command.Forever), command.ConcurrencyCeiling(2))
		callers := new(crowd).burst(10, executing(r.Context(), c, sleeping(time.Second)))
		synctest.Wait()
		require.NoError(r, r.reg.Update("Switched", command.MaxConcurrent(3)))
		synctest.Wait()
		assert.Equal(r, scheduler.PoolStats{Limit: 3, InUse: 3}, r.metrics("Switched").Slots)
		assert.InDelta(r, 0.7, callers.shareLost(), 0)
	})
}

func TestA3TheLowestPriorityIsRefusedFirst(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, dependency := r.define("Tiers"), workers(5, 50*ms) // 100 a second
		at := func(p command.Priority, rate int) *crowd {
			return new(crowd).arrive(rate, 15*time.Second, executing(command.WithPriority(r.Context(), p), c, dependency))
		}
		high, normal, low := at(command.High, 25), at(command.Normal, 40), at(command.Low, 120)
		assert.Less(r, high.shareLost(), 0.02)
		assert.Less(r, normal.shareLost(), 0.04)
		assert.InDelta(r, 0.72, low.shareLost(), 0.08, "they get what is left")
	})
}

func TestA4TheLimitExplainsItself(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("Seen")
		assert.Equal(r, scheduler.PoolStats{Limit: 100, Adaptive: true, Ceiling: 10_000, Reason: scheduler.LimitInitial}, r.metrics("Seen").Slots)

		// Only an answer that comes while calls wait raises the limit. Some still do, even if the
		// whole cold burst gives back its slots before one of its answers is reported.
		new(crowd).burst(600, executing(r.Context(), c, sleeping(50*ms))).Wait()
		slots := r.metrics("Seen").Slots
		assert.Greater(r, slots.Limit, 100)
		assert.Equal(r, scheduler.LimitAnswers, slots.Reason)
		assert.WithinDuration(r, time.Now(), slots.MovedAt, 100*ms)

		var refusal atomic.Pointer[error]
		dependency := workers(10, 50*ms)
		callers := new(crowd).arrive(400, 4*time.Second, func() error {
			_, err := c.Execute(r.Context(), dependency)
			if errors.Is(err, command.ErrRejected) {
				refusal.Store(&err)
			}
			return err
		})
		time.Sleep(2 * time.Second)
		explained := 0
		for range 20 {
			time.Sleep(90 * ms)
			// The limit is 200 a second times 150 ms, except during a trial.
			if s := r.metrics("Seen").Slots; s.Reason == scheduler.LimitCongested && s.Queued > 0 && s.Limit >= 22 && s.Limit <= 38 {
				explained++
			}
		}
		assert.GreaterOrEqual(r, explained, 10)
		callers.Wait()
		assert.ErrorContains(r, *refusal.Load(), "at once is reached; it was found from the dependency's answers (command.MaxConcurrent sets a fixed one)")
	})
}

func TestTheAdaptiveLimitWorksWithoutACommand(t *testing.T) {
	for name, limit := range map[string]func() func(source) source{
		"pool": func() func(source) source {
			p := scheduler.NewAdaptivePool(1000)
			return func(s source) source { return scheduler.Bulkhead(s, p) }
		},
		"semaphore": func() func(source) source {
			sem := scheduler.NewAdaptiveSemaphore(1000)
			return func(s source) source { return scheduler.Limit(s, sem) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var late atomic.Int64
				through := func(s script) func() error {
					limited := limit()(observable.FromFunc(s))
					return func() error {
						start := time.Now()
						_, err := limited.Single(t.Context())
						if err == nil && time.Since(start) > 500*ms {
							late.Add(1)
						} else if err != nil {
							assert.ErrorIs(t, err, scheduler.ErrRejected)
						}
						return err
					}
				}
				assert.Zero(t, new(crowd).arrive(1000, 2*time.Second, through(sleeping(200*ms))).shareLost())
				assert.InDelta(t, 0.5, new(crowd).arrive(400, 10*time.Second, through(workers(10, 50*ms))).shareLost(), 0.05)
				assert.Less(t, late.Load(), int64(60))
			})
		})
	}
}
