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
// of the named command in reg. It suits a Client, ClusterClient or Ring, not a Tx or Conn,
// which have their client's hooks. Add it before the client's first use. It panics if an
// option is invalid.
//
// An error from Redis or go-redis reaches the caller unchanged, and the command's reports
// without its text, which may quote keys and values. A timeout or a refusal is a
// *command.Error, and nothing was sent if that matches command.ErrRejected or
// breaker.ErrOpen. After a timeout, a write may or may not be applied. The hook never sends
// anything twice, though go-redis does unless its MaxRetries is -1. So redis.ErrPoolTimeout
// may follow a try that was applied.
//
// Nothing touches a Cmd, its arguments or its buffer after its call has returned. To that
// end, hooks that are added later are given a copy of it. When an AutoPipeliner's batch times
// out, the race detector reports a flag of go-redis's own, on which no result depends.
//
// Blocking commands, pipelines that have one, subscriptions and the set-up of a connection
// pass by, uncounted. So do UNWATCH and, on a Tx or Conn, SELECT, AUTH, HELLO, RESET and all
// from a MULTI that is sent by hand to its end. So does what go-redis does without asking the
// hook first: a full-duplex AutoPipeliner's commands, and Watch on a ClusterClient or Ring.
// The commands of packages fleet and quota pass by too.
//
// Some calls can't be left behind. They are counted and refused like any other, but end at
// the timeout only if ContextTimeoutEnabled is set:
//
//   - those that a ClusterClient sends to every node: DBSize, ScriptLoad, ScriptExists,
//     ScriptFlush and ClusterSlotStats
//   - a cluster's pipelines and transactions, if the hook is only on its nodes
//   - those of a Tx or Conn whose connection is older than the hook, as with MinIdleConns
//   - any that a later go-redis makes in a way that the hook doesn't know
//
// On a cluster's nodes, each of go-redis's tries is a call of its own. So there a retry can
// be refused after the first try was applied, and a refusal doesn't show that nothing was sent.
func NewHook(reg *command.Registry, name string, options ...Option) redis.Hook {
	c := configure(options)
	h := &hook{}
	h.plain = hystrix.NewCommand(reg, name, h.attempt, c.options...).
		WithRepeatable(func(*call) bool { return false }).
		WithInline(func(c *call) bool { return c.route != pooled })
	h.withFallback = h.plain
	if fallback := c.fallback; fallback != nil {
		h.withFallback = h.plain.WithFallback(func(ctx context.Context, c *call, cause error) (struct{}, error) {
			return struct{}{}, redact(c.fallBack(ctx, cause, fallback))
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
	route, pin := findRoute(), new(pin)
	send := func(ctx context.Context, cmds []redis.Cmder) error { return next(ctx, cmds[0]) }
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.process(ctx, &call{route: route, pin: pin, send: send, cmds: []redis.Cmder{cmd}, single: true})
	}
}

func (h *hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	route, pin := findRoute(), new(pin)
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.process(ctx, &call{route: route, pin: pin, send: next, cmds: cmds})
	}
}

func (h *hook) process(ctx context.Context, c *call) error {
	switch {
	case c.route == exempt, len(c.cmds) == 0, c.single && isFleetsOwn(c.cmds[0]):
		return c.send(ctx, c.cmds)
	case ctx.Value(withinCall{h}) != nil:
		defer h.lookAway()() // a later hook's call has a connection of its own
		return c.send(ctx, c.cmds)
	case c.single && c.cmds[0].Name() == "unwatch":
		// A refusal would leave the state on the connection, for its next user.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		defer h.interrupt(ctx, c)()
		return c.send(h.within(ctx), c.cmds)
	case c.route == pinned && c.single && c.pin.mustSend(c.cmds[0]), mayBlock(c.cmds):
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
	} else if ended := ended(ctx); ended != nil {
		return struct{}{}, ended // the command knows why it ended, and go-redis only how
	}
	verdict := c.judge(cmds, err)
	c.result.Store(&result{err})
	return struct{}{}, verdict
}

// ended is ctx.Err, but asks the clock too: a socket may learn of a deadline before its context does.
func ended(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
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
