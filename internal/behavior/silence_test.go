package behavior

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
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
