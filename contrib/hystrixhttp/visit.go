package hystrixhttp

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// A visit is one attempt as a call of its instance's command. It lasts as long as the
// response. On a nil visit, which stands for no instance, release and settle do nothing.
type visit struct {
	balancer *Balancer
	route    *route
	instance *instance
	tier     *tier
	attempt  attempt
	unjudged bool // it goes past the instance's command, whose circuit has refused it

	began   time.Time
	heard   bool            // its answer has been counted; the balancer's mutex guards it
	service context.Context // that of the service's function
	ctx     context.Context // the function's; nil if the instance refused the call
	refusal *breaker.OpenError
	lease   *command.Lease
	unwatch func() bool
	left    atomic.Bool
}

// run is the function of an instance's command.
func (v *visit) run(ctx context.Context) (*attempt, error) {
	v.ctx = ctx
	return v.attempt.fetch(ctx)
}

// begin returns what the attempt's fetch did, or else the instance's refusal.
func (v *visit) begin(ctx context.Context) (a *attempt, err error) {
	v.began, v.service = time.Now(), ctx
	shown := noEvidence
	defer func() {
		if a == nil || err != nil {
			v.leave(shown)
		}
	}()
	if v.unjudged {
		a, err = v.run(ctx)
	} else {
		a, v.lease, err = v.instance.command.Hold(ctx, v)
	}
	if err != nil && v.ctx != nil {
		shown = v.evidenceBefore(err)
	}
	if a != nil && shown == noEvidence {
		v.balancer.hear(v)
	}
	failed, wrapped := err.(*command.Error) //nolint:errorlint // one further in is another command's
	switch {
	case err == nil:
		v.unwatch = context.AfterFunc(v.ctx, func() { v.leave(v.evidenceOfLeaving()) })
	case v.ctx == nil:
		v.refusal, _ = errors.AsType[*breaker.OpenError](err)
	case wrapped:
		err = failed.Cause
	}
	return a, err
}

func (v *visit) leave(e evidence) {
	if !v.left.Swap(true) {
		v.balancer.leave(v, e)
	}
}

// settle counts the visit as a success, though its response is still open.
func (v *visit) settle() {
	if v != nil {
		v.leave(noEvidence)
		v.lease.Settle(nil)
	}
}

func (v *visit) release(err error) {
	if v == nil {
		return
	}
	if v.unwatch != nil {
		v.unwatch()
	}
	if v.left.Load() {
		v.lease.Release(err)
	} else {
		v.leave(v.endLease(err))
	}
}
