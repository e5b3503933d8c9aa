package hystrix

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/chain"
	"github.com/rxhystrix/hystrix/observable"
)

// Execute makes the call and waits for its value, or its fallback's. The error is
// a *command.Error, a bad request as the function returned it, or ctx's own.
// If the function gave a value beside that error, Execute returns it too.
func (c *Command[In, Out]) Execute(ctx context.Context, in In) (Out, error) {
	record := chain.NewCall[In, Out](c.chain, in)
	v, err := c.chain.Execute(ctx, record)
	return chain.Take[In, Out](c.chain, record, v), err
}

// Hold is Execute for a result that outlives the function, such as rows, a transaction
// or a response's body. The function's context and slot last until the lease is
// released, and the error given then is the call's outcome. The timeout bounds only
// the wait for the result, and the request cache is not used.
//
// With an error the lease is nil, unless the function gave a value beside it. That call has
// its outcome and no slot, and the lease only keeps the function's context alive. A
// fallback's result comes with a lease that does nothing. Operators see the call only as
// far as its result.
func (c *Command[In, Out]) Hold(ctx context.Context, in In) (Out, *command.Lease, error) {
	record := chain.NewCall[In, Out](c.chain, in)
	v, lease, err := c.chain.Hold(ctx, record)
	return chain.TakeHeld[Out](record, v), lease, err
}

// Queue starts the call under ctx and returns its future. By then the call has
// its slot or its place in the queue, or has been refused.
func (c *Command[In, Out]) Queue(ctx context.Context, in In) *observable.Future[Out] {
	return c.ToObservable(in).ToFuture(ctx)
}

// Observe starts the call under ctx and returns a stream that replays it to each
// subscriber. It runs once, whoever subscribes or leaves; only ctx cancels it.
func (c *Command[In, Out]) Observe(ctx context.Context, in In) observable.Observable[Out] {
	return chain.Hot[In, Out](ctx, c.chain, in)
}

// Observe is [Command.Observe] for a stream. It keeps 65,536 values; a subscriber
// that comes after more gets subject.ErrTooLate.
func (c *ObservableCommand[In, Out]) Observe(ctx context.Context, in In) observable.Observable[Out] {
	return chain.Hot[In, Out](ctx, c.chain, in)
}
