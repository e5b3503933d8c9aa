package behavior

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

func requireTransparent(d plotter, p plot, stack []layer) {
	want, got := p.play(d, asCommand()), p.play(d, asCommand(stack...))
	requireAlike(d, p, want, got, nil)
	require.Equal(d, want.counts, got.counts)
	require.Equal(d, want.discarded, got.discarded)
}

func TestO1TransparentOperatorsChangeNothing(t *testing.T) {
	forPlots(t, func(d plotter) { requireTransparent(d, d.plot(true), d.stack(inlineLayers)) })
}

// Whether a caller waits for a function that ignores its context is up to these operators,
// and some of them let a source run one value ahead. So here no function is deaf.
func TestO1TransparentOperatorsWithGoroutinesChangeNothing(t *testing.T) {
	forPlots(t, func(d plotter) {
		requireTransparent(d, d.plot(true).heeding(), d.stack(handoffLayers, inlineLayers))
	})
}

func TestO1OperatorsWorkAsOnTheBareFunction(t *testing.T) {
	forPlots(t, func(d plotter) {
		p, stack := d.plot(true).withRoom().heeding(), d.stack(activeLayers, activeLayers, handoffLayers, inlineLayers)
		p.Slow = 0
		for i := range p.Cues { // the model has no cache, and doesn't weigh deadlines
			p.Cues[i].Key, p.Cues[i].Deadline = string(rune('a'+i)), 0
		}
		outcomes := make([]command.Outcome, len(p.Cues))
		want, got := p.play(d, asModel(stack, outcomes)), p.play(d, asCommand(stack...))

		var health breaker.Health
		ranAhead, left := false, 0
		for i, w := range want.parts {
			g := got.parts[i]
			if g.err != nil && p.Mode != "ToObservable" && p.Mode != "Observe" {
				g.values = nil // one beside the error, which is for O3
			}
			require.Equal(d, w.values, g.values, "call %d of %+v", i, p)
			require.Equal(d, errorText(w.err), errorText(g.err), "call %d of %+v", i, p)
			require.Equal(d, want.accounts[i].Took, got.accounts[i].Took, "call %d of %+v", i, p)
			if p.Cached && (errors.Is(w.err, observable.ErrTooMany) || w.Take > 0 && w.Take == len(w.values)) {
				ranAhead = true // a shared run doesn't wait to hear that its subscriber has had enough
				continue
			}
			require.Equal(d, errorText(w.cause), errorText(g.cause), "call %d of %+v", i, p)
			require.Equal(d, outcomes[i], g.report.Outcome(), "call %d of %+v", i, p)
			switch outcomes[i] {
			case command.OutcomeFailure, command.OutcomeTimeout:
				health.Errors++
				fallthrough
			case command.OutcomeSuccess:
				health.Calls++
			case command.OutcomeCancelled:
				left++ // an answer, if the function had delivered
			}
		}
		if !ranAhead {
			require.Equal(d, health.Errors, got.health.Errors, "errors")
			require.GreaterOrEqual(d, got.health.Calls, health.Calls, "calls")
			require.LessOrEqual(d, got.health.Calls, health.Calls+left, "calls")
		}
	})
}

// errorText is the text of what went wrong, without a command's words around it.
func errorText(err error) string {
	if e, ok := err.(*command.Error); ok { //nolint:errorlint // only the outermost
		return errorText(errors.Join(e.Cause, e.FallbackErr))
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

// asModel plays a plot with no command: the operators stand on the function and its inner
// protections, and the rules for outcomes and fallbacks are spelt out.
func asModel(stack []layer, outcomes []command.Outcome) func(plot) player {
	return func(p plot) player {
		own, inner := newLayerSlots(), p.newProtections()
		return player{breaker: inner.breaker, taken: own.taken, call: func(ctx context.Context, in *part) ([]string, error) {
			o := inner.around(in, noGap, nil, "Retry", "Hedge", "Timeout")
			for _, l := range stack {
				o = l.apply(o, own)
			}
			values, err := p.receive(ctx, in, observable.Create(func(ctx context.Context, next func(string) bool) error {
				err := o.Run(ctx, next)
				switch outcomes[in.number] = modelOutcome(ctx, err); outcomes[in.number] {
				case command.OutcomeFailure, command.OutcomeTimeout, command.OutcomeRejected:
					if p.Fallback {
						failed := in.bareFallback(p.Stream, err).Run(ctx, next)
						if failed == nil || ctx.Err() != nil {
							return failed
						}
						return errors.Join(err, failed)
					}
				}
				return err
			}))
			if !p.Stream && len(values) == 1 && errors.Is(err, context.Canceled) {
				values = nil // a single command keeps its value until it has its outcome
			}
			return values, err
		}}
	}
}

func modelOutcome(ctx context.Context, err error) command.Outcome {
	switch {
	case err == nil:
		return command.OutcomeSuccess
	case ctx.Err() != nil:
		return command.OutcomeCancelled
	case errors.Is(err, command.ErrTimeout):
		return command.OutcomeTimeout
	case errors.Is(err, command.ErrRejected):
		return command.OutcomeRejected
	case command.IsBadRequest(err):
		return command.OutcomeBadRequest
	}
	return command.OutcomeFailure
}
