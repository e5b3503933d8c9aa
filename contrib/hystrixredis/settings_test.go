package hystrixredis_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func newRigWith(t *testing.T, defaults ...command.Option) *rig {
	r := &rig{t: t, reg: command.NewRegistry(append(defaults, command.Timeout(time.Minute))...), server: miniredis.RunT(t)}
	r.hook = hystrixredis.NewHook(r.reg, name)
	r.Client = r.newClient(&redis.Options{})
	return r
}

func incrInAWatch(ctx context.Context, client *redis.Client) error {
	return client.Watch(ctx, func(tx *redis.Tx) error { return tx.Incr(ctx, "k").Err() }, "k")
}

func TestARegistrysAttemptTimeoutIsNotTheHooks(t *testing.T) {
	r := newRigWith(t, command.AttemptTimeout(time.Nanosecond))
	assert.NoError(t, r.Ping(t.Context()).Err())
}

func TestAnAttemptTimeoutRepeatsNothing(t *testing.T) {
	r, ctx := newRigWith(t, command.Retries(3)), t.Context()
	clone := r.WithTimeout(time.Hour)
	for i, call := range []func() error{
		func() error { return r.Incr(ctx, "k").Err() },
		func() error { return clone.Incr(ctx, "k").Err() },
		func() error { return incrInAWatch(ctx, r.Client) },
		func() error { return incrInAWatch(ctx, clone) },
	} {
		r.server.FlushAll()
		require.NoError(t, r.Ping(ctx).Err())
		thaw := r.freeze()
		r.update(command.Timeout(time.Minute), command.AttemptTimeout(30*time.Millisecond))
		assert.ErrorIs(t, call(), command.ErrTimeout, i)
		if i >= 2 {
			assert.Zero(t, r.PoolStats().TotalConns, "it may be watching")
		}
		thaw()
		r.update(command.AttemptTimeout(0))
		assert.Contains(t, []string{"", "1"}, r.Get(ctx, "k").Val())
	}
}

func TestAnInjectedFaultSendsNothing(t *testing.T) {
	r, ctx := newRigWith(t, command.AllowFaults(), command.Retries(2)), t.Context()
	require.ErrorIs(t, r.Watch(ctx, func(tx *redis.Tx) error {
		require.NoError(t, r.reg.Set("hystrix.command.default.fault.failurePercentage", "100"))
		return tx.Incr(ctx, "k").Err()
	}, "k"), command.ErrInjected)
	assert.EqualValues(t, 1, r.PoolStats().IdleConns, "UNWATCH is spared")
	assert.ErrorIs(t, r.Incr(ctx, "k").Err(), command.ErrInjected)
	assert.Empty(t, r.server.Keys())
}

// With ContextTimeoutEnabled, the socket's deadline and the context's race to be first.
func TestACallThatHasAConnectionEndsAsATimeout(t *testing.T) {
	r, ctx := newRigWith(t, command.BreakerEnabled(false)), t.Context()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	client := hooked(r, redis.NewClient(&redis.Options{Addr: silent.Addr().String(), ContextTimeoutEnabled: true, PoolSize: 100}))
	answer := r.hook.ProcessHook(func(context.Context, redis.Cmder) error { return nil })
	var unconnected sync.Map // on a busy machine, some calls have no connection in time
	client.AddHook(hookFunc(func(cmds []redis.Cmder, next func() error) error {
		_ = answer(ctx, redis.NewCmd(ctx, "ping"))
		err := next()
		if cmds[0].Name() == "incr" && err == context.Canceled { //nolint:errorlint // a socket's error may wrap it
			unconnected.Store(cmds[0].Args()[1], true)
		}
		return err
	}))
	r.update(command.Timeout(100 * time.Millisecond))
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			err := client.Incr(ctx, fmt.Sprint(i)).Err()
			if _, excused := unconnected.Load(fmt.Sprint(i)); !excused {
				assert.ErrorIs(t, err, command.ErrTimeout)
			}
		})
	}
	callers.Wait()
}
