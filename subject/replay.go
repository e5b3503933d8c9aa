package subject

import (
	"errors"
	"fmt"
	"time"
)

const defaultCapacity = 1 << 16

// ErrTooLate ends a subscription to a replay that could not keep all the values
// due to it. The subscriber gets none of them, rather than a part.
var ErrTooLate = errors.New("subject: subscribed too late for the replay's first value")

// A ReplayOption changes what [NewReplay] keeps.
type ReplayOption func(*retention)

// NewReplay returns a subject whose subscribers get all the values sent so far,
// then the later ones, then the end.
//
// It keeps 65,536 values, and takes memory only as they come. A subscriber that
// comes after more were sent fails with [ErrTooLate]. One that is attached never
// loses a value.
func NewReplay[T any](options ...ReplayOption) *Subject[T] {
	s := &Subject[T]{log: history[T]{retention: retention{keep: defaultCapacity, complete: true}}}
	for _, option := range options {
		option(&s.log.retention)
	}
	return s
}

// Capacity makes a replay keep n values, not 65,536, before new subscribers fail
// with [ErrTooLate]. Of Capacity and [Last], the later option holds. It panics
// unless n is positive.
func Capacity(n int) ReplayOption {
	mustBePositive("Capacity", n)
	return func(r *retention) { r.keep, r.complete = n, true }
}

// Last replays only the last n values. It panics unless n is positive.
func Last(n int) ReplayOption {
	mustBePositive("Last", n)
	return func(r *retention) { r.keep, r.complete = n, false }
}

// MaxAge replays only the values sent less than d ago. Older ones are let go at the next
// value or subscription. It panics unless d is positive. The limit on their number still
// holds.
func MaxAge(d time.Duration) ReplayOption {
	mustBePositive("MaxAge", d)
	return func(r *retention) { r.maxAge = d }
}

func mustBePositive[N int | time.Duration](option string, n N) {
	if n <= 0 {
		panic(fmt.Sprintf("subject: %s must be positive, not %v", option, n))
	}
}
