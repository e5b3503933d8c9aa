package hystrixredis

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// cleanUpTime bounds an UNWATCH. After that its connection is closed, which cleans up as well.
const cleanUpTime = time.Second

// NewHook returns a hook that makes each Redis command, pipeline or transaction one call
// of the named command in reg. It suits a Client, ClusterClient or Ring. Add it before the
// client's first use. It panics if an option is invalid.
//
// An error from Redis or go-redis reaches the caller unchanged. A timeout or a refusal is a
// *command.Error, and nothing was sent if that matches command.ErrRejected or
// breaker.ErrOpen. After a timeout, a write may or may not be applied. The hook never sends
// anything twice, though go-redis does unless its MaxRetries is -1.
//
// Nothing touches a Cmd, its arguments or its buffer after its call has returned. To that
// end, hooks that are added later are given a copy of it.
//
// Blocking commands, pipelines that have one, subscriptions and the set-up of a connection
// pass by, uncounted. So does what go-redis does without asking the hook first: a
// full-duplex AutoPipeliner's commands, and Watch on a ClusterClient or Ring.
//
// The calls that a ClusterClient sends to every node (DBSize, ScriptLoad, ScriptExists,
// ScriptFlush and ClusterSlotStats) can't be left behind. They are counted and refused like
// any other, but end at the timeout only if ContextTimeoutEnabled is set.
func NewHook(reg *command.Registry, name string, options ...Option) redis.Hook {
	c := configure(options)
	h := &hook{}
	h.plain = hystrix.NewCommand(reg, name, h.attempt, c.options...).
		WithRepeatable(func(*call) bool { return false }).
		WithInline(func(c *call) bool { return c.route != pooled })
	h.withFallback = h.plain
	if fallback := c.fallback; fallback != nil {
		h.withFallback = h.plain.WithFallback(func(ctx context.Context, c *call, cause error) (struct{}, error) {
			return struct{}{}, c.fallBack(ctx, cause, fallback)
		})
	}
	return h
}

type hook struct {
	plain, withFallback *hystrix.Command[*call, struct{}]
	answers             atomic.Uint64 // calls that Redis has answered
	interrupter
}

// withinCall is a context's key. The commands made under it, such as HELLO, are part of a call.
type withinCall struct{ hook *hook }

func (h *hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	route := findRoute()
	send := func(ctx context.Context, cmds []redis.Cmder) error { return next(ctx, cmds[0]) }
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.process(ctx, &call{route: route, send: send, cmds: []redis.Cmder{cmd}, single: true})
	}
}

func (h *hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	route := findRoute()
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.process(ctx, &call{route: route, send: next, cmds: cmds})
	}
}

func (h *hook) process(ctx context.Context, c *call) error {
	switch {
	case c.route == exempt, len(c.cmds) == 0, ctx.Value(withinCall{h}) != nil:
		return c.send(ctx, c.cmds)
	case c.single && isCleanUp(c.cmds[0]):
		// A refusal would leave the state on the connection, for its next user.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		defer h.interrupt(ctx, c)()
		return c.send(h.within(ctx), c.cmds)
	case mayBlock(c.cmds):
		return c.send(h.within(ctx), c.cmds)
	}
	if err := c.prepare(); err != nil {
		return c.finish(err)
	}
	protected := h.withFallback
	if c.route == pinned || isTransaction(c.cmds) {
		protected = h.plain
	}
	_, err := protected.Execute(ctx, c)
	return c.finish(err)
}

// attempt is the command's function.
func (h *hook) attempt(ctx context.Context, c *call) (struct{}, error) {
	cmds := c.begin(ctx)
	defer h.interrupt(ctx, c)()
	sending, release := h.boundPoolWait(ctx)
	defer release()
	err := asPoolTimeout(sending, cmds, c.send(h.within(sending), cmds))
	if err == nil || isReply(err) {
		h.answers.Add(1)
	} else if ctx.Err() != nil {
		return struct{}{}, ctx.Err() // the command knows why it ended, and go-redis only how
	}
	verdict := c.judge(cmds, err)
	c.result.Store(&result{err})
	return struct{}{}, verdict
}

func (h *hook) within(ctx context.Context) context.Context {
	return context.WithValue(ctx, withinCall{h}, true)
}

// interrupt frees a pinned call when ctx ends. Others need nothing.
func (h *hook) interrupt(ctx context.Context, c *call) (done func()) {
	if c.route != pinned {
		return func() {}
	}
	return h.interruptAtEnd(ctx)
}
