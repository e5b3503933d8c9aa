package behavior

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// A mishap is one way in which a call comes to need its fallback.
type mishap struct {
	name    string
	options []command.Option
	full    bool // another call is holding the only slot
	script  script
	outcome command.Outcome
	kind    error
}

var mishaps = []mishap{
	{name: "failure", script: fail(errBoom), outcome: command.OutcomeFailure, kind: errBoom},
	{name: "panic", script: func(context.Context) (string, error) { panic(errBoom) }, outcome: command.OutcomeFailure, kind: errBoom},
	{name: "timeout", script: hang, outcome: command.OutcomeTimeout, kind: command.ErrTimeout},
	{name: "rejection", options: []command.Option{command.MaxConcurrent(1)}, full: true, script: answer("ok"), outcome: command.OutcomeRejected, kind: command.ErrRejected},
	{name: "short circuit", options: []command.Option{command.ForceOpen(true)}, script: answer("ok"), outcome: command.OutcomeShortCircuited, kind: breaker.ErrOpen},
}

// eachMishap gives test a command with no fallback whose next call of m.script goes wrong.
func eachMishap(t *testing.T, test func(r *rig, c *single, m mishap)) {
	captureLog(t)
	for _, m := range mishaps {
		t.Run(m.name, func(t *testing.T) {
			eachWay(t, func(r *rig) {
				c := r.define("K", m.options...)
				if m.full {
					r.start(r.Context(), c, after(900*ms, answer("holder")))
				}
				test(r, c, m)
			})
		})
	}
}

func TestC1SuccessIsTheOnlyEvent(t *testing.T) {
	eachWay(t, func(r *rig) {
		assert.Equal(r, "ok", r.value(r.guarded("K", command.Group("G")), after(30*ms, answer("ok"))))
		want := command.Report{Command: "K", Group: "G", Events: 1 << command.EventSuccess, Ran: true, RunTime: 30 * ms, Total: 30 * ms}
		if r.pooled() {
			want.Pool = "G"
		}
		assert.Equal(r, []command.Report{want}, r.finished())
	})
}

func TestC1ANestedCommandsRefusalIsAFailure(t *testing.T) {
	eachMishap(t, func(r *rig, inner *single, m mishap) {
		outer := r.define("Outer", command.Timeout(time.Minute))
		_, err := r.call(r.Context(), outer, func(ctx context.Context) (string, error) { return inner.Execute(ctx, m.script) })
		assert.ErrorIs(r, err, m.kind)
		r.wantEvents("FAILURE, FALLBACK_MISSING")
		assert.Equal(r, m.outcome, r.finished()[0].Outcome(), "the inner call has a record of its own")
	})
}

func TestC1ASlowFallbackIsNoTimeout(t *testing.T) {
	eachWay(t, func(r *rig) {
		fallbacks := 0
		c := r.define("K").WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			fallbacks++
			return after(time.Minute, answer("slow"))(ctx)
		})
		assert.Equal(r, "slow", r.value(c, fail(errBoom)))
		assert.Equal(r, 1, fallbacks)
		r.wantEvents("FAILURE, FALLBACK_SUCCESS")
	})
}

func TestC1LeavingDuringTheFallbackKeepsTheOutcome(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("K").WithFallback(func(ctx context.Context, _ script, _ error) (string, error) { return hang(ctx) })
		_, err := r.call(r.cancelledAfter(10*ms), c, fail(errBoom))
		assert.Equal(r, context.Canceled, err)
		r.wantEvents("FAILURE, CANCELLED")
		assert.Equal(r, 1, r.reg.Breaker("K").Health().Errors)
	})
}

func TestC1CancellingAfterTheReturnChangesNothing(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K")
		for range 5000 {
			ctx, cancel := context.WithCancel(r.Context())
			v, err := r.call(ctx, c, answer("ok"))
			cancel()
			require.NoError(r, err)
			require.Equal(r, "ok", v)
		}
		assert.EqualValues(r, 5000, r.metrics("K").Total.Outcomes[command.OutcomeSuccess])
	})
}

type valueKey struct{}

func TestC2TheFallbackGetsTheCallersContextAndTheCause(t *testing.T) {
	eachMishap(t, func(r *rig, c *single, m mishap) {
		v, err := r.call(context.WithValue(r.Context(), valueKey{}, "mine"), c.WithFallback(func(ctx context.Context, _ script, cause error) (string, error) {
			assert.NoError(r, ctx.Err())
			_, limited := ctx.Deadline()
			assert.False(r, limited)
			assert.ErrorIs(r, cause, m.kind)
			if e, ok := errors.AsType[*command.Error](cause); assert.True(r, ok) {
				assert.Equal(r, m.outcome, e.Outcome())
			}
			return ctx.Value(valueKey{}).(string), nil
		}), m.script)
		require.NoError(r, err)
		assert.Equal(r, "mine", v)
		assert.Equal(r, m.outcome, r.last().Outcome())
		assert.True(r, r.last().Events.Has(command.EventFallbackSuccess))
	})
}

func TestC2TheFallbackHoldsNoSlot(t *testing.T) {
	eachWay(t, func(r *rig) {
		bare := r.define("K", command.MaxConcurrent(1))
		c := bare.WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			return bare.Execute(ctx, answer("again"))
		})
		assert.Equal(r, "again", r.value(c, fail(errBoom)))
	})
}

func TestC2FallbacksCascadeAcrossPools(t *testing.T) {
	eachWay(t, func(r *rig) {
		cache := r.guarded("Cache", command.MaxConcurrent(1))
		c := r.define("Primary", command.MaxConcurrent(1)).WithFallback(func(ctx context.Context, s script, _ error) (string, error) {
			return cache.Execute(ctx, s)
		})
		r.start(r.Context(), c, after(500*ms, answer("holder")))
		assert.Equal(r, "cached", r.value(c, answer("cached")))
		assert.Equal(r, "fallback", r.value(c, fail(errBoom)))
	})
}

func TestC2ManyFallbacksRunAtOnceByDefault(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("K", command.ForceOpen(true)).WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			return after(5*ms, answer("fallback"))(ctx)
		})
		var waits []func() (string, error)
		for range 500 {
			waits = append(waits, r.start(r.Context(), c, answer("ok")))
		}
		for _, wait := range waits {
			_, err := wait()
			require.NoError(r, err)
		}
	})
}

func TestC2TheFallbackLimitKeepsTheCause(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("K", command.MaxFallbacks(1)).WithFallback(func(ctx context.Context, _ script, _ error) (string, error) {
			return after(5*ms, answer("fallback"))(ctx)
		})
		first := r.start(r.Context(), c, fail(errBoom))
		_, err := r.call(r.Context(), c, fail(errBoom))
		assert.ErrorIs(r, err, command.ErrFallbackRejected)
		assert.ErrorIs(r, err, errBoom)
		assert.NotErrorIs(r, err, command.ErrRejected)
		assert.ErrorContains(r, err, "the limit of 1 fallbacks at once is reached (raise command.MaxFallbacks)")
		r.wantEvents("FAILURE, FALLBACK_REJECTION")
		_, err = first()
		require.NoError(r, err)
		assert.Equal(r, "fallback", r.value(c, fail(errBoom)))
	})
}

func TestC3ABadRequestGoesStraightToTheCaller(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K", command.BadRequestIf(func(err error) bool { return errors.Is(err, fs.ErrNotExist) }))
		for _, bad := range []error{command.BadRequest(errBoom), fmt.Errorf("user 7: %w", command.BadRequest(errBoom)), fs.ErrNotExist} {
			for range 100 {
				_, err := r.call(r.Context(), c, fail(bad))
				require.Equal(r, bad, err)
			}
			r.wantEvents("BAD_REQUEST")
		}
		assert.Zero(r, r.reg.Breaker("K").Health())
		for range 20 {
			assert.Equal(r, "fallback", r.value(c, fail(errBoom)))
		}
		assert.Equal(r, breaker.Open, r.reg.Breaker("K").State())
	})
}

func TestC3ABadRequestInAFallbackDoesNotBlameTheOuterCaller(t *testing.T) {
	eachWay(t, func(r *rig) {
		inner := r.define("Inner").WithFallback(func(context.Context, script, error) (string, error) {
			return "", command.BadRequest(errFallback)
		})
		assert.Equal(r, "fallback", r.value(r.guarded("Outer"), func(ctx context.Context) (string, error) {
			return inner.Execute(ctx, fail(errBoom))
		}))
	})
}

func TestC3CancellationIsJudgedByTheCallersContext(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K")
		for range 100 {
			_, err := r.call(r.cancelledAfter(900*ms), c, func(ctx context.Context) (string, error) {
				<-ctx.Done()
				return "", errors.New("connection closed")
			})
			require.Equal(r, context.Canceled, err)
			r.wantEvents("CANCELLED")
		}
		assert.Zero(r, r.reg.Breaker("K").Health())

		for _, theirs := range []error{context.Canceled, context.DeadlineExceeded} {
			assert.Equal(r, "fallback", r.value(c, fail(theirs)))
			r.wantEvents("FAILURE, FALLBACK_SUCCESS")
		}
	})
}

func TestC3AContextThatHasEndedRunsNothing(t *testing.T) {
	eachWay(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		_, err := r.call(ctx, r.guarded("K"), func(context.Context) (string, error) {
			r.Error("the function ran")
			return "", nil
		})
		assert.Equal(r, context.Canceled, err)
		r.wantEvents("CANCELLED")
	})
}

func TestH3ADeadlineIsACancellationAndAloneProvesNothing(t *testing.T) {
	for _, deadline := range []time.Duration{ms, 100 * ms, 399 * ms} {
		eachWay(t, func(r *rig) {
			_, err := r.call(r.deadlineAfter(deadline), r.guarded("K", command.Timeout(400*ms)), hang)
			assert.Equal(r, context.DeadlineExceeded, err, "no fallback runs for a caller who has left")
			r.wantEvents("CANCELLED")
			assert.Zero(r, r.reg.Breaker("K").Health())
		})
	}
}

func TestC4TheErrorHoldsTheKindTheCauseAndTheFallbacksError(t *testing.T) {
	eachMishap(t, func(r *rig, c *single, m mishap) {
		c = c.WithFallback(func(context.Context, script, error) (string, error) { return "partial", errFallback })
		v, err := r.call(r.Context(), c, m.script)
		assert.Empty(r, v)
		assert.ErrorIs(r, err, m.kind)
		assert.ErrorIs(r, err, errFallback)
		assert.ErrorContains(r, err, `command "K"`)
		assert.ErrorContains(r, err, "its fallback failed: the fallback broke")
		assert.Equal(r, m.outcome, r.last().Outcome())
		assert.True(r, r.last().Events.Has(command.EventFallbackFailure))
	})
}

func TestC4TheMessageNamesTheLimitAndItsOption(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("GetUser", command.Timeout(300*ms), command.MaxConcurrent(1))
		holder := r.start(r.Context(), c, hang)
		_, err := r.call(r.Context(), c, hang)
		if r.pooled() {
			assert.EqualError(r, err, `hystrix: command "GetUser" was rejected: the pool's limit of 1 at once, with 0 queued, is reached; it was set (raise command.MaxConcurrent or command.MaxQueue)`)
		} else {
			assert.EqualError(r, err, `hystrix: command "GetUser" was rejected: the semaphore's limit of 1 at once is reached; it was set (raise command.MaxConcurrent)`)
		}
		_, err = holder()
		assert.EqualError(r, err, `hystrix: command "GetUser" timed out after 300ms (raise command.Timeout)`)
	})
}

func TestPanicsAreReportedAndTheirSlotsComeBack(t *testing.T) {
	eachWay(t, func(r *rig) {
		log := captureLog(r)
		c := r.define("K", command.MaxConcurrent(1), command.MaxFallbacks(1))
		_, err := r.call(r.Context(), c, func(context.Context) (string, error) { panic("in the function") })
		p, ok := errors.AsType[*observable.PanicError](err)
		require.True(r, ok)
		assert.Equal(r, "in the function", p.Value)
		assert.Contains(r, string(p.Stack), "outcome_test.go")

		panicky := c.WithFallback(func(context.Context, script, error) (string, error) { panic("in the fallback") })
		_, err = r.call(r.Context(), panicky, fail(errBoom))
		assert.ErrorIs(r, err, errBoom)
		assert.ErrorContains(r, err, "in the fallback")
		r.wantEvents("FAILURE, FALLBACK_FAILURE")

		_, err = r.call(r.Context(), c, deafFor(2*time.Second, func(context.Context) (string, error) { panic("after the timeout") }))
		assert.ErrorIs(r, err, command.ErrTimeout)
		time.Sleep(2 * time.Second)

		r.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) { panic("as a hook begins") })
		r.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
			return nil, func(command.Report) { panic("as a hook ends") }
		})
		assert.Equal(r, "fallback", r.value(r.guarded("K"), fail(errBoom)))
		for _, text := range []string{"in the function", "in the fallback", "after the timeout", "as a hook begins", "as a hook ends", "outcome_test.go"} {
			assert.Contains(r, log(), text)
		}
	})
}

func TestGoexitIsAFailureAndItsSlotsComeBack(t *testing.T) {
	captureLog(t)
	exit := func(context.Context) (string, error) {
		runtime.Goexit()
		return "", nil
	}
	eachWay(t, func(r *rig) {
		c := r.define("K", command.MaxConcurrent(1), command.MaxFallbacks(1))
		r.start(r.Context(), c, exit)
		assert.Equal(r, command.OutcomeFailure, r.last().Outcome())
		assert.Error(r, r.last().Err)

		r.start(r.Context(), c.WithFallback(func(ctx context.Context, _ script, _ error) (string, error) { return exit(ctx) }), fail(errBoom))
		r.wantEvents("FAILURE, FALLBACK_FAILURE")
		assert.Error(r, r.last().Err)

		assert.Equal(r, 2, r.reg.Breaker("K").Health().Errors)
		assert.Equal(r, "fallback", r.value(r.guarded("K"), fail(errBoom)))
		r.wantEvents("FAILURE, FALLBACK_SUCCESS")
	})
}
