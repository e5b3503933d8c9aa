package chain

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/subject"
)

// observe starts a call under ctx, and returns a stream that replays it.
func (ch *Chain) observe(ctx context.Context, c *call.Call) stream.Func[call.Value] {
	if ch.single() {
		return replayValue(ctx, func(ctx context.Context) (call.Value, error) {
			defer c.Drop()
			v, err := ch.value(ctx, c)
			return call.Clone(v), err
		})
	}
	replay := subject.NewReplay[call.Value]()
	cold := values(stream.Of(func(ctx context.Context, next func(call.Value) bool) error { return ch.subscribe(ctx, c, next) }))
	stream.Start(ctx, func(ctx context.Context) error { return replay.Feed(ctx, observable.Map(cold, call.Clone)) }, func(error) {})
	return stream.Raw(replay.Observable())
}

// replayValue starts get, and returns a stream of its result. One value needs no subject.
func replayValue(ctx context.Context, get func(context.Context) (call.Value, error)) stream.Func[call.Value] {
	r := &replayedValue{get: get, done: make(chan struct{})}
	stream.Start(ctx, r.run, r.end)
	return r.subscribe
}

type replayedValue struct {
	get   func(context.Context) (call.Value, error)
	done  chan struct{}
	value call.Value // value and err are set before done is closed
	err   error
}

func (r *replayedValue) run(ctx context.Context) (err error) {
	r.value, err = r.get(ctx)
	return err
}

func (r *replayedValue) end(err error) {
	r.get, r.err = nil, err
	close(r.done)
}

func (r *replayedValue) subscribe(ctx context.Context, next func(call.Value) bool) error {
	stream.Attached(ctx)
	select {
	case <-r.done:
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.err == nil {
		next(r.value)
	}
	return r.err
}
