// Package event names what can happen to a call. Package command re-exports it.
package event

import (
	"iter"
	"math/bits"
	"strings"
)

// An Event is one thing that happened to a call.
type Event uint8

// The events, in the order in which a [Set] lists them. Package command says
// what each means.
const (
	Emit Event = iota
	Success
	Failure
	Timeout
	BadRequest
	ShortCircuited
	PoolRejected
	SemaphoreRejected
	RateLimited
	FallbackEmit
	FallbackSuccess
	FallbackFailure
	FallbackRejection
	FallbackMissing
	FromCache
	Cancelled
	Collapsed
	Retried
	Hedged
	BudgetExhausted
	Rejected
	FaultInjected

	// Count is the number of events.
	Count = int(iota)
)

var names = [Count]string{
	"EMIT", "SUCCESS", "FAILURE", "TIMEOUT", "BAD_REQUEST", "SHORT_CIRCUITED",
	"THREAD_POOL_REJECTED", "SEMAPHORE_REJECTED", "RATE_LIMITED",
	"FALLBACK_EMIT", "FALLBACK_SUCCESS", "FALLBACK_FAILURE", "FALLBACK_REJECTION", "FALLBACK_MISSING",
	"RESPONSE_FROM_CACHE", "CANCELLED", "COLLAPSED", "RETRIED", "HEDGED", "BUDGET_EXHAUSTED", "REJECTED",
	"FAULT_INJECTED",
}

// String returns the event's name, which is Hystrix's where it has one.
func (e Event) String() string {
	if int(e) >= Count {
		return "UNKNOWN"
	}
	return names[e]
}

// A Set holds each event at most once.
type Set uint32

// Rejections are the events of a call that a limit turned away, and Refusals adds the circuit.
const (
	Rejections Set = 1<<PoolRejected | 1<<SemaphoreRejected | 1<<RateLimited | 1<<Rejected
	Refusals       = Rejections | 1<<ShortCircuited
)

// SetOf returns the set of the given events.
func SetOf(events ...Event) Set {
	var s Set
	for _, e := range events {
		s |= 1 << e
	}
	return s
}

// Has reports whether e is in the set.
func (s Set) Has(e Event) bool { return s&(1<<e) != 0 }

// All lists the events in their fixed order, which is not that of time.
func (s Set) All() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for rest := uint32(s); rest != 0; rest &= rest - 1 {
			if !yield(Event(bits.TrailingZeros32(rest))) {
				return
			}
		}
	}
}

// String lists the events' names, separated by commas.
func (s Set) String() string {
	var list []string
	for e := range s.All() {
		list = append(list, e.String())
	}
	return strings.Join(list, ", ")
}
