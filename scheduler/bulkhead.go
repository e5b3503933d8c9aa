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
// values on the subscriber's. It queues for a slot if it may, and fails with
// [ErrRejected] if it gets none.
//
// When the context ends the subscriber leaves, even if src ignores it. One that has
// had enough waits 10 milliseconds at most. The slot stays taken until src really returns.
func Bulkhead[T any](src observable.Observable[T], p *Pool) observable.Observable[T] {
	needPool("Bulkhead", p)
	return call.Operator(src, call.Protection{Stage: call.Isolation, Bulkhead: poolSlots{p}, Run: p.isolate})
}

func (p *Pool) isolate(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	now := c.Start()
	ticket, passed := p.gate.Pass(now)
	if !passed {
		var refused bool
		var err error
		ticket, refused, err = awaitSlot(c, &p.gate, event.PoolRejected)
		if now = clock.Now(); refused {
			p.count(now, PoolCounts{Rejected: 1})
		}
		if err != nil {
			return err
		}
	}
	p.countStart(now)
	s := slot{&p.gate, ticket}
	switch {
	case c.Inline:
		return s.runInline(c, poolSlots{p}, inner, next)
	case next != nil:
		return s.stream(c, next, func(next func(call.Value) bool) error { return relayValues(c, poolSlots{p}, inner, next) })
	}
	err := awaitValue(c, poolSlots{p}, inner)
	s.report(c, err)
	return err
}

// A berth is where a function runs on a goroutine of its own. It is vacated when the function returns.
type berth interface{ vacate(*call.Call) }

func (p poolSlots) vacate(c *call.Call) { c.ReleaseSlot(p) }

// awaitValue waits for a function that has one result, until the call's context ends.
func awaitValue(c *call.Call, b berth, inner *call.Link) error {
	c.Attend()
	c.Retain()
	go work(c, b, inner, nil, (*call.Call).Return)
	return c.Await()
}

// work is the function's goroutine, for which c is retained. The slot is back before done is told.
func work(c *call.Call, b berth, inner *call.Link, next func(call.Value) bool, done func(*call.Call, error)) {
	stream.Finally(func() error { return inner.Run(c, next) }, func(err error) {
		b.vacate(c)
		c.LogPanic(err)
		c.Drop()
		done(c, err)
	})
}

// relayValues hands each value across and keeps the function waiting for the
// answer, so that it never runs ahead and learns at once when to stop.
func relayValues(c *call.Call, b berth, inner *call.Link, next func(call.Value) bool) error {
	run := c.Run()
	ended := run.Done()
	values, answers, done := make(chan call.Value), make(chan bool, 1), make(chan error, 1)
	c.Retain()
	go work(c, b, inner, func(v call.Value) bool {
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
// for the subscriber's next call. It reports whether the function has returned.
func linger[T any](c *call.Call, done <-chan T) bool {
	timer := time.NewTimer(grace)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
	case <-c.Abandoned():
	}
	return false
}
