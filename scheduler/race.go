package scheduler

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A race is one subscription to [Hedge]. Each attempt has a goroutine, and holds a
// bulkhead slot of its own until it returns.
//
// An attempt posts its first step to firsts, which is read only until there is a
// winner. So a loser waits there until it is cancelled, and only the winner ever
// gets to use rest and answers.
type race struct {
	call     *call.Call
	policy   *hedger
	inner    *call.Link
	bulkhead call.Bulkhead // nil if there is none around the hedge
	start    clock.Instant

	firsts, rest chan step
	answers      chan bool

	attempts []*hedgeAttempt
	running  int
	turns    int // hedges that were started or skipped
}

type hedgeAttempt struct {
	cancel context.CancelCauseFunc
	done   chan error // closed when its slot is back
}

// A step is an attempt's value, or its end.
type step struct {
	stream.Item[call.Value]
	attempt *hedgeAttempt
}

func newRace(c *call.Call, policy *hedger, inner *call.Link) *race {
	return &race{
		call: c, policy: policy, inner: inner, bulkhead: c.TakeSlot(), start: clock.Now(),
		firsts: make(chan step), rest: make(chan step), answers: make(chan bool, 1),
	}
}

// run returns with the race's result. Attempts that it hasn't cancelled end with the
// function's context, when the call is settled.
func (r *race) run(next func(call.Value) bool) error {
	run := r.call.Run()
	timer := time.NewTimer(r.policy.delay())
	defer timer.Stop()
	r.startAttempt()
	stream.Attached(run)
	for {
		select {
		case s := <-r.firsts:
			if s.Err == nil {
				r.win(s.attempt)
				return r.follow(s, next)
			}
			if r.running--; r.running == 0 || r.call.IsBadRequest(s.Err) {
				return s.Err
			}
			stream.LogLost(run, s.Err)
			heed(r.call, s.Err)
		case <-timer.C:
			timer.Reset(r.hedge())
		case <-run.Done():
			return run.Err()
		}
	}
}

// hedge starts another attempt if it can, and returns when to think of the next.
func (r *race) hedge() time.Duration {
	now, delay := clock.Now(), r.policy.delay()
	if due := r.call.QuietUntil().Add(delay); due > now {
		return due.Sub(now)
	}
	if !r.call.Outlasts(now) || r.call.Run().Err() != nil {
		return call.Forever
	}
	switch {
	case r.bulkhead != nil && !r.bulkhead.TryAcquire():
	case !r.policy.budget.spend(r.call):
		r.releaseSlot()
	default:
		r.call.NoteAttempt(event.Hedged)
		r.startAttempt()
	}
	if r.turns++; r.turns == r.policy.hedges {
		return call.Forever
	}
	return delay
}

func (r *race) releaseSlot() {
	if r.bulkhead != nil {
		r.call.Release(r.bulkhead)
	}
}

func (r *race) startAttempt() {
	ctx, cancel := context.WithCancelCause(r.call.Run())
	a := &hedgeAttempt{cancel, make(chan error)}
	r.attempts = append(r.attempts, a)
	r.running++

	out := r.firsts
	post := func(item stream.Item[call.Value]) bool {
		select {
		case out <- step{item, a}:
			out = r.rest
			return true
		case <-ctx.Done():
			return false
		}
	}
	r.call.Retain()
	stream.Fork(ctx, func(ctx context.Context) error {
		return r.inner.Run(r.call.HedgeAttempt(ctx), func(v call.Value) bool {
			if post(stream.Item[call.Value]{Value: v}) {
				return <-r.answers
			}
			r.call.Discard(v)
			return false
		})
	}, func(err error) {
		r.releaseSlot()
		r.call.LogPanic(err)
		r.call.Drop()
		close(a.done)
		// After ctx has ended, nil may only mean that a value was given up.
		if ctx.Err() != nil || !post(stream.Item[call.Value]{End: true, Err: err}) {
			stream.LogLost(ctx, err)
		}
	})
}

// win cancels the other attempts.
func (r *race) win(winner *hedgeAttempt) {
	cause := call.ErrOvertaken
	for _, a := range r.attempts {
		if a == winner {
			cause = call.ErrOutrun
		} else {
			a.cancel(cause)
		}
	}
	if p := r.policy.percentile; p != nil {
		// If a hedge won, the first attempt would have taken at least this long.
		p.record(clock.Now().Sub(r.start))
	}
}

// follow delivers the winner's steps, from s on.
func (r *race) follow(s step, next func(call.Value) bool) error {
	run := r.call.Run()
	for !s.End {
		if !r.deliver(s, next) {
			return nil
		}
		select {
		case s = <-r.rest:
		case <-run.Done():
			return run.Err()
		}
	}
	return s.Err
}

// deliver passes on a value and tells the winner whether to go on. If the
// subscriber has had enough, or panics, it waits briefly for the winner's slot.
func (r *race) deliver(s step, next func(call.Value) bool) (more bool) {
	defer func() {
		if more {
			r.answers <- true
			return
		}
		run := r.call.Run()
		late := run.Err() != nil && !stream.HadEnough(run)
		if r.call.Err() == nil { // otherwise the caller's end is on its way, with its own cause
			s.attempt.cancel(stream.ErrEnough)
		}
		r.answers <- false
		if !late {
			linger(r.call, s.attempt.done)
		}
	}()
	return r.call.Deliver(next, s.Value)
}
