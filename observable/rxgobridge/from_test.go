package rxgobridge_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/rxgobridge"
)

func ints(rx Iterable) observable.Observable[int] { return rxgobridge.From[int](rx, WithContext) }

func same(_ context.Context, v any) (any, error) { return v, nil }

// hotSources each return a source of c's items, and a function that starts it.
var hotSources = map[string]func(c chan Item) (Observable, func()){
	"an event source": func(c chan Item) (Observable, func()) { return FromEventSource(c), func() {} },
	"a connectable": func(c chan Item) (Observable, func()) {
		rx := FromChannel(c, WithPublishStrategy())
		return rx, func() { rx.Connect(context.Background()) }
	},
}

func TestASubscriberThatLeavesAHotSourceHoldsUpNoOther(t *testing.T) {
	for name, hot := range hotSources {
		for _, mapped := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", mapped: ", mapped), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					c := make(chan Item)
					rx, start := hot(c)
					if mapped {
						rx = rx.Map(same)
					}
					first, sum := ints(rx).First().ToFuture(t.Context()), observable.Sum(ints(rx)).ToFuture(t.Context())
					start()
					for v := range 5 {
						c <- Item{V: v + 1}
						synctest.Wait()
					}
					close(c)
					for future, want := range map[*observable.Future[int]]int{first: 1, sum: 15} {
						got, err := future.Get(t.Context())
						require.NoError(t, err)
						assert.Equal(t, want, got)
					}
				})
			})
		}
	}
}

func TestSubscribersThatComeAndGoOnAHotSourceDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := make(chan Item)
		defer close(c)
		rx, before := FromEventSource(c), runtime.NumGoroutine()
		for v := range 200 {
			first := ints(rx).First().ToFuture(t.Context())
			c <- Item{V: v}
			got, err := first.Get(t.Context())
			require.NoError(t, err)
			require.Equal(t, v, got)
			c <- Item{V: -1} // while nobody is subscribed
			synctest.Wait()
		}
		assert.Less(t, runtime.NumGoroutine(), before+20)
	})
}

func TestS3_OperatorsOnAHotSourceStopWithTheLastSubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, given := make(chan Item), make(chan context.Context, 1)
		defer close(c)
		first := ints(FromEventSource(c).Map(func(ctx context.Context, v any) (any, error) {
			given <- ctx
			return v, nil
		})).First().ToFuture(t.Context())
		c <- Item{V: 1}
		<-first.Done()
		synctest.Wait()
		assert.Error(t, (<-given).Err())
	})
}

func TestASubscriberThatLeavesAChannelTakesNothingMoreFromIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := make(chan Item, 3)
		for v := range 3 {
			c <- Item{V: v}
		}
		_, err := ints(FromChannel(c)).First().Single(t.Context())
		require.NoError(t, err)
		synctest.Wait()
		assert.Len(t, c, 2)
	})
}

type ownKey struct{}

func TestEitherContextEndsAPipelineThatHasItsOwn(t *testing.T) {
	waits := func(given chan<- context.Context) []Producer {
		return []Producer{func(ctx context.Context, _ chan<- Item) {
			given <- ctx
			<-ctx.Done()
		}}
	}
	for name, build := range map[string]func(own Option, given chan<- context.Context) observable.Observable[int]{
		"the source's": func(own Option, given chan<- context.Context) observable.Observable[int] {
			return ints(Defer(waits(given), own).Map(same))
		},
		"an operator's": func(own Option, given chan<- context.Context) observable.Observable[int] {
			return ints(Defer(waits(given)).Map(same, own))
		},
		"FlatMap's": func(own Option, given chan<- context.Context) observable.Observable[int] {
			return ints(Defer(waits(given)).FlatMap(func(it Item) Observable { return Items(it) }, own))
		},
		"among the options": func(own Option, given chan<- context.Context) observable.Observable[int] {
			return rxgobridge.From[int](Defer(waits(given)), WithContext, own)
		},
	} {
		for _, limits := range [][2]time.Duration{{time.Second, time.Hour}, {time.Hour, time.Second}} {
			t.Run(fmt.Sprint(name, limits), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					own, cancelOwn := context.WithTimeout(context.WithValue(t.Context(), ownKey{}, "kept"), limits[0])
					defer cancelOwn()
					ctx, cancel := context.WithTimeout(t.Context(), limits[1])
					defer cancel()
					given, due := make(chan context.Context, 1), time.Now().Add(time.Second)
					_, err := build(WithContext(own), given).ToSlice(ctx)
					require.ErrorIs(t, err, context.DeadlineExceeded)
					synctest.Wait()
					source := <-given
					deadline, _ := source.Deadline()
					assert.Equal(t, []any{due, due, err, "kept"}, []any{time.Now(), deadline, source.Err(), source.Value(ownKey{})})
				})
			})
		}
	}
}

func TestTheContextOfAnInnerStreamEndsOnlyThatStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values, err := ints(Items(Item{V: 1}, Item{V: 2}).FlatMap(func(it Item) Observable {
			own, cancel := context.WithTimeout(t.Context(), time.Second)
			return Defer([]Producer{func(ctx context.Context, next chan<- Item) {
				defer cancel()
				next <- it
				<-ctx.Done()
			}}, WithContext(own))
		})).ToSlice(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []int{1, 2}, values)
	})
}

func TestS8_APipelineThatTakesOneObserverRefusesAnother(t *testing.T) {
	flat := func() Observable { return Items(Item{V: 1}).FlatMap(func(it Item) Observable { return Items(it) }) }
	for name, build := range map[string]func() Iterable{
		"FlatMap":          func() Iterable { return flat() },
		"FlatMap, and Map": func() Iterable { return flat().Map(same) },
		"a Single":         func() Iterable { return Items().FirstOrDefault(1) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rx := build()
				values, err := ints(rx).Repeat(2).ToSlice(t.Context())
				assert.Equal(t, []int{1}, values)
				require.ErrorContains(t, err, "observed only once")
				_, err = ints(rx).ToSlice(t.Context())
				require.ErrorContains(t, err, "inside observable.Defer")

				values, err = observable.Defer(func() observable.Observable[int] { return ints(build()) }).Repeat(2).ToSlice(t.Context())
				require.NoError(t, err)
				assert.Equal(t, []int{1, 1}, values)
			})
		})
	}
}

func TestARefusedRetryKeepsTheErrorThatCausedIt(t *testing.T) {
	rx := Items(Item{V: 1}).FlatMap(func(Item) Observable { return Items(Item{E: errBoom}) })
	_, err := ints(rx).Retry(1).ToSlice(t.Context())
	require.ErrorIs(t, err, errBoom)
	assert.ErrorContains(t, err, "observed only once")
}

func TestS9_AColdPipelineServesManyBubbles(t *testing.T) {
	one := ints(Items(Item{V: 1}))
	for range 2 {
		synctest.Test(t, func(t *testing.T) { assert.NoError(t, one.Run(t.Context(), func(int) bool { return true })) })
	}
}

func TestS2_FromRunsAColdPipelineForEachSubscriber(t *testing.T) {
	rx := Items(Item{V: 1})
	for range 30 { // deeper than the first look at the stack
		rx = rx.Map(same)
	}
	values, err := ints(rx).Repeat(3).ToSlice(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1, 1}, values)
}

func TestRetryDoesNotHideTheFailureOfASourceThatCannotStartAgain(t *testing.T) {
	c := make(chan Item, 2)
	c <- Item{V: 1}
	c <- Item{E: errBoom}
	close(c)
	values, err := ints(FromChannel(c)).Retry(2).ToSlice(t.Context())
	assert.Equal(t, []int{1}, values)
	assert.Equal(t, errBoom, err)
}
