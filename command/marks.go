package command

import (
	"errors"
	"slices"

	"github.com/rxhystrix/hystrix/internal/fault"
)

// Answer marks err as the dependency's own "no", such as "no such user". It is a bad
// request in all but health, where it counts as good. Answer(nil) is nil.
func Answer(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Mark{Err: err, BadRequest: true, Answer: true}
}

// Is returns a predicate, for [AnswerIf] and its like, that accepts the errors which match any of targets.
func Is(targets ...error) func(error) bool {
	targets = slices.Clone(targets)
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

// BadRequest marks err as the caller's fault. A function that returns it starts no
// fallback and no retry, and doesn't count for or against the dependency's health.
// The caller gets err, with its text unchanged. BadRequest(nil) is nil.
func BadRequest(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Mark{Err: err, BadRequest: true}
}

// IsBadRequest reports whether err is marked by [BadRequest] or [Answer]. A mark on the
// error of a fallback doesn't count.
func IsBadRequest(err error) bool { return fault.IsBadRequest(err) }

// Unsent marks err as coming from an attempt that provably had no effect, such as
// one that failed to connect. It may be retried even if the input isn't repeatable.
// Unsent(nil) is nil.
func Unsent(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Mark{Err: err, Unsent: true}
}

// IsUnsent reports whether err is marked by [Unsent].
func IsUnsent(err error) bool { return fault.IsUnsent(err) }

// Reject marks err as a refusal by a limit of your own, in an operator or a function.
// The call's outcome is rejected: its fallback runs, and the dependency's health is
// untouched. The result matches [ErrRejected] too. Reject(nil) is nil.
func Reject(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Mark{Err: err, Rejection: true}
}
