// Package substitute is the fallback stage, for commands and for command.Fallback.
package substitute

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A Policy says how a call that went wrong is answered.
type Policy struct {
	Run      Func // nil if there is no fallback
	Limit    *scheduler.Semaphore
	Disabled bool
	NewError func(fault.Failure) error
}

// A Func runs a fallback, and reports whether it gave the caller all that it wanted.
// If not, and the caller is still there, err says why.
type Func func(c *call.Call, cause error, next func(call.Value) bool) (answered bool, err error)

type stage struct {
	Policy
	// Calls that are refused in the same way share one cause, so that shedding load is cheap.
	lastRefusal atomic.Pointer[refusal]
}

type refusal struct {
	events    event.Set
	err, made error
}

// Protection returns the stage that follows p.
func Protection(p Policy) call.Protection {
	return call.Protection{Stage: call.Fallback, Run: (&stage{Policy: p}).run}
}

func (s *stage) run(c *call.Call, inner *call.Link, next func(call.Value) bool) error {
	err := c.Settle(inner.Run(c, next))
	if err == nil || !c.NeedsFallback() {
		return err
	}
	if gone := c.Err(); gone != nil {
		c.Note(event.Cancelled)
		return gone
	}
	switch {
	case s.Disabled:
		return s.NewError(c.Failure(err, fault.ErrFallbackDisabled))
	case s.Run == nil:
		c.Note(event.FallbackMissing)
		return s.NewError(c.Failure(err, nil))
	case !s.Limit.TryAcquire():
		c.Note(event.FallbackRejection)
		return s.NewError(c.Failure(err, &fault.Limit{
			Kinds:  []error{fault.ErrFallbackRejected},
			Text:   fmt.Sprintf("rejected: the limit of %d fallbacks at once is reached", s.Limit.Size()),
			Option: "command.MaxFallbacks",
		}))
	}
	defer s.Limit.Release()
	return s.answer(c, err, next)
}

func (s *stage) answer(c *call.Call, cause error, next func(call.Value) bool) error {
	returned := false
	defer func() {
		if !returned && !c.Events().Has(event.Cancelled) {
			c.Note(event.FallbackFailure) // it called runtime.Goexit
		}
	}()
	answered, err := s.Run(c, s.causeFor(c, cause), next)
	returned = true
	c.LogPanic(err)
	switch {
	case answered:
		c.Note(event.FallbackSuccess)
		return nil
	case c.Err() != nil:
		c.Note(event.Cancelled)
		return c.Err()
	}
	c.Note(event.FallbackFailure)
	return s.NewError(c.Failure(cause, err))
}

// causeFor returns the error that the fallback is given.
func (s *stage) causeFor(c *call.Call, err error) error {
	const own = event.Refusals &^ (1 << event.Rejected) // whose errors are made once
	events := c.Events()
	if events&own == 0 || !c.Plain() {
		return s.NewError(c.Failure(err, nil))
	}
	last := s.lastRefusal.Load()
	if last == nil || last.events != events || last.err != err { //nolint:errorlint // the very same refusal
		last = &refusal{events, err, s.NewError(c.Failure(err, nil))}
		s.lastRefusal.Store(last)
	}
	return last.made
}

// Value returns the Func of a fallback that has one result. room is as for a call.ValueFunc.
func Value(fallback func(ctx context.Context, frame any, cause error, room bool) (call.Value, error)) Func {
	return func(c *call.Call, cause error, next func(call.Value) bool) (bool, error) {
		c.Attached()
		var v call.Value
		var err error
		if panicked := stream.Try(func() { v, err = fallback(c.Context, c.Frame, cause, !c.Began()) }); panicked != nil {
			return false, panicked
		}
		switch {
		case err != nil && call.IsZero(v):
			return false, err
		case err != nil || c.Err() != nil:
			c.Discard(v)
			return false, err
		case next == nil:
			c.SetResult(v)
		default:
			next(v)
		}
		return true, nil
	}
}

// Stream returns the Func of a fallback that gives a stream.
func Stream(fallback func(ctx context.Context, frame any, cause error, next func(call.Value) bool) error) Func {
	return func(c *call.Call, cause error, next func(call.Value) bool) (bool, error) {
		sent, satisfied, sending := false, false, false
		defer func() {
			if sending {
				c.Note(event.Cancelled) // the subscriber panicked
			}
		}()
		stream.MayBlock(c.Context)
		_, err := stream.Guard(c.Context, func(ctx context.Context, next func(call.Value) bool) error {
			return fallback(ctx, c.Frame, cause, next)
		}, func(v call.Value) bool {
			sent, sending = true, true
			c.NoteFallbackValue()
			more := next(v)
			sending, satisfied = false, !more && c.Err() == nil
			return more
		})
		if c.Err() != nil {
			return satisfied || sent && stream.HadEnough(c.Context), err
		}
		return err == nil, err
	}
}
