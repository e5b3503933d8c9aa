package behavior

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/command/request"
)

// A player is one way of running a plot's calls.
type player struct {
	call    func(context.Context, *part) ([]string, error)
	breaker *breaker.Breaker
	taken   func() int // slots, and places in queues
	// These are nil unless it is a command.
	counts    func() metrics.Counts
	discarded func() []string
}

// A playback is what happened when a plot was played.
type playback struct {
	parts     []*part
	accounts  []account
	health    breaker.Health
	counts    metrics.Counts
	discarded []string
}

// An account is what can be seen of one call, in a form that can be compared.
type account struct {
	Values     []string
	Err, Cause string // the caller's error, and the one that the fallback was given
	Took       string
	Attempts   string
	Circuit    string // once the call was over
	Report     string
}

// play makes the plot's calls in one request scope, in a bubble of their own. It
// fails if a slot stays taken or a goroutine is left.
func (p plot) play(d plotter, newPlayer func(plot) player) (b playback) {
	rapid.SyncTest(d.T, func(t *rapid.T) {
		who, scope := newPlayer(p), request.NewScope(context.Background())
		b.parts, b.accounts = make([]*part, len(p.Cues)), make([]account, len(p.Cues))
		var callers sync.WaitGroup
		for i, c := range p.Cues {
			b.parts[i] = &part{cue: c, number: i, start: time.Now().Add(c.At), beside: map[string]string{}}
			callers.Go(func() { b.accounts[i] = p.playPart(scope, who, b.parts[i]) })
		}
		callers.Wait()
		b.health = who.breaker.Health()
		time.Sleep(time.Minute) // for functions that were abandoned
		for i, part := range b.parts {
			part.mu.Lock()
			b.accounts[i].Attempts, b.accounts[i].Cause = fmt.Sprint(part.attempts), describeError(part.cause, p.Stream)
			b.accounts[i].Report = fmt.Sprintf("%+v", part.report)
			part.mu.Unlock()
		}
		if who.counts != nil {
			b.counts, b.discarded = who.counts(), who.discarded()
		}
		require.Zero(t, who.taken(), "slots are still taken")
	})
	return b
}

func (p plot) playPart(ctx context.Context, who player, part *part) account {
	time.Sleep(part.At)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, partKey{}, part))
	defer cancel()
	if part.Cancel > 0 {
		defer time.AfterFunc(part.Cancel, cancel).Stop()
	}
	if part.Deadline > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, part.Deadline)
		defer release()
	}
	part.values, part.err = who.call(ctx, part)
	seen := account{Values: part.values, Err: describeError(part.err, p.Stream), Took: time.Since(part.start).String()}
	if p.Cached {
		time.Sleep(time.Nanosecond) // a shared run ends just after its last caller has left
	}
	seen.Circuit = fmt.Sprintf("%v %+v", who.breaker.State(), who.breaker.Health())
	return seen
}

// describeError leaves out what only a command knows: its name, and that it has one value.
func describeError(err error, stream bool) string {
	e, ok := errors.AsType[*command.Error](err)
	switch {
	case err == nil:
		return ""
	case !ok:
		return fmt.Sprintf("%v (bad request: %v)", err, command.IsBadRequest(err))
	}
	text := fmt.Sprintf("%v: %s; fallback: %v", e.Outcome(), describeError(e.Cause, stream), e.FallbackErr)
	if stream {
		text += fmt.Sprint("; sent: ", e.Sent)
	}
	return text
}

// receive subscribes to o as the plot's mode would.
func (p plot) receive(ctx context.Context, part *part, o source) ([]string, error) {
	switch {
	case p.Mode == "Observe":
	case p.Mode != "ToObservable":
		return oneOrNone(o.Single(ctx))
	case part.Take > 0:
		o = o.Take(part.Take)
	}
	return o.ToSlice(ctx)
}

func oneOrNone(v string, err error) ([]string, error) {
	if v == "" {
		return nil, err
	}
	return []string{v}, err
}

// asCommand plays a plot by a command that has these operators, from the inside out.
func asCommand(stack ...layer) func(plot) player {
	return func(p plot) player {
		reg := command.NewRegistry()
		reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
			part := ctx.Value(partKey{}).(*part)
			return nil, func(report command.Report) {
				part.mu.Lock()
				defer part.mu.Unlock()
				part.report = report
			}
		})
		var mu sync.Mutex
		var discarded []string
		own := newLayerSlots()
		who := player{
			counts: func() metrics.Counts { return reg.Snapshot().Commands[0].Total },
			discarded: func() []string {
				mu.Lock()
				defer mu.Unlock()
				return slices.Sorted(slices.Values(discarded))
			},
		}
		if p.Stream {
			who.call = p.streamCommand(reg, stack, own)
		} else {
			who.call = p.singleCommand(reg, stack, own, func(v string) {
				mu.Lock()
				defer mu.Unlock()
				discarded = append(discarded, v)
			})
		}
		who.breaker = reg.Breaker("plot")
		who.taken = func() int { return own.taken() + reg.Snapshot().Commands[0].Running + p.slotsTaken(reg) }
		return who
	}
}

// slotsTaken counts the slots of the plot's command that calls of another definition can't get.
func (p plot) slotsTaken(reg *command.Registry) int {
	if p.Isolation == command.Goroutine {
		stats := reg.Pool("plot").Stats()
		return stats.InUse + stats.Queued
	}
	if err := reg.Update("plot", command.MaxConcurrent(1), command.BreakerEnabled(false)); err != nil {
		panic(err)
	}
	probe := hystrix.NewCommand(reg, "plot", func(context.Context, int) (int, error) { return 0, nil })
	_, err := probe.Execute(context.WithValue(context.Background(), partKey{}, new(part)), 0)
	if err != nil {
		return 1
	}
	return 0
}

func (p plot) singleCommand(reg *command.Registry, stack []layer, own layerSlots, discard func(string)) func(context.Context, *part) ([]string, error) {
	c := hystrix.NewCommand(reg, "plot", func(ctx context.Context, in *part) (string, error) { return in.run(ctx) }, p.options()...).WithDiscard(discard)
	for _, l := range stack {
		c = c.WithOperator(func(_ *part, o source) source { return l.apply(o, own) })
	}
	if p.Fallback {
		c = c.WithFallback(func(ctx context.Context, in *part, cause error) (string, error) { return in.fallBack(ctx, cause) })
	}
	if p.Cached {
		c = c.WithCacheKey(func(in *part) string { return in.Key })
	}
	return func(ctx context.Context, in *part) ([]string, error) {
		switch p.Mode {
		case "Execute":
			return oneOrNone(c.Execute(ctx, in))
		case "Queue":
			return oneOrNone(c.Queue(ctx, in).Get(context.Background()))
		case "Observe":
			return c.Observe(ctx, in).ToSlice(context.Background())
		case "Hold":
			v, lease, err := c.Hold(ctx, in)
			lease.Release(nil)
			return oneOrNone(v, err)
		}
		return p.receive(ctx, in, c.ToObservable(in))
	}
}

func (p plot) streamCommand(reg *command.Registry, stack []layer, own layerSlots) func(context.Context, *part) ([]string, error) {
	c := hystrix.NewObservableCommand(reg, "plot", func(in *part) source { return in.bare(true) }, p.options()...)
	for _, l := range stack {
		c = c.WithOperator(func(_ *part, o source) source { return l.apply(o, own) })
	}
	if p.Fallback {
		c = c.WithFallback(func(in *part, cause error) source { return in.bareFallback(true, cause) })
	}
	if p.Cached {
		c = c.WithCacheKey(func(in *part) string { return in.Key })
	}
	return func(ctx context.Context, in *part) ([]string, error) {
		if p.Mode == "Observe" {
			return c.Observe(ctx, in).ToSlice(context.Background())
		}
		return p.receive(ctx, in, c.ToObservable(in))
	}
}

// requireAlike compares two playbacks call by call, in what view leaves of each account.
func requireAlike(d plotter, p plot, want, got playback, view func(*account)) {
	for i := range want.accounts {
		w, g := want.accounts[i], got.accounts[i]
		if view != nil {
			view(&w)
			view(&g)
		}
		require.Equal(d, w, g, "call %d of %+v", i, p)
	}
}
