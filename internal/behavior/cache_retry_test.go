package behavior

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// failsTwice counts its runs, and succeeds from the third.
func failsTwice(runs *atomic.Int32) script {
	return func(context.Context) (string, error) {
		if runs.Add(1) <= 2 {
			return "", errBoom
		}
		return "ok", nil
	}
}

// retryForms are the ways to try a stream up to four times. call makes a new stream each time.
func retryForms(r *rig, call func() source) map[string]source {
	cold, again := call(), func(ctx context.Context) (string, error) { return call().Single(ctx) }
	return map[string]source{
		"Retry":           call().Retry(3),
		"of a new stream": observable.FromFunc(again).Retry(3),
		"scheduler.Retry": scheduler.Retry(observable.FromFunc(again), scheduler.RetryPolicy{Retries: 3}),
		"Retries":         r.define("Outer", command.Retries(3)).ToObservable(again),
		"two levels up": r.define("Outer", command.Retries(3)).ToObservable(func(ctx context.Context) (string, error) {
			return r.define("Middle").WithCacheKey(sameCacheKey).Execute(ctx, again)
		}),
		"by hand": cold.OnErrorResumeNext(func(error) source { return cold }).OnErrorResumeNext(func(error) source { return cold }),
	}
}

func TestCacheGivesARetryARealCall(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var runs atomic.Int32
		single, stream := r.define("K").WithCacheKey(sameCacheKey), r.defineStream("S").WithCacheKey(sameCacheKey)
		for _, call := range []func() source{
			func() source { return single.ToObservable(failsTwice(&runs)) },
			func() source { return stream.ToObservable(sequence(failsTwice(&runs))) },
		} {
			for name, retried := range retryForms(r, call) {
				runs.Store(0)
				ctx := request.NewScope(r.Context())
				for _, o := range []source{retried, call()} {
					v, err := o.Single(ctx)
					require.NoError(r, err, name)
					assert.Equal(r, "ok", v)
				}
				assert.EqualValues(r, 3, runs.Load(), name)
			}
		}
	})
}

func TestCacheStillSharesValuesWithARetryAndErrorsWithinIt(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		good, bad := r.define("Good").WithCacheKey(sameCacheKey), r.define("Bad").WithCacheKey(sameCacheKey)
		ctx := request.NewScope(r.Context())
		_, err := observable.FromFunc(func(ctx context.Context) (string, error) {
			_, _ = good.Execute(ctx, answer("v"))
			_, _ = bad.Execute(ctx, fail(errBoom))
			return bad.Execute(ctx, answer("unused"))
		}).Retry(2).Single(ctx)
		require.ErrorIs(r, err, errBoom)
		_, err = bad.Execute(ctx, answer("unused"))
		require.ErrorIs(r, err, errBoom)
		assert.EqualValues(r, 1, r.metrics("Good").Health.Calls)
		assert.EqualValues(r, 3, r.metrics("Bad").Health.Calls)
	})
}

func TestCollapserCacheGivesARetryARealCall(t *testing.T) {
	var runs atomic.Int32
	eachBatchWay(t, func(ctx context.Context, keys []int) (map[int]string, error) {
		switch runs.Add(1) {
		case 1:
			return nil, errBoom
		case 2:
			return map[int]string{}, nil
		}
		return spellKeys(ctx, keys)
	}, func(b *batchRig) {
		c := b.collapser().WithCacheKey(strconv.Itoa)
		for name, retried := range retryForms(b.rig, func() source { return c.ToObservable(1) }) {
			runs.Store(0)
			ctx := request.NewScope(b.Context())
			_, err := retried.Single(ctx)
			require.NoError(b, err, name)
			assert.Equal(b, []string{"v1"}, b.answers(b.ask(ctx, c, 1)))
			assert.EqualValues(b, 3, runs.Load(), name)
		}
	})
}
