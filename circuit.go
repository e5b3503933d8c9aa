package hystrix

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/chain"
)

// A Circuit is a command with no function of its own: each call of [Do] brings one.
// So all the calls to one dependency, whatever they return, share a breaker, a limit,
// settings and metrics. It is safe for concurrent use.
type Circuit struct {
	chains chain.Circuit // those that its calls run through
	keyed  chain.Circuit // those of the circuits that For returns
	key    string
}

// NewCircuit defines a circuit. It shares its state with any command or circuit of the
// same name, and panics as [NewCommand] does.
func NewCircuit(reg *command.Registry, name string, options ...command.Option) *Circuit {
	chains := chain.NewCircuit(reg, name, options)
	return &Circuit{chains: chains, keyed: chains.WithKeys(nil)}
}

// For returns the circuit of one key, such as a tenant or a host. It is named "name/key",
// and is as [Command.WithKey] describes. For is cheap enough to call before each [Do].
// On a circuit that has a key already, it replaces that key.
func (c *Circuit) For(key string) *Circuit {
	return &Circuit{chains: c.keyed, keyed: c.keyed, key: key}
}

// WithKeyOptions returns a copy whose keys have these options, such as command.MaxKeys.
// Call it once, where the circuit is defined.
func (c *Circuit) WithKeyOptions(options ...command.KeyOption) *Circuit {
	other := &Circuit{chains: c.chains, keyed: c.keyed.WithKeys(options)}
	if c.key != "" {
		return other.For(c.key)
	}
	return other
}

// Do is [Command.Execute] for a closure. It calls run under c's protections, and answers
// from fallback, which may be nil, as [Command.WithFallback] does. It panics if run is nil.
//
// The context that run is given ends when run returns. After a timeout run may still be
// going, so it should return its result, and not assign to the caller's variables. A result
// that has to be closed, such as rows or a body, needs a [Command] and its Hold.
func Do[T any](ctx context.Context, c *Circuit, run func(context.Context) (T, error), fallback func(ctx context.Context, cause error) (T, error)) (T, error) {
	return chain.Do(ctx, c.chains, c.key, run, fallback)
}
