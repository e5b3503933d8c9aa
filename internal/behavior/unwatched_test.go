package behavior

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// A call that no hook, log or observer watches takes short cuts. The rig always has a hook.
func TestUnwatchedCallsKeepTheirOwnInputsWhileTheCircuitFlaps(t *testing.T) {
	const callers, each = 8, 2000
	for _, isolation := range []command.Strategy{command.Goroutine, command.Semaphore} {
		reg := command.NewRegistry()
		var kept [callers * each]context.Context
		c := hystrix.NewCommand(reg, "K", func(ctx context.Context, n int) (int, error) {
			kept[n] = ctx
			return n, nil
		}, command.Isolation(isolation), command.Timeout(command.Forever)).
			WithFallback(func(ctx context.Context, n int, _ error) (int, error) {
				assert.Equal(t, n, ctx.Value(valueKey{}))
				return n, nil
			})
		var wg sync.WaitGroup
		for caller := range callers {
			wg.Go(func() {
				for n := caller * each; n < (caller+1)*each; n++ {
					if n%20 == 0 {
						assert.NoError(t, reg.Update("K", command.ForceOpen(n%40 == 0)))
					}
					got, err := c.Execute(context.WithValue(t.Context(), valueKey{}, n), n)
					assert.NoError(t, err)
					assert.Equal(t, n, got)
				}
			})
		}
		wg.Wait()
		for n, ctx := range kept {
			if ctx != nil {
				require.Equal(t, n, ctx.Value(valueKey{}), "a function's context is never reused")
			}
		}
		total := reg.Snapshot().Commands[0].Total
		assert.EqualValues(t, callers*each, total.Calls)
		assert.Positive(t, total.Outcomes[command.OutcomeShortCircuited])
	}
}
