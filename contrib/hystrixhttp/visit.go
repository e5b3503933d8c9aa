package hystrixhttp

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// A sender makes one request to an instance. It may give a response beside its error.
type sender func(ctx context.Context, address string) (*http.Response, error)

// A visit is one attempt as a call of its instance's command. It lasts as long as the
// response. On a nil visit, which stands for no instance, release and settle do nothing.
type visit struct {
	balancer *Balancer
	route    *route
	instance *instance
	send     sender

	ctx     context.Context // the function's; nil if the instance refused the call
	lease   *command.Lease
	unwatch func() bool
	left    atomic.Bool
}

// run is the function of an instance's command.
func (v *visit) run(ctx context.Context) (*http.Response, error) {
	v.ctx = ctx
	return v.send(ctx, v.instance.address)
}

// begin returns what the sender did, or else the instance's refusal.
func (v *visit) begin(ctx context.Context) (resp *http.Response, err error) {
	var refusal *breaker.OpenError
	defer func() {
		if resp == nil || err != nil {
			v.leave(refusal)
		}
	}()
	resp, v.lease, err = v.instance.command.Hold(ctx, v)
	failed, wrapped := err.(*command.Error) //nolint:errorlint // one further in is another command's
	switch {
	case err == nil:
		v.unwatch = context.AfterFunc(v.ctx, func() { v.leave(nil) })
	case v.ctx == nil:
		refusal, _ = errors.AsType[*breaker.OpenError](err)
	case wrapped:
		err = failed.Cause
	}
	return resp, err
}

func (v *visit) leave(refusal *breaker.OpenError) {
	if !v.left.Swap(true) {
		v.balancer.leave(v.route, v.instance, refusal)
	}
}

// settle counts the visit as a success, though its response is still open.
func (v *visit) settle() {
	if v != nil {
		v.leave(nil)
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
	v.leave(nil)
	v.lease.Release(err)
}
