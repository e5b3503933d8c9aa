package storm

import (
	"context"
	"runtime"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
)

// A tenancy is a held call whose function has succeeded.
type tenancy struct {
	*storm
	job    *job
	lease  *command.Lease
	ctx    context.Context // the function's
	cancel func()          // the caller's
	pause  time.Duration
}

// holding makes a mode of a way to end a lease, which returns the outcome that the call
// must then have. Nothing else ends the caller's context.
func (s *storm) holding(end func(*tenancy) command.Outcome) mode {
	return func(ctx context.Context, t *target, j *job, pause time.Duration) sighting {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		v, lease, err := t.single.Hold(claiming(ctx), j)
		seen := one(t, v, err)
		assert.Equal(s, err == nil || v.besideError, lease != nil, "whether there is a lease, with error %v", err)
		if v.ctx != nil {
			assert.NoError(s, v.ctx.Err(), "the function's context ended before its lease")
		}
		if err == nil && v.fallbackFor == command.OutcomePending {
			assert.Empty(s, j.report, "the call was reported before its lease ended")
			seen.leaseOutcome = end(&tenancy{s, j, lease, v.ctx, cancel, pause})
			s.leases[seen.leaseOutcome].Add(1)
		} else {
			lease.Release(nil)
		}
		if v.ctx != nil {
			assert.Error(s, v.ctx.Err(), "the function's context outlived its lease")
		}
		return seen
	}
}

// use takes the function's place in the bulkhead for a while.
func (h *tenancy) use() {
	defer h.job.bulkhead.enter()()
	time.Sleep(h.pause)
	assert.NoError(h, h.ctx.Err())
}

func releasing(err error, outcome command.Outcome) func(*tenancy) command.Outcome {
	return func(h *tenancy) command.Outcome {
		h.use()
		h.lease.Release(err)
		assert.Len(h, h.job.report, 1, "Release returned before the call was reported")
		return outcome
	}
}

func settling(h *tenancy) command.Outcome {
	h.lease.Settle(nil)
	time.Sleep(h.pause)
	assert.NoError(h, h.ctx.Err())
	h.lease.Release(errDown)
	return command.OutcomeSuccess
}

func leaving(h *tenancy) command.Outcome {
	h.use()
	h.cancel()
	h.awaitReport(h.tick, func() {})
	assert.ErrorIs(h, h.lease.Err(), context.Canceled)
	return command.OutcomeCancelled
}

func idling(h *tenancy) command.Outcome {
	h.lease.BeginWait()
	h.awaitReport(h.tick, func() {})
	assert.ErrorIs(h, h.lease.Err(), command.ErrTimeout)
	return command.OutcomeTimeout
}

func dropping(h *tenancy) command.Outcome {
	h.lease = nil
	h.awaitReport(60*time.Millisecond, runtime.GC)
	assert.ErrorIs(h, context.Cause(h.ctx), command.ErrLeaseDropped)
	return command.OutcomeCancelled
}

func (h *tenancy) awaitReport(every time.Duration, meanwhile func()) {
	for start := time.Now(); len(h.job.report) == 0 && time.Since(start) < longestCall; time.Sleep(every) {
		meanwhile()
	}
}

// holdAndRace lets Release, the caller's context and the idle timeout come in any order.
func holdAndRace(ctx context.Context, t *target, j *job, pause time.Duration) sighting {
	v, lease, err := t.single.Hold(claiming(ctx), j)
	one(t, v, err)
	lease.BeginWait()
	go lease.Progress()
	time.Sleep(pause)
	go lease.Settle(errDown)
	lease.Release(nil)
	return sighting{}
}

func (s *storm) newHoldModes() []mode {
	return []mode{
		s.holding(releasing(nil, command.OutcomeSuccess)), s.holding(releasing(nil, command.OutcomeSuccess)),
		s.holding(releasing(errDown, command.OutcomeFailure)), s.holding(releasing(errBad, command.OutcomeBadRequest)),
		s.holding(settling), s.holding(leaving), s.holding(idling), holdAndRace, holdAndRace,
	}
}
