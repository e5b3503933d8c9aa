package hystrixredis_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

func TestARefusalLeavesNoStateOnAConn(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	conn := r.Conn()
	conn.Select(ctx, 1)
	conn.Do(ctx, "multi")
	conn.Do(ctx, "incr", "debit")
	r.update(command.ForceOpen(true))
	conn.Do(ctx, "incr", "credit")
	assert.Equal(t, []any{int64(1), int64(1)}, conn.Do(ctx, "exec").Val())
	assert.ErrorIs(t, conn.Ping(ctx).Err(), breaker.ErrOpen)
	conn.Select(ctx, 0)
	require.NoError(t, conn.Close())

	r.update(command.ForceOpen(false))
	assert.Equal(t, "OK", r.Set(ctx, "k", "v", 0).Val(), "for the connection's next user")
	assert.Equal(t, []string{"k"}, r.server.DB(0).Keys())
}

func TestABrokenConnCountsOnce(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	conn := r.newClient(&redis.Options{MaxRetries: -1}).Conn()
	defer func() { _ = conn.Close() }()
	require.Error(t, conn.Set(ctx, "k", struct{}{}, 0).Err()) // after which go-redis won't use its connection
	for range 25 {
		assert.ErrorContains(t, conn.Ping(ctx).Err(), "bad state")
	}
	assert.Equal(t, 1, r.command().Health.Errors)
	assert.NoError(t, r.Ping(ctx).Err())
}

// An auditor is a hook that makes a call of its own before each WATCH.
type auditor struct {
	hookFunc
	audit func(context.Context)
}

func (a auditor) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "watch" {
			a.audit(ctx)
		}
		return next(ctx, cmd)
	}
}

func TestAnInterruptClosesOnlyItsOwnConnection(t *testing.T) {
	r := newRig(t)
	other, client := r.newClient(&redis.Options{MaxRetries: -1}), r.newClient(&redis.Options{})
	require.NoError(t, client.Ping(t.Context()).Err())
	ctx, leave := context.WithCancel(t.Context())
	var thaw func()
	client.AddHook(auditor{func(_ []redis.Cmder, next func() error) error { return next() }, func(ctx context.Context) {
		assert.NoError(t, other.Incr(ctx, "audits").Err())
		thaw = r.freeze()
		leave()
	}})
	rescue := time.AfterFunc(5*time.Second, func() { _ = client.Close() })
	assert.ErrorIs(t, client.Watch(ctx, func(*redis.Tx) error { return nil }, "k"), context.Canceled)
	assert.True(t, rescue.Stop(), "the caller was freed")
	thaw()
	assert.NoError(t, other.Ping(t.Context()).Err())
}
