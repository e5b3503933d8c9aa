package conformance

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// TestConformance replays the recordings of Java Hystrix in testdata/scenarios, or
// those in the folder that HYSTRIX_SCENARIOS names, from the repository's root. It
// leaves the quirks among them to TestQuirks.
func TestConformance(t *testing.T) {
	t.Chdir("../..")
	dir := cmp.Or(os.Getenv("HYSTRIX_SCENARIOS"), "internal/conformance/testdata/scenarios")
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	var scenarios []scenario
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".json" {
			scenarios = append(scenarios, readScenarios(t, filepath.Join(dir, file.Name()))...)
		}
	}
	require.NotEmpty(t, scenarios, "no scenarios in %s", dir)
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			if insteadOfQuirks[s.Name] != nil {
				t.Skip("it is a quirk")
			}
			synctest.Test(t, func(t *testing.T) {
				assert.Equal(t, s.Expect.lines(), replayScenario(t, s, true).lines())
			})
		})
	}
}

// A replayer takes one scenario through the public API.
type replayer struct {
	*testing.T
	scenario
	// javaDefaults gives what a scenario leaves unset the value that it was recorded
	// with, where this library's default differs.
	javaDefaults bool

	reg        *command.Registry
	root, ctx  context.Context // ctx has the current scope
	scopes     map[string]context.Context
	commands   map[string]*replayCommand
	collapsers map[string]*replayCollapser
	calls      map[string][]*replayCall
	watchers   map[string][]*replayWatcher
	checks     map[string]scenarioOutcome

	mu      sync.Mutex // guards these, and what calls and watchers record
	runs    map[string]int
	batches []replayBatch
}

// A replayCall is one repetition of a call step. It is also the command's input.
type replayCall struct {
	scenarioStep
	stream   observable.Observable[string] // unless it is made by execute or queue
	stopHot  context.CancelFunc            // if it is made by observe
	own      *replayWatcher                // nil if it has no subscriber of its own
	watchers []*replayWatcher

	hooked           *command.Call
	ran, fallbackRan bool
}

// A replayWatcher receives what a call delivers: it is a subscriber, or waits for a value.
type replayWatcher struct {
	call  *replayCall
	leave func()
	done  chan struct{}
	got   scenarioOutcome
}

const replayPatience = 24 * time.Hour

// replayScenario runs in a bubble.
func replayScenario(t *testing.T, s scenario, javaDefaults bool) scenarioResult {
	root, stop := context.WithCancel(t.Context())
	defer func() {
		stop()
		time.Sleep(replayPatience) // for scripts that block
	}()
	r := &replayer{
		T: t, scenario: s, javaDefaults: javaDefaults, reg: command.NewRegistry(command.Classic()), root: root,
		scopes: map[string]context.Context{"": root}, commands: map[string]*replayCommand{},
		collapsers: map[string]*replayCollapser{}, calls: map[string][]*replayCall{},
		watchers: map[string][]*replayWatcher{}, checks: map[string]scenarioOutcome{}, runs: map[string]int{},
	}
	r.configure()
	r.switchScope("r1")
	for _, step := range s.Steps {
		r.do(step)
		synctest.Wait()
	}
	return r.result()
}

func (r *replayer) do(step scenarioStep) {
	switch step.Op {
	case "call":
		for range *cmp.Or(step.Repeat, new(1)) {
			r.call(step)
		}
	case "subscribe":
		require.NotEmpty(r, r.calls[step.Call], "no call %q", step.Call)
		r.subscribe(r.watch(step.ID, r.calls[step.Call][0]))
	case "await":
		for id, watchers := range r.watchers {
			if step.ID == "" || step.ID == id {
				r.await(watchers...)
			}
		}
	case "cancel":
		for _, w := range r.watchers[step.ID] {
			r.cancel(w)
		}
	case "sleep":
		time.Sleep(time.Duration(step.Ms) * time.Millisecond)
	case "set":
		r.set(step.Name, step.Value)
	case "scope":
		r.switchScope(step.Name)
	case "clear":
		r.clear(step)
	case "check":
		r.check(step)
	case "peek":
		r.peek(step)
	default:
		r.Fatalf("unknown op %q", step.Op)
	}
}

func (r *replayer) set(name string, value *string) {
	if value == nil {
		require.NoError(r, r.reg.Unset(name))
	} else {
		require.NoError(r, r.reg.Set(name, *value))
	}
}

func (r *replayer) switchScope(name string) {
	if r.scopes[name] == nil {
		r.scopes[name] = request.NewScope(r.root)
	}
	r.ctx = r.scopes[name]
}

func (r *replayer) call(step scenarioStep) {
	c := &replayCall{scenarioStep: step}
	r.calls[step.ID] = append(r.calls[step.ID], c)
	if !step.NoSubscriber {
		c.own = r.watch(step.ID, c)
	}
	ctx, cancel := context.WithCancel(context.WithValue(r.ctx, replayCallKey{}, c))
	r.Cleanup(cancel)
	modes := r.modes(c)
	switch step.Via {
	case "execute":
		c.own.leave = cancel
		go func() { r.deliver(c.own)(modes.execute(ctx)) }()
	case "queue":
		future := modes.queue(ctx)
		c.own.leave = future.Cancel
		go func() { r.deliver(c.own)(future.Get(r.root)) }()
	case "observe":
		c.stream, c.stopHot = modes.observe(ctx), cancel
	case "toObservable":
		c.stream = modes.cold
	default:
		r.Fatalf("unknown via %q", step.Via)
	}
	if c.own != nil && c.own.leave == nil {
		r.subscribe(c.own)
	}
	if c.own != nil && step.Await {
		r.await(c.own)
	}
	synctest.Wait()
}

func (r *replayer) watch(id string, c *replayCall) *replayWatcher {
	w := &replayWatcher{call: c, done: make(chan struct{}), got: scenarioOutcome{Values: []string{}, End: "pending"}}
	r.watchers[id], c.watchers = append(r.watchers[id], w), append(c.watchers, w)
	return w
}

func (r *replayer) subscribe(w *replayWatcher) {
	r.choosePool(w.call)
	w.leave = w.call.stream.Subscribe(context.WithValue(r.ctx, replayCallKey{}, w.call), observable.Observer[string]{
		OnNext:      func(v string) { r.locked(func() { w.got.Values = append(w.got.Values, v) }) },
		OnError:     func(err error) { r.end(w, "error", err) },
		OnCompleted: func() { r.end(w, "completed", nil) },
	}).Unsubscribe
}

func (r *replayer) deliver(w *replayWatcher) func(string, error) {
	return func(v string, err error) {
		if err != nil {
			r.end(w, "error", err)
			return
		}
		r.locked(func() { w.got.Values = append(w.got.Values, v) })
		r.end(w, "completed", nil)
	}
}

// end reports whether this is the watcher's first end, which is the one that counts.
func (r *replayer) end(w *replayWatcher, how string, err error) (first bool) {
	r.locked(func() {
		if first = w.got.End == "pending"; first {
			w.got.End = how
			w.got.Error, w.got.Fallback = javaError(err)
			close(w.done)
		}
	})
	return first
}

func (r *replayer) cancel(w *replayWatcher) {
	first := r.end(w, "cancelled", nil)
	w.leave()
	// Hystrix stops a hot call by unsubscribing. Here only its context does (C7).
	r.locked(func() {
		watched := slices.ContainsFunc(w.call.watchers, func(w *replayWatcher) bool { return w.got.End == "pending" })
		if first && !watched && w.call.stopHot != nil {
			w.call.stopHot()
		}
	})
}

func (r *replayer) await(watchers ...*replayWatcher) {
	for _, w := range watchers {
		select {
		case <-w.done:
		case <-time.After(replayPatience):
			r.Fatalf("call %q never ended", w.call.ID)
		}
	}
}

func (r *replayer) check(step scenarioStep) {
	r.define(step)
	open := r.reg.Breaker(step.Key).State() != breaker.Closed
	r.locked(func() { r.checks[step.ID] = scenarioOutcome{Open: &open, Runs: new(r.runs[step.Key])} })
}

func (r *replayer) peek(step scenarioStep) {
	seen := scenarioOutcome{Values: []string{}, End: "pending"}
	if watchers := r.watchers[step.Call]; len(watchers) > 0 {
		r.locked(func() { seen.Values, seen.End = slices.Clone(watchers[0].got.Values), watchers[0].got.End })
	}
	r.checks[step.ID] = seen
}

func (r *replayer) result() scenarioResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := scenarioResult{Calls: map[string][]scenarioOutcome{}, Checks: r.checks}
	for id, watchers := range r.watchers {
		if r.calls[id] == nil {
			result.Calls[id] = []scenarioOutcome{watchers[0].outcome()}
		}
	}
	for id, calls := range r.calls {
		for _, c := range calls {
			result.Calls[id] = append(result.Calls[id], c.outcome())
		}
	}
	for _, b := range r.batches {
		result.Batches = append(result.Batches, b.result())
	}
	slices.SortStableFunc(result.Batches, func(a, b scenarioBatch) int {
		return cmp.Or(cmp.Compare(a.Collapser, b.Collapser), cmp.Compare(strings.Join(a.Args, ","), strings.Join(b.Args, ",")))
	})
	return result
}

func (w *replayWatcher) outcome() scenarioOutcome {
	var o scenarioOutcome
	if w != nil {
		o = w.got
	}
	o.Count = 1
	return o
}

func (c *replayCall) outcome() scenarioOutcome {
	o := c.own.outcome()
	if c.Kind != "collapsed" {
		o.Events, o.Ran, o.FallbackRan = eventNames(c.hooked), new(c.ran), new(c.fallbackRan)
	}
	return o
}

func eventNames(call *command.Call) []string {
	names := []string{}
	if call != nil {
		for e := range call.Report().Events.All() {
			names = append(names, e.String())
		}
	}
	return names
}

func (r *replayer) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// javaError names an error, and what became of the fallback, as the recordings do.
func javaError(err error) (kind, fallback string) {
	failure, failed := errors.AsType[*command.Error](err)
	switch {
	case err == nil:
		return "", ""
	case command.IsBadRequest(err):
		return "BAD_REQUEST", ""
	case errors.Is(err, command.ErrNoAnswer):
		return "NO_RESPONSE", ""
	case errors.Is(err, errReplayArgument):
		return "ARGUMENT_ERROR", ""
	case !failed:
		return err.Error(), ""
	case errors.Is(err, command.ErrFallbackRejected):
		return "REJECTED_SEMAPHORE_FALLBACK", "rejected"
	case errors.Is(err, command.ErrFallbackDisabled):
		fallback = "disabled"
	case failure.FallbackErr != nil:
		fallback = "failed"
	default:
		fallback = "missing"
	}
	switch {
	case errors.Is(err, command.ErrTimeout):
		return "TIMEOUT", fallback
	case errors.Is(err, breaker.ErrOpen):
		return "SHORTCIRCUIT", fallback
	case errors.Is(err, command.ErrRejected) && failure.Events.Has(command.EventPoolRejected):
		return "REJECTED_THREAD_EXECUTION", fallback
	case errors.Is(err, command.ErrRejected) && failure.Events.Has(command.EventSemaphoreRejected):
		return "REJECTED_SEMAPHORE_EXECUTION", fallback
	case errors.Is(failure.Cause, errReplayScript):
		return "COMMAND_EXCEPTION", fallback
	}
	return err.Error(), fallback
}
