package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rxhystrix/hystrix/internal/fault"
)

// Errors to match with errors.Is. They are found through nested commands too;
// [Error.Outcome] tells what happened to the outermost. An open circuit's error is
// breaker.ErrOpen.
var (
	// ErrTimeout says that a function took longer than its timeout or idle timeout.
	// It matches context.DeadlineExceeded too.
	ErrTimeout = fault.ErrTimeout
	// ErrRejected says that a pool, a semaphore or a rate limit had no room, or matches [Reject].
	ErrRejected = fault.ErrRejected
	// ErrRateLimited says that it was a rate limit.
	ErrRateLimited = fault.ErrRateLimited
	// ErrFallbackRejected says that too many fallbacks were running.
	ErrFallbackRejected = fault.ErrFallbackRejected
	// ErrFallbackDisabled says that fallbacks are turned off.
	ErrFallbackDisabled = fault.ErrFallbackDisabled
	// ErrInjected says that the attempt was made to fail: see [AllowFaults].
	ErrInjected = fault.ErrInjected
	// ErrNoAnswer says that a collapser's batch succeeded, but had nothing for this key.
	ErrNoAnswer = errors.New("the batch has no answer")
)

// An Error is a call that failed, timed out, was rejected or was short-circuited.
// A fallback gets one as its cause, and the caller gets one if no fallback answers.
// Bad requests and the caller's own cancellation are never wrapped in one.
// Calls may share one, so don't change it.
type Error struct {
	Command     string // empty for the Fallback operator on its own
	Events      Events // what has happened to the call
	Cause       error  // the function's error, or that of the protection that stepped in
	Sent        int    // values that a stream had sent before
	FallbackErr error  // why the fallback gave no answer; nil if there is none or it has yet to run
}

// Outcome returns how the call ended.
func (e *Error) Outcome() Outcome { return e.Events.Outcome() }

func (e *Error) Error() string {
	var b strings.Builder
	if e.Command == "" {
		b.WriteString("hystrix: the stream ")
	} else {
		fmt.Fprintf(&b, "hystrix: command %q ", e.Command)
	}
	switch e.Outcome() {
	case OutcomeTimeout:
		b.WriteString(withRemedy(e.Cause))
	case OutcomeRejected, OutcomeShortCircuited:
		b.WriteString("was ")
		if e.Events.Has(EventRejected) {
			b.WriteString("rejected: ")
		}
		b.WriteString(withRemedy(e.Cause))
	default:
		fmt.Fprintf(&b, "failed: %v", e.Cause)
	}
	if e.Sent > 0 {
		fmt.Fprintf(&b, "; values sent before: %d", e.Sent)
	}
	switch {
	case e.FallbackErr == nil:
	case e.Events.Has(EventFallbackRejection):
		b.WriteString("; its fallback was " + withRemedy(e.FallbackErr))
	case e.Events.Has(EventFallbackFailure):
		fmt.Fprintf(&b, "; its fallback failed: %v", e.FallbackErr)
	default:
		b.WriteString("; its fallback is disabled")
	}
	return b.String()
}

func withRemedy(err error) string {
	switch limit, ok := errors.AsType[*fault.Limit](err); {
	case !ok:
		return fmt.Sprint(err)
	case limit.Found:
		return fmt.Sprintf("%v (%s sets a fixed one)", limit, limit.Option)
	default:
		return fmt.Sprintf("%v (raise %s)", limit, limit.Option)
	}
}

// Unwrap returns the cause, and the fallback's error if there is one.
func (e *Error) Unwrap() []error {
	if e.FallbackErr == nil {
		return []error{e.Cause}
	}
	return []error{e.Cause, e.FallbackErr}
}
