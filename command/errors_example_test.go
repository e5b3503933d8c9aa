package command_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

func ExampleNewRegistry() {
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, "GetUser", func(_ context.Context, id int) (int, error) { return id, nil }, command.Group("users"))

	fmt.Println(reg.Commands(), reg.Breaker("GetUser").State(), reg.Pool("users").Stats().Adaptive)
	reg.Remove("GetUser")
	fmt.Println(reg.Commands())
	// Output:
	// [GetUser] closed true
	// []
}

func ExampleError() {
	hung := func(ctx context.Context, _ int) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	}
	user := hystrix.NewCommand(command.NewRegistry(), "GetUser", hung, command.Timeout(time.Millisecond))

	_, err := user.Execute(context.Background(), 42)
	fmt.Println(err)
	fmt.Println(errors.Is(err, command.ErrTimeout))
	if e, ok := errors.AsType[*command.Error](err); ok {
		fmt.Println(e.Command, e.Outcome())
	}
	// Output:
	// hystrix: command "GetUser" timed out after 1ms (raise command.Timeout)
	// true
	// GetUser timeout
}

func ExampleBadRequest() {
	reg := command.NewRegistry()
	user := hystrix.NewCommand(reg, "GetUser", func(_ context.Context, id int) (string, error) {
		return "", command.BadRequest(fmt.Errorf("no user %d", id))
	}).WithFallback(func(context.Context, int, error) (string, error) { return "guest", nil })

	_, err := user.Execute(context.Background(), -1)
	fmt.Println(err, command.IsBadRequest(err), reg.Breaker("GetUser").Health().Errors)
	// Output: no user -1 true 0
}

func ExampleAnswerIf() {
	read := func(_ context.Context, name string) (string, error) {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	page := hystrix.NewCommand(command.NewRegistry(), "ReadPage", read,
		command.AnswerIf(command.Is(fs.ErrNotExist))).
		WithFallback(func(context.Context, string, error) (string, error) { return "Back soon", nil })

	_, err := page.Execute(context.Background(), "missing.html")
	fmt.Println(err)
	// Output: open missing.html: file does not exist
}

func ExampleFallback() {
	live := observable.Concat(observable.Just("Alien"), observable.Throw[string](errors.New("connection reset")))
	films := command.Fallback(live, func(cause error) observable.Observable[string] {
		fmt.Println(cause)
		return observable.Just("Jaws", "Up")
	}, nil)

	fmt.Println(films.ToSlice(context.Background()))
	// Output:
	// hystrix: the stream failed: connection reset; values sent before: 1
	// [Alien Jaws Up] <nil>
}
