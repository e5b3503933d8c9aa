package rxgobridge

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/cancel"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// item is the underlying type of rxgo.Item.
type item = struct {
	V any
	E error
}

// An RxGo observer that leaves just stops reading, and looks the same as a slow one.
// Waiting for it keeps one goroutine, and nothing of the source. So once To's context
// has ended, an observer counts as gone only after a silence far beyond its pace.
const (
	leastPatience = time.Minute
	paceFactor    = 10
)

// To returns a cold RxGo observable that runs src for each observer, so RxGo's Retry calls
// a command again. deferFunc is rxgo.Defer, and options are passed to it. Values arrive in
// order, and an error or panic of src is the last item.
//
// A run stops when ctx ends, or the context that the observer gave with rxgo.WithContext.
// RxGo's Take and its like stop reading without telling their source, so always end ctx
// when done: that frees whatever src holds. A command that is stopped this way counts as
// cancelled. For it to count as a success, take before the bridge.
//
// An observer that is still reading when ctx ends gets ctx's error. RxGo doesn't say when
// one has left, so a goroutine offers that item for a minute, or ten times the observer's
// longest pause so far if that is more. An observer whose own context has ended sees only
// completion, as always in RxGo.
func To[T any, Item ~item, Producer ~func(context.Context, chan<- Item), Option, Rx any](
	ctx context.Context, deferFunc func([]Producer, ...Option) Rx, src observable.Observable[T], options ...Option,
) Rx {
	return deferFunc([]Producer{func(observer context.Context, out chan<- Item) {
		var pace time.Duration // the longest that the observer has kept a value waiting
		send := func(run context.Context, v T) bool {
			began := time.Now()
			taken := stream.Send(run, out, Item{V: v})
			if taken {
				pace = max(pace, time.Since(began))
			}
			return taken
		}
		stream.Finally(func() error { return produce(ctx, observer, src, send) }, func(err error) {
			if err != nil && !offer(ctx, observer, out, Item{E: err}, max(leastPatience, paceFactor*pace)) {
				stream.LogLost(ctx, err)
			}
		})
	}}, slices.Clip(slices.Clone(options))...) // RxGo appends to them from many goroutines
}

func produce[T any](ctx, observer context.Context, src observable.Observable[T], send func(context.Context, T) bool) error {
	if err := cmp.Or(observer.Err(), ctx.Err()); err != nil {
		return err
	}
	// A command counts a deadline otherwise than a cancellation, so the error crosses too.
	run, end := cancel.WithError(ctx)
	defer end(context.Canceled, nil)
	defer context.AfterFunc(observer, func() { end(observer.Err(), context.Cause(observer)) })()
	err := stream.Raw(src)(run, func(v T) bool { return send(run, v) })
	return cmp.Or(err, run.Err()) // nil may only mean that a send was given up
}

// offer sends the last item, and gives up once ctx has been over for patience.
func offer[Item any](ctx, observer context.Context, out chan<- Item, last Item, patience time.Duration) bool {
	if observer.Err() != nil {
		return false
	}
	select {
	case out <- last:
		return true
	case <-observer.Done():
		return false
	case <-ctx.Done():
	}
	grace, release := context.WithTimeout(observer, patience)
	defer release()
	return stream.Send(grace, out, last)
}
