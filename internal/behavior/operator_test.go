package behavior

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

var errNoRoom = errors.New("no room")

// ownLimiter is a limit as a user would write it.
func ownLimiter(slots chan struct{}) func(script, source) source {
	return func(_ script, o source) source {
		return observable.Defer(func() source {
			select {
			case slots <- struct{}{}:
				return o.Finally(func() { <-slots })
			default:
				return observable.Throw[string](command.Reject(errNoRoom))
			}
		})
	}
}

func forAnyInput(operator func(source) source) func(script, source) source {
	return func(_ script, o source) source { return operator(o) }
}

func TestO1UsersLimiterGetsTheFallbackAndMetricsAndLeavesTheCircuitAlone(t *testing.T) {
	eachWay(t, func(r *rig) {
		limiter := ownLimiter(make(chan struct{}, 1))
		c := r.guarded("c", command.VolumeThreshold(2)).WithOperator(limiter)
		first := r.start(r.Context(), c, after(100*ms, answer("first")))
		for range 30 {
			assert.Equal(r, "fallback", r.value(c, answer("refused")))
		}
		r.wantEvents("FALLBACK_SUCCESS, REJECTED")
		assert.False(r, r.last().Ran)

		_, err := r.call(r.Context(), r.define("c").WithOperator(limiter), answer("refused"))
		assert.ErrorIs(r, err, command.ErrRejected)
		assert.ErrorIs(r, err, errNoRoom)
		assert.EqualError(r, err, `hystrix: command "c" was rejected: no room`)

		m := r.metrics("c")
		assert.EqualValues(r, 31, m.Total.Events[command.EventRejected])
		assert.EqualValues(r, 31, m.Total.Outcomes[command.OutcomeRejected])
		assert.Equal(r, breaker.Closed, m.State)
		assert.Zero(r, m.Health)

		v, err := first()
		require.NoError(r, err)
		assert.Equal(r, "first", v)
		assert.Equal(r, "next", r.value(c, answer("next")))
	})
}

func TestO1OperatorsPanicIsAFailure(t *testing.T) {
	for name, operator := range map[string]func(source) source{
		"as it is applied": func(source) source { panic(errBoom) },
		"as it subscribes": func(source) source { return observable.Defer(func() source { panic(errBoom) }) },
		"at a value":       func(o source) source { return o.DoOnNext(func(string) { panic(errBoom) }) },
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(r *rig) {
				log := captureLog(r)
				assert.Equal(r, "fallback", r.value(r.guarded("c", command.MaxConcurrent(1)).WithOperator(forAnyInput(operator)), answer("v")))
				r.wantEvents("FAILURE, FALLBACK_SUCCESS")
				assert.ErrorAs(r, r.last().Cause, new(*observable.PanicError))
				assert.ErrorIs(r, r.last().Cause, errBoom)
				assert.Equal(r, 1, strings.Count(log(), "recovered from a panic"))
				assert.Equal(r, "v", r.value(r.define("c"), answer("v")), "the slot is back")

				s := r.guardedStream("s", command.MaxConcurrent(1)).WithOperator(func(_, o source) source { return operator(o) })
				values, err := r.collect(r.Context(), s, observable.Just("a", "b"))
				require.NoError(r, err)
				assert.Equal(r, []string{"f1", "f2"}, values)
				assert.Equal(r, command.OutcomeFailure, r.last().Outcome())
				_, err = r.collect(r.Context(), r.defineStream("s"), observable.Just("a"))
				assert.NoError(r, err, "the slot is back")
			})
		})
	}
}

func withUnrelatedContext(_ script, o source) source {
	return observable.Create(func(_ context.Context, next func(string) bool) error { return o.Run(context.Background(), next) })
}

func TestO1OperatorMaySubscribeWithAnUnrelatedContext(t *testing.T) {
	eachWay(t, func(r *rig) {
		var discarded []string
		c := r.guarded("c", command.Timeout(100*ms), command.MaxConcurrent(1), command.Retries(1), command.Backoff(0, ms)).
			WithOperator(withUnrelatedContext).WithDiscard(func(v string) { discarded = append(discarded, v) })
		assert.Equal(r, "v", r.value(c, after(10*ms, answer("v"))))
		assert.Equal(r, 10*ms, r.last().RunTime)

		assert.Equal(r, "fallback", r.value(c, fail(errBoom)))
		r.wantEvents("FAILURE, FALLBACK_SUCCESS, RETRIED")

		hung := r.start(r.Context(), c, hang)
		assert.Equal(r, "fallback", r.value(c, answer("v")))
		assert.Equal(r, command.OutcomeRejected, r.last().Outcome())
		_, _ = hung()
		r.wantEvents("TIMEOUT, FALLBACK_SUCCESS")
		time.Sleep(ms) // for its slot

		// The function can't know that the caller has left, so its value comes too late.
		_, err := r.call(r.cancelledAfter(10*ms), c, after(20*ms, answer("late")))
		assert.Equal(r, context.Canceled, err)
		r.wantEvents("CANCELLED")
		assert.Equal(r, []string{"late"}, discarded)
		assert.Equal(r, breaker.Health{Calls: 3, Errors: 2, ErrorsInARow: 2}, r.metrics("c").Health)
	})
}

func TestO1FallbackMayBeAnOperatorOfASingleCommand(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.define("c").WithOperator(func(_ script, o source) source {
			return command.Fallback(o, func(error) source { return observable.Just("stand-in") }, nil)
		})
		assert.Equal(r, "stand-in", r.value(c, fail(errBoom)))
		r.wantEvents("SUCCESS")
	})
}
