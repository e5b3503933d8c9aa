package hystrixredis

import (
	"context"
	"errors"
	"os"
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
		if endedAWait(cmd.Err()) {
			cmd.SetErr(redis.ErrPoolTimeout)
		}
	}
	if endedAWait(err) {
		return redis.ErrPoolTimeout
	}
	return err
}

// endedAWait reports whether err is cancellation, and not a socket's timeout. With
// ContextTimeoutEnabled that wraps the context's error too, though the call was sent.
func endedAWait(err error) bool {
	return errors.Is(err, context.Canceled) && !errors.Is(err, os.ErrDeadlineExceeded)
}
