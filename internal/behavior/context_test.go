package behavior

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

var errWhy = errors.New("the caller's own reason")

// A function may look at its context before it ends, only afterwards, or through
// one that it has derived. Each must see what a standard context would show.
var lookers = map[string]func(context.Context) (context.Context, func()){
	"watching": func(ctx context.Context) (context.Context, func()) { ctx.Done(); return ctx, func() {} },
	"deaf":     func(ctx context.Context) (context.Context, func()) { return ctx, func() {} },
	"derived":  func(ctx context.Context) (context.Context, func()) { return context.WithCancel(ctx) },
}

func TestTheFunctionsContextEndsWithTheRightErrorAndCause(t *testing.T) {
	type ending struct {
		caller     func(*rig) context.Context
		err, cause error
	}
	for name, e := range map[string]ending{
		"timeout": {func(r *rig) context.Context { return r.Context() }, context.DeadlineExceeded, command.ErrTimeout},
		"cancellation": {func(r *rig) context.Context {
			ctx, cancel := context.WithCancelCause(r.Context())
			time.AfterFunc(ms, func() { cancel(errWhy) })
			return ctx
		}, context.Canceled, errWhy},
		"caller's deadline": {func(r *rig) context.Context {
			ctx, cancel := context.WithTimeoutCause(r.Context(), 500*ms, errWhy)
			r.Cleanup(cancel)
			return ctx
		}, context.DeadlineExceeded, errWhy},
	} {
		for how, look := range lookers {
			t.Run(name+"/"+how, func(t *testing.T) {
				eachIsolation(t, func(r *rig) {
					checked := make(chan struct{}, 2)
					s := func(ctx context.Context) (string, error) {
						ctx, release := look(ctx)
						defer release()
						assert.NoError(r, ctx.Err())
						assert.NoError(r, context.Cause(ctx))
						time.Sleep(time.Minute)
						assert.ErrorIs(r, context.Cause(ctx), e.cause)
						assert.Equal(r, e.err, ctx.Err())
						<-ctx.Done()
						checked <- struct{}{}
						return "", ctx.Err()
					}
					_, _ = r.call(e.caller(r), r.define("One"), s)
					<-checked
					_, _ = r.collect(e.caller(r), r.defineStream("Many"), sequence(s))
					<-checked
				})
			})
		}
	}
}

func TestTheFunctionsContextEndsWhenItReturns(t *testing.T) {
	for how, look := range lookers {
		t.Run(how, func(t *testing.T) {
			eachWay(t, func(r *rig) {
				var kept context.Context
				caller, cancel := context.WithCancelCause(context.WithValue(r.Context(), valueKey{}, "mine"))
				_, err := r.call(caller, r.define("K"), func(ctx context.Context) (string, error) {
					kept, _ = look(ctx)
					return "ok", nil
				})
				require.NoError(r, err)
				cancel(errWhy)
				time.Sleep(time.Hour)
				assert.Equal(r, context.Canceled, kept.Err())
				assert.ErrorIs(r, context.Cause(kept), context.Canceled)
				assert.ErrorContains(r, context.Cause(kept), "use Hold")
				assert.Equal(r, "mine", kept.Value(valueKey{}))
				<-kept.Done()
			})
		})
	}
}

func TestTheFunctionsDeadlineIsTheEarlierOfTwo(t *testing.T) {
	eachWay(t, func(r *rig) {
		left := func(ctx context.Context) (string, error) {
			if deadline, ok := ctx.Deadline(); ok {
				return time.Until(deadline).String(), nil
			}
			return "none", nil
		}
		c := r.define("K")
		assert.Equal(r, "1s", r.value(c, left))
		for deadline, want := range map[time.Duration]string{300 * ms: "300ms", time.Hour: "1s"} {
			got, _ := r.call(r.deadlineAfter(deadline), c, left)
			assert.Equal(r, want, got)
		}
		assert.Equal(r, "none", r.value(r.define("Patient", command.Timeout(command.Forever)), left))
		got, _ := r.defineStream("Stream").ToObservable(sequence(left)).Single(r.Context())
		assert.Equal(r, "none", got, "a stream's timeout moves with each value")
	})
}

func TestTheFunctionsDeadlineMovesAfterAWaitOnItsCaller(t *testing.T) {
	eachWay(t, func(r *rig) {
		assert.Equal(r, "1s", r.value(r.define("K"), func(ctx context.Context) (string, error) {
			ctx.Deadline()
			done := command.AwaitCaller(ctx)
			time.Sleep(time.Minute)
			_, limited := ctx.Deadline()
			assert.False(r, limited)
			done()
			deadline, _ := ctx.Deadline()
			return time.Until(deadline).String(), nil
		}))
	})
}

func TestDerivedContextsCostNoGoroutine(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		derive := func(ctx context.Context) (string, error) {
			before := runtime.NumGoroutine()
			for range 100 {
				_, cancel := context.WithCancel(ctx)
				defer cancel()
			}
			assert.Less(r, runtime.NumGoroutine(), before+50)
			return "ok", nil
		}
		r.value(r.define("One"), derive)
		_, err := r.collect(r.Context(), r.defineStream("Many"), sequence(derive))
		assert.NoError(r, err)
	})
}

func TestPrintingTheFunctionsContextReadsNothingThatChanges(t *testing.T) {
	eachWay(t, func(r *rig) {
		assert.Equal(r, "hystrix.Call(K)", r.value(r.define("K"), func(ctx context.Context) (string, error) { return fmt.Sprint(ctx), nil }))
	})
}

// A tappedContext runs a function each time it is asked for its error.
type tappedContext struct {
	context.Context
	onErr func()
}

func (c tappedContext) Err() error {
	c.onErr()
	return c.Context.Err()
}

func TestAnAbandonedFunctionDoesNotAskTheCallersContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		c := hystrix.NewCommand(command.NewRegistry(), "K", func(ctx context.Context, _ int) (int, error) {
			time.Sleep(time.Minute)
			return 0, ctx.Err()
		})
		_, err := c.Execute(tappedContext{t.Context(), func() { asked.Add(1) }}, 0)
		require.ErrorIs(t, err, command.ErrTimeout)
		asked.Store(0)
		time.Sleep(time.Hour)
		assert.Zero(t, asked.Load())
	})
}

// A starvedContext holds up a caller who is about to wait for its function.
type starvedContext struct{ context.Context }

func (c starvedContext) Done() <-chan struct{} {
	time.Sleep(time.Minute)
	return nil
}

func TestACallerWhoIsSlowToWakeMakesNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := hystrix.NewCommand(command.NewRegistry(), "K", func(context.Context, int) (string, error) { return "ok", nil })
		got, err := c.Execute(starvedContext{context.Background()}, 0)
		require.NoError(t, err)
		assert.Equal(t, "ok", got)
	})
}

func TestFinishedCallsLeaveNothingOnALongLivedParent(t *testing.T) {
	for _, isolation := range []command.Strategy{command.Goroutine, command.Semaphore} {
		synctest.Test(t, func(t *testing.T) {
			var last context.Context
			c := hystrix.NewCommand(command.NewRegistry(), "K", func(ctx context.Context, n int) (int, error) {
				last = ctx
				ctx.Done()
				return n, nil
			}, command.Isolation(isolation), command.Timeout(time.Hour))
			heapAfter := func(calls int) int64 {
				for range calls {
					if _, err := c.Execute(t.Context(), 1); err != nil || last.Err() == nil {
						t.Fatal("the call failed, or its context outlived it:", err)
					}
				}
				return heapInUse()
			}
			before := heapAfter(1000)
			assert.Less(t, heapAfter(100_000)-before, int64(200_000), "a timer or a child for each call would be megabytes")
		})
	}
}
