package fleet_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

func Example() {
	server, _ := miniredis.Run() // a stand-in for your Redis
	defer server.Close()
	ctx, reg, client := context.Background(), command.NewRegistry(), redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = client.Close() }()

	// What "hystrixfleet set" does:
	service, _ := fleet.Open(client, "orders")
	_, _ = service.Apply(ctx, "ann", fleet.Edit{Property: "hystrix.command.Pay.circuitBreaker.forceOpen", Value: "true", For: time.Hour})

	member, err := fleet.Join(ctx, reg, client, "orders")
	if err != nil {
		panic(err) // a bad name; an absent Redis is no error
	}
	defer member.Leave()

	hystrix.NewCommand(reg, "Pay", func(context.Context, int) (string, error) { return "paid", nil })
	for !reg.Breaker("Pay").Settings().ForceOpen { // only if Redis took over a second
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(reg.Breaker("Pay").State())
	// Output: open
}

// The fleet's page can be part of a program that has its own login.
func ExampleService_Watch() {
	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: "redis.example:6379"})
	user := func(r *http.Request) string { return r.Header.Get("X-Forwarded-User") } // set by your proxy

	service, err := fleet.Open(client, "orders")
	if err != nil {
		log.Fatal(err)
	}
	mayControl := dashboard.Controls(func(r *http.Request) bool { return user(r) != "" })
	http.Handle("/orders", dashboard.NewFleet(ctx, service.Watch(ctx, user), mayControl))
}
