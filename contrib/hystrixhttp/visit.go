package hystrixhttp

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// A visit is one attempt as a call of its instance's command. It lasts as long as the
// response. On a nil visit, which stands for no instance, release and settle do nothing.
type visit struct {
	balancer *Balancer
	route    *route
	instance *instance
	attempt  attempt
	unjudged bool // it goes past the instance's command, whose circuit has refused it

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
	defer func() {
		if a == nil || err != nil {
			v.leave()
		}
	}()
	if v.unjudged {
		a, err = v.run(ctx)
	} else {
		a, v.lease, err = v.instance.command.Hold(ctx, v)
	}
	failed, wrapped := err.(*command.Error) //nolint:errorlint // one further in is another command's
	switch {
	case err == nil:
		v.unwatch = context.AfterFunc(v.ctx, v.leave)
	case v.ctx == nil:
		v.refusal, _ = errors.AsType[*breaker.OpenError](err)
	case wrapped:
		err = failed.Cause
	}
	return a, err
}

func (v *visit) leave() {
	if !v.left.Swap(true) {
		v.balancer.leave(v.route, v.instance, v.refusal)
	}
}

// settle counts the visit as a success, though its response is still open.
func (v *visit) settle() {
	if v != nil {
		v.leave()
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
	v.leave()
	v.lease.Release(err)
}
