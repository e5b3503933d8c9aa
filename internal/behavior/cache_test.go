package behavior

import (
	"context"
	"errors"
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
	"github.com/rxhystrix/hystrix/subject"
)

func sameCacheKey[In any](In) string { return "x" }

// cacheAnswer waits for a call that must give a value.
func cacheAnswer(r *rig, wait func() (string, error)) string {
	r.Helper()
	v, err := wait()
	require.NoError(r, err)
	return v
}

func cacheValue(r *rig, ctx context.Context, c *single, s script) string { //nolint:revive // the rig comes first, as a *testing.T does
	r.Helper()
	return cacheAnswer(r, r.start(ctx, c, s))
}

// leavingAfter is ctx for a caller who leaves after d.
func leavingAfter(ctx context.Context, d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	time.AfterFunc(d, cancel)
	return ctx
}

func TestCacheSharesOneRunInFlightAndFinished(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.define("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		first := r.start(ctx, c, after(100*ms, answer("first")))
		assert.Equal(r, 100*ms, took(func() { assert.Equal(r, "first", cacheValue(r, ctx, c, answer("in flight"))) }))
		assert.Equal(r, "first", cacheAnswer(r, first))
		assert.Zero(r, took(func() { assert.Equal(r, "first", cacheValue(r, ctx, c, answer("finished"))) }))
		r.wantEvents("SUCCESS, RESPONSE_FROM_CACHE")
		assert.False(r, r.last().Ran)
	})
}

func TestCacheSharesErrorsFallbacksAndPanics(t *testing.T) {
	captureLog(t)
	eachWay(t, func(r *rig) {
		for name, s := range map[string]script{
			"failure": fail(errBoom), "bad request": fail(command.BadRequest(errBoom)), "timeout": hang,
			"panic": func(context.Context) (string, error) { panic("oh") },
		} {
			c, ctx := r.define(name).WithCacheKey(sameCacheKey), request.NewScope(r.Context())
			_, first := r.call(ctx, c, s)
			_, again := r.call(ctx, c, answer("ok"))
			require.Error(r, first, name)
			assert.Same(r, first, again, name)
		}
		c, ctx := r.guarded("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		assert.Equal(r, "fallback", cacheValue(r, ctx, c, fail(errBoom)))
		assert.Equal(r, "fallback", cacheValue(r, ctx, c, answer("ok")))
		r.wantEvents("FAILURE, FALLBACK_SUCCESS, RESPONSE_FROM_CACHE")
	})
}

func TestCacheHitTakesNoSlotAndCountsOnlyAsAHit(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(1), command.VolumeThreshold(2)).WithCacheKey(sameCacheKey)
		ctx := request.NewScope(r.Context())
		r.start(ctx, c, after(100*ms, fail(errBoom)))
		r.start(leavingAfter(ctx, 10*ms), c, answer("leaves"))
		for range 5 {
			assert.Equal(r, "fallback", cacheValue(r, ctx, c, answer("ok")))
		}
		synctest.Wait()

		m := r.metrics("K")
		assert.EqualValues(r, 1, m.Health.Calls)
		assert.EqualValues(r, 7, m.Total.Calls)
		want := m.Total.Events
		clear(want[:])
		want[command.EventFailure], want[command.EventFallbackSuccess], want[command.EventFromCache] = 1, 1, 6
		assert.Equal(r, want, m.Total.Events)
	})
}

func TestCacheOneCallerLeavingDoesNotDisturbTheOthers(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.guarded("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		impatient, cancel := context.WithTimeout(ctx, 10*ms)
		defer cancel()
		origin := r.start(impatient, c, after(100*ms, answer("first")))
		quitter := r.start(leavingAfter(ctx, 20*ms), c, answer("second"))
		stayer := r.start(ctx, c, answer("third"))

		assert.Equal(r, 10*ms, took(func() {
			_, err := origin()
			assert.ErrorIs(r, err, context.DeadlineExceeded)
		}))
		_, err := quitter()
		assert.ErrorIs(r, err, context.Canceled)
		r.wantEvents("RESPONSE_FROM_CACHE, CANCELLED")
		assert.Equal(r, "first", cacheAnswer(r, stayer))
		assert.Equal(r, "first", cacheValue(r, ctx, c, answer("fourth")))
	})
}

func TestCacheStopsTheWorkAndKeepsNothingWhenAllHaveLeft(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.guarded("K", command.MaxConcurrent(1)).WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		stopped := make(chan struct{})
		r.start(leavingAfter(ctx, 10*ms), c, func(ctx context.Context) (string, error) {
			defer close(stopped)
			return hang(ctx)
		})
		r.start(leavingAfter(ctx, 30*ms), c, answer("unused"))
		assert.Equal(r, 30*ms, took(func() { <-stopped }))
		synctest.Wait()
		assert.Zero(r, r.metrics("K").Health.Calls)
		assert.Equal(r, "anew", cacheValue(r, ctx, c, answer("anew")))
	})
}

func TestCacheDiscardsAResultThatComesAfterAllHaveLeft(t *testing.T) {
	eachWay(t, func(r *rig) {
		discarded := make(chan string, 2)
		c := r.define("K").WithCacheKey(sameCacheKey).WithDiscard(func(v string) { discarded <- v })
		ctx := request.NewScope(r.Context())
		assert.Equal(r, 10*ms, took(func() { _, _ = r.call(leavingAfter(ctx, 10*ms), c, deafFor(100*ms, answer("late"))) }))
		assert.Equal(r, "anew", cacheValue(r, ctx, c, answer("anew")))
		time.Sleep(time.Second)
		assert.Equal(r, "anew", cacheValue(r, ctx, c, answer("again")), "the late run must not replace the entry")
		require.Len(r, discarded, 1)
		assert.Equal(r, "late", <-discarded)
	})
}

func TestCacheJudgesALoneCallersDeadlineAsAnUncachedCallDoes(t *testing.T) {
	eachWay(t, func(r *rig) {
		for _, deadline := range []time.Duration{100 * ms, 400 * ms} {
			var reports []command.Report
			var errorCounts []int
			for _, c := range []*single{r.guarded("plain"), r.guarded("cached").WithCacheKey(sameCacheKey)} {
				_, err := r.call(request.NewScope(r.deadlineAfter(deadline)), c, hang)
				require.ErrorIs(r, err, context.DeadlineExceeded)
				synctest.Wait()
				report := r.last()
				errorCounts = append(errorCounts, r.metrics(report.Command).Health.Errors)
				report.Command, report.Group, report.Pool = "", "", ""
				reports = append(reports, report)
			}
			assert.Equal(r, reports[0], reports[1])
			assert.Equal(r, errorCounts[0], errorCounts[1])
		}
	})
}

func TestCacheEntryCanBeClearedEvenInFlight(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.define("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		stale := r.start(ctx, c, after(100*ms, answer("stale")))
		c.ClearCache(ctx, nil)
		assert.Equal(r, "fresh", cacheValue(r, ctx, c, answer("fresh")))
		assert.Equal(r, "stale", cacheAnswer(r, stale))
		assert.Equal(r, "fresh", cacheValue(r, ctx, c, answer("unused")))

		c.ClearCache(r.Context(), nil)
		r.define("K").ClearCache(ctx, nil)
		assert.Equal(r, "fresh", cacheValue(r, ctx, c, answer("unused")), "with no scope or no key there is nothing to clear")
		c.ClearCache(ctx, nil)
		assert.Equal(r, "newest", cacheValue(r, ctx, c, answer("newest")))
	})
}

func TestCacheIsBypassedFromInsideItsOwnEntry(t *testing.T) {
	eachWay(t, func(r *rig) {
		var c *single
		c = r.define("K").WithCacheKey(sameCacheKey).WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			return r.call(ctx, c, answer("from inside"))
		})
		ctx := request.NewScope(r.Context())
		assert.Zero(r, took(func() { assert.Equal(r, "from inside", cacheValue(r, ctx, c, fail(errBoom))) }))
		assert.Equal(r, "from inside", cacheValue(r, ctx, c, answer("unused")))
	})
}

func TestCacheEntriesThatAskForEachOtherDoNotDeadlock(t *testing.T) {
	eachWay(t, func(r *rig) {
		a, b := r.define("A").WithCacheKey(sameCacheKey), r.define("B").WithCacheKey(sameCacheKey)
		asking := func(other *single) script {
			return func(ctx context.Context) (string, error) { return r.call(ctx, other, answer("bypassed")) }
		}
		ctx := request.NewScope(r.Context())
		first, second := r.start(ctx, a, after(10*ms, asking(b))), r.start(ctx, b, after(20*ms, asking(a)))
		assert.Equal(r, 20*ms, took(func() {
			assert.Equal(r, "bypassed", cacheAnswer(r, first))
			assert.Equal(r, "bypassed", cacheAnswer(r, second))
		}))
	})
}

func TestCacheKeyNeverCrossesCommandsTypesOrRequests(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.define("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		assert.Equal(r, "a", cacheValue(r, ctx, c, answer("a")))
		assert.Equal(r, "b", cacheValue(r, ctx, r.define("K2").WithCacheKey(sameCacheKey), answer("b")))
		assert.Equal(r, "c", cacheValue(r, request.NewScope(r.Context()), c, answer("c")))
		assert.Equal(r, "d", cacheValue(r, request.NewScope(ctx), c, answer("d")), "an inner scope hides the outer")

		number := hystrix.NewCommand(r.reg, "K", func(context.Context, script) (int, error) { return 7, nil })
		n, err := number.WithCacheKey(sameCacheKey).Execute(ctx, nil)
		require.NoError(r, err)
		assert.Equal(r, 7, n)

		stream := hystrix.NewObservableCommand(r.reg, "K", func(script) source { return observable.Just("e") })
		values, err := stream.WithCacheKey(sameCacheKey).ToObservable(nil).ToSlice(ctx)
		require.NoError(r, err)
		assert.Equal(r, []string{"e"}, values)

		elsewhere := hystrix.NewCommand(command.NewRegistry(), "K", func(ctx context.Context, s script) (string, error) { return s(ctx) })
		assert.Equal(r, "f", cacheValue(r, ctx, elsewhere.WithCacheKey(sameCacheKey), answer("f")))
	})
}

func TestCacheWithNoScopeOrTurnedOffJustRuns(t *testing.T) {
	eachWay(t, func(r *rig) {
		for c, ctx := range map[*single]context.Context{
			r.define("no scope"):                         r.Context(),
			r.define("off", command.CacheEnabled(false)): request.NewScope(r.Context()),
		} {
			c = c.WithCacheKey(sameCacheKey)
			assert.Equal(r, "a", cacheValue(r, ctx, c, answer("a")))
			assert.Equal(r, "b", cacheValue(r, ctx, c, answer("b")))
		}
	})
}

func TestCacheRunHasItsFirstCallersValuesButNotItsDeadline(t *testing.T) {
	type user struct{}
	eachWay(t, func(r *rig) {
		ctx := context.WithValue(request.NewScope(r.deadlineAfter(10*ms)), user{}, "ada")
		assert.Equal(r, "ada", cacheValue(r, ctx, r.define("K").WithCacheKey(sameCacheKey), func(ctx context.Context) (string, error) {
			deadline, _ := ctx.Deadline()
			assert.Equal(r, time.Second, time.Until(deadline))
			return ctx.Value(user{}).(string), nil
		}))
	})
}

func TestCacheKeyPanicFailsTheCallAndIsLogged(t *testing.T) {
	log := captureLog(t)
	eachWay(t, func(r *rig) {
		c := r.define("K").WithCacheKey(func(script) string { panic("no key") })
		_, err := r.call(request.NewScope(r.Context()), c, answer("ok"))
		assert.ErrorAs(r, err, new(*observable.PanicError))
		assert.ErrorAs(r, err, new(*command.Error))
		assert.Zero(r, r.metrics("K").Health.Calls)
		assert.Contains(r, log(), "no key")
	})
}

func TestCacheGivesEveryCallerTheWholeStream(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c, ctx := r.guardedStream("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		c.Observe(leavingAfter(ctx, 50*ms), sequence(answer("a"), after(100*ms, answer("b")), fail(errBoom)))
		time.Sleep(10 * ms)
		for _, when := range []string{"midway", "after the end"} {
			values, err := r.collect(ctx, c, observable.Just("unused"))
			require.NoError(r, err)
			assert.Equal(r, []string{"a", "b", "f1", "f2"}, values, when)
		}
		c.ClearCache(ctx, source{})
		values, _ := r.collect(ctx, c, observable.Just("anew"))
		assert.Equal(r, []string{"anew"}, values)
	})
}

func TestCacheKeepsNoStreamThatWasCutShort(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, ctx := r.defineStream("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		values, err := c.ToObservable(sequence(answer("a"), hang)).Take(1).ToSlice(ctx)
		require.NoError(r, err)
		assert.Equal(r, []string{"a"}, values)
		r.wantEvents("EMIT, SUCCESS")
		synctest.Wait()
		assert.Zero(r, r.metrics("K").Running)
		assert.EqualValues(r, 1, r.metrics("K").Health.Calls)
		assert.Zero(r, r.metrics("K").Health.Errors)

		values, _ = c.ToObservable(observable.Just("b", "c")).ToSlice(ctx)
		assert.Equal(r, []string{"b", "c"}, values)
	})
}

func TestCacheSubscribersPanicLeavesTheOthersAlone(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c, ctx := r.defineStream("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		cold := c.ToObservable(sequence(after(10*ms, answer("a")), after(10*ms, answer("b"))))
		broken := cold.Subscribe(ctx, observable.Observer[string]{OnNext: func(string) { panic("mine") }, OnError: func(error) {}})
		values, err := cold.ToSlice(ctx)
		require.NoError(r, err)
		assert.Equal(r, []string{"a", "b"}, values)
		assert.ErrorAs(r, broken.Wait(), new(*observable.PanicError))
	})
}

func TestCacheSubscriptionIsAttachedToAHotSource(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		hot := subject.NewPublish[string]()
		future := r.defineStream("K").WithCacheKey(sameCacheKey).ToObservable(hot.Observable()).ToFuture(request.NewScope(r.Context()))
		hot.OnNext("a")
		hot.OnCompleted()
		v, err := future.Get(r.Context())
		require.NoError(r, err)
		assert.Equal(r, "a", v)
	})
}

func TestCacheFirstCallerCanLeaveBeforeTheRunIsAttached(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		neverAttached := observable.Relay(func(ctx context.Context, _ func(string) bool) error {
			_, err := hang(ctx)
			return err
		})
		c, ctx := r.defineStream("K").WithCacheKey(sameCacheKey), leavingAfter(request.NewScope(r.Context()), 10*ms)
		assert.Equal(r, 10*ms, took(func() {
			_, err := r.collect(ctx, c, neverAttached)
			assert.ErrorIs(r, err, context.Canceled)
		}))
	})
}

func TestCacheStreamTooLongToKeepIsWholeAndThenRunsAnew(t *testing.T) {
	const limit = 1 << 16
	for length, wantRuns := range map[int]int32{limit: 1, limit + 10: 2} {
		synctest.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			c := hystrix.NewObservableCommand(command.NewRegistry(), "K", func(n int) observable.Observable[int] {
				runs.Add(1)
				return observable.Range(0, n)
			}).WithCacheKey(sameCacheKey)
			ctx := request.NewScope(t.Context())
			for range 2 {
				want := 0
				require.NoError(t, c.ToObservable(length).Run(ctx, func(v int) bool {
					want++
					return v == want-1
				}))
				assert.Equal(t, length, want)
			}
			assert.Equal(t, wantRuns, runs.Load())
		})
	}
}

func TestCacheCallerWhoHasAlreadyLeftGetsNoHit(t *testing.T) {
	eachWay(t, func(r *rig) {
		c, ctx := r.define("K").WithCacheKey(sameCacheKey), request.NewScope(r.Context())
		cacheValue(r, ctx, c, answer("a"))
		gone, cancel := context.WithCancelCause(ctx)
		cancel(errors.New("gone"))
		_, err := r.call(gone, c, answer("b"))
		assert.ErrorIs(r, err, context.Canceled)
		assert.Equal(r, "a", cacheValue(r, ctx, c, answer("c")))
	})
}
