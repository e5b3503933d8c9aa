package command

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/call"
)

// AwaitCaller is for a function that must wait on its own caller before the dependency
// can answer, as for the next part of an upload. It stops the timeout of the call that ctx
// was given to, and done starts it anew. None of that time counts against the dependency.
// It may be called from any goroutine, and does nothing once the call has an answer.
func AwaitCaller(ctx context.Context) (done func()) { return call.AwaitCaller(ctx) }
