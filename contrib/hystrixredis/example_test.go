package hystrixredis_test

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func ExampleNewHook() {
	reg := command.NewRegistry(command.ForceOpen(true)) // as in an outage
	client := redis.NewClient(&redis.Options{})
	defer func() { _ = client.Close() }()

	client.AddHook(hystrixredis.NewHook(reg, "cache"))

	fmt.Println(client.Get(context.Background(), "price").Err())
	// Output: hystrix: command "cache" was short-circuited: the circuit is forced open
}

func ExampleFallback() {
	reg := command.NewRegistry(command.ForceOpen(true)) // as in an outage
	client := redis.NewClient(&redis.Options{})
	defer func() { _ = client.Close() }()

	asMiss := hystrixredis.Fallback(func(_ context.Context, cmd redis.Cmder, cause error) error {
		if cmd.Name() == "get" {
			return redis.Nil
		}
		return cause
	})
	client.AddHook(hystrixredis.NewHook(reg, "cache", asMiss))

	fmt.Println(client.Get(context.Background(), "price").Err())
	// Output: redis: nil
}
