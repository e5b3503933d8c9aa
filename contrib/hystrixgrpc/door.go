package hystrixgrpc

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// doorCeiling is far above a command's, or else a server's idle streams would crowd out its requests.
const doorCeiling = 1_000_000

// A door admits a server's RPCs, each as a call of one command. The call runs on a goroutine
// of its own, beside the handler and not around it, since a command would recover its panics.
type door struct {
	command *hystrix.Command[*admission, struct{}]
}

func newDoor(reg *command.Registry, name string, options []command.Option) *door {
	// These are options and not command.Defaults, so that they beat what a registry sets for its clients.
	pinned := []command.Option{
		command.Isolation(command.Semaphore), command.Adaptive(), command.ConcurrencyCeiling(doorCeiling), command.Timeout(command.Forever),
		command.AttemptTimeout(0), command.BreakerEnabled(false), command.RateLimit(0, 1), command.LogEnabled(false), command.NoFaults(),
	}
	run := func(ctx context.Context, a *admission) (struct{}, error) { return struct{}{}, a.hold(ctx) }
	return &door{hystrix.NewCommand(reg, name, run, append(pinned, options...)...).
		WithRepeatable(func(*admission) bool { return false })}
}

// enter waits for a slot. It returns nil if the RPC is refused, or ctx ends first.
// Otherwise the admission must be ended.
func (d *door) enter(ctx context.Context) *admission {
	a := &admission{admitted: make(chan struct{}), outcome: make(chan error, 1), over: make(chan struct{})}
	go func() {
		defer close(a.over)
		_, _ = d.command.Execute(ctx, a)
	}()
	select {
	case <-a.admitted:
		// A server that is short of CPU has its queue in Go's scheduler, before the door. Going
		// to the back of that queue once more makes it a part of the request's time.
		runtime.Gosched()
		return a
	case <-a.over:
		a.end(context.Canceled) // under Goroutine isolation, hold may have started all the same
		return nil
	}
}

var errPanicked = errors.New("the handler panicked")

// An admission is an RPC's slot.
type admission struct {
	ctx            context.Context // the call's; set before admitted is closed
	admitted, over chan struct{}
	outcome        chan error
}

// hold is the command's function. It keeps the slot for as long as the handler runs, even if ctx ends.
func (a *admission) hold(ctx context.Context) error {
	a.ctx = ctx
	close(a.admitted)
	return <-a.outcome
}

// parkAfter stops the RPC's clock after d, until done is called. Meanwhile it counts
// only against a ceiling, or a fixed limit.
func (a *admission) parkAfter(d time.Duration) (done func()) {
	parked := make(chan func(), 1)
	timer := time.AfterFunc(d, func() { parked <- command.AwaitCaller(a.ctx) })
	return func() {
		if !timer.Stop() {
			(<-parked)()
		}
	}
}

// end returns the slot, and waits until the outcome is recorded. It is called once.
func (a *admission) end(err error) {
	a.outcome <- err
	<-a.over
}
