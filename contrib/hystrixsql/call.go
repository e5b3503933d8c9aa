package hystrixsql

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// A call is one call of a command. database/sql takes several steps for one statement, such as
// Connect, Prepare and Exec. If each were a call, the first two would succeed on an overloaded
// server, and keep its circuit closed. So the command's function does no work. It lends its
// context to the steps, and waits to be told how they went.
type call struct {
	key       string
	caller    context.Context
	ctx       context.Context // the function's; nil if the call was refused
	connected bool            // it made its own connection, which therefore isn't stale
	held      *command.Lease  // set by hold

	admitted chan context.Context
	verdict  chan error
	returned chan struct{} // closed once Hold has set lease and err
	lease    *command.Lease
	err      error
}

// admit starts a call, and returns when the command has admitted or refused it.
func (p *connector) admit(ctx context.Context) *call {
	k := &call{
		key: keyOf(ctx), caller: ctx,
		admitted: make(chan context.Context, 1), verdict: make(chan error, 1), returned: make(chan struct{}),
	}
	go func() {
		defer close(k.returned)
		_, k.lease, k.err = p.commands.Hold(ctx, k)
	}()
	select {
	case k.ctx = <-k.admitted:
	case <-k.returned:
	}
	return k
}

// awaitVerdict is the command's function.
func (k *call) awaitVerdict(ctx context.Context) error {
	k.admitted <- ctx
	select {
	case verdict := <-k.verdict:
		return verdict
	case <-ctx.Done():
		return ctx.Err()
	}
}

// conclude makes the function return verdict, unless it has returned.
func (k *call) conclude(verdict error) {
	select {
	case k.verdict <- verdict:
	default:
	}
	<-k.returned
}

// hold keeps the call going for rows or a transaction. It reports false if it is too late for that.
func (k *call) hold() bool {
	k.conclude(nil)
	k.held = k.lease
	return k.err == nil
}

// end gives the call its outcome, unless it has one, and frees its slot.
func (k *call) end(verdict error) {
	k.conclude(verdict)
	k.lease.Release(verdict)
}

// isOver reports whether the call was refused, has timed out, or was left by its caller.
func (k *call) isOver() bool { return k.ctx == nil || k.ctx.Err() != nil }

// hasTimedOut reports whether a call that was admitted, and that nobody has ended, is out of time.
func (k *call) hasTimedOut() bool { return k.ctx.Err() != nil && k.caller.Err() == nil }

// why ends a call that is over, and returns the error for its caller.
func (k *call) why() error {
	k.end(nil)
	for _, err := range []error{k.err, k.caller.Err(), k.lease.Err()} {
		if err != nil {
			return err
		}
	}
	return context.DeadlineExceeded // the caller's deadline, a moment before its context knows
}

// linger is how long a call waits for its next step. database/sql doesn't say whether one
// will come. If it does, it comes at once; and one that is late just starts another call.
const linger = 20 * time.Millisecond

// A pause is a call between two of its steps.
type pause struct {
	*call
	timer *time.Timer // ends the call
}

func (c *conn) pause(k *call) {
	c.paused = pause{k, time.AfterFunc(linger, func() { c.connector.endUnused(k) })}
}

// resume returns the paused call if ctx belongs to it. Otherwise it ends that call, and returns nil.
func (c *conn) resume(ctx context.Context) *call {
	if p := c.paused; p.call != nil && ctx.Done() == p.caller.Done() && keyOf(ctx) == p.key && p.timer.Stop() {
		c.paused = pause{}
		return p.call
	}
	c.endPause()
	return nil
}

// endPause ends the paused call, if any, because no more steps will come.
func (c *conn) endPause() {
	if p := c.paused; p.call != nil {
		c.paused = pause{}
		p.timer.Stop()
		c.connector.endUnused(p.call)
	}
}

// endUnused ends a call that connected or prepared, and sent no statement. An overloaded server still does
// those. While statements fail, such successes must not outnumber them, or stand in for a probe.
func (p *connector) endUnused(k *call) {
	if p.failing.Load() {
		k.end(command.BadRequest(errNoStatement))
	} else {
		k.end(nil)
	}
}
