package behavior

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"strings"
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

const (
	keyIdleTime     = 10 * time.Minute // the default of EvictAfter
	timeoutProperty = ".execution.isolation.thread.timeoutInMilliseconds"
)

// A keyedInput says whose call it is, and what its function does.
type keyedInput struct {
	key string
	run script
}

// A keyFamily is a command with keys.
type keyFamily struct {
	*hystrix.Command[keyedInput, string]
	r *rig
}

func (r *rig) keyed(name string, options []command.Option, keyOptions ...command.KeyOption) keyFamily {
	run := func(ctx context.Context, in keyedInput) (string, error) { return in.run(ctx) }
	return keyFamily{hystrix.NewCommand(r.reg, name, run, r.options(options)...).
		WithKey(func(in keyedInput) string { return in.key }, keyOptions...), r}
}

// keyTemplate is keyed for a template named "other".
func (r *rig) keyTemplate(options []command.Option, keyOptions ...command.KeyOption) keyFamily {
	return r.keyed("other", append(options, command.Template()), keyOptions...)
}

func (f keyFamily) try(key string, s script) error {
	_, err := f.Execute(f.r.Context(), keyedInput{key, s})
	return err
}

// use makes one call, and returns the name under which it was reported.
func (f keyFamily) use(key string) string {
	f.r.Helper()
	require.NoError(f.r, f.try(key, answer("v")))
	return f.r.last().Command
}

// occupy makes a call that lasts until its lease is released, or the test ends.
func (f keyFamily) occupy(key string) *command.Lease {
	f.r.Helper()
	_, lease, err := f.Hold(f.r.Context(), keyedInput{key, answer("v")})
	require.NoError(f.r, err)
	f.r.Cleanup(func() { lease.Release(nil) })
	return lease
}

func (f keyFamily) timeoutOf(key string) time.Duration {
	f.r.Helper()
	return took(func() { assert.ErrorIs(f.r, f.try(key, hang), command.ErrTimeout) })
}

// limitOf counts the calls that a key can have at once.
func (f keyFamily) limitOf(key string) (n int) {
	f.r.Helper()
	synctest.Wait() // for functions that have timed out
	for ; n < 2000; n++ {
		_, lease, err := f.Hold(f.r.Context(), keyedInput{key, answer("v")})
		if err != nil {
			require.ErrorIs(f.r, err, command.ErrRejected)
			break
		}
		defer lease.Release(nil)
	}
	return n
}

// inWatchedPools is eachIsolation for a test of pools alone.
func inWatchedPools(t *testing.T, test func(*rig)) {
	eachIsolation(t, func(r *rig) {
		if r.pooled() {
			test(r)
		}
	})
}

func (r *rig) otherIsolation() command.Option {
	if r.pooled() {
		return command.Isolation(command.Semaphore)
	}
	return command.Isolation(command.Goroutine)
}

func optionsForKey(key string, options ...command.Option) command.KeyOption {
	return command.OptionsFor(func(k string) []command.Option {
		if k != key {
			return nil
		}
		return options
	})
}

func TestKeysHaveTheirOwnCircuitsAndMetrics(t *testing.T) {
	eachWay(t, func(r *rig) {
		var key string
		c := r.define("c", command.VolumeThreshold(2), command.Group("g")).WithKey(func(script) string { return key })
		key = "bad"
		for _, want := range []error{errBoom, errBoom, breaker.ErrOpen} {
			_, err := r.call(r.Context(), c, fail(errBoom))
			require.ErrorIs(r, err, want)
			assert.ErrorContains(r, err, `"c/bad"`)
		}
		for _, key = range []string{"good", "good", ""} {
			r.value(c, answer("v"))
		}
		assert.Equal(r, []string{"c", "c/bad", "c/good"}, r.reg.Commands())
		for name, calls := range map[string]int{"c": 1, "c/bad": 3, "c/good": 2} {
			m := r.metrics(name)
			assert.EqualValues(r, calls, m.Total.Calls, name)
			assert.Equal(r, "g", m.Group, name)
			assert.Equal(r, name == "c/bad", m.State == breaker.Open, name)
		}
	})
}

func TestKeysHaveTheirOwnLimits(t *testing.T) {
	for _, group := range []command.Option{{}, command.Group("g")} {
		eachIsolation(t, func(r *rig) {
			f := r.keyed("c", with(command.MaxConcurrent(2), group))
			f.occupy("a")
			f.occupy("a")
			assert.Zero(r, f.limitOf("a"))
			assert.Equal(r, 2, f.limitOf("b"))
			assert.Equal(r, 2, f.limitOf(""))
		})
	}
}

func TestKeysHaveTheirOwnRateLimits(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.RateLimit(1, 1)))
		f.use("a")
		assert.ErrorIs(r, f.try("a", answer("v")), command.ErrRateLimited)
		f.use("b")
	})
}

func TestKeysShareAPoolThatIsNamed(t *testing.T) {
	inWatchedPools(t, func(r *rig) {
		f := r.keyed("c", with(command.Pool("shared"), command.MaxConcurrent(3)), optionsForKey("vip", command.Pool("vip"), command.MaxConcurrent(5)))
		f.occupy("a")
		assert.Equal(r, 2, f.limitOf("b"))
		assert.Equal(r, "shared", r.last().Pool)
		assert.Equal(r, 5, f.limitOf("vip"))
		assert.Nil(r, r.reg.Pool("c/a"))
		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, 2, f.limitOf("b"), "the pool outlives its keys")
	})
}

func TestKeysSettingsGoByPrecedence(t *testing.T) {
	// Each level beats those before it, and gives its place in the list as the timeout and the limit.
	levels := []string{"built-in", "default property", "family's option", "family's Update", "family's property", "OptionsFor", "key's Update", "key's property"}
	for top, name := range levels {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				options := func(level int) []command.Option {
					if level > top {
						return nil
					}
					return with(command.Timeout(time.Duration(level+1)*time.Second), command.MaxConcurrent(level+1))
				}
				set := func(level int, key string) {
					if n := strconv.Itoa(level + 1); level <= top {
						require.NoError(r, r.reg.Load(key, map[string]string{
							"hystrix.command." + key + timeoutProperty:                                        n + "000",
							"hystrix.command." + key + ".execution.isolation.semaphore.maxConcurrentRequests": n,
							"hystrix.threadpool." + key + ".coreSize":                                         n,
						}))
					}
				}
				set(7, "c/a")
				f := r.keyed("c", append(options(2), command.Defaults(options(0)...)), optionsForKey("a", options(5)...))
				f.use("a")
				require.NoError(r, r.reg.Update("c/a", options(6)...))
				set(4, "c")
				require.NoError(r, r.reg.Update("c", options(3)...))
				set(1, "default")

				for key, want := range map[string]int{"a": top + 1, "b": min(top, 4) + 1} {
					assert.Equal(r, time.Duration(want)*time.Second, f.timeoutOf(key), key)
					assert.Equal(r, want, f.limitOf(key), key)
				}
			})
		})
	}
}

func TestKeysFollowTheirFamilyAndKeepTheirCircuits(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		const forceOpen = "hystrix.command.c.circuitBreaker.forceOpen"
		f := r.keyed("c", with(command.VolumeThreshold(1), command.MaxConcurrent(3)))
		f.use("good")
		require.ErrorIs(r, f.try("bad", fail(errBoom)), errBoom)
		require.NoError(r, r.reg.Set(forceOpen, "true"))
		assert.ErrorIs(r, f.try("good", answer("v")), breaker.ErrOpen)
		require.NoError(r, r.reg.Unset(forceOpen))
		f.use("good")

		require.NoError(r, r.reg.Update("c", r.otherIsolation()))
		assert.Equal(r, 3, f.limitOf("good"))
		assert.Equal(r, r.pooled(), r.last().Pool == "")
		assert.ErrorIs(r, f.try("bad", answer("v")), breaker.ErrOpen)
	})
}

func TestKeysWithAnotherIsolationKeepTheFamilysLimit(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.MaxConcurrent(3)), optionsForKey("a", r.otherIsolation()))
		assert.Equal(r, 3, f.limitOf("a"))
	})
}

func TestKeysPredicatesGoByPrecedence(t *testing.T) {
	blame := func(want error) command.Option {
		return command.BadRequestIf(func(err error) bool { return errors.Is(err, want) })
	}
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(blame(errBoom)), optionsForKey("own", blame(errReset)))
		blamed := func(key string, err error) bool {
			require.ErrorIs(r, f.try(key, fail(err)), err)
			return r.last().Outcome() == command.OutcomeBadRequest
		}
		assert.True(r, blamed("a", errBoom))
		assert.True(r, blamed("own", errReset))
		assert.False(r, blamed("own", errBoom))

		require.NoError(r, r.reg.Update("c", blame(errWhy)))
		assert.True(r, blamed("a", errWhy))
		assert.True(r, blamed("own", errReset), "OptionsFor beats the family's Update")
		require.NoError(r, r.reg.Update("c/own", blame(errFallback)))
		assert.True(r, blamed("own", errFallback))
	})
}

func TestKeysAreSharedByCopies(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.VolumeThreshold(1)))
		require.ErrorIs(r, f.try("a", fail(errBoom)), errBoom)
		var copies []*hystrix.Command[keyedInput, string]
		for n := range 6 {
			copies = append(copies, f.WithFallback(func(context.Context, keyedInput, error) (string, error) { return strconv.Itoa(n), nil }))
		}
		for _, n := range []int{0, 1, 0, 2, 3, 4, 5, 0, 5} {
			v, err := copies[n].Execute(r.Context(), keyedInput{"a", answer("v")})
			require.NoError(r, err)
			assert.Equal(r, strconv.Itoa(n), v)
		}
		assert.ErrorIs(r, f.try("a", answer("v")), breaker.ErrOpen)
	})
}

func TestKeysThatAreIdleAreEvicted(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyTemplate(nil, command.MaxKeys(2))
		f.use("idle")
		busy := f.occupy("busy")
		idle := f.occupy("idle")
		require.Equal(r, "other", f.use("late"))
		idle.Release(nil)
		busy.Release(nil)
		sleepAndSettle(keyIdleTime - time.Second)
		require.Len(r, r.reg.Commands(), 3)
		f.use("busy")
		sleepAndSettle(keyIdleTime / 4)
		assert.Equal(r, []string{"busy"}, r.reg.Commands())
		assert.Nil(r, r.reg.Pool("idle"))
		assert.Equal(r, "late", f.use("late"))
		sleepAndSettle(2 * keyIdleTime)
		assert.Empty(r, r.reg.Commands())
		assert.Empty(r, r.reg.Snapshot().Pools)
	})
}

func TestKeysStayForeverIfAsked(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.keyed("c", nil, command.EvictAfter(command.Forever)).use("a")
		sleepAndSettle(1000 * time.Hour)
		assert.Equal(r, []string{"c", "c/a"}, r.reg.Commands())
	})
}

func TestKeysAreEvictedHoweverTheirCallsEnded(t *testing.T) {
	captureLog(t)
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", nil, optionsForKey("refused", command.ForceOpen(true)))
		for key, s := range map[string]script{
			"failed": fail(errBoom), "hung": hang, "refused": hang, "exited": exitGoroutine, "part": valueBeside("v", errBoom),
			"dropped": answer("v"), "panicked": func(context.Context) (string, error) { panic("oops") },
		} {
			go func() { _ = f.try(key, s) }()
			go func() { _, _, _ = f.Hold(r.Context(), keyedInput{key, s}) }()
		}
		_, _ = f.Execute(r.deadlineAfter(0), keyedInput{"left", hang})
		collectLeases()
		require.Len(r, r.reg.Commands(), 9)
		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, []string{"c"}, r.reg.Commands())
	})
}

func TestKeysWithACallInFlightStay(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.Timeout(command.Forever)))
		lease := f.occupy("held")
		go func() { assert.NoError(r, f.try("running", after(2*keyIdleTime+ms, answer("v")))) }()
		sleepAndSettle(2 * keyIdleTime)
		lease.Release(nil)
		sleepAndSettle(keyIdleTime - time.Second)
		require.Equal(r, []string{"c", "c/held", "c/running"}, r.reg.Commands(), "idleness begins at a call's end")
		sleepAndSettle(keyIdleTime)
		assert.Equal(r, []string{"c"}, r.reg.Commands())
	})
}

func TestKeysThatOthersHoldStay(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		first, second := r.keyTemplate(nil), r.keyTemplate(nil)
		r.define("before", command.MaxConcurrent(3))
		for _, name := range []string{"before", "after", "shared", "updated"} {
			first.use(name)
		}
		r.define("after", command.MaxConcurrent(3))
		require.NoError(r, r.reg.Update("updated", command.ForceOpen(true)))
		held := second.occupy("shared")

		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, []string{"after", "before", "shared", "updated"}, r.reg.Commands())
		held.Release(nil)
		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, []string{"after", "before", "updated"}, r.reg.Commands())
		assert.ErrorIs(r, first.try("updated", answer("v")), breaker.ErrOpen)
	})
}

func TestKeysAreNeverEvictedFromUnderACaller(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", nil, command.EvictAfter(ms), command.MaxKeys(2))
		var callers sync.WaitGroup
		for caller := range 6 {
			callers.Go(func() {
				key := strconv.Itoa(caller % 3)
				for range 300 {
					time.Sleep(ms) // wakes together with the sweep
					assert.NoError(r, f.try(key, func(context.Context) (string, error) {
						before := r.reg.Breaker("c/" + key)
						runtime.Gosched()
						assert.NotNil(r, before)
						assert.Same(r, before, r.reg.Breaker("c/"+key))
						return "v", nil
					}))
				}
			})
		}
		callers.Wait()
		sleepAndSettle(time.Second)
		assert.Equal(r, []string{"c"}, r.reg.Commands())
	})
}

func TestKeysStayUnderTheCap(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", nil, command.MaxKeys(50))
		var callers sync.WaitGroup
		for caller := range 10 {
			callers.Go(func() {
				for i := range 500 {
					assert.NoError(r, f.try(strconv.Itoa(caller*500+i), answer("v")))
					assert.LessOrEqual(r, len(r.reg.Commands()), 51)
				}
			})
		}
		callers.Wait()
		assert.Len(r, r.reg.Commands(), 51)
	})
}

func TestKeysMakeRoomByEvictingTheLongestIdle(t *testing.T) {
	for _, option := range []command.Option{{}, command.BreakerEnabled(false), command.ForceClosed(true)} {
		eachIsolation(t, func(r *rig) {
			f := r.keyed("c", with(option), command.MaxKeys(3))
			f.occupy("busy")
			for _, key := range []string{"a", "b", "a", "new"} {
				time.Sleep(time.Second)
				assert.Equal(r, "c/"+key, f.use(key))
			}
			assert.Equal(r, []string{"c", "c/a", "c/busy", "c/new"}, r.reg.Commands())
		})
	}
}

func TestKeysWithAnOpenCircuitKeepTheirPlace(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.VolumeThreshold(1), command.SleepWindow(time.Hour)), command.MaxKeys(2))
		require.ErrorIs(r, f.try("bad", fail(errBoom)), errBoom)
		for i := range 50 {
			time.Sleep(time.Second)
			f.use(strconv.Itoa(i))
		}
		require.ErrorIs(r, f.try("bad", answer("v")), breaker.ErrOpen)

		f.occupy("49")
		time.Sleep(59 * time.Second)
		assert.Equal(r, "c", f.use("new"))
		time.Sleep(time.Second)
		assert.Equal(r, "c/new", f.use("new"), "nobody has called the open one for a minute")
	})
}

func TestKeysAreGuestsWhenAllAreBusy(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", with(command.MaxConcurrent(2)), command.MaxKeys(1), optionsForKey("slow", command.Timeout(time.Minute)))
		listed := f.occupy("listed")
		guest := f.occupy("guest")
		assert.Equal(r, 1, r.metrics("c").Running)
		assert.Equal(r, []string{"c", "c/listed"}, r.reg.Commands())
		assert.Len(r, r.reg.Snapshot().Commands, 2)
		for _, pool := range r.reg.Snapshot().Pools {
			assert.NotEqual(r, "c/guest", pool.Name)
		}
		assert.Equal(r, 1, f.limitOf("guest"))
		assert.Equal(r, 2, f.limitOf("another"))
		assert.Equal(r, time.Minute, f.timeoutOf("slow"))
		assert.Zero(r, r.reg.Breaker("c").Health())

		guest.Release(nil)
		assert.Equal(r, "c", r.last().Command)
		assert.EqualValues(r, len(r.finished()), r.metrics("c").Total.Calls)
		assert.Nil(r, r.reg.Breaker("c/guest"))
		assert.Nil(r, r.reg.Pool("c/guest"))
		listed.Release(nil)
		assert.Equal(r, "c/guest", f.use("guest"))
	})
}

func TestKeysGuestsCannotOpenEachOthersCircuit(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		for host, f := range map[string]keyFamily{"c": r.keyed("c", nil, command.MaxKeys(1)), "other": r.keyTemplate(nil, command.MaxKeys(1))} {
			f.occupy("a")
			for range 100 {
				require.ErrorIs(r, f.try("bad", fail(errBoom)), errBoom)
			}
			assert.Equal(r, host, f.use("good"))
			assert.Equal(r, host, f.use(""))
		}
	})
}

func TestKeysAbandonedFunctionsKeepTheirSlotsPastEviction(t *testing.T) {
	inWatchedPools(t, func(r *rig) {
		f := r.keyed("c", with(command.MaxConcurrent(2)))
		require.ErrorIs(r, f.try("a", deafFor(time.Hour, answer("v"))), command.ErrTimeout)
		sleepAndSettle(2 * keyIdleTime)
		require.Equal(r, []string{"c"}, r.reg.Commands())
		assert.Equal(r, 1, f.limitOf("a"))
	})
}

func TestKeysThatAreUnfitForANameAreGuests(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f, longest := r.keyTemplate(nil), strings.Repeat("x", 512)
		assert.Equal(r, "other", f.use(""))
		assert.Equal(r, "other", f.use(longest+"x"))
		assert.Equal(r, longest, f.use(longest))
		assert.Equal(r, []string{"other", longest}, r.reg.Commands())
	})
}

func TestKeysTakeNoMoreMemoryAsTheyComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, reg: command.NewRegistry(), isolation: command.Goroutine}
		roomy, full := r.keyed("roomy", nil, command.MaxKeys(100)), r.keyTemplate(nil, command.MaxKeys(1))
		full.occupy("busy")
		churn := func(from, to int) int64 {
			for i := from; i < to; i++ {
				require.NoError(t, []keyFamily{roomy, full}[i%2].try(strconv.Itoa(i), answer("v")))
				time.Sleep(ms) // or every call's timer would be pending at once
			}
			return heapInUse()
		}
		before := churn(0, 2000)
		assert.Less(t, churn(2000, 102_000)-before, int64(500_000))
		assert.Len(t, r.reg.Commands(), 103)
	})
}

func TestKeysOfAStream(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		key := "bad"
		c := r.defineStream("c", command.VolumeThreshold(1), command.IdleTimeout(command.Forever)).WithKey(func(source) string { return key })
		for _, want := range []error{errBoom, breaker.ErrOpen} {
			_, err := r.collect(r.Context(), c, sequence(answer("1"), fail(errBoom)))
			require.ErrorIs(r, err, want)
		}
		key = "long"
		values, err := r.collect(r.Context(), c, sequence(answer("1"), after(2*keyIdleTime, answer("2"))))
		require.NoError(r, err)
		assert.Equal(r, []string{"1", "2"}, values)
		assert.Equal(r, []string{"c", "c/long"}, r.reg.Commands())

		key = "stopped"
		_, err = c.ToObservable(sequence(answer("1"), hang)).Take(1).Single(r.Context())
		require.NoError(r, err)
		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, []string{"c"}, r.reg.Commands())
	})
}

func TestKeysOfACollapsersBatches(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		batch := hystrix.NewCommand(r.reg, "batch", func(ctx context.Context, keys []int) (map[int]string, error) {
			if keys[0]%2 == 1 {
				return nil, errBoom
			}
			return spellKeys(ctx, keys)
		}, r.options(with(command.VolumeThreshold(1)))...).WithKey(func(keys []int) string { return oddOrEven(keys[0]) })
		c := hystrix.NewCollapser(r.reg, "one", batch).WithShard(oddOrEven)
		for _, odd := range []error{errBoom, breaker.ErrOpen} {
			var futures []*observable.Future[string]
			for key := range 4 {
				futures = append(futures, c.Queue(r.Context(), key))
			}
			for key, future := range futures {
				_, err := future.Get(r.Context())
				assert.ErrorIs(r, err, []error{nil, odd}[key%2])
			}
		}
		assert.EqualValues(r, 2, r.metrics("batch/0").Total.Calls)
		sleepAndSettle(2 * keyIdleTime)
		assert.Equal(r, []string{"batch"}, r.reg.Commands())
	})
}

func TestKeysNeverShareACacheEntry(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyed("c", nil, command.MaxKeys(2))
		f.occupy("a")
		f.occupy("b")
		ctx, c := request.NewScope(r.Context()), f.WithCacheKey(sameCacheKey)
		get := func(key, fresh string) string {
			v, err := c.Execute(ctx, keyedInput{key, answer(fresh)})
			require.NoError(r, err)
			return v
		}
		keys := []string{"a", "b", "", "guest", "another guest"}
		for _, key := range keys {
			assert.Equal(r, "for "+key, get(key, "for "+key))
		}
		for _, key := range keys {
			assert.Equal(r, "for "+key, get(key, "again"))
		}
		c.ClearCache(ctx, keyedInput{key: "a"})
		assert.Equal(r, "again", get("a", "again"))
		assert.Equal(r, "for b", get("b", "again"))
	})
}

func TestKeysBadOptionsPanicAtDefinition(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		assert.Panics(r, func() { command.MaxKeys(0) })
		assert.Panics(r, func() { command.MaxKeys(-1) })
		assert.Panics(r, func() { command.EvictAfter(0) })
		assert.Panics(r, func() { r.keyTemplate(with(command.Timeout(-1))) })
		assert.Panics(r, func() { (&rig{T: r.T, isolation: r.isolation}).keyTemplate(nil) }, "no registry")
		assert.Panics(r, func() { r.define("c").WithKey(nil) })
		assert.Error(r, r.reg.Update("c", command.Template()))
		assert.Error(r, r.reg.Update("c", command.Instance()))
		assert.Equal(r, "d/a", r.keyed("d", nil, command.KeyOption{}, command.OptionsFor(nil)).use("a"))
	})
}

func TestKeysBadOptionsFailThatKeyAlone(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		r.define("a", command.Timeout(time.Hour))
		f := r.keyTemplate(with(command.Timeout(time.Minute)), optionsForKey("bad", command.MaxQueue(-1)))
		assert.ErrorContains(r, f.try("a", answer("v")), "Timeout")
		_, lease, err := f.Hold(r.Context(), keyedInput{"bad", answer("v")})
		assert.ErrorContains(r, err, `"bad": MaxQueue`)
		assert.Nil(r, lease)
		assert.Equal(r, "b", f.use("b"))
		assert.Equal(r, []string{"a", "b"}, r.reg.Commands())
	})
}

func TestKeysAGuestWithBadOptionsLeavesNothingBehind(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		f := r.keyTemplate(nil, optionsForKey("", command.MaxQueue(-1)))
		require.ErrorContains(r, f.try("", answer("v")), "MaxQueue")
		sleepAndSettle(2 * keyIdleTime)
		assert.Empty(r, r.reg.Commands())
	})
}

func TestKeysAPanicInFindingOneFailsThatCallAlone(t *testing.T) {
	log := captureLog(t)
	eachWay(t, func(r *rig) {
		var key string
		c := r.define("c").WithKey(func(script) string {
			if key == "no key" {
				panic(key)
			}
			return key
		}, command.OptionsFor(func(key string) []command.Option {
			if key == "no options" {
				panic(key)
			}
			return nil
		}))
		for _, key = range []string{"no key", "no options"} {
			_, err := r.call(r.Context(), c, answer("v"))
			assert.ErrorAs(r, err, new(*observable.PanicError))
			assert.Contains(r, log(), key)
		}
		key = "a"
		r.value(c, answer("v"))
		assert.Equal(r, []string{"c", "c/a"}, r.reg.Commands())
	})
}

func TestKeysOptionsForMayUseTheCommandAndTheRegistry(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var f keyFamily
		f = r.keyed("c", nil, command.OptionsFor(func(key string) []command.Option {
			if key == "outer" {
				f.use("inner")
				assert.Contains(r, r.reg.Commands(), "c/inner")
			}
			return nil
		}))
		assert.Equal(r, "c/outer", f.use("outer"))
	})
}

func TestKeysOfATemplateGoByPrecedence(t *testing.T) {
	const every, own = "hystrix.threadpool.default.coreSize", "hystrix.threadpool.a.coreSize"
	five, six := command.MaxConcurrent(5), optionsForKey("a", command.MaxConcurrent(6))
	for name, c := range map[string]struct {
		option     command.Option
		forKey     command.KeyOption
		properties map[string]string
		want       int
	}{
		"nothing":          {want: 1000},
		"default property": {properties: map[string]string{every: "4"}, want: 4},
		"option":           {option: five, properties: map[string]string{every: "4"}, want: 5},
		"option for one":   {option: five, forKey: six, want: 6},
		"key property":     {five, six, map[string]string{own: "7"}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			inWatchedPools(t, func(r *rig) {
				require.NoError(r, r.reg.Load("test", c.properties))
				f := r.keyTemplate(with(command.Defaults(command.MaxConcurrent(1000)), c.option), c.forKey)
				assert.Empty(r, r.reg.Commands())
				f.use("a")
				assert.Equal(r, []string{"a"}, r.reg.Commands())
				assert.Equal(r, c.want, r.reg.Pool("a").Stats().Limit)
			})
		})
	}
}

func TestKeysATemplateWithNoneIsDefinedByItsCalls(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("c", command.Template())
		assert.Empty(r, r.reg.Commands())
		r.value(c, answer("v"))
		assert.Equal(r, []string{"c"}, r.reg.Commands())
		sleepAndSettle(2 * keyIdleTime)
		assert.Empty(r, r.reg.Commands())
	})
}

func TestKeysFollowAFamilyThatIsDefinedAnew(t *testing.T) {
	for name, remove := range map[string]func(keyFamily){
		"Retire": func(f keyFamily) { f.Retire() },
		"Remove": func(f keyFamily) { f.r.reg.Remove("c") },
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				old := r.keyed("c", with(command.Timeout(2*time.Second), command.MaxConcurrent(2)))
				old.use("a")
				remove(old)
				f := r.keyed("c", with(command.Timeout(3*time.Second), command.MaxConcurrent(3)))
				assert.Equal(r, 3*time.Second, f.timeoutOf("a"))
				assert.Equal(r, 3, f.limitOf("a"))
				require.NoError(r, r.reg.Set("hystrix.command.c.circuitBreaker.forceOpen", "true"))
				assert.ErrorIs(r, f.try("a", answer("v")), breaker.ErrOpen)
			})
		})
	}
}

func TestRetireTakesACommandsKeysWithIt(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		forever := command.EvictAfter(command.Forever)
		for _, f := range []keyFamily{r.keyTemplate(nil, forever), r.keyed("c", nil, forever)} {
			f.use("a")
			f.Retire()
			f.use("a")
			f.use("b")
		}
		assert.Empty(r, r.reg.Commands())
	})
}

func TestRetireRemovesACommandWithItsLastDefinition(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		first, second := r.define("c"), r.define("c")
		_, lease := r.holdOne(r.Context(), second)
		first.Retire()
		first.WithCacheKey(sameCacheKey).Retire()
		require.Equal(r, []string{"c"}, r.reg.Commands(), "a definition and its copies count once")
		second.Retire()
		assert.Empty(r, r.reg.Commands())
		assert.Nil(r, r.reg.Pool("c"))
		assert.Equal(r, "v", r.value(first, answer("v")))
		lease.Release(nil)
		assert.Empty(r, r.reg.Commands())
	})
}

func TestRetireSparesWhatIsNotItsOwn(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		updated, removed := r.define("updated"), r.define("removed")
		require.NoError(r, r.reg.Update("updated", command.ForceOpen(true)))
		r.reg.Remove("removed")
		r.define("removed")
		r.define("other")
		updated.Retire()
		removed.Retire()
		r.keyTemplate(nil).Retire()
		assert.Equal(r, []string{"other", "removed", "updated"}, r.reg.Commands())
	})
}
