package behavior

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

var missingIsAnAnswer = command.AnswerIf(command.Is(fs.ErrNotExist))

// noAnswers are the ways to say no to a command that has missingIsAnAnswer.
var noAnswers = []error{
	command.Answer(errBoom), fmt.Errorf("user 7: %w", command.Answer(errBoom)),
	fs.ErrNotExist, fmt.Errorf("user 7: %w", fs.ErrNotExist),
}

func TestH1AnAnswerGoesStraightToTheCallerAndCountsAsGood(t *testing.T) {
	eachWay(t, func(r *rig) {
		c := r.guarded("K", missingIsAnAnswer)
		assert.Equal(r, "fallback", r.value(c, fail(errBoom)))
		for _, no := range noAnswers {
			_, err := r.call(r.Context(), c, fail(no))
			require.Equal(r, no, err)
			r.wantEvents("BAD_REQUEST")
		}
		assert.Equal(r, breaker.Health{Calls: 5, Errors: 1}, r.reg.Breaker("K").Health())
	})
}

func TestH1AnAnswerEndsAStreamWithNoFallback(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		c := r.guardedStream("K", missingIsAnAnswer)
		for _, no := range noAnswers {
			got, err := r.collect(r.Context(), c, sequence(fail(no)))
			assert.Empty(r, got)
			require.Equal(r, no, err)
			r.wantEvents("BAD_REQUEST")

			got, err = r.collect(r.Context(), c, sequence(answer("a"), fail(no)))
			assert.Equal(r, []string{"a"}, got)
			require.Equal(r, no, err)
			r.wantEvents("EMIT, BAD_REQUEST")
		}
		assert.Equal(r, breaker.Health{Calls: 8}, r.reg.Breaker("K").Health())
	})
}

func TestH1AnAnswerToABatchReachesEachCallerAndCountsOnce(t *testing.T) {
	for _, no := range noAnswers {
		eachBatchWay(t, func(context.Context, []int) (map[int]string, error) { return nil, no }, func(b *batchRig) {
			require.NoError(b, b.reg.Update("Batch", missingIsAnAnswer))
			b.batch = b.batch.WithFallback(func(ctx context.Context, keys []int, _ error) (map[int]string, error) { return spellKeys(ctx, keys) })
			for _, call := range b.askAll(b.collapser(), 1, 2, 3) {
				assert.Equal(b, no, b.failure(call))
			}
			b.wantEvents("BAD_REQUEST, COLLAPSED")
			assert.Equal(b, breaker.Health{Calls: 1}, b.metrics("Batch").Health)
		})
	}
}

func TestH1ALeaseMayBeReleasedWithAnAnswer(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.guarded("K", missingIsAnAnswer)
		for _, no := range noAnswers {
			_, lease, err := c.Hold(r.Context(), answer("a"))
			require.NoError(r, err)
			lease.Release(no)
			assert.Equal(r, command.OutcomeBadRequest, r.last().Outcome())

			_, lease, err = c.Hold(r.Context(), fail(no))
			assert.Nil(r, lease)
			assert.Equal(r, no, err)
		}
		assert.Equal(r, breaker.Health{Calls: 8}, r.reg.Breaker("K").Health())
	})
}

func TestH1AnAnswerIsNotRetried(t *testing.T) {
	eachKind(t, steadyRetries(3, missingIsAnAnswer, command.RetryIf(func(error) bool { return true })), func(k *trial) {
		for _, no := range noAnswers {
			k.attempt(fail(no), answer("a")).failed(no, 0).noting("BAD_REQUEST")
			k.attempt(fail(errReset), fail(no), answer("a")).failed(no, 0, 100).noting("BAD_REQUEST, RETRIED")
		}
		assert.Equal(k, breaker.Health{Calls: 8}, k.health())
	})
}

func TestH1AnAnswerEndsTheRaceOfHedges(t *testing.T) {
	eachKind(t, with(missingIsAnAnswer, command.HedgeAfter(100*ms)), func(k *trial) {
		for _, no := range noAnswers {
			k.attempt(hang, fail(no)).failed(no, 0, 100).in(100 * ms).noting("BAD_REQUEST, HEDGED")
			k.attempt(after(150*ms, fail(no)), hang).failed(no, 0, 100).in(150 * ms).noting("BAD_REQUEST, HEDGED")
		}
		assert.Equal(k, breaker.Health{Calls: 8}, k.health())
	})
}

func TestH1AFewFailuresAmongMissesOpenNothing(t *testing.T) {
	eachKind(t, with(missingIsAnAnswer), func(k *trial) {
		for i := range 1000 {
			err := fs.ErrNotExist
			if i%25 == 0 {
				err = errBoom
			}
			k.attempt(fail(err)).failed(err, 0)
		}
		assert.Equal(k, breaker.Health{Calls: 1000, Errors: 40}, k.health())
	})
}

func TestH1AProbesAnswerClosesTheCircuit(t *testing.T) {
	eachKind(t, with(missingIsAnAnswer), func(k *trial) {
		for _, no := range noAnswers {
			k.awaitProbe()
			k.attempt(fail(no)).failed(no, 0)
			k.circuitIs(breaker.Closed)
		}
	})
}

func TestH1AnswerIfBeatsBadRequestIf(t *testing.T) {
	eachKind(t, with(missingIsAnAnswer, command.BadRequestIf(func(error) bool { return true })), func(k *trial) {
		k.attempt(fail(fs.ErrNotExist)).noting("BAD_REQUEST")
		k.attempt(fail(errBoom)).noting("BAD_REQUEST")
		assert.Equal(k, breaker.Health{Calls: 1}, k.health())
	})
}

func TestAnAnswerAfterTheTimeoutIsATimeout(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(deafFor(2*time.Second, fail(command.Answer(errBoom)))).failed(command.ErrTimeout, 0)
		assert.Equal(k, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}, k.health())
	})
}

func TestAnAnswerInAFallbackDoesNotVouchForTheOuterCommand(t *testing.T) {
	eachWay(t, func(r *rig) {
		inner := r.define("Inner").WithFallback(func(context.Context, script, error) (string, error) {
			return "", command.Answer(errFallback)
		})
		r.value(r.guarded("Outer"), func(ctx context.Context) (string, error) { return inner.Execute(ctx, fail(errBoom)) })
		for _, name := range []string{"Inner", "Outer"} {
			assert.Equal(r, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}, r.reg.Breaker(name).Health(), name)
		}
	})
}

func TestAnswerKeepsTheErrorAndItsText(t *testing.T) {
	require.NoError(t, command.Answer(nil))
	no := command.Answer(errBoom)
	require.ErrorIs(t, no, errBoom)
	require.EqualError(t, no, "boom")
	assert.True(t, command.IsBadRequest(no))
}

func TestIsMatchesAnyOfItsTargets(t *testing.T) {
	targets := []error{errBoom, fs.ErrNotExist}
	is := command.Is(targets...)
	targets[0] = errReset
	for _, err := range []error{errBoom, fmt.Errorf("user 7: %w", fs.ErrNotExist), errors.Join(errReset, errBoom)} {
		assert.True(t, is(err), err)
	}
	assert.False(t, is(errReset))
	assert.False(t, is(nil))
	assert.False(t, command.Is()(errBoom))
}

func TestAnswerIfNeedsAFunctionAndACommand(t *testing.T) {
	eachBatchWay(t, spellKeys, func(b *batchRig) {
		require.ErrorContains(b, b.reg.Update("Batch", command.AnswerIf(nil)), "AnswerIf needs a function")
		assert.PanicsWithValue(b, `hystrix: collapser "C": AnswerIf is not an option of a collapser; give it to the batch command`,
			func() { b.collapser(missingIsAnAnswer) })
	})
}
