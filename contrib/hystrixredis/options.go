package hystrixredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
)

// An Option adjusts [NewHook].
type Option struct{ apply func(*config) }

type config struct {
	options  []command.Option
	fallback func(ctx context.Context, cmd redis.Cmder, cause error) error
}

// Options gives the hook's command these options. Retries and hedges have no effect.
func Options(options ...command.Option) Option {
	return Option{func(c *config) { c.options = append(c.options, options...) }}
}

// Fallback is asked about each Cmd that failed, timed out, was rejected or was
// short-circuited. Its cause is the error that the Cmd would have, and what it returns is
// the one that the Cmd gets: nil after a SetVal, redis.Nil for a miss, or cause to decline.
//
// It isn't asked about a transaction, or within Watch or on a Conn, since later commands
// there depend on what Redis really did.
func Fallback(fallback func(ctx context.Context, cmd redis.Cmder, cause error) error) Option {
	return Option{func(c *config) { c.fallback = fallback }}
}

func configure(options []Option) *config {
	c := &config{options: []command.Option{
		// These suit a client that was busy before it was wrapped. Any option or property overrides them.
		command.Defaults(command.ColdBurst(500), command.MaxConcurrentIfQueued(1000)),
		// No retry follows, so one that is meant for the registry's other commands would only cut calls short.
		command.AttemptTimeout(0),
	}}
	for _, option := range options {
		option.apply(c)
	}
	return c
}
