package command

import "github.com/rxhystrix/hystrix/internal/event"

// An Event is one thing that happened to a call. Its String is Hystrix's name for it.
type Event = event.Event

// Events is a set of events. Has(e) looks one up, All() lists them, and Outcome()
// gives the outcome that they stand for.
type Events = event.Set

// The events.
const (
	EventEmit              = event.Emit              // a stream sent a value
	EventSuccess           = event.Success           // the function succeeded, or its subscriber had enough
	EventFailure           = event.Failure           // the function failed or panicked
	EventTimeout           = event.Timeout           // the function took too long
	EventBadRequest        = event.BadRequest        // the function blamed the caller
	EventShortCircuited    = event.ShortCircuited    // the circuit was open
	EventPoolRejected      = event.PoolRejected      // the pool and its queue were full
	EventSemaphoreRejected = event.SemaphoreRejected // the semaphore was full
	EventRateLimited       = event.RateLimited       // the rate limit refused the call
	EventFallbackEmit      = event.FallbackEmit      // a stream's fallback sent a value
	EventFallbackSuccess   = event.FallbackSuccess   // the fallback succeeded
	EventFallbackFailure   = event.FallbackFailure   // the fallback failed or panicked
	EventFallbackRejection = event.FallbackRejection // too many fallbacks were running
	EventFallbackMissing   = event.FallbackMissing   // a fallback was needed and there is none
	EventFromCache         = event.FromCache         // the call shared another's run
	EventCancelled         = event.Cancelled         // the caller left, perhaps during the fallback
	EventCollapsed         = event.Collapsed         // the call was a collapser's batch
	EventRetried           = event.Retried           // the function was run again after an error
	EventHedged            = event.Hedged            // the function was run again beside a slow attempt
	EventBudgetExhausted   = event.BudgetExhausted   // the budget refused a retry or a hedge
	EventRejected          = event.Rejected          // an operator or the function refused the call, by Reject
	EventFaultInjected     = event.FaultInjected     // an attempt was delayed or made to fail on purpose
)

// An Outcome is how a call ended, whatever its fallback then did. A call has exactly one.
type Outcome = event.Outcome

// The outcomes.
const (
	OutcomePending        = event.OutcomePending // none yet
	OutcomeSuccess        = event.OutcomeSuccess
	OutcomeFailure        = event.OutcomeFailure
	OutcomeTimeout        = event.OutcomeTimeout
	OutcomeRejected       = event.OutcomeRejected // by a pool, a semaphore, a rate limit or Reject
	OutcomeShortCircuited = event.OutcomeShortCircuited
	OutcomeBadRequest     = event.OutcomeBadRequest
	OutcomeCancelled      = event.OutcomeCancelled
)

// A Report describes one call: its Command, Group and Pool; its Events and
// Outcome(); the Cause of any trouble and the Err that the caller got; whether the
// caller Left; whether the function Ran; its RunTime and Total time; and the counts
// Values, FallbackValues, Retries, Hedges and Collapsed.
type Report = event.Report
