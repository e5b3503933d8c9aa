package dashboard

import (
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

// A tally counts the calls of some stretch of time.
type tally [columns]float32

// A column is one count of a tally. A call is in one of those up to cancelled.
type column int

const (
	failed column = iota
	timedOut
	shed // by a pool or a semaphore
	rateLimited
	refused // by the program's own operator
	shortCircuited
	succeeded
	answered // with the dependency's own "no", or a stream that was then left
	badRequest
	cancelled

	fellBack
	gotError
	fallbackFailed
	fallbackRejected
	injected

	columns
)

// tallySince counts the calls that now has and before lacks. c is the command as it is now.
func tallySince(before, now *metrics.Counts, c *metrics.Command) tally {
	outcome := func(o command.Outcome) float32 { return float32(now.Outcomes[o] - before.Outcomes[o]) }
	event := func(e command.Event) float32 { return float32(now.Events[e] - before.Events[e]) }
	t := tally{
		failed: outcome(command.OutcomeFailure), timedOut: outcome(command.OutcomeTimeout),
		rateLimited: event(command.EventRateLimited), refused: event(command.EventRejected),
		shortCircuited: outcome(command.OutcomeShortCircuited), succeeded: outcome(command.OutcomeSuccess),
		badRequest: outcome(command.OutcomeBadRequest), cancelled: outcome(command.OutcomeCancelled),
		fellBack: event(command.EventFallbackSuccess), injected: event(command.EventFaultInjected),
		fallbackFailed: event(command.EventFallbackFailure), fallbackRejected: event(command.EventFallbackRejection),
	}
	t[shed] = max(outcome(command.OutcomeRejected)-t[rateLimited]-t[refused], 0)
	t[gotError] = max(float32(now.Unanswered-before.Unanswered)-t[badRequest], 0)

	// Outcomes don't say which of these were answers, but the breaker counts those with the successes.
	moreAnswers := int64(c.Health.Calls-c.Health.Errors) > c.Recent.Outcomes[command.OutcomeSuccess]
	if moreAnswers {
		t[answered], t[badRequest] = t[badRequest], 0
	}
	// A window of calls may hold answers from long ago, which must not excuse callers who give up now.
	if event(command.EventEmit) > 0 || moreAnswers && c.Health.ErrorsInARow == 0 && c.Settings.Breaker.LastCalls == 0 {
		t[answered], t[cancelled] = t[answered]+t[cancelled], 0
	}
	return t
}

func (t *tally) add(other *tally) {
	for i, n := range other {
		t[i] += n
	}
}

// errors counts short circuits, though the breaker doesn't: to callers, an open
// circuit is no healthier for not trying.
func (t *tally) errors() float32 {
	return t[failed] + t[timedOut] + t[shed] + t[rateLimited] + t[refused] + t[shortCircuited]
}

func (t *tally) answers() float32 { return t[succeeded] + t[answered] }

func (t *tally) calls() float32 { return t.errors() + t.answers() + t[badRequest] + t[cancelled] }

// afterOpening returns the part of t that surely came after the circuit opened.
func (t *tally) afterOpening() tally { return t.withCallers(tally{shortCircuited: t[shortCircuited]}) }

// afterClosing returns the part of t that came after the circuit closed, given the
// most errors that can have.
func (t *tally) afterClosing(errors float32) tally {
	part := *t
	part[shortCircuited] = 0
	if ran := t[failed] + t[timedOut]; ran > errors {
		part[failed], part[timedOut] = t[failed]*errors/ran, t[timedOut]*errors/ran
	}
	return t.withCallers(part)
}

// withCallers gives a part of t its share of what callers got in place of an answer.
func (t *tally) withCallers(part tally) tally {
	for i := fellBack; i <= fallbackRejected; i++ {
		part[i] = t[i] * part.errors() / max(t.errors(), 1)
	}
	return part
}
