package observable_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	rx "github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/subject"
)

func TestS6_AStreamWithNothingToRunHoldsUpNoOperator(t *testing.T) {
	for name, nothing := range map[string]ints{
		"Concat": rx.Concat[int](),
		"Repeat": rx.Just(1).Repeat(0),
		"Relay":  rx.Relay(func(context.Context, func(int) bool) error { return nil }),
	} {
		inBubble(t, name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			sum, err := rx.Merge(rx.Sum(nothing)).Single(ctx)
			require.NoError(t, err)
			assert.Zero(t, sum)
			_, err = nothing.Delay(time.Second).ToSlice(ctx)
			assert.NoError(t, err)
		})
	}
}

func TestS6_SubscribeDoesNotWaitForWhatFollowsAnEarlyFailure(t *testing.T) {
	failure := errors.New("refused")
	unattached := rx.Defer(func() ints { panic(failure) })
	pause := func() { time.Sleep(time.Hour) }
	for name, o := range map[string]ints{
		"DoOnError": unattached.DoOnError(func(error) { pause() }),
		"Finally":   unattached.Finally(pause),
		"Retry":     unattached.Retry(math.MaxInt, rx.RetryIf(func(error) bool { pause(); return false })),
		"Using": rx.Using(func(context.Context) (ints, error) { return unattached, nil }, itself,
			func(ints) error { pause(); return nil }),
	} {
		inBubble(t, name, func(t *testing.T) {
			start := time.Now()
			sub := o.Subscribe(t.Context(), rx.Observer[int]{OnError: func(error) {}})
			assert.Zero(t, time.Since(start))
			assert.ErrorIs(t, sub.Wait(), failure)
		})
	}
}

const blockTime = 500 * ms

// slowStarts make a stream that blocks for blockTime before it subscribes to o.
var slowStarts = map[string]func(o ints) ints{
	"Defer": blockedFactory,
	"Using": func(o ints) ints {
		acquire := func(context.Context) (ints, error) { time.Sleep(blockTime); return o, nil }
		return rx.Using(acquire, itself, func(ints) error { return nil })
	},
	"inside Merge":     func(o ints) ints { return rx.Merge(rx.Empty[int](), rx.Merge(blockedFactory(o))) },
	"inside StartWith": func(o ints) ints { return rx.Merge(blockedFactory(o)).StartWith() },
	"inside Timeout":   func(o ints) ints { return blockedFactory(o).Timeout(time.Hour) },
	"inside Share": func(o ints) ints {
		shared := subject.Share(blockedFactory(o))
		return rx.Zip(shared, shared, func(v, _ int) int { return v })
	},
}

func blockedFactory(o ints) ints {
	return rx.Defer(func() ints { time.Sleep(blockTime); return o })
}

func TestInputsThatBlockBeforeTheyAttachDoSoAtOnce(t *testing.T) {
	for start, slow := range slowStarts {
		one := func(v int) ints { return slow(rx.Just(v)) }
		for name, o := range map[string]ints{
			"FlatMap":        rx.Sum(rx.FlatMap(rx.Just(1, 2, 0, 0, 0, 0, 0, 0), one)),
			"Merge":          rx.Sum(rx.Merge(one(1), one(2), one(0))),
			"Zip":            rx.Zip(one(1), one(2), add),
			"CombineLatest":  rx.CombineLatest(one(1), one(2), add),
			"WithLatestFrom": rx.WithLatestFrom(one(1), one(2), add),
			"Amb":            rx.Amb(one(3), one(3)),
		} {
			inBubble(t, start+"/"+name, func(t *testing.T) {
				began := time.Now()
				assert.Equal(t, []int{3}, all(t, o))
				assert.Equal(t, blockTime, time.Since(began))
			})
		}
	}
}

func TestAnInputThatBlocksHoldsUpNoValueOfAnother(t *testing.T) {
	inBubble(t, "Merge", func(t *testing.T) {
		assert.Equal(t, "2@0 1@500 |@500", script(rx.Merge(blockedFactory(rx.Just(1)), rx.Just(2)))())
	})
}

func TestS6_SubscribeWaitsForEveryInputThatBlocks(t *testing.T) {
	for name, slow := range slowStarts {
		inBubble(t, name, func(t *testing.T) {
			hot, began := subject.NewPublish[int](), time.Now()
			o := hot.Observable()
			sum := rx.Sum(rx.Merge(slow(o), rx.Merge(o, slow(slow(o))))).ToFuture(t.Context())
			assert.Equal(t, 2*blockTime, time.Since(began))
			hot.OnNext(1)
			hot.OnCompleted()
			got, err := sum.Get(t.Context())
			require.NoError(t, err)
			assert.Equal(t, 3, got)
		})
	}
}

func TestS6_SubscribeDoesNotWaitForAnInputThatStartsLaterOrIsCancelled(t *testing.T) {
	slow := blockedFactory(rx.Just(1))
	for name, o := range map[string]ints{
		"FlatMap": rx.FlatMap(rx.Just(1), func(int) ints { return slow }),
		"Concat":  rx.Concat(rx.Just(1), rx.Merge(slow)),
		"Amb":     rx.Amb(slow, rx.Just(1)),
	} {
		inBubble(t, name, func(t *testing.T) {
			for range 50 {
				began := time.Now()
				sub := o.Subscribe(t.Context(), rx.Observer[int]{})
				require.Zero(t, time.Since(began))
				require.NoError(t, sub.Wait())
			}
		})
	}
}

func TestS6_AnInputCanListenForWhatALaterOneSetsOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hot := subject.NewPublish[int]()
		late := rx.Relay(func(ctx context.Context, next func(int) bool) error {
			time.Sleep(ms)
			return hot.Observable().Run(ctx, next)
		})
		send := func(int) { hot.OnNext(7) }
		listener := subject.Share(rx.Distinct(late.Skip(0).Throttle(0), itself)).Take(1)
		assert.Equal(t, []int{7}, all(t, rx.Merge(listener, rx.Just(0).DoOnNext(send).Skip(1))))
		assert.Equal(t, []int{0, 7}, all(t, rx.Merge(blockedFactory(late)).StartWith(0).DoOnNext(send).Take(2)))
	})
}
