package figure

import (
	"slices"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

// All returns every figure that isn't a histogram.
func All() []Figure {
	return slices.Concat(ofCalls(), ofCommands(), ofSemaphores(), ofPools(), ofCollapsers())
}

var commands = subject[metrics.Command]{
	Command,
	func(s *metrics.Snapshot) []metrics.Command { return s.Commands },
	func(c *metrics.Command) string { return c.Name },
}

func ofCalls() []Figure {
	return []Figure{
		commands.split(Counter, Name{"hystrix_command_calls_total", "hystrix.command.calls"}, "{call}",
			"Calls that are over. Each has one outcome.", outcomes, Outcome),
		commands.count(Counter, Name{"hystrix_command_unanswered_calls_total", "hystrix.command.unanswered_calls"}, "{call}",
			"Calls that gave an error to a caller who was still there, with bad requests and without cache hits.",
			func(c *metrics.Command) int64 { return c.Total.Unanswered }),
		commands.split(Counter, Name{"hystrix_command_fallbacks_total", "hystrix.command.fallbacks"}, "{call}",
			"Calls that needed a fallback, by what came of it.", Fallbacks.totals, Fallback),
		commands.split(Counter, Name{"hystrix_command_rejections_total", "hystrix.command.rejections"}, "{call}",
			"Rejected calls, by the limit that they met.", Limits.totals, Limit),
		commands.split(Counter, Name{"hystrix_command_stream_values_total", "hystrix.command.stream_values"}, "{value}",
			"Values that finished streams have sent.", sources.totals, source),
		commands.count(Counter, Name{"hystrix_command_retries_total", "hystrix.command.retries"}, "{attempt}",
			"Attempts made after an error.", total(command.EventRetried)),
		commands.count(Counter, Name{"hystrix_command_hedges_total", "hystrix.command.hedges"}, "{attempt}",
			"Attempts made beside a slow one.", total(command.EventHedged)),
		commands.count(Counter, Name{"hystrix_command_budget_refusals_total", "hystrix.command.budget_refusals"}, "{call}",
			"Calls that the budget refused a retry or a hedge.", total(command.EventBudgetExhausted)),
		commands.count(Counter, Name{"hystrix_command_injected_faults_total", "hystrix.command.injected_faults"}, "{call}",
			"Calls that were delayed or made to fail on purpose.", total(command.EventFaultInjected)),
	}
}

func outcomes(c *metrics.Command, emit Emit) {
	for i, n := range c.Total.Outcomes {
		if outcome := command.Outcome(i); outcome != command.OutcomePending {
			emit(float64(n), outcome.String())
		}
	}
	emit(float64(c.Total.Events[command.EventFromCache]), Cached)
}

func total(e command.Event) func(*metrics.Command) int64 {
	return func(c *metrics.Command) int64 { return c.Total.Events[e] }
}

func (w Words) totals(c *metrics.Command, emit Emit) {
	for e, word := range w {
		emit(float64(c.Total.Events[e]), word)
	}
}

func ofCommands() []Figure {
	return []Figure{
		commands.split(Level, Name{"hystrix_circuit_state", "hystrix.circuit.status"}, "1",
			"1 for the state that the circuit is in, and 0 for the others.", states, state),
		commands.split(Level, Name{"hystrix_circuit_override", "hystrix.circuit.overridden"}, "1",
			"1 for the setting that holds the circuit in its state, if any, and 0 for the others.", overrides, override),
		commands.split(Level, Name{"hystrix_command_info", "hystrix.command.info"}, "1",
			"Always 1, with the command's group, its isolation, and its pool if it runs in one.", info, Group, isolation, Pool),
		commands.count(Level, Name{"hystrix_command_running", "hystrix.command.running"}, "{function}",
			"Functions that have yet to return, with hedges and those whose callers have left.",
			func(c *metrics.Command) int64 { return int64(c.Running) }),
		commands.count(Gauge, Name{"hystrix_command_peak_running", "hystrix.command.peak_running"}, "{function}",
			"The most functions that ran at once in the rolling window.",
			func(c *metrics.Command) int64 { return int64(c.PeakRunning) }),
		commands.split(Gauge, Name{"hystrix_command_timeout_seconds", "hystrix.command.timeout"}, "s",
			"The timeout, unless it is off.", func(c *metrics.Command, emit Emit) {
				if c.Settings.Timeout != command.Forever {
					emit(c.Settings.Timeout.Seconds())
				}
			}),
	}
}

func states(c *metrics.Command, emit Emit) {
	emit(oneIf(c.State == breaker.Closed), "closed")
	emit(oneIf(c.State == breaker.Open), "open")
	emit(oneIf(c.State == breaker.HalfOpen), "half_open")
}

func overrides(c *metrics.Command, emit Emit) {
	s := &c.Settings.Breaker
	emit(oneIf(s.Disabled), "disabled")
	emit(oneIf(s.ForceOpen && !s.Disabled), "force_open")
	emit(oneIf(s.ForceClosed && !s.ForceOpen && !s.Disabled), "force_closed")
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

func info(c *metrics.Command, emit Emit) {
	if c.Settings.Semaphore {
		emit(1, Text(c.Group), "semaphore", "")
	} else {
		emit(1, Text(c.Group), "goroutine", Text(c.Pool))
	}
}

var collapsers = subject[metrics.Collapser]{
	Collapser,
	func(s *metrics.Snapshot) []metrics.Collapser { return s.Collapsers },
	func(c *metrics.Collapser) string { return c.Name },
}

func ofCollapsers() []Figure {
	return []Figure{
		collapsers.count(Counter, Name{"hystrix_collapser_calls_total", "hystrix.collapser.calls"}, "{call}",
			"Calls that are over.", func(c *metrics.Collapser) int64 { return c.Total.Calls }),
		collapsers.count(Counter, Name{"hystrix_collapser_cache_hits_total", "hystrix.collapser.cache_hits"}, "{call}",
			"Calls that the request cache answered.", func(c *metrics.Collapser) int64 { return c.Total.FromCache }),
		collapsers.count(Counter, Name{"hystrix_collapser_batches_total", "hystrix.collapser.batches"}, "{batch}",
			"Batches sent.", func(c *metrics.Collapser) int64 { return c.Total.Batches }),
		collapsers.count(Counter, Name{"hystrix_collapser_keys_total", "hystrix.collapser.keys"}, "{key}",
			"Keys in the batches sent.", func(c *metrics.Collapser) int64 { return c.Total.Keys }),
		collapsers.count(Level, Name{"hystrix_collapser_waiting", "hystrix.collapser.waiting"}, "{call}",
			"Callers who have yet to get their answer.", func(c *metrics.Collapser) int64 { return int64(c.Waiting) }),
	}
}

// Times are the sums of the latency histograms, for OpenTelemetry. It can't be handed a
// histogram that is already counted, nor drop one whose command has gone.
func Times() []Figure {
	return []Figure{
		commands.count(Counter, Name{OTel: "hystrix.command.runs"}, "{call}",
			"Calls that are over, and whose function ran.", func(c *metrics.Command) int64 { return c.RunTimeHistogram.Count }),
		commands.split(Counter, Name{OTel: "hystrix.command.run.time"}, "s",
			"The time from the function's start to the outcome, in all.",
			func(c *metrics.Command, emit Emit) { emit(c.RunTimeHistogram.Seconds) }),
		collapsers.split(Counter, Name{OTel: "hystrix.collapser.call.time"}, "s",
			"The time that callers have waited for their answers, in all.",
			func(c *metrics.Collapser, emit Emit) { emit(c.TotalTimeHistogram.Seconds) }),
	}
}

// A Histogram is the name and the help of a latency histogram.
type Histogram struct {
	Name
	Help string
}

// The histograms of a command.
var (
	RunTime = Histogram{
		Name{"hystrix_command_run_duration_seconds", "hystrix.command.run.duration"},
		"Time from the function's start to the outcome.",
	}
	TotalTime = Histogram{
		Name{"hystrix_command_call_duration_seconds", "hystrix.command.call.duration"},
		"Time that callers waited for calls whose function ran, with the queue and the fallback.",
	}
)
