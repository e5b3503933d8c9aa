package command

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/observable"
)

// LogChanges logs each change of a circuit's state from now on, until ctx ends or the
// subscription is left. An opening is a warning, and the rest are information. Of a run of
// failed probes only the first is logged. A slow log never holds up a call. If log is nil, it uses [slog.Default].
//
// A line also has "slow" if any calls were, and "missed" if the log fell behind.
//
//	level=WARN msg="hystrix: a circuit changed its state" command=GetPrice from=closed to=open reason="too many errors" calls=1 errors=1
func (r *Registry) LogChanges(ctx context.Context, log *slog.Logger) *observable.Subscription {
	return r.Changes().Subscribe(ctx, observable.Observer[breaker.Change]{
		OnNext: func(c breaker.Change) {
			call.Shielded(ctx, c.Name, func() { logChange(ctx, cmp.Or(log, slog.Default()), c) })
		},
		OnError: func(error) {}, // only the end of ctx gets here
	})
}

func logChange(ctx context.Context, log *slog.Logger, c breaker.Change) {
	if c.Reason == breaker.ProbeDue && c.FailedProbes > 0 || c.Reason == breaker.ProbeFailed && c.FailedProbes > 1 {
		return
	}
	level := slog.LevelInfo
	if c.To == breaker.Open {
		level = slog.LevelWarn
	}
	attrs := []slog.Attr{
		slog.String("command", c.Name),
		slog.String("from", c.From.String()),
		slog.String("to", c.To.String()),
		slog.String("reason", string(c.Reason)),
		slog.Int("calls", c.Health.Calls),
		slog.Int("errors", c.Health.Errors),
	}
	if c.Reason == breaker.TooManyInARow {
		attrs = append(attrs, slog.Int("in_a_row", c.Health.ErrorsInARow))
	}
	if c.Health.Unanswered > 0 {
		attrs = append(attrs, slog.Int("unanswered", c.Health.Unanswered))
	}
	if c.To == breaker.Closed && c.FailedProbes > 0 {
		attrs = append(attrs, slog.Int("failed_probes", c.FailedProbes))
	}
	if c.Health.Slow > 0 {
		attrs = append(attrs, slog.Int("slow", c.Health.Slow))
	}
	if c.Missed > 0 {
		attrs = append(attrs, slog.Int("missed", c.Missed))
	}
	log.LogAttrs(ctx, level, "hystrix: a circuit changed its state", attrs...)
}
