package command_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

func userName(context.Context, int) (string, error) { return "Ada", nil }

func printChangedSettings(reg *command.Registry, name string) {
	for _, s := range reg.Settings(name) {
		if s.Level != command.BuiltIn {
			fmt.Printf("%s=%s, from %s %s\n", s.Property, s.Value, s.Level, s.Source)
		}
	}
}

func ExampleRegistry_Set() {
	ctx, reg := context.Background(), command.NewRegistry()
	user := hystrix.NewCommand(reg, "GetUser", userName)

	if err := reg.Set("hystrix.command.GetUser.circuitBreaker.forceOpen", "true"); err != nil {
		fmt.Println(err)
	}
	_, err := user.Execute(ctx, 42)
	fmt.Println(err)

	fmt.Println(reg.Set("hystrix.command.GetUser.forceOpen", "false"))
	// Output:
	// hystrix: command "GetUser" was short-circuited: the circuit is forced open
	// hystrix: unknown property "hystrix.command.GetUser.forceOpen"; did you mean "hystrix.command.GetUser.circuitBreaker.forceOpen"?
}

func ExampleRegistry_Unset() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", userName, command.MaxConcurrent(20))

	_ = reg.Set("hystrix.threadpool.GetUser.coreSize", "50")
	fmt.Println(reg.Pool("GetUser").Stats().Limit)
	_ = reg.Unset("hystrix.threadpool.GetUser.coreSize")
	fmt.Println(reg.Pool("GetUser").Stats().Limit)
	// Output:
	// 50
	// 20
}

func ExampleRegistry_Load() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", userName)

	_ = reg.Load("database", map[string]string{"hystrix.threadpool.default.coreSize": "50"})
	_ = reg.Load("database", map[string]string{"hystrix.threadpool.GetUser.maxQueueSize": "5"})
	printChangedSettings(reg, "GetUser")
	// Output:
	// hystrix.threadpool.GetUser.maxQueueSize=5, from key property database
}

func ExampleRegistry_Update() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", userName, command.Timeout(time.Second))

	if err := reg.Update("GetUser", command.Timeout(300*time.Millisecond), command.MaxQueue(5)); err != nil {
		fmt.Println(err)
	}
	printChangedSettings(reg, "GetUser")
	// Output:
	// hystrix.command.GetUser.execution.isolation.thread.timeoutInMilliseconds=300, from option Timeout
	// hystrix.threadpool.GetUser.maxQueueSize=5, from option MaxQueue
}

func ExampleRegistry_Settings() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", userName, command.Group("users"), command.ErrorPercent(25))
	_ = reg.Load("ops", map[string]string{
		"hystrix.command.default.circuitBreaker.errorThresholdPercentage": "80",
		"hystrix.threadpool.default.coreSize":                             "30",
	})

	for _, s := range reg.Settings("GetUser") {
		if s.Level != command.BuiltIn {
			fmt.Println(s.Property, s.Value, s.Level, s.Source)
		}
	}
	// Output:
	// hystrix.command.GetUser.circuitBreaker.errorThresholdPercentage 25 option ErrorPercent
	// hystrix.threadpool.users.coreSize 30 default property ops
}

func ExampleRegistry_Unmatched() {
	reg := command.NewRegistry()
	_ = reg.Set("hystrix.command.getUser.fallback.enabled", "false")
	hystrix.NewCommand(reg, "GetUser", userName)
	fmt.Println(reg.Unmatched())
	// Output: [hystrix.command.getUser.fallback.enabled]
}

func ExampleOption() {
	reg := command.NewRegistry()
	user := hystrix.NewCommand(reg, "GetUser", userName,
		command.Group("users"), command.MaxConcurrent(20), command.MaxQueue(5),
		command.Timeout(30*time.Second), command.ErrorPercent(25), command.SleepWindow(10*time.Second))

	fmt.Println(user.Execute(context.Background(), 42))
	pool := reg.Pool("users").Stats()
	fmt.Println(pool.Limit, pool.MaxQueue, pool.Adaptive)
	// Output:
	// Ada <nil>
	// 20 5 false
}

func ExampleOption_breaker() {
	down := func(context.Context, int) (string, error) { return "", errors.New("down") }
	reg := command.NewRegistry()
	user := hystrix.NewCommand(reg, "GetUser", down, command.ConsecutiveFailures(2), command.SleepWindow(time.Minute))

	for range 2 {
		_, _ = user.Execute(context.Background(), 42)
		fmt.Println(reg.Breaker("GetUser").State())
	}
	// Output:
	// closed
	// open
}

func ExampleOption_retries() {
	errBusy := errors.New("busy")
	attempts := 0
	flaky := func(context.Context, int) (string, error) {
		if attempts++; attempts < 3 {
			return "", errBusy
		}
		return "Ada", nil
	}
	user := hystrix.NewCommand(command.NewRegistry(), "GetUser", flaky, command.Timeout(time.Minute),
		command.Retries(2), command.Backoff(time.Millisecond, 10*time.Millisecond),
		command.RetryIf(func(err error) bool { return errors.Is(err, errBusy) }))

	fmt.Println(user.Execute(context.Background(), 42))
	// Output: Ada <nil>
}

func ExampleDefaults() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", userName, command.Defaults(command.MaxConcurrent(100)))
	fmt.Println(reg.Pool("GetUser").Stats().Limit)

	_ = reg.Set("hystrix.threadpool.default.coreSize", "30")
	fmt.Println(reg.Pool("GetUser").Stats().Limit)
	// Output:
	// 100
	// 30
}
