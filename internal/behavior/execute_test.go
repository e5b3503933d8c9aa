package behavior

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
)

// valueKeepers are operators that subscribe again or give up, but drop no value that they get.
var valueKeepers = layerTable{"Retry(1)": nil, "scheduler.Retry": nil, "Timeout": nil, "Hedge": nil, "wrap errors": nil, "Filter": nil, "Relay": nil}

// singlePlot draws a plot for a single command, with operators or without.
func (d plotter) singlePlot() (plot, []layer) {
	p := d.plot(false)
	if d.flip("operators") {
		// An operator that subscribes again races with the last attempt's return of its slot.
		return p.withRoom(), d.stack(valueKeepers)
	}
	return p, nil
}

func (p plot) inMode(mode string) plot {
	p.Mode = mode
	return p
}

// besideError returns the value that a function gave with the very error that is err's cause.
func (b playback) besideError(err error) []string {
	if e, ok := errors.AsType[*command.Error](err); ok {
		err = e.Cause
	}
	for ; err != nil; err = errors.Unwrap(err) {
		for _, part := range b.parts { // with a cache, it may be another call's
			if v, ok := part.beside[err.Error()]; ok {
				return []string{v}
			}
		}
	}
	return nil
}

func TestO3ExecuteIsSingleWithTheValueBesideItsError(t *testing.T) {
	forPlots(t, func(d plotter) {
		p, stack := d.singlePlot()
		want, got := p.inMode("Single").play(d, asCommand(stack...)), p.inMode("Execute").play(d, asCommand(stack...))
		for i, part := range want.parts {
			if part.err != nil {
				require.Empty(d, part.values)
				want.accounts[i].Values = want.besideError(part.err)
			}
		}
		requireAlike(d, p, want, got, nil)
		require.Equal(d, want.counts, got.counts)
	})
}

func TestO3EveryValueIsReturnedOrDiscardedOnce(t *testing.T) {
	forPlots(t, func(d plotter) {
		p, stack := d.singlePlot()
		p.Cached = false // what is in a cache may yet be wanted
		b := p.play(d, asCommand(stack...))
		var made []string
		accounted := slices.Clone(b.discarded)
		for _, part := range b.parts {
			made, accounted = append(made, part.made...), append(accounted, part.values...)
			if part.err != nil && p.Mode != "Execute" && p.Mode != "Hold" {
				require.Empty(d, part.values)
			}
		}
		require.ElementsMatch(d, made, accounted, "%+v", p)
	})
}

func besideBoom(v string) script {
	return func(context.Context) (string, error) { return v, errBoom }
}

func TestO3ValueIsDiscardedIfTheFallbackEndsTheCallersGoroutine(t *testing.T) {
	eachOf(t, []string{"Execute"}, func(r *rig) {
		var discarded []string
		c := r.define("c").WithDiscard(func(v string) { discarded = append(discarded, v) }).
			WithFallback(func(context.Context, script, error) (string, error) {
				runtime.Goexit()
				return "", nil
			})
		_, _ = r.start(r.Context(), c, besideBoom("v"))()
		assert.Equal(r, []string{"v"}, discarded)
	})
}

func TestO3ValueOfAnAbandonedAttemptIsDiscardedThoughItsErrorIsTheCalls(t *testing.T) {
	eachOf(t, []string{"Execute"}, func(r *rig) {
		discarded := make(chan string, 2)
		c := r.define("c", command.Timeout(100*ms)).WithDiscard(func(v string) { discarded <- v }).
			WithOperator(func(_ script, o source) source { return o.Retry(1) })
		attempts := make(chan script, 2)
		attempts <- deafFor(110*ms, besideBoom("late"))
		attempts <- after(50*ms, fail(errBoom))
		v, err := c.Execute(r.Context(), func(ctx context.Context) (string, error) { return (<-attempts)(ctx) })
		assert.ErrorIs(r, err, errBoom)
		assert.Empty(r, v)
		assert.Len(r, discarded, 1)
	})
}
