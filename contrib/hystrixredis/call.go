package hystrixredis

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
)

// A call is a command, pipeline or transaction on its way through the hook.
type call struct {
	route  route
	pin    *pin
	send   redis.ProcessPipelineHook // the rest of go-redis
	cmds   []redis.Cmder             // the caller's
	single bool                      // it isn't a pipeline

	standIns *standIns              // nil if go-redis is given the caller's Cmds
	result   atomic.Pointer[result] // set once go-redis is done with them, unless it was cut short

	finished bool
	err      error // for the caller, once finished
}

// A result is what go-redis returned.
type result struct{ err error }

// prepare runs before the command, while the Cmds are sure to be ours to read.
func (c *call) prepare() (err error) {
	if c.route == pooled && slices.ContainsFunc(c.cmds, hasUnknownLayout) {
		c.route = inPlace
	}
	if c.route == pooled {
		c.standIns, err = newStandIns(c.cmds)
	}
	return err
}

// begin returns the Cmds to send.
func (c *call) begin(run context.Context) []redis.Cmder {
	if c.standIns == nil {
		return c.cmds
	}
	c.standIns.gate.run = run
	return c.standIns.cmds
}

// judge marks what go-redis returned for the command. A pipeline returns its first error,
// and a failure may hide behind that.
func (c *call) judge(cmds []redis.Cmder, err error) error {
	if c.standIns != nil && c.standIns.gate.failed.Load() || c.pin.wasBroken(err) {
		return command.BadRequest(redact(err))
	}
	if !c.single && !isFailure(err) {
		for _, cmd := range cmds {
			if isFailure(cmd.Err()) {
				return mark(cmd.Err())
			}
		}
	}
	return mark(err)
}

// finish gives the caller's Cmds their results, the first time, and returns the caller's
// error. Whatever the command's verdict, a reply that has come is the truth, so it wins.
func (c *call) finish(verdict error) error {
	if c.finished {
		return c.err
	}
	c.finished = true
	if c.standIns != nil {
		c.standIns.gate.close()
	}
	if r := c.result.Load(); r != nil {
		if c.err = r.err; c.standIns != nil {
			c.standIns.copyBack()
		}
		if c.single { // go-redis leaves this to the hook's caller
			c.cmds[0].SetErr(c.err)
		}
		return c.err
	}
	c.err = verdict
	for _, cmd := range c.cmds {
		cmd.SetErr(verdict)
	}
	return c.err
}

// fallBack asks the user's fallback about each Cmd that has no answer. It returns the first
// error that is left, apart from answers.
func (c *call) fallBack(ctx context.Context, cause error, fallback func(context.Context, redis.Cmder, error) error) (left error) {
	if err := c.finish(cause); !slices.ContainsFunc(c.cmds, lacksAnswer) {
		return err // another hook failed the pipeline as a whole, or the replies came just too late
	}
	var first error
	for _, cmd := range c.cmds {
		if lacksAnswer(cmd) {
			err := fallback(ctx, cmd, cmd.Err())
			if cmd.SetErr(err); left == nil && !errors.Is(err, redis.Nil) {
				left = err
			}
		}
		if first == nil {
			first = cmd.Err()
		}
	}
	c.err = first
	return left
}

func lacksAnswer(cmd redis.Cmder) bool { return isFailure(cmd.Err()) || isPoolFull(cmd.Err()) }
