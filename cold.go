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

// NewCommand defines a command that calls run, which should return when its
// context ends. That context also ends when run has returned, unless the call is
// made by [Command.Hold].
//
// Definitions with one name share their state. It panics if an option is invalid,
// or disagrees with another definition of the same command or pool.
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
func (c *Command[In, Out]) WithFallback(fallback func(ctx context.Context, in In, cause error) (Out, error)) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.Fallback = chain.ValueFallback(fallback) })
}

// WithOperator puts operator in the chain, between the breaker and the rate limit. For
// each call it is given the input and the rest of the chain, which it may subscribe to
// any number of times. An error that it marks with command.Reject is a refusal, and any
// other is a failure. A later WithOperator goes around an earlier one.
func (c *Command[In, Out]) WithOperator(operator func(In, observable.Observable[Out]) observable.Observable[Out]) *Command[In, Out] {
	return &Command[In, Out]{c.chain.WithOperator(chain.Operator(operator))}
}

// WithKey gives each key, such as a tenant or a host, a command of its own, named
// "name/key", with a circuit, limits and metrics. It has this command's settings, except
// those that are set for it alone. Calls with an empty key use this command itself.
//
// Keys are capped, and evicted when idle. Call WithKey once, where the command is defined.
func (c *Command[In, Out]) WithKey(key func(In) string, options ...command.KeyOption) *Command[In, Out] {
	return &Command[In, Out]{c.chain.WithKey(chain.OfInput[Out](key), options)}
}

// WithCacheKey makes calls with one key, in one request scope, share one run and
// its result: value, fallback or error. They get the same value, not copies of it.
// A retry is not given an error that was cached before it began, and makes a real call.
func (c *Command[In, Out]) WithCacheKey(key func(In) string) *Command[In, Out] {
	return c.with(func(f *chain.Functions) { f.CacheKey = chain.OfInput[Out](key) })
}

// WithDiscard passes discard each result that nobody will get, so that it can be
// closed: one that came after the timeout or after the caller left, from a hedge
// that lost, or beside an error that the caller doesn't get from Execute or Hold.
// It may be called from any goroutine.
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

// ClearCache drops the entry for in from the request cache of ctx, as a write should.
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
// run returns; run itself should only describe the work, and not block.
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

// WithCacheKey is [Command.WithCacheKey] for a stream: every caller gets all its
// values. Once a stream has sent 65,536, later calls run anew.
func (c *ObservableCommand[In, Out]) WithCacheKey(key func(In) string) *ObservableCommand[In, Out] {
	return c.with(func(f *chain.Functions) { f.CacheKey = chain.OfInput[Out](key) })
}

// WithDiscard is [Command.WithDiscard] for a stream. It sees a value that the
// stream's source sends too late, but not those in an operator's buffer.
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
