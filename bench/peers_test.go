package main

import (
	"context"
	"errors"
	"testing"
	"time"

	hystrixgo "github.com/afex/hystrix-go/hystrix"
	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/fallback"
	"github.com/failsafe-go/failsafe-go/timeout"
	"github.com/sony/gobreaker/v2"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// Every call gives one of these, so a benchmark can tell that it measured what it meant to.
const (
	answer   = 1
	fellBack = -1
)

const roomy = 10_000 // a limit that parallel callers never reach

// A contender is one library's way of making a call. It is set up once, outside the timing.
type contender struct {
	lib   string
	setUp func(b *testing.B) (call func() (int, error))
}

// race runs the contenders in turn, with one caller and then with one for each core.
func race(b *testing.B, want int, contenders ...contender) {
	for _, callers := range []string{"one", "parallel"} {
		for _, c := range contenders {
			b.Run("callers="+callers+"/lib="+c.lib, func(b *testing.B) {
				call := c.setUp(b)
				checked := func() bool {
					got, err := call()
					if got != want || err != nil {
						b.Errorf("got %d, %v; want %d", got, err, want)
						return false
					}
					return true
				}
				b.ResetTimer()
				if callers == "one" {
					for range b.N {
						if !checked() {
							return
						}
					}
					return
				}
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						if !checked() {
							return
						}
					}
				})
			})
		}
	}
}

func plain(context.Context, int) (int, error) { return answer, nil }

func watchful(ctx context.Context, _ int) (int, error) {
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	default:
		return answer, nil
	}
}

func define(reg *command.Registry, name string, run func(context.Context, int) (int, error), options ...command.Option) *hystrix.Command[int, int] {
	return hystrix.NewCommand(reg, name, run, options...).
		WithFallback(func(context.Context, int, error) (int, error) { return fellBack, nil })
}

func ours(run func(context.Context, int) (int, error), options ...command.Option) contender {
	return contender{"ours", func(b *testing.B) func() (int, error) {
		c, ctx := define(command.NewRegistry(), "K", run, options...), b.Context()
		return func() (int, error) { return c.Execute(ctx, 0) }
	}}
}

// oursFixed has a limit that is set, where ours finds its own.
func oursFixed(options ...command.Option) contender {
	return contender{"ours-fixed", ours(plain, append(options, command.MaxConcurrent(roomy))...).setUp}
}

// oursOpen has a circuit that failures have opened.
func oursOpen(isolation command.Strategy) contender {
	return contender{"ours", func(b *testing.B) func() (int, error) {
		down := func(context.Context, int) (int, error) { return 0, errors.New("down") }
		reg, ctx := command.NewRegistry(), b.Context()
		failing := define(reg, "K", down, command.Isolation(isolation), command.SleepWindow(time.Hour))
		for range 20 {
			_, _ = failing.Execute(ctx, 0)
		}
		c := define(reg, "K", plain)
		return func() (int, error) { return c.Execute(ctx, 0) }
	}}
}

func failsafeExecutor(open bool) failsafe.Executor[int] {
	circuit := circuitbreaker.NewBuilder[int]().WithFailureRateThreshold(0.5, 20, 10*time.Second).WithDelay(time.Hour).Build()
	if open {
		circuit.Open()
	}
	return failsafe.With(fallback.NewWithResult(fellBack), circuit, bulkhead.New[int](roomy), timeout.New[int](time.Second))
}

func failsafeGo(open bool) contender {
	return contender{"failsafe-go", func(b *testing.B) func() (int, error) {
		executor, ctx := failsafeExecutor(open), b.Context()
		return func() (int, error) { return executor.WithContext(ctx).Get(func() (int, error) { return answer, nil }) }
	}}
}

var failsafeGoWatchful = contender{"failsafe-go", func(b *testing.B) func() (int, error) {
	executor, ctx := failsafeExecutor(false), b.Context()
	return func() (int, error) {
		return executor.WithContext(ctx).GetWithExecution(func(e failsafe.Execution[int]) (int, error) { return watchful(e.Context(), 0) })
	}
}}

var hystrixGo = contender{"hystrix-go", func(b *testing.B) func() (int, error) {
	hystrixgo.ConfigureCommand("K", hystrixgo.CommandConfig{MaxConcurrentRequests: roomy})
	ctx := b.Context()
	return func() (int, error) {
		// With no fallback, a call that would have fallen back is an error.
		return answer, hystrixgo.DoC(ctx, "K", func(context.Context) error { return nil }, nil)
	}
}}

var breakerOnly = contender{"gobreaker", func(*testing.B) func() (int, error) {
	circuit := gobreaker.NewCircuitBreaker[int](gobreaker.Settings{Interval: 10 * time.Second, BucketPeriod: time.Second})
	return func() (int, error) { return circuit.Execute(func() (int, error) { return answer, nil }) }
}}

var semaphore = command.Isolation(command.Semaphore)

func BenchmarkSemaphore(b *testing.B) {
	race(b, answer, ours(plain, semaphore), oursFixed(semaphore), failsafeGo(false), breakerOnly)
}

func BenchmarkSemaphoreDone(b *testing.B) {
	race(b, answer, ours(watchful, semaphore), failsafeGoWatchful, cancelOnly)
}

func BenchmarkGoroutine(b *testing.B) {
	race(b, answer, ours(plain), oursFixed(), hystrixGo, handOffOnly)
}

func BenchmarkOpenSemaphore(b *testing.B) {
	race(b, fellBack, oursOpen(command.Semaphore), failsafeGo(true))
}

func BenchmarkOpenGoroutine(b *testing.B) {
	race(b, fellBack, oursOpen(command.Goroutine), failsafeGo(true))
}
