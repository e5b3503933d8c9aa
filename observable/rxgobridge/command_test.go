package rxgobridge_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/rxgobridge"
)

func streamCommand(src observable.Observable[int]) (*command.Registry, observable.Observable[int]) {
	reg := command.NewRegistry()
	return reg, hystrix.NewObservableCommand(reg, "Numbers", func(int) observable.Observable[int] { return src }).ToObservable(0)
}

func TestTheEndOfTosContextFreesTheSlotOfACommandThatNobodyReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, numbers := streamCommand(observable.Range(0, 1<<30))
		ctx, cancel := context.WithCancel(t.Context())
		<-rxgobridge.To(ctx, Defer, numbers).Observe()
		time.Sleep(time.Hour)
		assert.Equal(t, 1, reg.Pool("Numbers").Stats().InUse)

		cancel()
		synctest.Wait()
		assert.Zero(t, reg.Pool("Numbers").Stats().InUse)
		assert.Zero(t, reg.Breaker("Numbers").Health().Errors)
		time.Sleep(time.Hour) // the error is on offer for a while
	})
}

func TestH3_AnObserversDeadlineDoesNotHideAHungDependency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, numbers := streamCommand(observable.Never[int]())
		for range 20 {
			observer, cancel := context.WithTimeout(t.Context(), time.Second/4)
			collect(rxgobridge.To(t.Context(), Defer, numbers).Observe(WithContext(observer)))
			cancel()
		}
		assert.Equal(t, 20, reg.Breaker("Numbers").Health().Unanswered)
	})
}

func TestC6_TakeAcrossBothBridgesIsASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, numbers := streamCommand(observable.Range(0, 1<<30))
		values, err := rxgobridge.From[int](rxgobridge.To(t.Context(), Defer, numbers), WithContext).Take(2).ToSlice(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []int{0, 1}, values)
		synctest.Wait()
		health := reg.Breaker("Numbers").Health()
		assert.Equal(t, 1, health.Calls)
		assert.Zero(t, health.Errors)
	})
}
