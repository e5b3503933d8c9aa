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
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

func TestC5AStreamsTimeoutsBoundEachWait(t *testing.T) {
	a, b := answer("a"), answer("b")
	for name, tc := range map[string]struct {
		idle    time.Duration
		source  source
		want    []string
		took    time.Duration
		message string
	}{
		"every wait in time":    {0, sequence(after(99*ms, a), after(99*ms, b), after(99*ms, a)), []string{"a", "b", "a"}, 297 * ms, ""},
		"no first value":        {time.Hour, sequence(hang), nil, 100 * ms, "timed out after 100ms (raise command.Timeout)"},
		"idle is the same":      {0, sequence(after(50*ms, a), hang), []string{"a"}, 150 * ms, "without another value (raise command.IdleTimeout)"},
		"a longer idle timeout": {time.Hour, sequence(a, after(time.Minute, b), hang), []string{"a", "b"}, 61 * time.Minute, "timed out after 1h0m0s"},
		"a shorter one":         {10 * ms, sequence(after(50*ms, a), hang), []string{"a"}, 60 * ms, "values sent before: 1"},
		"none":                  {command.Forever, sequence(a, after(time.Hour, b)), []string{"a", "b"}, time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			eachStreamWay(t, func(r *rig) {
				options := []command.Option{command.Timeout(100 * ms)}
				if tc.idle > 0 {
					options = append(options, command.IdleTimeout(tc.idle))
				}
				start := time.Now()
				got, err := r.collect(r.Context(), r.defineStream("K", options...), tc.source)
				assert.Equal(r, tc.want, got)
				assert.Equal(r, tc.took, time.Since(start))
				if tc.message == "" {
					assert.NoError(r, err)
					return
				}
				assert.ErrorIs(r, err, command.ErrTimeout)
				assert.ErrorContains(r, err, tc.message)
			})
		})
	}
}

func TestC5TimeInTheSubscriberDoesNotCount(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var got []string
		err := r.defineStream("K").ToObservable(sequence(after(ms, answer("a")), after(999*ms, answer("b")))).Run(r.Context(), func(v string) bool {
			time.Sleep(time.Minute)
			got = append(got, v)
			return true
		})
		require.NoError(r, err)
		assert.Equal(r, []string{"a", "b"}, got)
		r.wantEvents("EMIT, SUCCESS")
	})
}

func TestC5ASubscribersPanicIsNoFailureOfTheDependency(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guardedStream("K", command.MaxConcurrent(1))
		assert.PanicsWithValue(r, "mine", func() {
			_ = c.ToObservable(observable.Just("a", "b")).Run(r.Context(), func(string) bool { panic("mine") })
		})
		r.wantEvents("EMIT, CANCELLED")
		assert.Equal(r, breaker.Health{Calls: 1}, r.reg.Breaker("K").Health())

		got, err := r.collect(r.Context(), c, observable.Just("a"))
		require.NoError(r, err)
		assert.Equal(r, []string{"a"}, got, "the slot is back")

		assert.PanicsWithValue(r, "mine", func() {
			_ = c.ToObservable(sequence(fail(errBoom))).Run(r.Context(), func(string) bool { panic("mine") })
		})
		r.wantEvents("FAILURE, FALLBACK_EMIT, CANCELLED")
	})
}

func TestC6TheFallbacksValuesFollowThoseSent(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c := r.defineStream("K").WithFallback(func(_ source, cause error) source {
			if e, ok := errors.AsType[*command.Error](cause); assert.True(r, ok) {
				assert.Equal(r, 2, e.Sent)
			}
			return observable.Just("f1", "f2", "f3")
		})
		for _, end := range []script{fail(errBoom), hang} {
			got, err := r.collect(r.Context(), c, sequence(answer("a"), answer("b"), end))
			require.NoError(r, err)
			assert.Equal(r, []string{"a", "b", "f1", "f2", "f3"}, got)
			assert.Equal(r, 2, r.last().Values)
			assert.Equal(r, 3, r.last().FallbackValues)
		}
		r.wantEvents("EMIT, TIMEOUT, FALLBACK_EMIT, FALLBACK_SUCCESS")
	})
}

func TestC6HavingHadEnoughIsASuccess(t *testing.T) {
	first := func(a string, _ int) string { return a }
	for name, limit := range map[string]func(source) source{
		"Take":  func(s source) source { return s.Take(1) },
		"Zip":   func(s source) source { return observable.Zip(s, observable.Just(1), first) },
		"Merge": func(s source) source { return observable.Merge(s, observable.Never[string]()).Take(1) },
		"FlatMap": func(s source) source {
			return observable.FlatMap(observable.Just(1), func(int) source { return s }).Take(1)
		},
		"Merge in Zip": func(s source) source { return observable.Zip(observable.Merge(s), observable.Just(1), first) },
		"another's run": func(s source) source {
			return hystrix.NewObservableCommand(command.NewRegistry(), "Outer", func(int) source { return s }).ToObservable(0).Take(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachIsolation(t, func(r *rig) {
				c := r.guardedStream("K", command.MaxConcurrent(1))
				for range 200 {
					got, err := limit(c.ToObservable(sequence(answer("a"), hang))).ToSlice(r.Context())
					require.NoError(r, err)
					require.Equal(r, []string{"a"}, got, "the last call's slot is back")
					synctest.Wait()
					require.Equal(r, "EMIT, SUCCESS", r.last().Events.String())
				}
				assert.Equal(r, 200, r.reg.Breaker("K").Health().Calls)
			})
		})
	}
}

func TestS3TakeFreesTheSlotOrWalksAway(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guardedStream("K", command.MaxConcurrent(1), command.IdleTimeout(command.Forever))
		for range 200 {
			got, _ := c.ToObservable(observable.Just("a", "b")).Take(1).Single(r.Context())
			require.Equal(r, "a", got, "the last call's slot is back")
		}
		deaf := observable.Create(func(_ context.Context, next func(string) bool) error {
			next("a")
			time.Sleep(time.Hour)
			return nil
		})
		waited := took(func() { _, _ = c.ToObservable(deaf).Take(1).Single(r.Context()) })
		assert.Equal(r, map[bool]time.Duration{true: 10 * ms, false: time.Hour}[r.pooled()], waited)
		r.wantEvents("EMIT, SUCCESS")
	})
}

func TestC6EnoughBeforeAnyValueIsACancellation(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		silent := r.guardedStream("K").ToObservable(sequence(hang))
		got, err := observable.Merge(silent, sequence(after(ms, answer("other")))).Take(1).ToSlice(r.Context())
		require.NoError(r, err)
		assert.Equal(r, []string{"other"}, got)
		r.wantEvents("CANCELLED")
	})
}

func TestC6UnsubscribingIsACancellation(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guardedStream("K")
		sub := c.ToObservable(sequence(answer("a"), hang)).Subscribe(r.Context(), observable.Observer[string]{})
		synctest.Wait()
		sub.Unsubscribe()
		require.NoError(r, sub.Wait())
		r.wantEvents("EMIT, CANCELLED")

		subscribed := make(chan *observable.Subscription, 1)
		sub = c.ToObservable(observable.Just("a", "b")).Subscribe(r.Context(), observable.Observer[string]{
			OnNext: func(string) { (<-subscribed).Unsubscribe() },
		})
		subscribed <- sub
		require.NoError(r, sub.Wait())
		r.wantEvents("EMIT, CANCELLED")

		got, err := r.collect(r.cancelledAfter(ms), c, sequence(answer("a"), hang))
		assert.Equal(r, []string{"a"}, got)
		assert.Equal(r, context.Canceled, err)
		r.wantEvents("EMIT, CANCELLED")
		assert.Equal(r, breaker.Health{Calls: 3}, r.reg.Breaker("K").Health(), "each had delivered")
	})
}

func TestC7ObserveRunsOnceWhoeverSubscribesOrLeaves(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		hot := r.defineStream("K").Observe(r.Context(), sequence(answer("a"), after(10*ms, answer("b"))))
		early, err := hot.Take(1).ToSlice(r.Context())
		require.NoError(r, err)
		assert.Equal(r, []string{"a"}, early)
		time.Sleep(time.Second)
		for range 2 {
			late, err := hot.ToSlice(r.Context())
			require.NoError(r, err)
			assert.Equal(r, []string{"a", "b"}, late)
		}
		assert.Len(r, r.finished(), 1)

		r.define("Unwatched").Observe(r.Context(), answer("ok"))
		synctest.Wait()
		assert.Equal(r, "Unwatched", r.last().Command)
	})
}

func TestS2ACommandIsColdAndRunsForEachSubscriber(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var runs atomic.Int32
		cold := r.define("K").ToObservable(func(context.Context) (string, error) {
			runs.Add(1)
			return "", errBoom
		})
		synctest.Wait()
		assert.Zero(r, runs.Load())
		_, err := cold.Retry(2).Single(r.Context())
		assert.ErrorIs(r, err, errBoom)
		assert.EqualValues(r, 3, runs.Load())
		assert.Len(r, r.finished(), 3)
	})
}

func TestS6QueueAndObserveReturnWithTheSlotTaken(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guarded("K", command.MaxConcurrent(2), command.BreakerEnabled(false))
		for range 100 {
			future, hot := c.Queue(r.Context(), after(ms, answer("1"))), c.Observe(r.Context(), after(ms, answer("2")))
			require.Equal(r, "fallback", r.value(c, answer("3")))
			first, _ := future.Get(r.Context())
			second, _ := hot.Single(r.Context())
			require.Equal(r, "12", first+second)
		}
	})
}

func TestC8AValueComesAfterItsSlotIsBackAndItsOutcomeRecorded(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.define("K", command.MaxConcurrent(1))
		require.NoError(r, c.ToObservable(answer("a")).Run(r.Context(), func(string) bool {
			assert.Equal(r, 1, r.reg.Breaker("K").Health().Calls)
			assert.EqualValues(r, 1, r.metrics("K").Total.Calls)
			assert.Equal(r, "b", r.value(c, answer("b")))
			return true
		}))
		assert.Len(r, r.finished(), 2)
	})
}

func TestABlockedSubscriberHoldsUpTheProducer(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		var made atomic.Int32
		endless := observable.Create(func(_ context.Context, next func(string) bool) error {
			for more := true; more; more = next("v") {
				made.Add(1)
			}
			return nil
		})
		require.NoError(r, r.defineStream("K").ToObservable(endless).Run(r.Context(), func(string) bool {
			time.Sleep(time.Hour)
			return false
		}))
		assert.EqualValues(r, 1, made.Load())
	})
}

func TestC9UserCodeMayUseTheRegistryAndTheCommand(t *testing.T) {
	eachWay(t, func(r *rig) {
		other := r.define("Other")
		var places atomic.Int32
		meddle := func() {
			places.Add(1)
			assert.NoError(r, r.reg.Update("K", command.MaxConcurrent(5)))
			r.reg.Snapshot()
			r.reg.Breaker("K").Reset()
			_, err := other.Execute(context.Background(), answer("ok"))
			assert.NoError(r, err)
		}
		r.reg.Use(func(_ context.Context, call command.Call) (context.Context, func(command.Report)) {
			if call.Report().Command != "K" {
				return nil, nil
			}
			meddle()
			return nil, func(command.Report) {
				call.Report()
				meddle()
			}
		})
		c := r.define("K", command.BadRequestIf(func(error) bool { meddle(); return false })).
			WithFallback(func(context.Context, script, error) (string, error) { meddle(); return "fallback", nil }).
			WithDiscard(func(string) { meddle() })
		r.value(c, func(context.Context) (string, error) { meddle(); return "", errBoom })
		assert.EqualValues(r, 5, places.Load())
		r.value(c, deafFor(2*time.Second, answer("late")))
		time.Sleep(2 * time.Second)
		assert.EqualValues(r, 9, places.Load())
	})
}

func TestWithMethodsReturnACopy(t *testing.T) {
	eachWay(t, func(r *rig) {
		bare := r.define("K")
		guarded := bare.WithFallback(func(context.Context, script, error) (string, error) { return "fallback", nil })
		assert.Equal(r, "fallback", r.value(guarded, fail(errBoom)))
		_, err := r.call(r.Context(), bare, fail(errBoom))
		assert.ErrorIs(r, err, errBoom)
		assert.Equal(r, 2, r.reg.Breaker("K").Health().Errors, "they share the breaker")
	})
}
