package scheduler

import (
	"fmt"

	"github.com/rxhystrix/hystrix/internal/fault"
)

var (
	// ErrRejected matches the refusal of a pool, a semaphore or a rate limit. It
	// is command.ErrRejected.
	ErrRejected = fault.ErrRejected
	// ErrRateLimited matches the refusal of a rate limit. It is command.ErrRateLimited.
	ErrRateLimited = fault.ErrRateLimited
	// ErrInjected is the failure that [InjectFaults] gives. It is command.ErrInjected.
	ErrInjected = fault.ErrInjected
)

// need panics on an invalid argument.
func need(ok bool, what string, got any) {
	if !ok {
		panic(fmt.Sprintf("scheduler: %s, got %v", what, got))
	}
}
