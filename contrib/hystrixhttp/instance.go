package hystrixhttp

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// An instance is one address of a service, and the command that judges it.
type instance struct {
	address string
	command *hystrix.Command[*visit, *attempt]
	breaker *breaker.Breaker

	// The balancer's mutex guards these.
	load      int
	shutUntil time.Time
}

func (b *Balancer) newInstance(address string) (*instance, error) {
	name := b.service + "/" + address
	c, err := b.define(b.registry, name)
	if err != nil {
		return nil, err
	}
	return &instance{address: address, command: c, breaker: b.registry.Breaker(name)}, nil
}

// define gives an error in place of a panic, since instances come while the program is serving.
// Its options pin what would otherwise follow a default property that is meant for services.
func (b *Balancer) define(reg *command.Registry, name string) (c *hystrix.Command[*visit, *attempt], err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%v", v)
		}
	}()
	options := slices.Concat([]command.Option{
		command.Defaults(command.ConsecutiveFailures(5), command.LogEnabled(false)),
		command.Group(b.service), command.MaxConcurrent(math.MaxInt32), command.RateLimit(0, 1), command.NoFaults(),
	}, b.options, []command.Option{
		command.Instance(), command.Isolation(command.Semaphore), command.Timeout(command.Forever), command.IdleTimeout(command.Forever),
		command.Retries(0), command.HedgeAfter(0), command.HedgeAtPercentile(0), command.RateLimitWait(0),
	})
	return hystrix.NewCommand(reg, name, func(ctx context.Context, v *visit) (*attempt, error) { return v.run(ctx) }, options...).
		WithRepeatable(func(*visit) bool { return false }).
		WithDiscard(func(a *attempt) { _ = a.closeResponse() }), nil
}
