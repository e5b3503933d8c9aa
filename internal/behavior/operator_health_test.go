package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

// These are cases that random plots seldom reach.

// withAndWithoutOperator runs test on a stream command, and again with an operator that changes nothing.
func withAndWithoutOperator(t *testing.T, options []command.Option, test func(*rig, *streamCommand)) {
	t.Run("without", func(t *testing.T) {
		eachIsolation(t, func(r *rig) { test(r, r.defineStream("c", options...)) })
	})
	t.Run("with", func(t *testing.T) {
		eachIsolation(t, func(r *rig) {
			test(r, r.defineStream("c", options...).WithOperator(func(_, o source) source { return passThrough(o) }))
		})
	})
}

func TestO1DeadlinesShowTheSilenceOfASharedRun(t *testing.T) {
	withAndWithoutOperator(t, nil, func(r *rig, c *streamCommand) {
		c = c.WithCacheKey(func(source) string { return "k" })
		for range 3 {
			_, _ = r.collect(request.NewScope(r.deadlineAfter(500*ms)), c, sequence(hang))
			synctest.Wait()
			r.wantEvents("CANCELLED")
		}
		assert.Equal(r, 3, r.metrics("c").Health.Unanswered)
	})
}

func TestO1TimeoutStandsThoughTheCallerLeavesBeforeTheFunctionReturns(t *testing.T) {
	withAndWithoutOperator(t, []command.Option{command.Timeout(100 * ms)}, func(r *rig, c *streamCommand) {
		_, _ = r.collect(r.cancelledAfter(150*ms), c, sequence(func(ctx context.Context) (string, error) {
			<-ctx.Done()
			time.Sleep(100 * ms)
			return "", ctx.Err()
		}))
		assert.Equal(r, command.OutcomeTimeout, r.last().Outcome())
		assert.Equal(r, 1, r.metrics("c").Health.Errors)
	})
}

func TestO1ProbeThatHasStalledDoesNotCloseTheCircuit(t *testing.T) {
	options := []command.Option{command.Timeout(100 * ms), command.IdleTimeout(100 * ms), command.VolumeThreshold(1), command.SleepWindow(time.Second)}
	withAndWithoutOperator(t, options, func(r *rig, c *streamCommand) {
		_, _ = r.collect(r.Context(), c, sequence(fail(errBoom)))
		time.Sleep(time.Second)
		_, _ = r.collect(r.Context(), c, sequence(answer("a"), deafFor(time.Minute, answer("b"))))
		assert.Equal(r, breaker.Open, r.metrics("c").State)
	})
}

func TestO1ProbeIsGivenItsTimeoutWhileItIsQueued(t *testing.T) {
	eachOf(t, []string{"Execute"}, func(r *rig) {
		if !r.pooled() {
			return
		}
		c := r.define("c", command.Pool("p"), command.MaxConcurrent(1), command.MaxQueue(5),
			command.Timeout(time.Minute), command.VolumeThreshold(1), command.SleepWindow(time.Second)).WithOperator(forAnyInput(acceptAll))
		_, _ = r.call(r.Context(), c, fail(errBoom))
		time.Sleep(time.Second)
		r.start(r.Context(), r.define("neighbour", command.Pool("p"), command.Timeout(time.Minute)), after(10*time.Second, answer("v")))
		probe := r.start(r.Context(), c, answer("v"))
		time.Sleep(2 * time.Second)
		_, err := r.call(r.Context(), c, answer("v"))
		assert.ErrorIs(r, err, breaker.ErrOpen)
		_, err = probe()
		assert.NoError(r, err)
	})
}
