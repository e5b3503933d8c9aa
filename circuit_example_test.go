package hystrix_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

func ExampleDo() {
	ctx, reg, id := context.Background(), command.NewRegistry(), 0
	users := hystrix.NewCircuit(reg, "users", command.Timeout(3*time.Second)) // once

	name, err := hystrix.Do(ctx, users,
		func(ctx context.Context) (string, error) { return fetchUser(ctx, id) },
		func(context.Context, error) (string, error) { return "guest", nil }) // or nil, for no fallback
	fmt.Println(name, err)

	// A closure of another type shares the circuit. This one has no result.
	_, err = hystrix.Do(ctx, users, func(context.Context) (struct{}, error) { return struct{}{}, errors.New("disk full") }, nil)
	fmt.Println(err)
	// Output:
	// guest <nil>
	// hystrix: command "users" failed: disk full
}

func ExampleCircuit_For() {
	reg := command.NewRegistry()
	users := hystrix.NewCircuit(reg, "users")
	for _, region := range []string{"eu", "us"} {
		fmt.Println(hystrix.Do(context.Background(), users.For(region), func(ctx context.Context) (string, error) { return fetchUser(ctx, 1) }, nil))
	}
	fmt.Println(reg.Commands())
	// Output:
	// user-1 <nil>
	// user-1 <nil>
	// [users users/eu users/us]
}

// These options make a circuit open and close as gobreaker's does by default.
func ExampleNewCircuit_gobreaker() {
	reg := command.NewRegistry()
	users := hystrix.NewCircuit(reg, "users", command.Isolation(command.Semaphore), command.Timeout(command.Forever),
		command.ConsecutiveFailures(6), command.ErrorPercent(100), command.SleepWindow(time.Minute))

	var states []string
	for range 6 {
		_, _ = hystrix.Do(context.Background(), users, func(ctx context.Context) (string, error) { return fetchUser(ctx, 0) }, nil)
		states = append(states, reg.Breaker("users").State().String())
	}
	fmt.Println(states)
	// Output: [closed closed closed closed closed open]
}
