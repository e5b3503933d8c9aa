package rxgobridge_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/rxgobridge"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // injected panics that reach nobody are logged
	goleak.VerifyTestMain(m)
}

var errBoom = errors.New("boom")

func collect(items <-chan Item) (all []Item) {
	for item := range items {
		all = append(all, item)
	}
	return all
}

// endless returns a stream that never pauses, and whether it has been stopped.
func endless() (observable.Observable[int], *atomic.Bool) {
	stopped := new(atomic.Bool)
	return observable.Range(0, 1<<30).Finally(func() { stopped.Store(true) }), stopped
}

func TestS2_ToIsColdAndSendsValuesAndThenTheError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		rx := rxgobridge.To(t.Context(), Defer, observable.Defer(func() observable.Observable[int] {
			runs.Add(1)
			return observable.Concat(observable.Just(1, 2), observable.Throw[int](errBoom))
		}))
		synctest.Wait()
		assert.Zero(t, runs.Load())
		for range 2 {
			items := rx.Observe()
			time.Sleep(time.Hour) // a slow observer loses nothing
			assert.Equal(t, []Item{{V: 1}, {V: 2}, {E: errBoom}}, collect(items))
		}
		assert.EqualValues(t, 2, runs.Load())
	})
}

func TestS3_TheEndOfEitherContextFreesARunThatNobodyReads(t *testing.T) {
	for name, observe := range map[string]func(context.Context, observable.Observable[int]) <-chan Item{
		"To's": func(ctx context.Context, src observable.Observable[int]) <-chan Item {
			return rxgobridge.To(ctx, Defer, src).Observe()
		},
		"the observer's": func(ctx context.Context, src observable.Observable[int]) <-chan Item {
			return rxgobridge.To(context.Background(), Defer, src).Observe(WithContext(ctx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				src, stopped := endless()
				items := observe(ctx, src)
				assert.Equal(t, Item{V: 0}, <-items)
				cancel()
				synctest.Wait()
				assert.True(t, stopped.Load())
				time.Sleep(time.Minute + time.Millisecond)
				assert.Empty(t, collect(items))
			})
		})
	}
}

func TestS7_ABusyObserverLearnsThatTheContextEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := endless()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		items := rxgobridge.To(ctx, Defer, src).Observe()
		time.Sleep(time.Minute)
		assert.Equal(t, []Item{{E: context.DeadlineExceeded}}, collect(items))

		ctx, cancel = context.WithCancel(t.Context())
		items = rxgobridge.To(ctx, Defer, src).Observe()
		cancel()
		time.Sleep(59 * time.Second)
		assert.Equal(t, []Item{{E: context.Canceled}}, collect(items))
	})
}

func TestS7_ASlowObserverDoesNotTakeACancellationForCompletion(t *testing.T) {
	for _, pace := range []time.Duration{200 * time.Millisecond, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(pace*5/2, cancel)
			var got []Item
			for item := range rxgobridge.To(ctx, Defer, observable.Range(0, 100)).Observe() {
				got = append(got, item)
				time.Sleep(pace)
			}
			assert.Equal(t, []Item{{V: 0}, {V: 1}, {V: 2}, {E: context.Canceled}}, got)
		})
	}
}

func TestS8_ToTurnsTheDeathOfItsSourceIntoAnErrorItem(t *testing.T) {
	for _, die := range []func(){func() { panic("boom") }, runtime.Goexit} {
		items := collect(rxgobridge.To(t.Context(), Defer, observable.Just(1).DoOnNext(func(int) { die() })).Observe())
		require.Len(t, items, 1)
		assert.ErrorAs(t, items[0].E, new(*observable.PanicError))
	}
}

func TestOptionsReachRxGo(t *testing.T) {
	assert.Equal(t, 5, cap(rxgobridge.To(t.Context(), Defer, observable.Just(1), WithBufferedChannel(5)).Observe()))

	capacity := Defer([]Producer{func(_ context.Context, next chan<- Item) { next <- Item{V: cap(next)} }})
	got, err := rxgobridge.From[int](capacity, WithContext, WithBufferedChannel(7)).Single(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 7, got)
}

func TestFromEndsAtTheFirstErrorItem(t *testing.T) {
	values, err := rxgobridge.From[int](Items(Item{V: 1}, Item{E: errBoom}, Item{V: 2}), WithContext).ToSlice(t.Context())
	assert.Equal(t, []int{1}, values)
	assert.Equal(t, errBoom, err)
}

func TestFromNamesBothTypesOfAWrongItem(t *testing.T) {
	values, err := rxgobridge.From[int](Items(Item{V: 1}, Item{V: "two"}, Item{V: 3}), WithContext).ToSlice(t.Context())
	assert.Equal(t, []int{1}, values)
	require.EqualError(t, err, "rxgobridge: got an item of type string, want int")

	_, err = rxgobridge.From[fmt.Stringer](Items(Item{V: 1}), WithContext).ToSlice(t.Context())
	require.EqualError(t, err, "rxgobridge: got an item of type int, want fmt.Stringer")

	_, err = rxgobridge.From[int](Items(Item{}), WithContext).ToSlice(t.Context())
	assert.EqualError(t, err, "rxgobridge: got an item of type <nil>, want int")
}

func TestNilsAndErrorsThatAreValuesSurviveARoundTrip(t *testing.T) {
	rx := rxgobridge.To(t.Context(), Defer, observable.Just(nil, errBoom))
	values, err := rxgobridge.From[error](rx, WithContext).ToSlice(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []error{nil, errBoom}, values)
}
