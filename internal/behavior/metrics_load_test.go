package behavior

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

func TestMetricsAddUpToExactlyTheCallsMadeUnderLoad(t *testing.T) {
	const callers, each = 16, 100
	scripts := []script{
		answer("v"), answer("v"), after(ms, answer("v")), after(4*ms, answer("v")),
		fail(errBoom), fail(command.BadRequest(errBoom)), hang, deafFor(5*ms, answer("v")),
	}
	eachWay(t, func(r *rig) {
		var keys, errorsSeen atomic.Int64
		cmd := r.define("K", command.MaxConcurrent(8), command.MaxQueue(2), command.Timeout(5*ms), command.SleepWindow(2*ms),
			command.ErrorPercent(55), command.Retries(1), command.Backoff(ms, ms), command.HedgeAfter(3*ms)).
			WithCacheKey(func(script) string { return strconv.FormatInt(keys.Add(1)*4/5, 10) })
		ctx := request.NewScope(r.Context())
		var streamed int
		var lastCalls int64
		calls := r.reg.Calls().Subscribe(ctx, observable.Observer[metrics.Call]{OnNext: func(c metrics.Call) { streamed += 1 + c.Missed }})
		defer calls.Unsubscribe()
		watcher := r.reg.Snapshots(ms).Subscribe(ctx, observable.Observer[metrics.Snapshot]{OnNext: func(s metrics.Snapshot) {
			assert.GreaterOrEqual(r, s.Commands[0].Total.Calls, lastCalls)
			lastCalls = s.Commands[0].Total.Calls
			// Left to itself, the circuit may be open for nearly all the calls that cancel.
			assert.NoError(r, r.reg.Update("K", command.RollingWindow(time.Minute, 1+int(lastCalls%7)),
				command.ForceClosed(lastCalls < 1000), command.ForceOpen(lastCalls > 1400)))
		}})

		var wg sync.WaitGroup
		for caller := range callers {
			random := rand.New(rand.NewPCG(3, uint64(caller)))
			wg.Go(func() {
				for range each {
					ctx := ctx
					if random.IntN(8) == 0 {
						var cancel context.CancelFunc
						ctx, cancel = context.WithCancel(ctx)
						time.AfterFunc(ms, cancel)
					}
					if _, err := r.call(ctx, cmd, scripts[random.IntN(len(scripts))]); err != nil {
						errorsSeen.Add(1)
					}
					time.Sleep(time.Duration(random.IntN(2)) * ms)
				}
			})
		}
		wg.Wait()
		watcher.Unsubscribe()
		time.Sleep(time.Second)
		synctest.Wait()

		c := r.metrics("K")
		var want metrics.Counts
		var hits, failed int64
		for _, report := range r.finished() {
			if report.Err != nil {
				failed++
			}
			if report.Events.Has(command.EventFromCache) {
				hits++
			} else {
				want.Outcomes[report.Outcome()]++
			}
		}
		assert.EqualValues(r, callers*each, c.Total.Calls)
		assert.Equal(r, callers*each, streamed)
		assert.Equal(r, errorsSeen.Load(), failed)
		assert.Equal(r, want.Outcomes, c.Total.Outcomes)
		assert.Equal(r, hits, c.Total.Events[command.EventFromCache])
		assert.Equal(r, c.Total, c.Recent)
		assert.Zero(r, c.Running)
		assert.LessOrEqual(r, c.PeakRunning, 8)
		assert.NotContains(r, c.Total.Outcomes[command.OutcomeSuccess:], int64(0), "the load has every outcome")
	})
}

// heapPerCommand returns what a command and its pool keep after two minutes of calls.
// A call takes run, and if fallback is positive it fails, and takes that much more.
func heapPerCommand(t *testing.T, draw func(*rand.Rand) (run, fallback time.Duration)) (bytes int) {
	const commands, callers = 16, 2
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	type times struct{ run, fallback time.Duration }
	synctest.Test(t, func(*testing.T) {
		reg, end := command.NewRegistry(), time.Now().Add(2*time.Minute-time.Second)
		var defined []*hystrix.Command[times, int]
		var wg sync.WaitGroup
		for i := range commands {
			cmd := hystrix.NewCommand(reg, fmt.Sprint("command ", i), func(_ context.Context, in times) (int, error) {
				if time.Sleep(in.run); in.fallback > 0 {
					return 0, errBoom
				}
				return 0, nil
			}, command.Timeout(time.Minute), command.ForceClosed(true)).WithFallback(func(_ context.Context, in times, _ error) (int, error) {
				time.Sleep(in.fallback)
				return 0, nil
			})
			defined = append(defined, cmd)
			for caller := range callers {
				random := rand.New(rand.NewPCG(uint64(i), uint64(caller)))
				wg.Go(func() {
					for time.Now().Before(end) {
						run, fallback := draw(random)
						_, _ = cmd.Execute(context.Background(), times{run, fallback})
					}
				})
			}
		}
		wg.Wait()
		synctest.Wait()
		held := heap()
		runtime.KeepAlive(defined)
		runtime.KeepAlive(reg)
		bytes = (held - heap()) / commands
	})
	t.Logf("%d bytes for each command", bytes)
	return bytes
}

func TestMetricsOfABusyCommandStayWithin8KB(t *testing.T) {
	bytes := heapPerCommand(t, func(r *rand.Rand) (run, fallback time.Duration) {
		run = min(time.Duration(4e7*math.Exp(1.2*r.NormFloat64())), time.Second)
		switch r.IntN(10) {
		case 0: // a connection is refused
			return time.Duration(1e5 * (1 + r.Float64())), ms
		case 1:
			return run, 5 * ms
		}
		return run, 0
	})
	assert.Greater(t, bytes, 2048, "the measurement must see the commands")
	assert.LessOrEqual(t, bytes, 8192)
}

func TestMetricsOfLatenciesOnEveryScaleStayBounded(t *testing.T) {
	anyScale := func(r *rand.Rand) time.Duration { return time.Duration(math.Exp2(31 * r.Float64())) } // up to 2s
	bytes := heapPerCommand(t, func(r *rand.Rand) (run, fallback time.Duration) { return anyScale(r) - 1, anyScale(r) })
	assert.LessOrEqual(t, bytes, 14<<10)
}
