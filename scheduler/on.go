package scheduler

import (
	"cmp"
	"context"
	"errors"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// SubscribeOn runs src on a goroutine of its own, in a slot of p, one value ahead
// of the subscriber. It queues for a slot if it may, and otherwise fails at once
// with [ErrRejected]. While it is queued, src is not attached.
//
// Unlike [Bulkhead] it never abandons src: when the subscription returns, src has
// returned and the slot is free. In an adaptive pool it counts only against the ceiling.
//
// The slot stays taken while later stages keep a value waiting, so stages that wait for
// each other, as the inputs of Zip do, need a slot each. A command under SubscribeOn with
// its own pool needs two.
func SubscribeOn[T any](src observable.Observable[T], p *Pool) observable.Observable[T] {
	needPool("SubscribeOn", p)
	return decouple(func(ctx context.Context, next func(T) bool) error {
		if err := p.acquire(ctx); err != nil {
			return err
		}
		defer p.Release()
		p.gate.Park(1)
		defer p.gate.Park(-1)
		return stream.Raw(src)(ctx, next)
	}, 0, Block)
}

// ObserveOn is [Backpressure] that delivers each value in a slot of p. So p limits
// how many subscribers are at work at once, and one that is waiting for a value
// holds no slot. A value queues for its slot if it may, and otherwise the stream
// fails with [ErrRejected]: give p room for every subscriber, in slots or in its queue.
//
// All that follows it runs on the subscriber's goroutine. Like [SubscribeOn], it waits for
// src to return.
func ObserveOn[T any](src observable.Observable[T], p *Pool, buffer Buffer) observable.Observable[T] {
	needPool("ObserveOn", p)
	buffered := stream.Raw(Backpressure(src, buffer))
	return observable.Observable[T](stream.Of(func(ctx context.Context, next func(T) bool) error {
		var refusal error
		err := buffered(ctx, func(v T) bool {
			if refusal = p.acquire(ctx); refusal != nil {
				return false
			}
			defer p.Release()
			return next(v)
		})
		return cmp.Or(refusal, err)
	}))
}

// acquire takes a slot, by way of the queue if need be.
func (p *Pool) acquire(ctx context.Context) error {
	_, place, err := p.gate.Enter(limit.Caller{Priority: limit.PriorityOf(ctx), Deadline: clock.Never, Untimed: true})
	if place != nil {
		stream.Attached(ctx)
		_, err = p.gate.Await(ctx, place)
	}
	if err == nil {
		p.countStart(clock.Now())
	} else if errors.Is(err, ErrRejected) {
		p.count(clock.Now(), PoolCounts{Rejected: 1})
	}
	return err
}
