package hystrix

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/chain"
	"github.com/rxhystrix/hystrix/observable"
)

// A Command is a protected call that gives one value. It is safe for concurrent
// use. Its With methods return a copy, which shares the breaker, pool and settings.
type Command[In, Out any] struct{ chain *chain.Chain }

// NewCommand defines a command that calls run, which should return when its context ends.
// That context ends at the timeout, with command.ErrTimeout as its cause, and also when run
// has returned, unless the call is made by [Command.Hold]. A context that is kept after the
// call holds no result, and no input unless the command has operators, which may still
// subscribe.
//
// A panic in run or in a fallback is an error of the call, and is also logged through
// log/slog, with its stack.
//
// Definitions with one name share their state and settings, as do the commands of one pool,
// and the first fixes the group and the pool. AnswerIf, BadRequestIf and RetryIf belong to
// each definition. It panics if an option is invalid, or disagrees with another definition
// of the same command or pool; leaving an option out is no disagreement.
func NewCommand[In, Out any](reg *command.Registry, name string, run func(context.Context, In) (Out, error), options ...command.Option) *Command[In, Out] {
	return &Command[In, Out]{chain.New(reg, name, chain.Value(run), options)}
}

// ToObservable returns a cold stream that makes the call once for each subscriber.
// Its value is sent after the call's slot is back and its outcome is recorded.
func (c *Command[In, Out]) ToObservable(in In) observable.Observable[Out] {
	return chain.Cold[In, Out](c.chain, in)
}

// WithFallback answers from fallback when a call fails, times out, is rejected or
// is short-circuited. It gets the caller's context and a *command.Error as the
// cause, holds no slot of the bulkhead, and may call another command.
//
// It runs on the caller's goroutine and has no timeout, so one that uses the network should
// call a command, with a pool of its own.
func (c *Command[In, Out]) WithFallback(fallback func(ctx context.Context, in In, cause error) (Out, error)) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.Fallback = chain.ValueFallback(fallback) })
}

// WithOperator puts operator in the chain, between the breaker and the rate limit. For each
// call it is given the input and the rest of the chain. A later WithOperator goes around an
// earlier one. The command's timeout doesn't cover the operator's own waits, so it must
// heed its context.
//
//   - An error that it marks with command.Reject is a refusal: the fallback runs, and
//     health is untouched. Any other error or panic of its own is a failure. An error from
//     the rest of the chain keeps its meaning, even if wrapped.
//   - It may subscribe to the rest any number of times, each with a timeout and a slot of
//     its own. The call still counts once. Under Hold, the lease keeps the slot of the
//     first run that succeeded.
//   - If it subscribes under a context of its own, by [observable.Relay], the function gets
//     that context's values, and ends with it.
//   - If it sends no value or several, ToObservable gives them all, and Execute fails as
//     [observable.Observable.Single] does.
//   - A value that it drops or replaces is its own to close. WithDiscard doesn't get it.
func (c *Command[In, Out]) WithOperator(operator func(In, observable.Observable[Out]) observable.Observable[Out]) *Command[In, Out] {
	return &Command[In, Out]{c.chain.WithOperator(chain.Operator(operator))}
}

// WithKey gives each key, such as a tenant or a host, a command of its own, named
// "name/key", with a circuit, pool, limits and metrics. Calls with an empty key use this
// command itself. Call WithKey once, where the command is defined.
//
// A key has the settings of this command and of its pool, and follows their changes, except
// for those that are set for it alone. Keys share a pool only if [command.Pool] names one.
// They show in metrics and logs, so they must hold no secrets.
//
// Keys are capped by [command.MaxKeys], and removed after [command.EvictAfter]. One that
// comes back starts afresh, its rate limit too. A key's command that Update has changed, or
// that is also defined elsewhere, stays in the registry.
func (c *Command[In, Out]) WithKey(key func(In) string, options ...command.KeyOption) *Command[In, Out] {
	return &Command[In, Out]{c.chain.WithKey(chain.OfInput[Out](key), options)}
}

// WithCacheKey makes calls with one key, in one request scope, share one run and its
// result: value, fallback or error. They get the same value, not copies of it. Keys never
// cross between commands, tenants, types or scopes. A hit takes no slot, passes an open
// circuit and doesn't touch health.
//
// The run has a goroutine of its own under either isolation, the first caller's context
// values and the command's timeout, but no caller's deadline. A caller who leaves gets its
// context's error, and the run goes on for the others. If that was the first caller,
// metrics record its call as cancelled, and the run's own outcome goes to the breaker and
// to the others' reports. If all leave, the run's context ends and nothing is cached.
//
// A retry makes a real call if the key had failed before the retry began, and later calls
// get the new result. That holds under Observable.Retry, scheduler.Retry and another
// command's Retries, and for subscribing again to a ToObservable stream that has failed.
// Values stay cached, a fallback's too.
//
// A call that would wait for itself, directly or through other keys or batches, bypasses
// the cache. It must use the context that the function or fallback was given. If the key
// function panics, the call fails with a *observable.PanicError as its cause, no fallback
// runs, and health is untouched.
func (c *Command[In, Out]) WithCacheKey(key func(In) string) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.CacheKey = chain.OfInput[Out](key) })
}

// WithDiscard passes discard each result that nobody will get, so that it can be closed:
// one that came after the timeout or after the caller left, from a hedge that lost, or
// beside an error that the caller doesn't get from Execute or Hold. It may be called from
// any goroutine. A zero value beside an error isn't passed on.
func (c *Command[In, Out]) WithDiscard(discard func(Out)) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.Discard = chain.Discard(discard) })
}

// WithRepeatable retries and hedges only the inputs that safe accepts. Others run
// once, unless their error is marked by command.Unsent.
func (c *Command[In, Out]) WithRepeatable(safe func(In) bool) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.Repeatable = chain.OfInput[Out](safe) })
}

// WithInline runs the function on the caller's goroutine, in a slot of its pool, for the
// inputs that prompt accepts. For those it must be sure to return when its context ends.
func (c *Command[In, Out]) WithInline(prompt func(In) bool) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.Inline = chain.OfInput[Out](prompt) })
}

// Retire takes back this definition and its copies, for a dependency that has gone.
// With its last definition a command leaves the registry, unless Update has changed
// it. Calls go on working, as after the registry's Remove.
func (c *Command[In, Out]) Retire() { c.chain.Retire() }

// ClearCache drops the entry for in from the request cache of ctx, as a write should. The
// callers of a run that is in flight still get its result, and later calls start anew.
func (c *Command[In, Out]) ClearCache(ctx context.Context, in In) {
	c.chain.ClearCache(ctx, chain.NewCall[In, Out](c.chain, in))
}

func (c *Command[In, Out]) with(edit func(*chain.Functions)) *Command[In, Out] {
	return &Command[In, Out]{c.chain.With(edit)}
}

// An ObservableCommand is a protected call that gives any number of values. It
// holds its slot until the stream ends, and counts once toward health. It is safe
// for concurrent use, and its With methods return a copy.
type ObservableCommand[In, Out any] struct{ chain *chain.Chain }

// NewObservableCommand is [NewCommand] for a stream. Each call subscribes to what
// run returns. Subscribe and Observe wait for run, so slow work is best put in the stream.
func NewObservableCommand[In, Out any](reg *command.Registry, name string, run func(In) observable.Observable[Out], options ...command.Option) *ObservableCommand[In, Out] {
	return &ObservableCommand[In, Out]{chain.New(reg, name, chain.Stream(run), options)}
}

// ToObservable returns a cold stream that makes the call once for each subscriber.
func (c *ObservableCommand[In, Out]) ToObservable(in In) observable.Observable[Out] {
	return chain.Cold[In, Out](c.chain, in)
}

// WithFallback is [Command.WithFallback] for a stream. The fallback's values follow
// any that were sent, and the cause's Sent field says how many those were.
func (c *ObservableCommand[In, Out]) WithFallback(fallback func(in In, cause error) observable.Observable[Out]) *ObservableCommand[In, Out] {
	return c.with(func(f *chain.Functions) { f.Fallback = chain.StreamFallback(fallback) })
}

// WithOperator is [Command.WithOperator] for a stream.
func (c *ObservableCommand[In, Out]) WithOperator(operator func(In, observable.Observable[Out]) observable.Observable[Out]) *ObservableCommand[In, Out] {
	return &ObservableCommand[In, Out]{c.chain.WithOperator(chain.Operator(operator))}
}

// WithKey is [Command.WithKey] for a stream.
func (c *ObservableCommand[In, Out]) WithKey(key func(In) string, options ...command.KeyOption) *ObservableCommand[In, Out] {
	return &ObservableCommand[In, Out]{c.chain.WithKey(chain.OfInput[Out](key), options)}
}

// WithCacheKey is [Command.WithCacheKey] for a stream: every caller gets all its values,
// from the start. Once a stream has sent more than 65,536, later calls run anew. One that
// all its callers cut short, as Take does, is not cached.
func (c *ObservableCommand[In, Out]) WithCacheKey(key func(In) string) *ObservableCommand[In, Out] {
	return c.with(func(f *chain.Functions) { f.CacheKey = chain.OfInput[Out](key) })
}

// WithDiscard is [Command.WithDiscard] for a stream. A value that the source makes too
// late still passes the stream's operators, and discard gets what the command would have
// sent. It doesn't get values that an operator holds, or has yet to take from another goroutine.
func (c *ObservableCommand[In, Out]) WithDiscard(discard func(Out)) *ObservableCommand[In, Out] {
	return c.with(func(f *chain.Functions) { f.Discard = chain.Discard(discard) })
}

// WithRepeatable is [Command.WithRepeatable] for a stream.
func (c *ObservableCommand[In, Out]) WithRepeatable(safe func(In) bool) *ObservableCommand[In, Out] {
	return c.with(func(f *chain.Functions) { f.Repeatable = chain.OfInput[Out](safe) })
}

// ClearCache is [Command.ClearCache] for a stream.
func (c *ObservableCommand[In, Out]) ClearCache(ctx context.Context, in In) {
	c.chain.ClearCache(ctx, chain.NewCall[In, Out](c.chain, in))
}

func (c *ObservableCommand[In, Out]) with(edit func(*chain.Functions)) *ObservableCommand[In, Out] {
	return &ObservableCommand[In, Out]{c.chain.With(edit)}
}
