package hystrixgrpc

import (
	"context"
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// OtherMethods is the command that counts the calls of methods which find [MaxCommands]
// reached, and no other method idle.
const OtherMethods = "(other methods)"

// An Option adjusts [UnaryClientInterceptor] or [StreamClientInterceptor]. One list
// can serve both. Functions get a method as gRPC writes it: "/package.Service/Method".
type Option struct{ apply func(*config) }

type config struct {
	reg        *command.Registry
	name       func(ctx context.Context, method string) string
	options    []command.Option
	keyOptions []command.KeyOption
	fallback   fallback
	fallbacks  map[string]fallback // by method
	repeatable func(ctx context.Context, method string) bool
}

// Name chooses each call's command. Names show in metrics and logs, so there should
// be few, with no secrets in them. The default, also where name returns "", is the
// method without its first slash.
func Name(name func(ctx context.Context, method string) string) Option {
	return Option{func(c *config) { c.name = name }}
}

// Options gives every command of the interceptor these options.
func Options(options ...command.Option) Option {
	return Option{func(c *config) { c.options = append(c.options, options...) }}
}

// OptionsFor gives each command options of its own, after those of [Options]. If
// they are invalid, that command's calls fail as Internal, with a message that says why.
func OptionsFor(options func(name string) []command.Option) Option {
	return keyOption(command.OptionsFor(options))
}

// Repeatable says which unary calls are safe to retry and hedge, beside those whose
// method declares an idempotency_level. The default is no others. It may be called
// from any goroutine.
func Repeatable(safe func(ctx context.Context, method string) bool) Option {
	return Option{func(c *config) { c.repeatable = safe }}
}

// MaxCommands is how many commands the interceptor lists, beside [OtherMethods], as
// command.MaxKeys is. The default is 1,000.
func MaxCommands(n int) Option {
	if n < 1 {
		panic(fmt.Sprint("hystrixgrpc: MaxCommands must be at least 1, got ", n))
	}
	return keyOption(command.MaxKeys(n))
}

// EvictAfter is how long a command may go without a call before it is removed, with
// its breaker and metrics. The default is 10 minutes; command.Forever is never.
func EvictAfter(d time.Duration) Option { return keyOption(command.EvictAfter(d)) }

func keyOption(option command.KeyOption) Option {
	return Option{func(c *config) { c.keyOptions = append(c.keyOptions, option) }}
}

func configure(reg *command.Registry, options []Option) *config {
	c := &config{reg: reg, fallbacks: map[string]fallback{}}
	for _, option := range options {
		option.apply(c)
	}
	return c
}

// commandOptions suit a client that was busy before it was wrapped. Any option or property overrides the defaults.
func (c *config) commandOptions() []command.Option {
	defaults := command.Defaults(command.ColdBurst(500), command.MaxConcurrentIfQueued(1000), command.IdleTimeout(time.Minute))
	return append([]command.Option{command.Template(), defaults}, c.options...)
}
