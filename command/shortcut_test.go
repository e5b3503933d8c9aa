package command_test

import (
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// A frameJob says how long the function or its fallback takes, and whether the function fails.
type frameJob struct {
	takes time.Duration
	fails bool
}

func newFrameChain(reg *command.Registry, options ...command.Option) *hystrix.Command[frameJob, int] {
	return hystrix.NewCommand(reg, "K", func(_ context.Context, job frameJob) (int, error) {
		if job.fails {
			return 0, io.EOF
		}
		time.Sleep(job.takes)
		return 1, nil
	}, options...).
		WithFallback(func(_ context.Context, job frameJob, _ error) (int, error) {
			time.Sleep(job.takes)
			return 2, nil
		})
}

func TestARefusedCallIsRecentWhenItsSlowFallbackReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		chain := newFrameChain(reg)
		require.NoError(t, reg.Set("hystrix.command.K.circuitBreaker.forceOpen", "true"))

		_, err := chain.Execute(t.Context(), frameJob{takes: 11 * time.Second})
		require.NoError(t, err)
		assert.EqualValues(t, 1, reg.Snapshot().Commands[0].Recent.Outcomes[command.OutcomeShortCircuited])
	})
}

// A hook makes every call take the long way, through a report.
func TestMetricsAreTheSameWithAndWithoutAHook(t *testing.T) {
	measure := func(hooked bool) (seen []any) {
		synctest.Test(t, func(t *testing.T) {
			reg := command.NewRegistry()
			if hooked {
				reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) { return nil, nil })
			}
			chain := newFrameChain(reg, command.VolumeThreshold(5), command.SleepWindow(2*time.Second))
			random := rand.New(rand.NewPCG(1, 2))
			for i := range 2000 {
				job := frameJob{takes: time.Duration(random.IntN(1<<random.IntN(10))) * time.Millisecond, fails: i%500 > 300}
				_, err := chain.Execute(t.Context(), job)
				require.NoError(t, err)
				if i%37 == 0 {
					c := reg.Snapshot().Commands[0]
					seen = append(seen, c.Recent, c.Total, c.RunTime, c.TotalTime, c.RunTimeHistogram, c.TotalTimeHistogram)
				}
			}
			require.Positive(t, reg.Snapshot().Commands[0].Total.Outcomes[command.OutcomeShortCircuited])
		})
		return seen
	}
	long, short := measure(true), measure(false)
	for i := range long {
		require.Equal(t, long[i], short[i], "figure %d", i)
	}
}

func TestReusedRecordsKeepCallsApart(t *testing.T) {
	reg := command.NewRegistry()
	chain := hystrix.NewCommand(reg, "K", func(ctx context.Context, n int) (int, error) {
		if n%3 > 0 {
			return 0, io.EOF
		}
		return n, ctx.Err()
	}, command.VolumeThreshold(2), command.SleepWindow(time.Millisecond)).
		WithFallback(func(_ context.Context, n int, _ error) (int, error) { return n, nil })

	const callers, each = 4, 2000
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for n := caller * each; n < (caller+1)*each; n++ {
				if got, err := chain.Execute(t.Context(), n); !assert.NoError(t, err) || !assert.Equal(t, n, got) {
					return
				}
			}
		})
	}
	wg.Wait()
	total := reg.Snapshot().Commands[0].Total
	assert.EqualValues(t, callers*each, total.Calls)
	assert.Positive(t, total.Outcomes[command.OutcomeShortCircuited])
}
