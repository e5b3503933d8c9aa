package stream_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/internal/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

func TestGuardRecoversOnlyThePanicsOfItsSource(t *testing.T) {
	sendsThenPanics := func(_ context.Context, next func(int) bool) error {
		next(1)
		panic(errBoom)
	}
	more, err := stream.Guard(t.Context(), sendsThenPanics, func(int) bool { return true })
	assert.True(t, more)
	require.ErrorAs(t, err, new(*stream.PanicError))
	require.ErrorIs(t, err, errBoom)

	assert.PanicsWithValue(t, "downstream", func() {
		_, _ = stream.Guard(t.Context(), sendsThenPanics, func(int) bool { panic("downstream") })
	})
}

type discarding struct {
	context.Context
	discards bool
}

func (d discarding) Discards() bool { return d.discards }

func TestCheckedSendsOneLateValueOnlyToACommandThatDiscards(t *testing.T) {
	for discards, want := range map[bool][]int{false: {1}, true: {1, 2}} {
		ctx, cancel := context.WithCancel(t.Context())
		var got []int
		err := stream.Checked(func(_ context.Context, next func(int) bool) error {
			next(1)
			cancel()
			assert.False(t, next(2))
			next(3)
			return nil
		})(discarding{ctx, discards}, func(v int) bool { got = append(got, v); return true })
		assert.Equal(t, context.Canceled, err)
		assert.Equal(t, want, got)
	}
}

func TestStartReturnsOnceAttachedOrOver(t *testing.T) {
	for name, run := range map[string]func(context.Context){
		"attached": func(ctx context.Context) { stream.Attached(ctx); stream.Attached(ctx); time.Sleep(time.Hour) },
		"returned": func(context.Context) {},
		"panicked": func(context.Context) { panic(errBoom) },
		"exited":   func(context.Context) { runtime.Goexit() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, ended := time.Now(), make(chan error)
				stream.Start(t.Context(), func(ctx context.Context) error {
					time.Sleep(time.Second)
					run(ctx)
					return errBoom
				}, func(err error) { ended <- err })
				assert.Equal(t, time.Second, time.Since(start))
				assert.Error(t, <-ended)
			})
		})
	}
}

func TestAGroupTellsItsInputsWhyItEnded(t *testing.T) {
	errParent := errors.New("the parent's cause")
	for want, body := range map[error]func(cancelParent context.CancelCauseFunc) error{
		stream.ErrEnough: func(context.CancelCauseFunc) error { return nil },
		context.Canceled: func(context.CancelCauseFunc) error { return errBoom },
		errParent:        func(cancel context.CancelCauseFunc) error { cancel(errParent); return nil },
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		var cause error
		_ = stream.WithGroup(ctx, func(g *stream.Group) error {
			g.Go(g.Context(), func(ctx context.Context) error {
				stream.Attached(ctx)
				<-ctx.Done()
				return context.Cause(ctx)
			}, func(err error) { cause = err })
			return body(cancel)
		})
		cancel(nil)
		assert.Equal(t, want, cause)
	}
}
