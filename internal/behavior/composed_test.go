package behavior

import (
	"context"
	"testing"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

// protections are what a plot needs to be played with no command.
type protections struct {
	plot
	breaker              *breaker.Breaker
	limiter              *scheduler.RateLimiter
	pool                 *scheduler.Pool
	semaphore, fallbacks *scheduler.Semaphore
	budget               *scheduler.Budget
}

func (p plot) newProtections() *protections {
	settings := breaker.Defaults()
	settings.VolumeThreshold, settings.SleepWindow, settings.SlowCall = p.Volume, p.Sleep, p.Slow
	s := &protections{
		plot: p, breaker: breaker.New(settings), pool: scheduler.NewPool(p.Slots, p.Queue), budget: scheduler.NewBudget(50, p.Budget),
		semaphore: scheduler.NewSemaphore(p.Slots), fallbacks: scheduler.NewSemaphore(p.Fallbacks),
	}
	if p.PerSecond > 0 {
		s.limiter = scheduler.NewRateLimiter(scheduler.Rate{PerSecond: p.PerSecond, Burst: 1, MaxWait: p.RateWait})
	}
	return s
}

// chainOrder names the protections from the inside out.
var chainOrder = []string{"Retry", "Hedge", "Bulkhead", "Timeout", "RateLimit", "Protect", "Fallback"}

const noGap = ""

// around puts the named protections around a part's function, and between just inside the one named gap.
func (s *protections) around(in *part, gap string, between func(source) source, names ...string) source {
	o := in.bare(s.Stream)
	for _, name := range names {
		if name == gap {
			o = between(o)
		}
		switch {
		case name == "Retry" && s.Retries > 0:
			o = scheduler.Retry(o, scheduler.RetryPolicy{Retries: s.Retries, Backoff: scheduler.Backoff{First: s.Backoff, Max: time.Second}, Budget: s.budget})
		case name == "Hedge" && s.Hedges > 0:
			o = scheduler.Hedge(o, scheduler.HedgePolicy[string]{Delay: s.HedgeAfter, Hedges: s.Hedges, Budget: s.budget})
		case name == "Bulkhead" && s.Isolation == command.Goroutine:
			o = scheduler.Bulkhead(o, s.pool)
		case name == "Bulkhead":
			o = scheduler.Limit(o, s.semaphore)
		case name == "Timeout":
			o = o.Timeout(s.Timeout, observable.Idle(s.Idle))
		case name == "RateLimit" && s.limiter != nil:
			o = scheduler.RateLimit(o, s.limiter)
		case name == "Protect":
			o = breaker.Protect(o, s.breaker)
		case name == "Fallback":
			o = command.Fallback(o, func(cause error) source { return in.bareFallback(s.Stream, cause) }, s.fallbacks)
		}
	}
	return o
}

func byHand(gap string, between func(source) source) func(plot) player {
	return func(p plot) player {
		s := p.newProtections()
		return player{
			breaker: s.breaker,
			taken: func() int {
				return s.pool.Stats().InUse + s.pool.Stats().Queued + s.semaphore.InUse() + s.fallbacks.InUse()
			},
			call: func(ctx context.Context, in *part) ([]string, error) {
				return p.receive(ctx, in, s.around(in, gap, between, chainOrder...))
			},
		}
	}
}

// composable draws a plot that needs nothing but the public protections. It has a
// fallback, since only that tells of an outcome.
func (d plotter) composable() plot {
	p := d.plot(true)
	p.Cached, p.Fallback, p.Mode = false, true, "ToObservable"
	return p
}

func withoutReport(a *account) { a.Report = "" }

func TestO2ProtectionsComposedByHandAreACommand(t *testing.T) {
	forPlots(t, func(d plotter) {
		p := d.composable()
		requireAlike(d, p, p.play(d, asCommand()), p.play(d, byHand(noGap, nil)), withoutReport)
	})
}

func TestO2WithAnOperatorBetweenTwoProtections(t *testing.T) {
	for _, gap := range chainOrder {
		t.Run("inside "+gap, func(t *testing.T) {
			forPlots(t, func(d plotter) {
				p, between := d.composable(), drawOne(d, "between", acceptAll, passThrough)
				switch { // what two protections share only as neighbours
				case gap == "Hedge" && p.Hedges > 0:
					p.Retries = 0 // each hedge would have retries of its own
				case gap == "Bulkhead" && p.Hedges > 0:
					p.Slots = 1000 // hedges would take no slots
				case gap == "RateLimit":
					p.Sleep += p.RateWait // a probe that waits for its turn would have no timeout yet, and be replaced
				}
				requireAlike(d, p, p.play(d, asCommand()), p.play(d, byHand(gap, between)), withoutReport)
			})
		})
	}
}
