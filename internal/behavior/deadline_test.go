package behavior

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

func TestATimeoutMatchesDeadlineExceeded(t *testing.T) {
	eachWay(t, func(r *rig) {
		_, err := r.call(r.Context(), r.define("K"), hang)
		require.ErrorIs(r, err, context.DeadlineExceeded)
		require.ErrorIs(r, err, command.ErrTimeout)

		_, err = r.call(r.deadlineAfter(ms), r.define("K"), hang)
		assert.NotErrorIs(r, err, command.ErrTimeout, "the caller's own deadline")
	})
	eachStreamWay(t, func(r *rig) {
		_, err := r.collect(r.Context(), r.defineStream("K"), sequence(answer("a"), hang))
		require.ErrorIs(r, err, context.DeadlineExceeded)
		_, err = sequence(hang).Timeout(time.Second).Single(r.Context())
		require.ErrorIs(r, err, context.DeadlineExceeded)
		assert.ErrorIs(r, observable.ErrTimeout, context.DeadlineExceeded)
	})
}

func TestC1ANestedTimeoutIsNotTheCallersDeadline(t *testing.T) {
	eachWay(t, func(r *rig) {
		inner := r.define("Inner", command.Timeout(10*ms))
		v, err := r.call(r.deadlineAfter(time.Minute), r.guarded("Outer"), func(ctx context.Context) (string, error) {
			return inner.Execute(ctx, hang)
		})
		require.NoError(r, err)
		assert.Equal(r, "fallback", v)
		r.wantEvents("FAILURE, FALLBACK_SUCCESS")
	})
}
