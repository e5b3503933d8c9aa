package hystrixredis

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// boundPoolWait keeps a queue for the client's own connections from counting against Redis.
// go-redis's PoolTimeout is longer than ours, and it doesn't say when it has a connection.
// But only until then does it heed cancellation. So the context that this returns is
// cancelled shortly before the deadline, if Redis has been answering other calls meanwhile.
func (h *hook) boundPoolWait(ctx context.Context) (_ context.Context, release func()) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	before := h.answers.Load()
	timer := time.AfterFunc(time.Until(deadline)/8*7, func() {
		if h.answers.Load() != before {
			cancel(redis.ErrPoolTimeout)
		}
	})
	return ctx, func() { timer.Stop(); cancel(nil) }
}

// asPoolTimeout gives the errors that boundPoolWait has caused their real name.
func asPoolTimeout(ctx context.Context, cmds []redis.Cmder, err error) error {
	if err == nil || !errors.Is(context.Cause(ctx), redis.ErrPoolTimeout) {
		return err
	}
	for _, cmd := range cmds {
		if errors.Is(cmd.Err(), context.Canceled) {
			cmd.SetErr(redis.ErrPoolTimeout)
		}
	}
	if errors.Is(err, context.Canceled) {
		return redis.ErrPoolTimeout
	}
	return err
}
