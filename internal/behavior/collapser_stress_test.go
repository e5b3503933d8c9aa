package behavior

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// Callers in a few scopes ask a cached command, a cached stream and a collapser for
// a few keys. Times are whole milliseconds, so that leaving, clearing, sending and
// answering keep falling on one instant, and race. No timer is set to zero: two
// of those at once, in a bubble, crash the race detector of Go 1.26.
func TestCacheAndCollapserUnderStress(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { stressSharing(t, seed) })
		})
	}
}

func stressSharing(t *testing.T, seed uint64) {
	const callers, rounds, maxBatch, failing = 24, 40, 4, 0
	reg, global := command.NewRegistry(), seed&2 != 0
	options := []command.Option{
		command.Isolation([]command.Strategy{command.Goroutine, command.Semaphore}[seed&1]),
		command.MaxConcurrent(10 * callers), command.BreakerEnabled(false),
	}
	batch := hystrix.NewCommand(reg, "Batch", func(ctx context.Context, keys []int) (map[int]string, error) {
		assert.LessOrEqual(t, len(keys), maxBatch)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(keys))), len(keys))
		answers := map[int]string{}
		for _, key := range keys {
			if key != failing {
				answers[key] = fmt.Sprint(ctx.Value(collapserUser{}), " ", key)
			}
		}
		if keys[0]%3 == 0 {
			return answers, nil
		}
		_, err := after(time.Duration(keys[0]%3)*ms, answer(""))(ctx)
		return answers, err
	}, options...)
	collapser := hystrix.NewCollapser(reg, "C", batch, command.BatchWindow(2*ms), command.MaxBatch(maxBatch), command.AcrossRequests(global)).
		WithShard(oddOrEven)
	cachedCollapser := collapser.WithCacheKey(strconv.Itoa)
	cached := hystrix.NewCommand(reg, "Cached", cachedCollapser.Execute, options...).WithCacheKey(strconv.Itoa)
	stream := hystrix.NewObservableCommand(reg, "Stream", func(key int) source {
		return observable.Concat(cached.ToObservable(key), collapser.ToObservable(key))
	}, options...).WithCacheKey(strconv.Itoa)

	var answered atomic.Int64
	ask := func(scope context.Context, random *rand.Rand) {
		ctx, cancel := context.WithCancel(scope)
		defer cancel()
		switch patience := random.IntN(10); {
		case patience == 0:
			go cancel()
		case patience < 5:
			defer time.AfterFunc(time.Duration(patience)*ms, cancel).Stop()
		}
		key := random.IntN(8)
		user := scope.Value(collapserUser{})
		if global {
			user = nil
		}
		want := []string{fmt.Sprint(user, " ", key)}
		var o source
		switch random.IntN(5) {
		case 0:
			o = collapser.ToObservable(key)
		case 1:
			o = cachedCollapser.Observe(ctx, key)
		case 2:
			o = cached.ToObservable(key)
		case 3:
			o = stream.ToObservable(key).Take(1)
		default:
			o, want = stream.ToObservable(key), append(want, want...)
		}
		got, err := o.ToSlice(ctx)
		switch {
		case errors.Is(err, context.Canceled):
			assert.Error(t, ctx.Err(), "another caller's leaving reached this one: %v", err)
		case key == failing:
			assert.ErrorIs(t, err, command.ErrNoAnswer)
		case assert.NoError(t, err):
			assert.Equal(t, want, got)
			answered.Add(1)
		}
		switch n := random.IntN(64); {
		case n == 0:
			_ = request.LogOf(scope)
		case n < 32:
			cachedCollapser.ClearCache(scope, key)
			cached.ClearCache(scope, key)
			stream.ClearCache(scope, key)
		}
	}

	var scopes []context.Context
	for _, user := range []string{"ada", "bob", "cy"} {
		scopes = append(scopes, request.NewScope(asCollapserUser(t.Context(), user)))
	}
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for range rounds {
				ask(scopes[i%len(scopes)], random)
			}
		})
	}
	running.Wait()
	synctest.Wait() // no time passes: whatever was left has stopped by now

	assert.Greater(t, answered.Load(), int64(callers*rounds/3))
	snapshot := reg.Snapshot()
	assert.Zero(t, snapshot.Collapsers[0].Waiting)
	assert.Equal(t, snapshot.Collapsers[0].Total.Batches, snapshot.Commands[0].Total.Calls)
	for _, c := range snapshot.Commands {
		assert.Zero(t, c.Running, c.Name)
	}
	for _, scope := range scopes {
		assert.NotContains(t, request.LogOf(scope).String(), "PENDING")
	}
}
