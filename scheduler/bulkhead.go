package scheduler

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// Bulkhead runs src on a goroutine of its own, in a slot of p, and delivers its
// values on the subscriber's. It queues for a slot if it may, and otherwise fails
// at once with [ErrRejected].
//
// When the context ends the subscriber leaves, even if src ignores it. One that has
// had enough waits 10 milliseconds at most. The slot stays taken until src really returns.
func Bulkhead[T any](src observable.Observable[T], p *Pool) observable.Observable[T] {
	needPool("Bulkhead", p)
	return call.Operator(src, call.Protection{Stage: call.Isolation, Bulkhead: p, Run: p.isolate})
}

func (p *Pool) isolate(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	place, refusal := p.enter(c.Start())
	if refusal != nil {
		return c.Refuse(event.PoolRejected, refusal)
	}
	if place != nil {
		if err := c.AwaitTurn(func() error { return p.await(c.Run(), place) }); err != nil {
			return err
		}
		c.Waited()
		// The slot may have come free at the very instant that time ran out.
		if !c.Outlasts(clock.Now()) {
			p.Release()
			return observable.ErrTimeout
		}
	}
	if c.Inline {
		defer c.ReleaseSlot(p)
		return inner.Run(c, next)
	}
	if next == nil {
		c.Attend()
		c.Retain()
		go work(c, p, inner, nil, (*call.Call).Return)
		return c.Await()
	}
	return relayValues(c, p, inner, next)
}

// work is the function's goroutine, for which c is retained. The slot is back before done is told.
func work(c *call.Call, p *Pool, inner *call.Link, next func(call.Value) bool, done func(*call.Call, error)) {
	stream.Finally(func() error { return inner.Run(c, next) }, func(err error) {
		c.ReleaseSlot(p)
		c.LogPanic(err)
		c.Drop()
		done(c, err)
	})
}

// relayValues hands each value across and keeps the function waiting for the
// answer, so that it never runs ahead and learns at once when to stop.
func relayValues(c *call.Call, p *Pool, inner *call.Link, next func(call.Value) bool) error {
	run := c.Run()
	ended := run.Done()
	values, answers, done := make(chan call.Value), make(chan bool, 1), make(chan error, 1)
	c.Retain()
	go work(c, p, inner, func(v call.Value) bool {
		select {
		case values <- v:
			return <-answers
		case <-ended:
			c.Discard(v)
			return false
		}
	}, func(_ *call.Call, err error) { done <- err })

	unanswered := false
	defer func() {
		if unanswered {
			c.Stop()
			answers <- false
			linger(c, done)
		}
	}()
	for {
		select {
		case v := <-values:
			unanswered = true
			if err := c.Err(); err != nil {
				c.Discard(v)
				return err
			}
			if !next(v) {
				return nil
			}
			unanswered = false
			answers <- true
		case err := <-done:
			return err
		case <-ended:
			return run.Err()
		}
	}
}

// grace is how long a function has to return once its next has returned false.
const grace = 10 * time.Millisecond

// linger waits for a function that was told to stop, so that its slot is free
// for the subscriber's next call.
func linger(c *call.Call, done <-chan error) {
	timer := time.NewTimer(grace)
	defer timer.Stop()
	select {
	case <-done: //nolint:errcheck // the call is a success, and a panic has been logged
	case <-timer.C:
	case <-c.Abandoned():
	}
}
