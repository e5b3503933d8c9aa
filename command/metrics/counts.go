package metrics

import "github.com/rxhystrix/hystrix/internal/event"

// Counts say how calls went. A cache hit counts in Calls and under EventFromCache
// and nowhere else, so Calls is the sum of the hits and the Outcomes.
//
// A call is counted once, when it is over, so a stream's values appear at its end. In
// Events:
//
//   - EventPoolRejected, EventSemaphoreRejected and EventRateLimited divide rejected calls
//     by the limit that they met.
//   - EventCancelled counts callers who left, also during a fallback, which leaves the
//     outcome as it was.
//   - EventFallbackSuccess, EventFallbackFailure, EventFallbackRejection and
//     EventFallbackMissing divide the calls that needed a fallback.
//   - EventBudgetExhausted counts calls that the budget refused a retry or a hedge.
type Counts struct {
	Calls int64
	// Outcomes is indexed by command.Outcome.
	Outcomes [event.OutcomeCount]int64
	// Events is indexed by command.Event. It counts values for EventEmit and
	// EventFallbackEmit, attempts for EventRetried and EventHedged, keys for
	// EventCollapsed, and calls for the rest.
	Events [event.Count]int64
	// Unanswered counts the calls that gave an error to a caller who was still
	// there: bad requests, and those that no fallback answered.
	Unanswered int64
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	c.Calls += other.Calls
	c.Unanswered += other.Unanswered
	for i, n := range other.Outcomes {
		c.Outcomes[i] += n
	}
	for i, n := range other.Events {
		c.Events[i] += n
	}
}
