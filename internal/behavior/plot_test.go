package behavior

import (
	"flag"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rxhystrix/hystrix/command"
)

// A plot is a command's settings and the calls that are made of it. It goes the same
// way each time it is played, so two ways of running it can be compared.
type plot struct {
	Stream, Fallback, Cached bool
	Isolation                command.Strategy
	Mode                     string

	Slots, Queue, Fallbacks int
	Timeout, Idle           time.Duration
	Retries, Hedges, Budget int
	Backoff, HedgeAfter     time.Duration
	PerSecond               float64
	RateWait                time.Duration
	Volume                  int
	Sleep, Slow             time.Duration

	Cues []cue
}

// A cue is one call. Its deadline and its cancellation count from its start; zero is none.
type cue struct {
	At, Deadline, Cancel time.Duration
	Key                  string
	Take                 int // the values that a stream's subscriber wants; zero is all
	Acts                 []act
	Fallback             act
}

// An act is what one attempt, or a fallback, does.
type act struct {
	Gaps   []time.Duration // before each of a stream's values
	Wait   time.Duration   // before its end
	Deaf   bool            // it ignores its context
	End    string
	Beside bool // it gives a value with its error
}

// The ways in which an act ends.
const (
	endsWell         = "well"
	endsFailing      = "failing"
	endsBad          = "bad request"
	endsRefusing     = "refusing"
	endsPanicking    = "panicking"
	endsIncomparable = "with an error that == can't compare"
)

// A plotter draws plots. To each duration it adds a different part of a millisecond,
// so that things happen at one instant only if one causes the other.
type plotter struct {
	*rapid.T
	dust *rand.Rand
}

// forPlots runs property 300 times with a fixed seed, unless -rapid.checks or -rapid.seed say otherwise.
func forPlots(t *testing.T, property func(plotter)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
		}
	}
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler)) // hundreds of panics
	rapid.Check(t, func(t *rapid.T) { property(plotter{t, rand.New(rand.NewPCG(1, 1))}) })
}

func drawOne[T any](d plotter, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(d.T, label)
}

func (d plotter) flip(label string) bool { return rapid.Bool().Draw(d.T, label) }

// span draws one of so many milliseconds, with its dust.
func (d plotter) span(label string, choices ...time.Duration) time.Duration {
	return drawOne(d, label, choices...)*ms + time.Duration(1+d.dust.IntN(999_999))
}

// seldom is span, or more often zero.
func (d plotter) seldom(label string, choices ...time.Duration) time.Duration {
	if span := d.span(label, choices...); drawOne(d, "has "+label, false, false, false, true) {
		return span
	}
	return 0
}

// plot draws a plot for a single command, or if streams is set for either kind.
func (d plotter) plot(streams bool) plot {
	p := plot{
		Stream: streams && d.flip("stream"), Fallback: d.flip("fallback"), Cached: d.flip("cached"),
		Isolation: drawOne(d, "isolation", command.Goroutine, command.Semaphore),
		Slots:     drawOne(d, "slots", 10, 1, 2), Queue: drawOne(d, "queue", 0, 2), Fallbacks: drawOne(d, "fallbacks", 10, 1),
		Timeout: d.span("timeout", 100, 20), Idle: d.span("idle", 100, 20),
		Retries: drawOne(d, "retries", 0, 1, 2), Backoff: d.span("backoff", 0, 8),
		Hedges: drawOne(d, "hedges", 0, 1, 2), HedgeAfter: d.span("hedge after", 2, 12),
		Budget:    drawOne(d, "budget", 100, 1),
		PerSecond: drawOne(d, "rate", 0, 0, 70.0), RateWait: d.seldom("rate wait", 30),
		Volume: drawOne(d, "volume", 100, 2), Sleep: d.span("sleep", 15, 60), Slow: d.seldom("slow", 10),
	}
	if p.Mode = drawOne(d, "mode", "ToObservable", "Observe"); !p.Stream {
		p.Mode = drawOne(d, "single's mode", "Execute", "Queue", "Hold", p.Mode, p.Mode)
	}
	p.Cues = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) cue { return plotter{t, d.dust}.cue(p.Stream) }), 1, 8).Draw(d.T, "cues")
	// A shared run may or may not have gone on to its next wait when its last subscriber has had
	// enough. If that wait ignored the context, two playbacks would end at different times.
	if p.Cached && slices.ContainsFunc(p.Cues, func(c cue) bool { return c.Take > 0 }) {
		return p.heeding()
	}
	return p
}

func (d plotter) cue(stream bool) cue {
	c := cue{
		At: d.span("at", 0, 3, 10, 40, 90), Deadline: d.seldom("deadline", 2, 8, 40), Cancel: d.seldom("cancel", 2, 8, 40),
		Key: drawOne(d, "key", "a", "b", "c"), Fallback: d.act(stream),
	}
	if stream {
		c.Take = drawOne(d, "take", 0, 0, 1, 2)
	}
	for range drawOne(d, "acts", 1, 2, 3, 3) {
		c.Acts = append(c.Acts, d.act(stream))
	}
	return c
}

func (d plotter) act(stream bool) act {
	a := act{
		Wait: d.span("wait", 0, 5, 15, 30, 150), Deaf: drawOne(d, "deaf", false, false, true), Beside: !stream && d.flip("beside"),
		End: drawOne(d, "end", endsWell, endsFailing, endsWell, endsFailing, endsBad, endsRefusing, endsPanicking, endsIncomparable),
	}
	if stream {
		for range drawOne(d, "values", 0, 1, 2) {
			a.Gaps = append(a.Gaps, d.span("gap", 0, 5, 30))
		}
	}
	return a
}

// withRoom lifts every limit that could refuse a call or an attempt.
func (p plot) withRoom() plot {
	p.Slots, p.Fallbacks, p.Budget, p.Volume, p.PerSecond = 1000, 1000, 10_000, 1000, 0
	return p
}

// withCues returns the plot with each cue as edit leaves it.
func (p plot) withCues(edit func(*cue)) plot {
	cues := make([]cue, len(p.Cues))
	for i, c := range p.Cues {
		c.Acts = append([]act(nil), c.Acts...)
		edit(&c)
		cues[i] = c
	}
	p.Cues = cues
	return p
}

// heeding returns the plot with functions that all return when their contexts end.
func (p plot) heeding() plot {
	return p.withCues(func(c *cue) {
		c.Fallback.Deaf = false
		for i := range c.Acts {
			c.Acts[i].Deaf = false
		}
	})
}

func (p plot) options() []command.Option {
	options := []command.Option{
		command.Isolation(p.Isolation), command.MaxConcurrent(p.Slots), command.MaxFallbacks(p.Fallbacks),
		command.Timeout(p.Timeout), command.IdleTimeout(p.Idle),
		command.Retries(p.Retries), command.Backoff(p.Backoff, time.Second), command.Jitter(0), command.Budget(50, p.Budget),
		command.RateLimit(p.PerSecond, 1), command.RateLimitWait(p.RateWait),
		command.VolumeThreshold(p.Volume), command.SleepWindow(p.Sleep), command.SlowCalls(p.Slow, 50),
	}
	if p.Isolation == command.Goroutine {
		options = append(options, command.MaxQueue(p.Queue))
	}
	if p.Hedges > 0 {
		options = append(options, command.HedgeAfter(p.HedgeAfter), command.MaxHedges(p.Hedges))
	}
	return options
}
