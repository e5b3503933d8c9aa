package command

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Hook is called as each call begins, cache hits too, on the caller's goroutine.
// It returns the context for the call to go on with, derived from ctx, and a
// function to be given the final report before the caller sees the end. Either may
// be nil. A hook's time is the caller's time. Its panics are logged and go no further.
type Hook func(ctx context.Context, call Call) (context.Context, func(Report))

// A Call is a hook's view of a call. It may be kept, and used from any goroutine.
type Call struct{ reporter scope.Reporter }

// Report describes the call so far.
func (c Call) Report() Report { return c.reporter.Report() }

// Use adds a hook for every command of the registry, from the next call on. Hooks
// begin in the order in which they were added, and end in reverse.
func (r *Registry) Use(hook Hook) {
	if hook == nil {
		panic("hystrix: Use needs a hook, got nil")
	}
	r.core().Use(func(ctx context.Context, reporter scope.Reporter) (context.Context, func(Report)) {
		return hook(ctx, Call{reporter})
	})
}
