package behavior

import (
	"context"
	"testing"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// An executeCase is one path through the chain. bench/ compares them with other libraries.
type executeCase struct {
	name        string
	isolation   command.Strategy
	watchful    bool // the function asks for ctx.Done
	open        bool
	closure     bool // the call is made by Do
	fixed       bool // its limit is set
	allocations float64
}

var executeCases = []executeCase{
	{name: "semaphore", isolation: command.Semaphore, allocations: 1},
	{name: "semaphore-fixed", isolation: command.Semaphore, fixed: true, allocations: 1},
	{name: "semaphore-done", isolation: command.Semaphore, watchful: true, allocations: 6},
	{name: "semaphore-open", isolation: command.Semaphore, open: true, allocations: 0},
	{name: "semaphore-do", isolation: command.Semaphore, closure: true, allocations: 1},
	{name: "semaphore-open-do", isolation: command.Semaphore, closure: true, open: true, allocations: 0},
	{name: "goroutine", isolation: command.Goroutine, allocations: 4},
	{name: "goroutine-do", isolation: command.Goroutine, closure: true, allocations: 4},
	{name: "goroutine-fixed", isolation: command.Goroutine, fixed: true, allocations: 4},
	{name: "goroutine-done", isolation: command.Goroutine, watchful: true, allocations: 4},
	{name: "goroutine-open", isolation: command.Goroutine, open: true, allocations: 0},
}

func (c executeCase) call(tb testing.TB) func() {
	options := []command.Option{command.Isolation(c.isolation), command.ForceOpen(c.open)}
	if c.fixed {
		options = append(options, command.MaxConcurrent(10_000))
	}
	ctx := tb.Context()
	if c.closure {
		circuit, run, fallback := hystrix.NewCircuit(command.NewRegistry(), "K", options...), gives(1, nil), fallsBackTo(-1)
		return func() {
			if got, err := hystrix.Do(ctx, circuit, run, fallback); err != nil || got < 0 != c.open {
				tb.Fatalf("got %d, %v", got, err)
			}
		}
	}
	cmd := hystrix.NewCommand(command.NewRegistry(), "K", func(ctx context.Context, _ int) (int, error) {
		if c.watchful {
			ctx.Done()
		}
		return 1, nil
	}, options...).
		WithFallback(func(context.Context, int, error) (int, error) { return -1, nil })
	return func() {
		if got, err := cmd.Execute(ctx, 0); err != nil || got < 0 != c.open {
			tb.Fatalf("got %d, %v", got, err)
		}
	}
}

func BenchmarkExecute(b *testing.B) {
	for _, c := range executeCases {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for call := c.call(b); b.Loop(); {
				call()
			}
		})
	}
}
