package behavior

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/observable"
)

const ms = time.Millisecond

var (
	errBoom     = errors.New("boom")
	errFallback = errors.New("the fallback broke")
)

type (
	// A script is a command's input, so that each call can say what its function does.
	script func(context.Context) (string, error)

	single = hystrix.Command[script, string]

	// A source is a stream command's input, in the same way.
	source        = observable.Observable[string]
	streamCommand = hystrix.ObservableCommand[source, string]
)

// A rig is one way of running commands, with a registry and a bubble of its own.
type rig struct {
	*testing.T
	reg       *command.Registry
	mode      string
	isolation command.Strategy

	mu      sync.Mutex
	reports []command.Report
}

// eachWay runs test through all four modes and both isolations, in virtual time.
// A goroutine that is left when test returns fails it.
func eachWay(t *testing.T, test func(*rig)) {
	eachOf(t, []string{"Execute", "Queue", "Observe", "ToObservable"}, test)
}

// eachStreamWay is eachWay for the two modes of a stream.
func eachStreamWay(t *testing.T, test func(*rig)) {
	eachOf(t, []string{"Observe", "ToObservable"}, test)
}

// eachIsolation is eachWay for a test that subscribes in a way of its own.
func eachIsolation(t *testing.T, test func(*rig)) { eachOf(t, []string{"ToObservable"}, test) }

func eachOf(t *testing.T, modes []string, test func(*rig)) {
	for _, isolation := range []command.Strategy{command.Goroutine, command.Semaphore} {
		for _, mode := range modes {
			t.Run(string(isolation)+"/"+mode, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := &rig{T: t, mode: mode, isolation: isolation}
					r.useRegistry(command.NewRegistry())
					test(r)
					time.Sleep(24 * time.Hour) // for functions that were abandoned
				})
			})
		}
	}
}

func (r *rig) useRegistry(reg *command.Registry) {
	r.reg = reg
	reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) { return nil, r.keep })
}

func (r *rig) keep(report command.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports = append(r.reports, report)
}

func (r *rig) pooled() bool { return r.isolation == command.Goroutine }

func (r *rig) options(more []command.Option) []command.Option {
	return append([]command.Option{command.Isolation(r.isolation)}, more...)
}

// define returns a command that runs its input.
func (r *rig) define(name string, options ...command.Option) *single {
	return hystrix.NewCommand(r.reg, name, func(ctx context.Context, s script) (string, error) { return s(ctx) }, r.options(options)...)
}

// guarded is define with a fallback that answers "fallback".
func (r *rig) guarded(name string, options ...command.Option) *single {
	return r.define(name, options...).
		WithFallback(func(context.Context, script, error) (string, error) { return "fallback", nil })
}

// defineStream returns a stream command that subscribes to its input.
func (r *rig) defineStream(name string, options ...command.Option) *streamCommand {
	return hystrix.NewObservableCommand(r.reg, name, func(s source) source { return s }, r.options(options)...)
}

// guardedStream is defineStream with a fallback that sends "f1" and "f2".
func (r *rig) guardedStream(name string, options ...command.Option) *streamCommand {
	return r.defineStream(name, options...).WithFallback(func(source, error) source { return observable.Just("f1", "f2") })
}

// call makes one call in the rig's mode, and waits for it.
func (r *rig) call(ctx context.Context, c *single, s script) (string, error) {
	switch r.mode {
	case "Execute":
		return c.Execute(ctx, s)
	case "Queue":
		return c.Queue(ctx, s).Get(context.Background())
	case "Observe":
		return c.Observe(ctx, s).Single(context.Background())
	}
	return c.ToObservable(s).Single(ctx)
}

// value is call for one that must give a value.
func (r *rig) value(c *single, s script) string {
	r.Helper()
	v, err := r.call(r.Context(), c, s)
	require.NoError(r, err)
	return v
}

// start is call on another goroutine. It returns once the call can get no further,
// with a function that waits for the result.
func (r *rig) start(ctx context.Context, c *single, s script) (wait func() (string, error)) {
	var v string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		v, err = r.call(ctx, c, s)
	}()
	synctest.Wait()
	return func() (string, error) {
		<-done
		return v, err
	}
}

// collect makes one call of a stream in the rig's mode, and waits for its end.
func (r *rig) collect(ctx context.Context, c *streamCommand, s source) ([]string, error) {
	if r.mode == "Observe" {
		return c.Observe(ctx, s).ToSlice(context.Background())
	}
	return c.ToObservable(s).ToSlice(ctx)
}

// finished returns the reports of the calls that are over, in the order of their ends.
func (r *rig) finished() []command.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.reports)
}

func (r *rig) last() command.Report {
	r.Helper()
	reports := r.finished()
	require.NotEmpty(r, reports, "no call is over")
	return reports[len(reports)-1]
}

// wantEvents checks the events of the call that ended last, as in "FAILURE, FALLBACK_SUCCESS".
func (r *rig) wantEvents(want string) {
	r.Helper()
	assert.Equal(r, want, r.last().Events.String())
}

func (r *rig) metrics(name string) metrics.Command {
	r.Helper()
	commands := r.reg.Snapshot().Commands
	i := slices.IndexFunc(commands, func(c metrics.Command) bool { return c.Name == name })
	require.GreaterOrEqual(r, i, 0, "no command %q", name)
	return commands[i]
}

// cancelledAfter returns a context that is cancelled after d, and has no deadline.
func (r *rig) cancelledAfter(d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(r.Context())
	time.AfterFunc(d, cancel)
	return ctx
}

// deadlineAfter returns a context whose deadline is d from now.
func (r *rig) deadlineAfter(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	r.Cleanup(cancel)
	return ctx
}

func answer(v string) script { return func(context.Context) (string, error) { return v, nil } }

func fail(err error) script { return func(context.Context) (string, error) { return "", err } }

// after runs s once d has passed, or gives up when its context ends.
func after(d time.Duration, s script) script {
	return func(ctx context.Context) (string, error) {
		select {
		case <-time.After(d):
			return s(ctx)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// deafFor is after for a function that ignores its context.
func deafFor(d time.Duration, s script) script {
	return func(ctx context.Context) (string, error) {
		time.Sleep(d)
		return s(ctx)
	}
}

func hang(ctx context.Context) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

// sequence sends what each script gives, until one fails.
func sequence(scripts ...script) source {
	return observable.Create(func(ctx context.Context, next func(string) bool) error {
		for _, s := range scripts {
			if v, err := s(ctx); err != nil || !next(v) {
				return err
			}
		}
		return nil
	})
}

// took returns how long f takes.
func took(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// captureLog takes over log/slog until the test ends, and returns a function that reads it.
func captureLog(t testing.TB) func() string {
	log := new(lockedBuffer)
	old := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(func() { slog.SetDefault(old) })
	return log.String
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
