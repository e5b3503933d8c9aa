package behavior

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

type (
	intCollapser = hystrix.Collapser[int, string]
	batchFunc    = func(context.Context, []int) (map[int]string, error)
)

// A batchRig has a batch command named "Batch", and a request scope.
type batchRig struct {
	*rig
	ctx   context.Context
	batch *hystrix.Command[[]int, map[int]string]

	sentMu sync.Mutex
	sent   [][]int
}

// eachBatchWay is eachWay for collapsers whose batches are answered by run.
func eachBatchWay(t *testing.T, run batchFunc, test func(*batchRig)) {
	eachWay(t, func(r *rig) {
		b := &batchRig{rig: r, ctx: request.NewScope(r.Context())}
		b.batch = hystrix.NewCommand(r.reg, "Batch", func(ctx context.Context, keys []int) (map[int]string, error) {
			b.sentMu.Lock()
			b.sent = append(b.sent, slices.Clone(keys))
			b.sentMu.Unlock()
			return run(ctx, keys)
		}, r.options(nil)...)
		test(b)
	})
}

// spellKeys answers 1 with "v1".
func spellKeys(_ context.Context, keys []int) (map[int]string, error) {
	answers := map[int]string{}
	for _, k := range keys {
		answers[k] = "v" + strconv.Itoa(k)
	}
	return answers, nil
}

func spellKeysAfter(d time.Duration) batchFunc {
	return func(ctx context.Context, keys []int) (map[int]string, error) {
		if _, err := after(d, answer(""))(ctx); err != nil {
			return nil, err
		}
		return spellKeys(ctx, keys)
	}
}

func oddOrEven(k int) string { return strconv.Itoa(k % 2) }

func (b *batchRig) collapser(options ...command.Option) *intCollapser {
	return hystrix.NewCollapser(b.reg, "C", b.batch, options...)
}

type collapsedCall = func() (string, error)

// ask starts a call in the rig's mode, and returns a function that waits for it.
func (b *batchRig) ask(ctx context.Context, c *intCollapser, key int) collapsedCall {
	var v string
	var err error
	var running sync.WaitGroup
	running.Go(func() {
		switch b.mode {
		case "Execute":
			v, err = c.Execute(ctx, key)
		case "Queue":
			v, err = c.Queue(ctx, key).Get(context.Background())
		case "Observe":
			v, err = c.Observe(ctx, key).Single(context.Background())
		default:
			v, err = c.ToObservable(key).Single(ctx)
		}
	})
	synctest.Wait()
	return func() (string, error) {
		running.Wait()
		return v, err
	}
}

func (b *batchRig) askAll(c *intCollapser, keys ...int) (calls []collapsedCall) {
	for _, key := range keys {
		calls = append(calls, b.ask(b.ctx, c, key))
	}
	return calls
}

func (b *batchRig) answers(calls ...collapsedCall) (values []string) {
	b.Helper()
	for _, call := range calls {
		values = append(values, cacheAnswer(b.rig, call))
	}
	return values
}

func (b *batchRig) failure(call collapsedCall) error {
	b.Helper()
	v, err := call()
	require.Error(b, err)
	assert.Empty(b, v)
	return err
}

func (b *batchRig) wantSent(want ...[]int) {
	b.Helper()
	synctest.Wait()
	b.sentMu.Lock()
	defer b.sentMu.Unlock()
	assert.ElementsMatch(b, want, b.sent)
}

func TestCollapserMakesOneBatchOfAWindow(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c := b.collapser()
		first := b.ask(b.ctx, c, 3)
		time.Sleep(9 * ms)
		second := b.ask(b.ctx, c, 1)
		assert.Equal(b, ms, took(func() { assert.Equal(b, []string{"v3", "v1"}, b.answers(first, second)) }))
		b.wantEvents("SUCCESS, COLLAPSED")
		assert.Equal(b, 2, b.last().Collapsed)

		time.Sleep(3 * ms)
		assert.Equal(b, 10*ms, took(func() { b.answers(b.ask(b.ctx, c, 3)) }), "a window opens with its first key")
		b.wantSent([]int{3, 1}, []int{3})
	})
}

func TestCollapserSendsAFullBatchAtOnce(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		calls := b.askAll(b.collapser(command.MaxBatch(2)), 1, 1, 2, 3, 4, 5)
		assert.Zero(b, took(func() { b.answers(calls[:5]...) }))
		assert.Equal(b, 10*ms, took(func() { b.answers(calls[5]) }))
		b.wantSent([]int{1, 2}, []int{3, 4}, []int{5})
	})
}

func TestCollapserDuplicateKeysShareAPlace(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		assert.Equal(b, []string{"v1", "v1", "v2"}, b.answers(b.askAll(b.collapser(command.CacheEnabled(false)), 1, 1, 2)...))
		b.wantSent([]int{1, 2})
	})
}

func TestCollapserDropsAnUnsentKeyWhoseCallersHaveAllLeft(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c, leaving := b.collapser(command.MaxBatch(5)), leavingAfter(b.ctx, 2*ms)
		var left []collapsedCall
		for _, key := range []int{1, 1, 2, 3, 4} {
			left = append(left, b.ask(leaving, c, key))
		}
		stayer := b.ask(b.ctx, c, 2)
		assert.Equal(b, 2*ms, took(func() {
			for _, call := range left {
				assert.ErrorIs(b, b.failure(call), context.Canceled)
			}
		}))
		assert.Equal(b, []string{"v2", "v5", "v4"}, b.answers(stayer, b.ask(b.ctx, c, 5), b.ask(b.ctx, c, 4)))
		b.wantSent([]int{2, 5, 4})
	})
}

func TestCollapserSendsNothingIfEveryoneLeavesFirst(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c, leaving := b.collapser(), leavingAfter(b.ctx, 2*ms)
		assert.ErrorIs(b, b.failure(b.ask(leaving, c, 1)), context.Canceled)
		assert.ErrorIs(b, b.failure(b.ask(leaving, b.collapser(command.MaxBatch(1)), 2)), context.Canceled)
		time.Sleep(time.Second)
		b.wantSent()
	})
}

func TestCollapserCancelsASentBatchOnlyWhenEveryoneHasLeft(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(100*ms), func(b *batchRig) {
		c := b.collapser()
		impatient, cancel := context.WithTimeout(b.ctx, 20*ms)
		defer cancel()
		first, second := b.ask(impatient, c, 1), b.ask(b.ctx, c, 2)
		assert.ErrorIs(b, b.failure(first), context.DeadlineExceeded)
		assert.Equal(b, []string{"v2"}, b.answers(second))

		b.ask(leavingAfter(b.ctx, 20*ms), c, 1)
		_ = b.failure(b.ask(leavingAfter(b.ctx, 40*ms), c, 2))
		synctest.Wait()
		b.wantEvents("CANCELLED, COLLAPSED")
		assert.Equal(b, 30*ms, b.last().Total)
		assert.Zero(b, b.metrics("Batch").Running)
		assert.Zero(b, b.metrics("Batch").Health.Errors)
	})
}

func TestH3DeadlinesDoNotHideAHungBatchCommand(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(time.Hour), func(b *batchRig) {
		c := b.collapser()
		for key := range 20 {
			assert.ErrorIs(b, b.failure(b.ask(b.deadlineAfter(400*ms), c, key)), context.DeadlineExceeded)
			synctest.Wait()
			b.wantEvents("CANCELLED, COLLAPSED")
		}
		assert.Equal(b, 20, b.metrics("Batch").Health.Unanswered)
		assert.ErrorIs(b, b.failure(b.ask(b.deadlineAfter(400*ms), c, 20)), breaker.ErrOpen)
	})
}

func TestCollapserDiscardsTheAnswersOfCallersWhoLeft(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(100*ms), func(b *batchRig) {
		discarded := make(chan map[int]string, 2)
		b.batch = b.batch.WithDiscard(func(answers map[int]string) { discarded <- answers })
		c, leaving := b.collapser(), leavingAfter(b.ctx, 50*ms)
		b.ask(leaving, c, 1)
		b.ask(leaving, c, 2)
		b.answers(b.ask(b.ctx, c, 2))
		synctest.Wait()
		require.Len(b, discarded, 1)
		assert.Equal(b, map[int]string{1: "v1"}, <-discarded)
	})
}

func TestCollapserKeyWithNoAnswerFailsAlone(t *testing.T) {
	reply := func(_ context.Context, keys []int) (map[int]string, error) {
		clear(keys) // the slice is the function's own
		return map[int]string{3: "v3", 1: "", 9: "not asked for"}, nil
	}
	eachBatchWay(t, reply, func(b *batchRig) {
		calls := b.askAll(b.collapser(), 1, 2, 3)
		assert.Equal(b, []string{"", "v3"}, b.answers(calls[0], calls[2]))
		err := b.failure(calls[1])
		assert.ErrorIs(b, err, command.ErrNoAnswer)
		assert.EqualError(b, err, `hystrix: collapser "C", key "2": the batch has no answer`)
		assert.Zero(b, b.metrics("Batch").Health.Errors)
	})
}

func TestCollapserKeyErrorOrPanicFailsAlone(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		panicAt := func(bad, key int) {
			if key == bad {
				panic("bad key")
			}
		}
		c := b.collapser().WithKeyError(func(key int, v string) error {
			if panicAt(3, key); v == "v2" {
				return errBoom
			}
			return nil
		}).WithShard(func(key int) string {
			panicAt(4, key)
			return ""
		}).WithCacheKey(func(key int) string {
			panicAt(5, key)
			return strconv.Itoa(key)
		})
		calls := b.askAll(c, 1, 2, 3, 4, 5)
		assert.Equal(b, []string{"v1"}, b.answers(calls[0]))
		assert.Same(b, errBoom, b.failure(calls[1]))
		for _, call := range calls[2:] {
			assert.ErrorAs(b, b.failure(call), new(*observable.PanicError))
		}
		b.wantSent([]int{1, 2, 3})
		assert.Zero(b, b.metrics("Batch").Health.Errors)
	})
}

func TestCollapserOneShardsFailureSparesTheRest(t *testing.T) {
	oddFails := func(ctx context.Context, keys []int) (map[int]string, error) {
		if keys[0]%2 == 1 {
			time.Sleep(50 * ms)
			return nil, errBoom
		}
		return spellKeysAfter(100*ms)(ctx, keys)
	}
	eachBatchWay(t, oddFails, func(b *batchRig) {
		calls := b.askAll(b.collapser().WithShard(oddOrEven), 1, 2, 3, 4)
		assert.Equal(b, 60*ms, took(func() { assert.ErrorIs(b, b.failure(calls[0]), errBoom) }))
		assert.ErrorAs(b, b.failure(calls[2]), new(*command.Error))
		assert.Equal(b, 50*ms, took(func() { assert.Equal(b, []string{"v2", "v4"}, b.answers(calls[1], calls[3])) }))
		b.wantSent([]int{1, 3}, []int{2, 4})
	})
}

func TestCollapserShardsShareAWindowAndAreCancelledApart(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(100*ms), func(b *batchRig) {
		c := b.collapser(command.MaxBatch(3)).WithShard(oddOrEven)
		b.ask(leavingAfter(b.ctx, 5*ms), c, 1)
		calls := b.askAll(c, 2, 4)
		b.wantSent([]int{1}, []int{2, 4})
		assert.Equal(b, []string{"v2", "v4"}, b.answers(calls...))
		assert.Equal(b, "CANCELLED, COLLAPSED", b.finished()[0].Events.String())
	})
}

func TestCollapserBatchPanicEndsEveryWaiterAndFreesTheSlot(t *testing.T) {
	log := captureLog(t)
	broken := func(ctx context.Context, keys []int) (map[int]string, error) {
		switch keys[0] {
		case 1:
			panic("the batch broke")
		case 2:
			runtime.Goexit()
		}
		return spellKeys(ctx, keys)
	}
	eachBatchWay(t, broken, func(b *batchRig) {
		require.NoError(b, b.reg.Update("Batch", command.MaxConcurrent(1)))
		c := b.collapser()
		for _, keys := range [][]int{{1, 5, 5}, {2, 6}} {
			for _, call := range b.askAll(c, keys...) {
				var panicked *observable.PanicError
				require.ErrorAs(b, b.failure(call), &panicked)
				assert.Contains(b, string(panicked.Stack), "collapser_test.go")
			}
		}
		assert.Equal(b, []string{"v3"}, b.answers(b.ask(b.ctx, c, 3)))
		assert.Contains(b, log(), "the batch broke")
	})
}

type collapserUser struct{}

// whoAsks answers with the user and the request log that the batch's context has.
func whoAsks(ctx context.Context, keys []int) (map[int]string, error) {
	answers := map[int]string{}
	for _, k := range keys {
		answers[k] = fmt.Sprint(ctx.Value(collapserUser{}), " ", request.LogOf(ctx))
	}
	return answers, nil
}

func asCollapserUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, collapserUser{}, name)
}

func TestCollapserBatchesEachRequestApartWithItsValues(t *testing.T) {
	eachBatchWay(t, whoAsks, func(b *batchRig) {
		c := b.collapser()
		b.ask(leavingAfter(asCollapserUser(b.ctx, "left early"), ms), c, 9)
		ada, bob := asCollapserUser(b.ctx, "ada"), asCollapserUser(request.NewScope(b.Context()), "bob")
		const log = " Batch[COLLAPSED, PENDING][0ms]"
		assert.Equal(b, []string{"ada" + log, "bob" + log, "ada" + log}, b.answers(b.ask(ada, c, 1), b.ask(bob, c, 1), b.ask(ada, c, 2)))
		b.wantSent([]int{1, 2}, []int{1})
		assert.Equal(b, "Batch[SUCCESS, COLLAPSED][0ms]", request.LogOf(bob).String())
	})
}

func TestCollapserGlobalAndScopelessBatchesHaveNoCallersValues(t *testing.T) {
	eachBatchWay(t, whoAsks, func(b *batchRig) {
		c, nobody := b.collapser(), []string{"<nil> ", "<nil> "}
		ada, bob := asCollapserUser(b.Context(), "ada"), asCollapserUser(b.Context(), "bob")
		assert.Equal(b, nobody, b.answers(b.ask(ada, c, 1), b.ask(bob, c, 2)))

		require.NoError(b, b.reg.UpdateCollapser("C", command.AcrossRequests(true)))
		assert.Equal(b, nobody, b.answers(b.ask(request.NewScope(ada), c, 3), b.ask(request.NewScope(bob), c, 4)))
		require.NoError(b, b.reg.UpdateCollapser("C", command.MaxBatch(1)))
		assert.Equal(b, nobody[:1], b.answers(b.ask(request.NewScope(ada), c, 5)), "not even if one caller fills it")
		b.wantSent([]int{1, 2}, []int{3, 4}, []int{5})
	})
}

func TestCollapserGlobalBatchStandsOnceInEachCallersLog(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(time.Hour), func(b *batchRig) {
		c := b.collapser(command.AcrossRequests(true))
		other, dropped := request.NewScope(b.Context()), request.NewScope(b.Context())
		b.ask(leavingAfter(dropped, ms), c, 3)
		calls := append(b.askAll(c, 1, 2), b.ask(other, c, 1))
		time.Sleep(30 * ms)
		assert.Equal(b, "Batch[COLLAPSED, PENDING][20ms]", request.LogOf(other).String())
		assert.ErrorIs(b, b.failure(calls[2]), command.ErrTimeout)
		assert.Equal(b, b.finished(), request.LogOf(b.ctx).Calls)
		assert.Equal(b, b.finished(), request.LogOf(other).Calls)
		assert.Empty(b, request.LogOf(dropped).Calls)

		require.NoError(b, b.reg.Update("Batch", command.LogEnabled(false)))
		_ = b.failure(b.ask(dropped, c, 1))
		assert.Empty(b, request.LogOf(dropped).Calls)
	})
}

func TestCollapserCacheSparesLaterBatches(t *testing.T) {
	for _, global := range []bool{false, true} {
		eachBatchWay(t, spellKeysAfter(100*ms), func(b *batchRig) {
			plain := b.collapser(command.AcrossRequests(global))
			c := plain.WithCacheKey(strconv.Itoa)
			b.ask(leavingAfter(b.ctx, 50*ms), c, 1)
			b.ask(b.ctx, plain, 2)
			time.Sleep(20 * ms)
			assert.Equal(b, 90*ms, took(func() { assert.Equal(b, []string{"v1"}, b.answers(b.ask(b.ctx, c, 1))) }), "in flight")
			assert.Zero(b, took(func() { assert.Equal(b, []string{"v1"}, b.answers(b.ask(b.ctx, c, 1))) }), "finished")
			b.wantSent([]int{1, 2})

			b.answers(b.ask(request.NewScope(b.Context()), c, 1))
			b.answers(b.ask(b.Context(), c, 1))
			c.ClearCache(b.ctx, 1)
			b.answers(b.ask(b.ctx, c, 1))
			require.NoError(b, b.reg.Set("hystrix.collapser.C.requestCache.enabled", "false"))
			b.answers(b.ask(b.ctx, c, 1))
			b.wantSent([]int{1, 2}, []int{1}, []int{1}, []int{1}, []int{1})
		})
	}
}

func TestCollapserCacheKeepsErrorsButNotWhatWasLeft(t *testing.T) {
	eachBatchWay(t, spellKeysAfter(time.Hour), func(b *batchRig) {
		c := b.collapser().WithCacheKey(strconv.Itoa)
		_ = b.failure(b.ask(leavingAfter(b.ctx, 5*ms), c, 1))
		_ = b.failure(b.ask(leavingAfter(b.ctx, 50*ms), c, 1))
		err := b.failure(b.ask(b.ctx, c, 1))
		assert.ErrorIs(b, err, command.ErrTimeout)
		assert.Same(b, err, b.failure(b.ask(b.ctx, c, 1)))
		b.wantSent([]int{1}, []int{1})
	})
}

func TestCollapserCalledFromItsOwnBatchDoesNotWaitOnItself(t *testing.T) {
	for _, global := range []bool{false, true} {
		failsInCompany := func(ctx context.Context, keys []int) (map[int]string, error) {
			if len(keys) > 1 {
				return nil, errBoom
			}
			return spellKeys(ctx, keys)
		}
		eachBatchWay(t, failsInCompany, func(b *batchRig) {
			var c *intCollapser
			b.batch = b.batch.WithFallback(func(ctx context.Context, keys []int, _ error) (answers map[int]string, err error) {
				answers = map[int]string{}
				for _, key := range keys {
					answers[key], err = c.Execute(ctx, key)
				}
				return answers, err
			})
			c = b.collapser(command.AcrossRequests(global)).WithCacheKey(strconv.Itoa)
			assert.Equal(b, 30*ms, took(func() { assert.Equal(b, []string{"v1", "v2"}, b.answers(b.askAll(c, 1, 2)...)) }))
			b.wantSent([]int{1, 2}, []int{1}, []int{2})
		})
	}
}

func TestCollapserBatchBypassesACachedRunThatWaitsForIt(t *testing.T) {
	eachBatchWay(t, func(context.Context, []int) (map[int]string, error) { return nil, errBoom }, func(b *batchRig) {
		outer := b.define("Outer").WithCacheKey(sameCacheKey)
		b.batch = b.batch.WithFallback(func(ctx context.Context, _ []int, _ error) (map[int]string, error) {
			v, err := outer.Execute(ctx, answer("bypassed"))
			return map[int]string{1: v, 2: v}, err
		})
		c := b.collapser()
		b.ask(b.ctx, c, 1) // so that the batch doesn't have Outer's context
		assert.Equal(b, "bypassed", cacheValue(b.rig, b.ctx, outer, func(ctx context.Context) (string, error) { return c.Execute(ctx, 2) }))
	})
}

func TestCollapserRefusesAKeyThatNoMapCouldAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		c := hystrix.NewCollapser(reg, "C", hystrix.NewCommand(reg, "Batch", func(_ context.Context, keys []any) (map[any]int, error) {
			return map[any]int{nil: len(keys)}, nil
		}))
		good := c.Queue(t.Context(), nil)
		for _, key := range []any{math.NaN(), []int{1}, [2]any{math.NaN(), func() {}}} {
			_, err := c.Execute(t.Context(), key)
			assert.True(t, command.IsBadRequest(err), "%v", err)
			assert.ErrorContains(t, err, "can't be looked up in a map")
		}
		keys, err := good.Get(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 1, keys)
	})
}

func TestCollapserIsColdHotAndAttachedAsACommandIs(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		c := b.collapser(command.MaxBatch(3))
		cold, hot := c.ToObservable(1), c.Observe(b.ctx, 2)
		c.Queue(b.ctx, 3)
		assert.Zero(b, took(func() { _, _ = c.Execute(b.ctx, 4) }), "2 and 3 are in the batch by now")
		for _, o := range []source{hot, hot, cold, cold} {
			_, err := o.Single(b.ctx)
			require.NoError(b, err)
		}
		b.wantSent([]int{2, 3, 4}, []int{1}, []int{1})
	})
}

func TestCollapserHasNoGoroutineForACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers, slack = 200, 10 // the count is the whole process's
		reg := command.NewRegistry()
		c := hystrix.NewCollapser(reg, "C", hystrix.NewCommand(reg, "Batch", spellKeys)).WithCacheKey(strconv.Itoa)
		ctx, idle := request.NewScope(t.Context()), runtime.NumGoroutine()
		var calls sync.WaitGroup
		for key := range callers {
			calls.Go(func() { _, _ = c.Execute(ctx, key) })
		}
		synctest.Wait()
		assert.Less(t, runtime.NumGoroutine(), idle+callers+slack)
		calls.Wait()
	})
}
