package health

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// An ask is one call, as its caller makes it.
type ask struct {
	values int           // that the dependency sends, where the way in has streams
	miss   bool          // the record doesn't exist
	upload time.Duration // the caller pauses this long while it sends the request
	leave  int           // the caller cancels after this many values, if not zero
	unread bool          // the caller takes the result, and never reads or closes it
	nested bool          // the function calls its own command first
}

// A world is one draw's dependency and settings.
type world struct {
	*testing.T
	*dependency
	reg     *command.Registry
	options []command.Option
}

// A caller makes one call, and returns when it is done with it.
type caller func(context.Context, ask) error

// A way is how callers reach the dependency.
type way struct {
	name    string
	circuit string // the command whose breaker is watched
	traits
	open func(*world) caller
}

// traits are what a way in can do.
type traits struct{ streams, holds, uploads, nests bool }

type single = hystrix.Command[ask, int]

func (w *world) prepare(ctx context.Context, a ask, self caller) error {
	if a.upload > 0 {
		defer command.AwaitCaller(ctx)()
		return sleep(ctx, a.upload)
	}
	if a.nested {
		return self(ctx, ask{values: 1})
	}
	return nil
}

func (w *world) answers() []command.Option {
	return append([]command.Option{command.AnswerIf(command.Is(errMiss))}, w.options...)
}

func mode(name, circuit string, t traits, adapt func(*single) *single, call func(context.Context, *single, ask) (int, error)) way {
	return way{name, circuit, t, func(w *world) (self caller) {
		c := hystrix.NewCommand(w.reg, "K", func(ctx context.Context, a ask) (int, error) {
			if err := w.prepare(ctx, a, self); err != nil {
				return 0, err
			}
			return 0, w.serve(ctx, 1, a.miss, func() bool { return true })
		}, w.answers()...)
		if adapt != nil {
			c = adapt(c)
		}
		return func(ctx context.Context, a ask) error {
			_, err := call(ctx, c, a)
			return err
		}
	}}
}

func execute(ctx context.Context, c *single, a ask) (int, error) { return c.Execute(ctx, a) }

var (
	inProcess = traits{uploads: true, nests: true}
	requests  atomic.Int64
)

var commandWays = []way{
	mode("Execute", "K", inProcess, nil, execute),
	mode("Queue", "K", inProcess, nil, func(ctx context.Context, c *single, a ask) (int, error) { return c.Queue(ctx, a).Get(ctx) }),
	mode("Observe", "K", inProcess, nil, func(ctx context.Context, c *single, a ask) (int, error) { return c.Observe(ctx, a).Single(ctx) }),
	mode("ToObservable", "K", inProcess, nil, func(ctx context.Context, c *single, a ask) (int, error) { return c.ToObservable(a).Single(ctx) }),
	mode("Hold", "K", traits{holds: true, uploads: true, nests: true}, nil, func(ctx context.Context, c *single, a ask) (int, error) {
		v, lease, err := c.Hold(ctx, a)
		if a.unread {
			context.AfterFunc(ctx, func() { lease.Release(nil) })
		} else {
			lease.Release(nil)
		}
		return v, err
	}),
	mode("WithKey", "K/tenant", inProcess, func(c *single) *single { return c.WithKey(func(ask) string { return "tenant" }) }, execute),
	mode("WithOperator", "K", inProcess, func(c *single) *single {
		return c.WithOperator(func(_ ask, o observable.Observable[int]) observable.Observable[int] {
			return o.Filter(func(int) bool { return true })
		})
	}, execute),
	mode("WithCacheKey", "K", inProcess, func(c *single) *single {
		return c.WithCacheKey(func(ask) string { return strconv.FormatInt(requests.Add(1), 10) })
	}, func(ctx context.Context, c *single, a ask) (int, error) { return c.Execute(request.NewScope(ctx), a) }),

	{"stream", "K", traits{streams: true, uploads: true, nests: true}, func(w *world) (self caller) {
		c := hystrix.NewObservableCommand(w.reg, "K", func(a ask) observable.Observable[int] {
			return observable.Create(func(ctx context.Context, next func(int) bool) error {
				if err := w.prepare(ctx, a, self); err != nil {
					return err
				}
				return w.serve(ctx, a.values, a.miss, func() bool { return next(0) })
			})
		}, w.answers()...)
		return func(ctx context.Context, a ask) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return c.ToObservable(a).Run(ctx, func(int) bool {
				if a.leave--; a.leave == 0 {
					cancel()
				}
				return true
			})
		}
	}},
	{"collapser", "K", traits{}, func(w *world) caller {
		batch := hystrix.NewCommand(w.reg, "K", func(ctx context.Context, keys []bool) (map[bool]int, error) {
			err := w.serve(ctx, 1, len(keys) == 1 && keys[0], func() bool { return true })
			if errors.Is(err, errMiss) {
				err = command.Answer(err)
			}
			return map[bool]int{false: 0}, err
		}, w.options...)
		c := hystrix.NewCollapser(w.reg, "one", batch, command.BatchWindow(time.Millisecond))
		return func(ctx context.Context, a ask) error {
			_, err := c.Execute(ctx, a.miss)
			return err
		}
	}},
}
