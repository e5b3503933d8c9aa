package behavior

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// cachedRange returns a cached stream of n values, which calls made before each.
func cachedRange(n int, made func(int)) observable.Observable[int] {
	return hystrix.NewObservableCommand(command.NewRegistry(), "K", func(n int) observable.Observable[int] {
		return observable.Map(observable.Range(0, n), func(v int) int {
			made(v)
			return v
		})
	}, command.Isolation(command.Semaphore)).WithCacheKey(sameCacheKey).ToObservable(n)
}

// countInOrder counts o's values while they are 0, 1, 2 and so on, and calls atFirst in the first's callback.
func countInOrder(ctx context.Context, o observable.Observable[int], atFirst func()) (n int, err error) {
	err = o.Run(ctx, func(v int) bool {
		if n == 0 {
			atFirst()
		}
		n++
		return v == n-1
	})
	return n, err
}

// askTwice asks for a long stream, and again from the first value's callback. The stream
// pauses until the second call has joined it.
func askTwice(t *testing.T, length int) (outer int, err error) {
	joined := make(chan struct{})
	cold := cachedRange(length, func(v int) {
		if v == 1 {
			<-joined
		}
	})
	ctx, cancel := context.WithTimeout(request.NewScope(t.Context()), time.Hour)
	defer cancel()
	return countInOrder(ctx, cold, func() {
		inner, err := countInOrder(ctx, cold, func() { close(joined) })
		require.NoError(t, err)
		assert.Equal(t, length, inner)
	})
}

func TestCacheLongStreamsSubscriberMayAskForTheSameKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Zero(t, took(func() {
			outer, err := askTwice(t, 70_000)
			require.NoError(t, err)
			assert.Equal(t, 70_000, outer)
		}))
	})
}

func TestS5ACachedStreamWaitsForItsOnlySubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made atomic.Int64
		cold := cachedRange(70_000, func(int) { made.Add(1) })
		n, err := countInOrder(request.NewScope(t.Context()), cold, func() {
			time.Sleep(time.Hour)
			assert.InDelta(t, 1<<16, made.Load(), 2)
		})
		require.NoError(t, err)
		assert.Equal(t, 70_000, n)
	})
}
