// Package fault holds the kinds of error that several packages share. They are
// re-exported where users look for them.
package fault

import (
	"context"
	"errors"
	"reflect"

	"github.com/rxhystrix/hystrix/internal/event"
)

// The kinds of refusal.
var (
	ErrTimeout     = error(timeoutError{})
	ErrRejected    = errors.New("rejected")
	ErrRateLimited = errors.New("rate limited")

	ErrFallbackRejected = errors.New("fallback rejected")
	ErrFallbackDisabled = errors.New("fallback disabled")
)

// ErrInjected is the error of an attempt that was made to fail.
var ErrInjected = errors.New("a fault was injected on purpose")

// timeoutError matches context.DeadlineExceeded, as the timeouts of package net do.
type timeoutError struct{}

func (timeoutError) Error() string        { return "timed out" }
func (timeoutError) Timeout() bool        { return true }
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// A Limit is the error of a call that ran into a limit. One is built for each
// value of the limit, so that shedding load allocates nothing.
type Limit struct {
	Kinds  []error // the sentinels that it matches
	Text   string  // what happened, with the limit's value
	Option string  // the command option that raises the limit
	Found  bool    // nobody set the limit, so the option would replace it
}

func (l *Limit) Error() string { return l.Text }

// Unwrap returns the sentinels.
func (l *Limit) Unwrap() []error { return l.Kinds }

// Timeout is the method by which packages net and os know a timeout.
func (l *Limit) Timeout() bool { return errors.Is(l, ErrTimeout) }

// A Failure has the fields of command.Error, for the packages beneath that one.
type Failure struct {
	Command     string
	Events      event.Set
	Cause       error
	Sent        int
	FallbackErr error
}

// A Mark says something about the error that it wraps, and leaves its text alone.
type Mark struct {
	Err        error
	BadRequest bool
	Answer     bool
	Unsent     bool
	Rejection  bool
}

func (m *Mark) Error() string { return m.Err.Error() }

// Unwrap returns the marked error.
func (m *Mark) Unwrap() error { return m.Err }

// Is matches a rejection with [ErrRejected].
func (m *Mark) Is(target error) bool { return m.Rejection && target == ErrRejected }

// A verdict is an error that a command has already judged. What lies beneath it,
// such as a mark on its fallback's error, no longer counts.
type verdict interface{ Outcome() event.Outcome }

// IsBadRequest reports whether err is marked as the caller's fault.
func IsBadRequest(err error) bool { return marked(err, func(m *Mark) bool { return m.BadRequest }) }

// IsAnswer reports whether err is marked as the dependency's own reply.
func IsAnswer(err error) bool { return marked(err, func(m *Mark) bool { return m.Answer }) }

// IsUnsent reports whether err is marked as from a request that had no effect.
func IsUnsent(err error) bool { return marked(err, func(m *Mark) bool { return m.Unsent }) }

// IsRejection reports whether err is marked as a local refusal.
func IsRejection(err error) bool { return marked(err, func(m *Mark) bool { return m.Rejection }) }

// IsLocalRefusal reports whether err comes from one of this process's limits, perhaps in a nested command.
func IsLocalRefusal(err error) bool {
	return find(err, func(e error) bool {
		if nested, ok := e.(verdict); ok {
			return nested.Outcome() == event.OutcomeRejected
		}
		limit, ok := e.(*Limit) //nolint:errorlint // find unwraps
		return ok && errors.Is(limit, ErrRejected)
	})
}

// Carries reports whether err is cause, or wraps it with no verdict between.
func Carries(err, cause error) bool {
	return reflect.ValueOf(cause).Comparable() && find(err, func(e error) bool { return e == cause }) //nolint:errorlint // find unwraps
}

// CarriesLike is Carries for a cause that == can't compare. One that isn't deeply equal
// even to itself, as when it holds a function, is known only by its type.
func CarriesLike(err, cause error) bool {
	opaque := !reflect.DeepEqual(cause, cause) //nolint:gocritic // false for functions and NaN
	return find(err, func(e error) bool {
		return reflect.TypeOf(e) == reflect.TypeOf(cause) && (opaque || reflect.DeepEqual(e, cause))
	})
}

func marked(err error, has func(*Mark) bool) bool {
	return find(err, func(e error) bool {
		m, ok := e.(*Mark) //nolint:errorlint // find unwraps
		return ok && has(m)
	})
}

// find walks err's tree as errors.Is does, but stops at a verdict.
func find(err error, match func(error) bool) bool {
	if match(err) {
		return true
	}
	switch e := err.(type) { //nolint:errorlint // this is the walk
	case verdict:
	case interface{ Unwrap() error }:
		return find(e.Unwrap(), match)
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			if find(inner, match) {
				return true
			}
		}
	}
	return false
}
