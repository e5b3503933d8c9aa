package figure

import "github.com/rxhystrix/hystrix/command"

// Cached stands for the outcome of a call that the request cache answered.
const Cached = "cached"

// Words are a label's values, by the events that they stand for.
type Words map[command.Event]string

// Fallbacks are the values of the label [Fallback].
var Fallbacks = Words{
	command.EventFallbackSuccess:   "success",
	command.EventFallbackFailure:   "failure",
	command.EventFallbackRejection: "rejected",
	command.EventFallbackMissing:   "missing",
}

// Limits are the values of the label [Limit].
var Limits = Words{
	command.EventPoolRejected:      "pool",
	command.EventSemaphoreRejected: "semaphore",
	command.EventRateLimited:       "rate",
	command.EventRejected:          "operator",
}

var sources = Words{command.EventEmit: "function", command.EventFallbackEmit: "fallback"}

// Find returns the word for one of events, if there is any.
func (w Words) Find(events command.Events) (word string, ok bool) {
	for e := range events.All() {
		if word, ok = w[e]; ok {
			break
		}
	}
	return word, ok
}
