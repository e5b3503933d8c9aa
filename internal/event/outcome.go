package event

// An Outcome is how a call ended, before any fallback. A call has exactly one.
type Outcome uint8

// The outcomes. Package command says what each means.
const (
	OutcomePending Outcome = iota
	OutcomeSuccess
	OutcomeFailure
	OutcomeTimeout
	OutcomeRejected
	OutcomeShortCircuited
	OutcomeBadRequest
	OutcomeCancelled

	// OutcomeCount is the number of outcomes, with OutcomePending.
	OutcomeCount = int(iota)
)

var outcomeNames = [OutcomeCount]string{
	"pending", "success", "failure", "timeout", "rejected", "short_circuited", "bad_request", "cancelled",
}

// String returns the outcome in lower case, as it appears in metric labels.
func (o Outcome) String() string {
	if int(o) >= OutcomeCount {
		return "unknown"
	}
	return outcomeNames[o]
}

// Outcome returns the outcome that the set's events stand for. Cancelled is the
// outcome only if there is no other, since a caller may leave during a fallback.
func (s Set) Outcome() Outcome {
	switch {
	case s.Has(Success):
		return OutcomeSuccess
	case s.Has(Failure):
		return OutcomeFailure
	case s.Has(Timeout):
		return OutcomeTimeout
	case s&Rejections != 0:
		return OutcomeRejected
	case s.Has(ShortCircuited):
		return OutcomeShortCircuited
	case s.Has(BadRequest):
		return OutcomeBadRequest
	case s.Has(Cancelled):
		return OutcomeCancelled
	}
	return OutcomePending
}
