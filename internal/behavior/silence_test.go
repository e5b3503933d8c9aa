package behavior

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

// opensWithin starts a call at each interval for a span of time, and reports whether that
// opened the circuit of "K". It then ends the calls' context, and waits for them.
func (r *rig) opensWithin(span, interval time.Duration, call func(ctx context.Context, n int)) bool {
	ctx, cancel := context.WithCancel(r.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	for n := range int(span / interval) {
		callers.Go(func() { call(ctx, n) })
		time.Sleep(interval)
		if synctest.Wait(); r.reg.Breaker("K").State() != breaker.Closed {
			return true
		}
	}
	return false
}

func TestH3CallersInAHurryDoNotHideHungCalls(t *testing.T) {
	eachKind(t, with(command.Timeout(command.Forever), command.MaxConcurrent(1000)), func(k *trial) {
		k.attempt(after(500*ms, answer("a")))
		assert.True(k, k.opensWithin(15*time.Second, 100*ms, func(ctx context.Context, n int) {
			if n%2 == 0 {
				ctx = k.deadlineAfter(250 * ms)
			}
			_, _ = k.try(ctx, hang)
		}))
	})
}

func TestH3StreamsThatDeliveredAndNeverGiveTheirSlotsBackOpenIt(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c := r.defineStream("K", command.MaxConcurrent(3), command.MaxQueue(0))
		deaf := sequence(after(20*ms, answer("a")), deafFor(time.Hour, answer("b")))
		assert.True(r, r.opensWithin(10*time.Second, 100*ms, func(context.Context, int) {
			_, _ = r.collect(r.deadlineAfter(500*ms), c, deaf)
		}))
	})
}

func TestH2AStreamThatWaitsOnItsSubscriberIsNotHung(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.defineStream("K", command.MaxConcurrent(3), command.MaxQueue(0))
		assert.False(r, r.opensWithin(time.Minute, 100*ms, func(context.Context, int) {
			_ = c.ToObservable(sequence(after(20*ms, answer("a")))).Run(r.deadlineAfter(500*ms), func(string) bool {
				time.Sleep(time.Hour)
				return true
			})
		}))
	})
}

func TestH3AWaitOnTheCallerThatIsNeverEndedHidesNoLaterHang(t *testing.T) {
	eachKind(t, with(command.Timeout(command.Forever), command.MaxConcurrent(10), command.MaxQueue(0)), func(k *trial) {
		for range 100 {
			k.attempt(func(ctx context.Context) (string, error) {
				command.AwaitCaller(ctx)
				return "a", nil
			})
		}
		assert.True(k, k.opensWithin(20*time.Second, 100*ms, func(ctx context.Context, _ int) { _, _ = k.try(ctx, hang) }))
	})
}

func TestH3CallersWhoLeaveTheQueueBehindHungCallsOpenIt(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(2), command.MaxQueue(50)), func(k *trial) {
		k.attempt(after(20*ms, answer("a")))
		assert.True(k, k.opensWithin(10*time.Second, 100*ms, func(context.Context, int) {
			_, _ = k.try(k.deadlineAfter(500*ms), deafFor(time.Hour, answer("a")))
		}))
	})
}

// behindFullQueue returns a script that calls a command whose one slot is taken for d.
func (r *rig) behindFullQueue(d time.Duration, options ...command.Option) script {
	inner := r.define("Inner", append(with(command.Isolation(command.Goroutine), command.MaxConcurrent(1),
		command.MaxQueue(1000), command.BreakerEnabled(false), command.Timeout(command.Forever)), options...)...)
	r.start(r.Context(), inner, deafFor(d, answer("a")))
	return func(ctx context.Context) (string, error) { return inner.Execute(ctx, answer("a")) }
}

func TestH2ANestedCallsWaitForASlotCountsForNothing(t *testing.T) {
	for name, tc := range map[string]struct{ outer, inner, deadline time.Duration }{
		"the outer call times out": {time.Second, command.Forever, time.Hour},
		"the inner call times out": {time.Second, 500 * ms, time.Hour},
		"the caller leaves":        {time.Second, command.Forever, 500 * ms},
		"nothing ends it":          {command.Forever, command.Forever, 70 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, with(command.Timeout(tc.outer), command.MaxConcurrent(1000)), func(k *trial) {
				nested := k.behindFullQueue(time.Hour, command.Timeout(tc.inner))
				assert.False(k, k.opensWithin(90*time.Second, time.Second, func(ctx context.Context, _ int) {
					ctx, cancel := context.WithTimeout(ctx, tc.deadline)
					defer cancel()
					_, _ = k.try(ctx, nested)
				}))
				assert.Zero(k, k.health())
			})
		})
	}
}

func TestH2ANestedCallsWaitCountsForNothingBeneathAnOperatorOrAnAttemptTimeout(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		full := r.define("full", command.Isolation(command.Goroutine), command.MaxConcurrent(1), command.MaxQueue(1), command.Timeout(500*ms))
		defer r.mustHold(r.Context(), full, answer("v"), "v").Release(nil)
		for _, c := range []*single{
			r.define("c", command.AttemptTimeout(time.Hour)),
			r.define("d").WithOperator(func(_ script, o source) source { return o.Take(1) }),
		} {
			_, err := c.Execute(r.Context(), func(ctx context.Context) (string, error) { return full.Execute(ctx, answer("v")) })
			assert.ErrorIs(r, err, command.ErrTimeout)
			assert.Zero(r, r.reg.Breaker(r.last().Command).Health().Errors, r.last().Command)
		}
	})
}

func TestH2ANestedCallsWaitForASlotIsNotSlow(t *testing.T) {
	eachKind(t, with(command.SlowCalls(100*ms, 50)), func(k *trial) {
		k.attempt(k.behindFullQueue(500*ms)).gave("a", 0).in(500 * ms)
		assert.Equal(k, breaker.Health{Calls: 1}, k.health())
	})
}

func TestH3AHangAfterANestedCallsWaitStillCounts(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(after(20*ms, answer("a")))
		nested := k.behindFullQueue(100 * ms)
		k.attempt(func(ctx context.Context) (string, error) {
			_, _ = nested(ctx)
			return hang(ctx)
		}).failed(command.ErrTimeout, 0)
		assert.Equal(k, 1, k.health().Errors)
	})
}

// eachSharedRun runs test on a cached and a collapsed command, "K", whose function runs s.
func eachSharedRun(t *testing.T, s script, options []command.Option, test func(r *rig, call func(context.Context) error)) {
	t.Run("cached", func(t *testing.T) {
		eachIsolation(t, func(r *rig) {
			c := r.define("K", options...).WithCacheKey(func(script) string { return "key" })
			test(r, func(ctx context.Context) error {
				_, err := c.Execute(request.NewScope(ctx), s)
				return err
			})
		})
	})
	t.Run("collapsed", func(t *testing.T) {
		eachIsolation(t, func(r *rig) {
			c := hystrix.NewCollapser(r.reg, "C", hystrix.NewCommand(r.reg, "K", func(ctx context.Context, _ []int) (map[int]string, error) {
				v, err := s(ctx)
				return map[int]string{1: v}, err
			}, r.options(options)...))
			test(r, func(ctx context.Context) error {
				_, err := c.Execute(ctx, 1)
				return err
			})
		})
	})
}

func TestH3ASharedRunsCallersInAHurryDoNotKeepOutAPatientOne(t *testing.T) {
	eachSharedRun(t, after(300*ms, answer("a")), nil, func(r *rig, call func(context.Context) error) {
		assert.True(r, r.opensWithin(10*time.Second, 200*ms, func(context.Context, int) { _ = call(r.deadlineAfter(100 * ms)) }))
		assert.ErrorIs(r, call(r.deadlineAfter(100*ms)), breaker.ErrOpen)
		assert.NoError(r, call(r.Context()))
		r.circuitIs(breaker.Closed)
	})
}

func TestH3ASharedRunIsNotWaitedForBeyondItsCallersDeadlines(t *testing.T) {
	eachSharedRun(t, hang, with(command.Timeout(command.Forever)), func(r *rig, call func(context.Context) error) {
		assert.True(r, r.opensWithin(10*time.Second, 200*ms, func(context.Context, int) { _ = call(r.deadlineAfter(time.Second)) }))
	})
}

func TestH2AQueueThatLeavesCallsTooLittleTimeOpensNothing(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(2), command.MaxQueue(50)), func(k *trial) {
		well := after(200*ms, answer("a"))
		k.attempt(well)
		assert.False(k, k.opensWithin(10*time.Second, 40*ms, func(ctx context.Context, n int) {
			if n < 12 {
				_, _ = k.try(ctx, well)
			} else { // the first of these have 280ms left, and look unanswered
				_, _ = k.try(ctx, after(300*ms, answer("a")))
			}
		}))
	})
}

func TestH3AQueueThatLeavesCallsTooLittleTimeHidesNoHang(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(2), command.MaxQueue(50)), func(k *trial) {
		k.attempt(after(200*ms, answer("a")))
		assert.True(k, k.opensWithin(10*time.Second, 40*ms, func(ctx context.Context, _ int) { _, _ = k.try(ctx, hang) }))
	})
}

func TestH1AQuietFeedThatIsReadUnderShortDeadlinesStaysClosed(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c, feed := r.defineStream("K"), sequence(after(20*ms, answer("now")), after(500*ms, answer("next")))
		assert.False(r, r.opensWithin(time.Minute, 250*ms, func(context.Context, int) {
			_, _ = r.collect(r.deadlineAfter(200*ms), c, feed)
		}))
	})
}

func TestH3BurstsFarApartCountBehindStalledLeases(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("K", command.Classic(), command.IdleTimeout(21*time.Second))
		assert.True(r, r.opensWithin(30*time.Second, 2*time.Second, func(ctx context.Context, _ int) {
			var burst sync.WaitGroup
			defer burst.Wait()
			for range 25 {
				burst.Go(func() {
					var run context.Context
					_, lease, err := c.Hold(ctx, func(ctx context.Context) (string, error) {
						run = ctx
						return "a", nil
					})
					if err == nil {
						lease.BeginWait()
						<-run.Done()
						lease.Release(nil)
					}
				})
			}
		}))
	})
}

func TestH5AProbeThatIsCutShortByAWaitOnlyFreesItsTurn(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(after(200*ms, answer("a")))
		k.awaitProbe()
		nested := k.behindFullQueue(700 * ms)
		k.attempt(func(ctx context.Context) (string, error) {
			_, _ = nested(ctx)
			return after(350*ms, answer("a"))(ctx)
		}).failed(command.ErrTimeout, 0)
		k.recovers()
	})
}

func TestH3AHangThatJamsNestedCallsInTheQueueOpensIt(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(10), command.MaxQueue(50)), func(k *trial) {
		k.attempt(after(20*ms, answer("a")))
		assert.True(k, k.opensWithin(10*time.Second, 37*ms, func(ctx context.Context, _ int) {
			_, _ = k.try(ctx, func(ctx context.Context) (string, error) { return k.try(ctx, hang) })
		}))
	})
}

func TestH3WhatIsNormalIsLearntFromStreamsThatADeadlineEnds(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c := r.defineStream("K")
		_, _ = r.collect(r.deadlineAfter(500*ms), c, sequence(after(300*ms, answer("a")), hang))
		assert.False(r, r.opensWithin(10*time.Second, 100*ms, func(context.Context, int) {
			_, _ = r.collect(r.deadlineAfter(200*ms), c, sequence(after(300*ms, answer("a"))))
		}))
	})
}
