package behavior

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

// offer starts burst calls at each interval, for a span of time, and waits for them all.
func offer(burst int, interval, span time.Duration, call func()) {
	var callers sync.WaitGroup
	for range span / interval {
		for range burst {
			callers.Go(call)
		}
		time.Sleep(interval)
	}
	callers.Wait()
}

func (r *rig) outcomes() map[command.Outcome]int {
	counts := map[command.Outcome]int{}
	for _, report := range r.finished() {
		counts[report.Outcome()]++
	}
	return counts
}

func TestH2BurstsOverTheLimitLeaveAHealthyCircuitClosed(t *testing.T) {
	eachKind(t, with(command.MaxConcurrent(10), command.MaxQueue(0)), func(k *trial) {
		offer(15, time.Second, time.Minute, func() { _, _ = k.try(k.Context(), after(20*ms, answer("a"))) })
		assert.Equal(k, map[command.Outcome]int{command.OutcomeSuccess: 600, command.OutcomeRejected: 300}, k.outcomes())
		assert.Zero(k, k.health().Errors)
		k.circuitIs(breaker.Closed)
	})
}

func TestH3DeadlinesDoNotHideAHungDependency(t *testing.T) {
	for _, tc := range []struct{ timeout, deadline time.Duration }{{30 * time.Second, 5 * time.Second}, {time.Second, 200 * ms}} {
		for _, interval := range []time.Duration{50 * ms, time.Second} {
			for _, answeredBefore := range []int{0, 10} {
				t.Run(fmt.Sprintf("deadlines of %v, every %v, after %d answers", tc.deadline, interval, answeredBefore), func(t *testing.T) {
					eachWay(t, func(r *rig) {
						c, well := r.guarded("K", command.Timeout(tc.timeout)), after(20*ms, answer("a"))
						call := func(s script) string {
							v, _ := r.call(r.deadlineAfter(tc.deadline), c, s)
							return v
						}
						for range answeredBefore {
							call(well)
						}
						changes := observabletest.Record(r.Context(), r.reg.Breaker("K").Changes().Take(1))
						defer changes.Unsubscribe()
						// Time for the first to leave, for the silence to mean something, and for the volume.
						offer(1, interval, tc.deadline+2*time.Second+20*interval, func() { call(hang) })
						require.Len(r, changes.Values(), 1, "it never opened")
						cause := changes.Values()[0].Health
						assert.Equal(r, cause.Errors, cause.Unanswered)
						assert.Zero(r, r.outcomes()[command.OutcomeTimeout])

						call(hang) // which may be a probe
						assert.Equal(r, "fallback", call(hang))
						r.wantEvents("SHORT_CIRCUITED, FALLBACK_SUCCESS")

						time.Sleep(defaultSleep)
						assert.Equal(r, "a", call(well))
						r.circuitIs(breaker.Closed)
					})
				})
			}
		}
	}
}

func TestH3CallersInAHurryDoNotOpenTheCircuitForOthers(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		slowButWell := after(300*ms, answer("a"))
		k.attempt(slowButWell)
		for range 100 {
			k.attemptUnder(k.deadlineAfter(250*ms), slowButWell).failed(context.DeadlineExceeded, 0)
		}
		k.attempt(slowButWell).gave("a", 0)
		assert.Equal(k, breaker.Health{Calls: 1}, k.health())
	})
}
