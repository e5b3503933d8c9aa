package scope

import (
	"context"
	"sync/atomic"
)

// A Moment puts cached errors and retries in order, which a clock can't do for two at
// one instant. Zero is no moment.
type Moment uint64

var moments atomic.Uint64

// Now returns a moment that is after all others.
func Now() Moment { return Moment(moments.Add(1)) }

// A Failure says when a cache entry ended with an error, if it has.
type Failure struct{ at atomic.Uint64 }

// Note records that it has. Only the first call counts.
func (f *Failure) Note() { f.at.CompareAndSwap(0, uint64(Now())) }

// Before reports whether the error was there when a retry began. That retry must not be given it.
func (f *Failure) Before(retry Moment) bool {
	at := Moment(f.at.Load())
	return at != 0 && at < retry
}

type retryKey struct{}

// Retrying returns the context for a retry that begins now.
func Retrying(ctx context.Context) context.Context {
	if From(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, retryKey{}, Now())
}

// RetryBegan returns the moment of the latest [Retrying] that ctx derives from.
func RetryBegan(ctx context.Context) Moment {
	m, _ := ctx.Value(retryKey{}).(Moment)
	return m
}
