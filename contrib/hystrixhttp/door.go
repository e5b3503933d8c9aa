package hystrixhttp

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// doorCeiling is far above a command's, or else a server's idle streams would crowd out its requests.
const doorCeiling = 1_000_000

// A door admits a server's requests, each as a call of one command. The call is a
// stream, whose only value stands for the handler's first answer.
//
// The call runs on a goroutine of its own, beside the handler and not around it. A command
// would recover the handler's panics, and would need its answer to come from one goroutine.
type door struct {
	command *hystrix.ObservableCommand[*admission, struct{}]
}

func newDoor(reg *command.Registry, name string, options []command.Option) *door {
	// These are options and not command.Defaults, so that they beat what a registry sets for its clients.
	pinned := []command.Option{
		command.Isolation(command.Semaphore), command.Adaptive(), command.ConcurrencyCeiling(doorCeiling),
		command.Timeout(command.Forever), command.IdleTimeout(command.Forever), command.AttemptTimeout(0),
		command.BreakerEnabled(false), command.RateLimit(0, 1), command.LogEnabled(false), command.NoFaults(),
	}
	run := func(a *admission) observable.Observable[struct{}] { return observable.Create(a.hold) }
	return &door{hystrix.NewObservableCommand(reg, name, run, append(pinned, options...)...).
		WithRepeatable(func(*admission) bool { return false })}
}

// enter waits for a slot. It returns nil if the request is refused, or ctx ends first.
// Otherwise the admission must be ended.
func (d *door) enter(ctx context.Context) *admission {
	a := &admission{admitted: make(chan struct{}), steps: make(chan error, 2), over: make(chan struct{})}
	go func() {
		defer close(a.over)
		_ = d.command.ToObservable(a).Run(ctx, func(struct{}) bool { return true })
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

var (
	errAnswered = errors.New("the handler has answered") // a step, and never a call's error
	errPanicked = errors.New("the handler panicked")
)

// An admission is a request's slot. It is safe for concurrent use.
type admission struct {
	ctx             context.Context // the call's; set before admitted is closed
	admitted, over  chan struct{}
	steps           chan error // perhaps errAnswered, and then how the handler ended
	answered, ended atomic.Bool
}

// hold is the command's function. It keeps the slot for as long as the handler runs, even if ctx ends.
func (a *admission) hold(ctx context.Context, next func(struct{}) bool) error {
	a.ctx = ctx
	close(a.admitted)
	err := <-a.steps
	if errors.Is(err, errAnswered) {
		next(struct{}{})
		err = <-a.steps
	}
	return err
}

// answer stops the request's clock. From then on it counts only against a ceiling, or a fixed limit.
func (a *admission) answer() {
	if !a.answered.Swap(true) {
		a.steps <- errAnswered
	}
}

// end returns the slot, and waits until the outcome is recorded. Only the first err counts.
func (a *admission) end(err error) {
	if !a.ended.Swap(true) {
		a.steps <- err
	}
	<-a.over
}
