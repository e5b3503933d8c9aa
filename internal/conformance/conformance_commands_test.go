package conformance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// This file makes a scenario's commands and collapsers, and plays their scripts.

var (
	errReplayScript   = errors.New("the script failed")
	errReplayArgument = errors.New("the argument failed")
)

type replayCommand struct {
	single *hystrix.Command[*replayCall, string]
	stream *hystrix.ObservableCommand[*replayCall, string]
	pool   string
}

type (
	replayArg       struct{ collapser, arg string }
	replayCollapser = hystrix.Collapser[replayArg, string]
	replayCallKey   struct{}
)

type replayBatch struct {
	args []replayArg
	call command.Call
}

func (b replayBatch) result() scenarioBatch {
	result := scenarioBatch{Collapser: b.args[0].collapser, Events: eventNames(&b.call)}
	for _, a := range b.args {
		result.Args = append(result.Args, a.arg)
	}
	slices.Sort(result.Args)
	return result
}

func (r *replayer) configure() {
	if r.javaDefaults {
		require.NoError(r, r.reg.Load("Java's defaults", map[string]string{
			"hystrix.command.default.fallback.isolation.semaphore.maxConcurrentRequests": "10",
			"hystrix.command.default.execution.idleTimeoutInMilliseconds":                "forever",
			"hystrix.threadpool.default.queueSizeRejectionThreshold":                     "5",
		}))
	}
	for name, value := range r.Properties {
		r.set(name, &value)
	}
	r.reg.Use(func(ctx context.Context, call command.Call) (context.Context, func(command.Report)) {
		r.locked(func() {
			if args := command.BatchKeys[replayArg](ctx); args != nil {
				r.batches = append(r.batches, replayBatch{args, call})
			} else if c := ctx.Value(replayCallKey{}).(*replayCall); c.hooked == nil {
				c.hooked = &call
			}
		})
		return nil, nil
	})
	for _, step := range r.Steps {
		if step.Op == "call" && step.Kind != "collapsed" {
			r.define(step)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Collapsers)) {
		r.collapsers[name] = r.defineCollapser(name, r.Collapsers[name])
	}
}

func (s scenarioStep) pool() string { return cmp.Or(s.Pool, s.Group, "G") }

// define returns the commands of a step's key, as its first call describes them.
func (r *replayer) define(step scenarioStep) *replayCommand {
	if c := r.commands[step.Key]; c != nil {
		return c
	}
	options := []command.Option{command.Group(cmp.Or(step.Group, "G")), command.Pool(step.pool())}
	if r.javaDefaults && step.Kind == "stream" {
		options = append(options, command.Isolation(command.Semaphore))
	}
	c := &replayCommand{pool: step.pool()}
	c.single = hystrix.NewCommand(r.reg, step.Key, func(ctx context.Context, c *replayCall) (string, error) {
		return c.Run.value(r.begin(ctx, c.Key, &c.ran))
	}, options...)
	c.stream = hystrix.NewObservableCommand(r.reg, step.Key, func(c *replayCall) observable.Observable[string] {
		return observable.Create(func(ctx context.Context, next func(string) bool) error {
			if c.hooked.Report().Pool == "" {
				return c.Run.playApart(r.begin(ctx, c.Key, &c.ran), next)
			}
			return c.Run.play(r.begin(ctx, c.Key, &c.ran), next)
		})
	}, options...)
	r.commands[step.Key] = c
	return c
}

// choosePool moves a key to the pool of its next call. In Hystrix each call names its own.
func (r *replayer) choosePool(call *replayCall) {
	if c := r.commands[call.Key]; call.Kind != "collapsed" && c.pool != call.pool() {
		c.pool = call.pool()
		r.define(scenarioStep{Key: "keeps pool " + c.pool, Pool: c.pool})
		require.NoError(r, r.reg.Update(call.Key, command.Pool(c.pool)))
	}
}

// begin counts a run script, and returns the context that it heeds. A function that
// Hystrix is told not to interrupt is, in Go, one that ignores its context.
func (r *replayer) begin(ctx context.Context, key string, ran *bool) context.Context {
	r.locked(func() { r.runs[key], *ran = r.runs[key]+1, true })
	if slices.ContainsFunc(r.reg.Settings(key), func(s command.Setting) bool {
		return strings.HasSuffix(s.Property, ".interruptOnTimeout") && s.Value == "false"
	}) {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

func (r *replayer) defineCollapser(name string, spec scenarioCollapser) *replayCollapser {
	require.Contains(r, []string{"request", "global"}, spec.Scope)
	shard := func(a replayArg) string { return string([]rune(a.arg)[:1]) }
	respond := func(ctx context.Context, s scenarioScript, args []replayArg) (map[replayArg]string, error) {
		v, err := s.value(ctx)
		answers := map[replayArg]string{}
		for _, a := range args {
			if !slices.Contains(spec.OmitArgs, a.arg) {
				answers[a] = v + ":" + a.arg
			}
		}
		return answers, err
	}

	r.define(scenarioStep{Key: spec.Key})
	batch := hystrix.NewCommand(r.reg, spec.Key, func(ctx context.Context, args []replayArg) (map[replayArg]string, error) {
		s := spec.Run
		if spec.ShardRun != nil {
			s = spec.ShardRun[shard(args[0])]
		}
		return respond(r.begin(ctx, spec.Key, new(bool)), s, args)
	})
	if spec.Fallback != nil {
		batch = batch.WithFallback(func(ctx context.Context, args []replayArg, _ error) (map[replayArg]string, error) {
			return respond(ctx, spec.Fallback, args)
		})
	}
	c := hystrix.NewCollapser(r.reg, name, batch, command.AcrossRequests(spec.Scope == "global")).
		WithKeyError(func(a replayArg, _ string) error {
			if slices.Contains(spec.FailArgs, a.arg) {
				return errReplayArgument
			}
			return nil
		})
	if spec.ShardRun != nil {
		c = c.WithShard(shard)
	}
	return c
}

// replayModes are the ways of making one call. A stream has only the last two.
type replayModes struct {
	execute func(context.Context) (string, error)
	queue   func(context.Context) *observable.Future[string]
	observe func(context.Context) observable.Observable[string]
	cold    observable.Observable[string]
}

func replayModesOf[In any](in In, c interface {
	Execute(context.Context, In) (string, error)
	Queue(context.Context, In) *observable.Future[string]
	Observe(context.Context, In) observable.Observable[string]
	ToObservable(In) observable.Observable[string]
}) replayModes {
	return replayModes{
		execute: func(ctx context.Context) (string, error) { return c.Execute(ctx, in) },
		queue:   func(ctx context.Context) *observable.Future[string] { return c.Queue(ctx, in) },
		observe: func(ctx context.Context) observable.Observable[string] { return c.Observe(ctx, in) },
		cold:    c.ToObservable(in),
	}
}

func (r *replayer) modes(c *replayCall) replayModes {
	r.choosePool(c)
	switch c.Kind {
	case "", "command":
		return replayModesOf(c, r.singleFor(c))
	case "collapsed":
		return replayModesOf(replayArg{c.Key, c.Arg}, r.collapserFor(c))
	}
	require.Equal(r, "stream", c.Kind)
	require.Contains(r, []string{"observe", "toObservable"}, c.Via)
	stream := r.streamFor(c)
	return replayModes{
		observe: func(ctx context.Context) observable.Observable[string] { return stream.Observe(ctx, c) },
		cold:    stream.ToObservable(c),
	}
}

func (c *replayCall) cacheKey() string { return *c.CacheKey }

func (r *replayer) singleFor(c *replayCall) *hystrix.Command[*replayCall, string] {
	cmd := r.define(c.scenarioStep).single
	if c.CacheKey != nil {
		cmd = cmd.WithCacheKey((*replayCall).cacheKey)
	}
	if c.Fallback != nil {
		cmd = cmd.WithFallback(func(ctx context.Context, c *replayCall, _ error) (string, error) {
			r.locked(func() { c.fallbackRan = true })
			return c.Fallback.value(ctx)
		})
	}
	return cmd
}

func (r *replayer) streamFor(c *replayCall) *hystrix.ObservableCommand[*replayCall, string] {
	cmd := r.define(c.scenarioStep).stream
	if c.CacheKey != nil {
		cmd = cmd.WithCacheKey((*replayCall).cacheKey)
	}
	if c.Fallback != nil {
		cmd = cmd.WithFallback(func(c *replayCall, _ error) observable.Observable[string] {
			r.locked(func() { c.fallbackRan = true })
			return observable.Create(c.Fallback.playApart)
		})
	}
	return cmd
}

func (r *replayer) collapserFor(c *replayCall) *replayCollapser {
	collapser := r.collapsers[c.Key]
	require.NotNil(r, collapser, "no collapser %q", c.Key)
	if c.CacheKey != nil {
		return collapser.WithCacheKey(func(replayArg) string { return c.cacheKey() })
	}
	return collapser
}

func (r *replayer) clear(step scenarioStep) {
	c := &replayCall{scenarioStep: step}
	r.singleFor(c).ClearCache(r.ctx, c)
	r.streamFor(c).ClearCache(r.ctx, c)
	if r.collapsers[step.Key] != nil {
		r.collapserFor(c).ClearCache(r.ctx, replayArg{})
	}
}

func (s scenarioScript) play(ctx context.Context, emit func(string) bool) error {
	for _, action := range s {
		switch {
		case action.Emit != nil:
			if !emit(*action.Emit) {
				return nil
			}
		case action.Fail == "badRequest":
			return command.BadRequest(errReplayScript)
		case action.Fail != "":
			return errReplayScript
		case action.Block > 0:
			time.Sleep(time.Duration(action.Block) * time.Millisecond)
		default:
			select {
			case <-time.After(time.Duration(action.Sleep) * time.Millisecond):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (s scenarioScript) value(ctx context.Context) (value string, err error) {
	err = s.play(ctx, func(v string) bool {
		value = v
		return false
	})
	return value, err
}

// playApart plays the script on a goroutine of its own, which it doesn't wait for.
func (s scenarioScript) playApart(ctx context.Context, emit func(string) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	values, end := make(chan string), make(chan error, 1)
	go func() {
		end <- s.play(ctx, func(v string) bool {
			select {
			case values <- v:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	for {
		select {
		case v := <-values:
			if !emit(v) {
				return nil
			}
		case err := <-end:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
