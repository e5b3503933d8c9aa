package behavior

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

// A simulation is 10,000 calls of one command, which start 10 ms apart whether or
// not earlier ones have ended. Its figures are the same on every run, and each test
// checks them, beside its target, so that the docs can't drift from them.
type simulation struct {
	attempts  int // that the dependency received
	latencies []time.Duration
	failures  int
	changes   []breaker.Change
	start     time.Time
}

const simulatedCalls = 10_000

// A behaviour says how long an attempt that starts now takes, and how it ends. Its
// dice are seeded by the call and the attempt, so the order of goroutines can't matter.
type behaviour func(dice *rand.Rand, now time.Duration) (time.Duration, error)

func simulate(t *testing.T, dependency behaviour, options ...command.Option) (s simulation) {
	type request struct {
		number   int
		attempts atomic.Uint64
	}
	synctest.Test(t, func(t *testing.T) {
		var attempts, failures atomic.Int64
		s.start, s.latencies = time.Now(), make([]time.Duration, simulatedCalls)
		reg := command.NewRegistry()
		c := hystrix.NewCommand(reg, "K", func(ctx context.Context, r *request) (string, error) {
			attempts.Add(1)
			latency, err := dependency(rand.New(rand.NewPCG(uint64(r.number), r.attempts.Add(1))), time.Since(s.start))
			return after(latency, fail(err))(ctx)
		}, append(options, command.MaxConcurrent(100))...)
		changes := observabletest.Record(t.Context(), reg.Breaker("K").Changes())

		var callers sync.WaitGroup
		for number := range simulatedCalls {
			callers.Go(func() {
				s.latencies[number] = took(func() {
					if _, err := c.Execute(t.Context(), &request{number: number}); err != nil {
						failures.Add(1)
					}
				})
			})
			time.Sleep(10 * ms)
		}
		callers.Wait()
		synctest.Wait()
		s.attempts, s.failures, s.changes = int(attempts.Load()), int(failures.Load()), changes.Values()
	})
	slices.Sort(s.latencies)
	return s
}

func (s simulation) p99() time.Duration { return s.latencies[simulatedCalls*99/100-1] }

// about returns a time from 0.8 to 1.2 times d.
func about(dice *rand.Rand, d time.Duration) time.Duration {
	return d*8/10 + time.Duration(dice.Int64N(int64(d*4/10)))
}

func TestSimulationTheBudgetSparesADependencyThatIsDown(t *testing.T) {
	down := func(dice *rand.Rand, _ time.Duration) (time.Duration, error) { return about(dice, 5*ms), errBoom }
	// Jitter is on and unseeded. It moves retries in time, but each is paid for
	// when the attempt before it fails, and every call earns the same.
	retrying := with(command.BreakerEnabled(false), command.Retries(3))

	budgeted := simulate(t, down, retrying...)
	assert.LessOrEqual(t, budgeted.attempts, simulatedCalls*12/10)
	assert.Equal(t, 11_010, budgeted.attempts)

	assert.Equal(t, 40_000, simulate(t, down, append(retrying, command.Budget(300, 0))...).attempts)
}

func TestSimulationHedgingCutsTheTail(t *testing.T) {
	tail := func(dice *rand.Rand, _ time.Duration) (time.Duration, error) {
		if dice.IntN(100) < 5 {
			return 50 * about(dice, 10*ms), nil
		}
		return about(dice, 10*ms), nil
	}
	figures := func(s simulation) string {
		return fmt.Sprintf("p99 %v, %d attempts, %d failures", s.p99().Round(ms/10), s.attempts, s.failures)
	}
	plain := simulate(t, tail)
	assert.Equal(t, "p99 550.2ms, 10000 attempts, 0 failures", figures(plain))

	for want, hedging := range map[string]command.Option{
		"p99 26.4ms, 10458 attempts, 0 failures": command.HedgeAfter(15 * ms),
		"p99 28.4ms, 10536 attempts, 0 failures": command.HedgeAtPercentile(95),
	} {
		hedged := simulate(t, tail, hedging)
		assert.LessOrEqual(t, 5*hedged.p99(), plain.p99())
		assert.LessOrEqual(t, hedged.attempts, simulatedCalls*11/10)
		assert.Equal(t, want, figures(hedged))
	}
}

func TestSimulationASlowDependencyOpensTheCircuitUntilItRecovers(t *testing.T) {
	slowSpell := func(dice *rand.Rand, now time.Duration) (time.Duration, error) {
		if now >= 30*time.Second && now < 60*time.Second {
			return about(dice, 500*ms), nil
		}
		return about(dice, 20*ms), nil
	}
	story := func(options ...command.Option) (lines []string) {
		s := simulate(t, slowSpell, append(options, command.SlowCalls(200*ms, 50))...)
		for _, change := range s.changes {
			assert.Zero(t, change.Health.Errors)
			if change.From == breaker.Closed || change.To == breaker.Closed {
				lines = append(lines, fmt.Sprintf("%.1fs %v: %s", change.At.Sub(s.start).Seconds(), change.To, change.Reason))
			}
		}
		return append(lines, fmt.Sprintf("%d failed probes, %d short circuits", s.changes[len(s.changes)-1].FailedProbes, s.failures))
	}
	assert.Equal(t, []string{
		"35.0s open: too many slow calls", "60.1s closed: probe succeeded", "24 failed probes, 2481 short circuits",
	}, story())
	assert.Equal(t, []string{
		"35.0s open: too many slow calls", "61.9s closed: probe succeeded", "4 failed probes, 2684 short circuits",
	}, story(command.Classic()))
}
