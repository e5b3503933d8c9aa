package hystrixsql

import (
	"context"

	"github.com/rxhystrix/hystrix/command"
)

// An Option adjusts [NewConnector].
type Option struct{ apply func(*config) }

type config struct {
	options    []command.Option
	keyOptions []command.KeyOption
}

// Options gives the connector's command these options. Those of [WithCommand] inherit them.
func Options(options ...command.Option) Option {
	return Option{func(c *config) { c.options = append(c.options, options...) }}
}

// OptionsFor gives each command of [WithCommand] options of its own, by its key. If they
// are invalid, that command's calls fail with an error that says why.
func OptionsFor(options func(key string) []command.Option) Option {
	return Option{func(c *config) { c.keyOptions = append(c.keyOptions, command.OptionsFor(options)) }}
}

type commandKey struct{}

// WithCommand returns a context whose statements and transactions are calls of the command
// "name/key", where name is the connector's. That command has a circuit, a limit and metrics
// of its own, and the connector's settings except where [OptionsFor] or a property gives others.
// Keys show in metrics and logs, so there should be few, with no secrets in them.
//
// Inside a transaction that began under another key, such a statement is a call of its own, and may be refused.
func WithCommand(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, commandKey{}, key)
}

func keyOf(ctx context.Context) string {
	key, _ := ctx.Value(commandKey{}).(string)
	return key
}
