package incidents

import (
	"context"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// Pool is the pool in which the calls of [Commands] run.
const Pool = "Dependency"

// Ours is [Commands] with a registry for each client.
func Ours(options ...command.Option) Contender {
	return func(next Caller) Caller { return Commands(command.NewRegistry(), next, options...) }
}

// Commands wraps next in a command with these options and no fallback. Streams, and
// the slow calls of some incidents, have commands of their own in the same pool.
func Commands(reg *command.Registry, next Caller, options ...command.Option) Caller {
	type none = struct{}
	options = append([]command.Option{command.Pool(Pool), command.IdleTimeout(2 * streamFor)}, options...)
	run := func(ctx context.Context, _ none) (none, error) { return none{}, next(ctx) }
	usual, slow := hystrix.NewCommand(reg, "Usual", run, options...), hystrix.NewCommand(reg, "Slow", run, options...)
	stream := hystrix.NewObservableCommand(reg, "Stream", func(none) observable.Observable[none] {
		return observable.Create(func(ctx context.Context, send func(none) bool) error {
			trip := tripIn(ctx)
			tell := trip.answer
			trip.answer = func() {
				tell()
				send(none{})
			}
			return next(context.WithValue(ctx, tripKey{}, trip))
		})
	}, options...)
	return func(ctx context.Context) (err error) {
		switch trip := tripIn(ctx); {
		case trip.stream:
			_, err = stream.ToObservable(none{}).Single(ctx)
		case trip.ownCommand:
			_, err = slow.Execute(ctx, none{})
		default:
			_, err = usual.Execute(ctx, none{})
		}
		return err
	}
}
