package hystrixredis_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func TestAFreezeAtAnyStepOfAWatchFreesTheCallerAndDropsTheConnection(t *testing.T) {
	for _, step := range []string{"hello", "watch", "get", "exec", "unwatch"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			r, ctx := newRig(t), t.Context()
			freezeAt := func(this string) {
				if this == step {
					r.freeze()
				}
			}
			freezeAt("hello")
			if step != "hello" {
				require.NoError(t, r.Set(ctx, "k", 1, 0).Err())
			}
			freezeAt("watch")
			err := r.Watch(ctx, func(tx *redis.Tx) error {
				freezeAt("get")
				if err := tx.Get(ctx, "k").Err(); err != nil || step == "unwatch" {
					freezeAt("unwatch")
					return err
				}
				freezeAt("exec")
				_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "k").Err() })
				return err
			}, "k")
			if step == "unwatch" {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, command.ErrTimeout)
			}
			assert.Zero(t, r.PoolStats().IdleConns, "it may be watching")
			r.await(func() bool { return r.command().Running == 0 })
		})
	}
}

func TestAFreezeFreesTheCallerOfAConn(t *testing.T) {
	r := newRig(t)
	conn := r.Conn()
	require.NoError(t, conn.Ping(t.Context()).Err())
	r.freeze()
	assert.ErrorIs(t, conn.Ping(t.Context()).Err(), command.ErrTimeout)
	assert.Zero(t, r.command().Running, "Close would race with a call that was left")
	require.NoError(t, conn.Close())
}

func TestUnwatchIsNeverRefused(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, r.Watch(ctx, func(tx *redis.Tx) error {
		defer cancel()
		r.update(command.ForceOpen(true))
		return tx.Get(ctx, "k").Err()
	}, "k"), breaker.ErrOpen)
	r.update(command.ForceOpen(false))

	require.NoError(t, r.server.Set("k", "changed"))
	assert.NoError(t, r.Watch(t.Context(), func(tx *redis.Tx) error {
		_, err := tx.TxPipelined(t.Context(), func(p redis.Pipeliner) error { return p.Incr(t.Context(), "other").Err() })
		return err
	}))
	assert.Equal(t, 1, r.server.TotalConnectionCount(), "on the same connection")
}

func TestGoRedisCanStillReachItsSocket(t *testing.T) {
	r := newRig(t)
	conn, err := r.hook.DialHook(new(net.Dialer).DialContext)(t.Context(), "tcp", r.server.Addr())
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	assert.Implements(t, (*syscall.Conn)(nil), conn)
}

func (r *rig) newCluster() *redis.ClusterClient {
	return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{r.server.Addr()}, Dialer: r.dial, ReadTimeout: -1})
}

func TestClusterAndRing(t *testing.T) {
	for _, open := range []func(*rig) redis.UniversalClient{
		func(r *rig) redis.UniversalClient { return r.newCluster() },
		func(r *rig) redis.UniversalClient {
			return redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": r.server.Addr()}, Dialer: r.dial, ReadTimeout: -1})
		},
	} {
		r, ctx := newRig(t), t.Context()
		client := hooked(r, open(r))
		assert.Equal(t, redis.Nil, client.Get(ctx, "k").Err())
		for i, p := range []redis.Pipeliner{client.Pipeline(), client.TxPipeline()} {
			sum := p.Incr(ctx, "k")
			_, err := p.Exec(ctx)
			require.NoError(t, err)
			assert.EqualValues(t, i+1, sum.Val())
		}
		assert.EqualValues(t, 1, client.DBSize(ctx).Val())
		assert.Len(t, client.ScriptLoad(ctx, "return 1").Val(), 40)
		assert.Equal(t, breaker.Health{Calls: 5}, r.command().Health)

		thaw := r.freeze()
		assert.ErrorIs(t, client.Get(ctx, "k").Err(), command.ErrTimeout)
		_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Get(ctx, "k").Err() })
		assert.ErrorIs(t, err, command.ErrTimeout)
		thaw()
	}
}

func TestAutoPipeliners(t *testing.T) {
	for _, fullDuplex := range []bool{false, true} {
		r, ctx := newRig(t), t.Context()
		auto, err := r.AsyncAutoPipelineWithOptions(&redis.AutoPipelineOptions{FullDuplex: fullDuplex})
		require.NoError(t, err)
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() { assert.Equal(t, fmt.Sprint(i), auto.Echo(ctx, i).Val()) })
		}
		callers.Wait()
		if fullDuplex {
			r.update(command.ForceOpen(true))
			assert.NoError(t, auto.Incr(ctx, "k").Err(), "it is sent before the hook is asked")
		} else {
			thaw := r.freeze()
			assert.ErrorIs(t, auto.Get(ctx, "k").Err(), command.ErrTimeout)
			thaw()
		}
		require.NoError(t, auto.Close())
	}
}

func TestOnAnUnknownRouteTheCallerWaits(t *testing.T) {
	r := newRig(t)
	ctx, leave := context.WithCancel(t.Context())
	cmd, ended := redis.NewStringCmd(ctx, "get", "k"), false
	err := r.hook.ProcessHook(func(context.Context, redis.Cmder) error {
		leave()
		time.Sleep(50 * time.Millisecond)
		cmd.SetVal("v") // not on the Cmd that was passed, as in a fan-out
		ended = true
		return nil
	})(ctx, cmd)
	assert.True(t, ended)
	assert.NoError(t, err)
	assert.Equal(t, "v", cmd.Val())
}

func TestARedirectedTransactionGetsNoFallback(t *testing.T) {
	succeed := hystrixredis.Fallback(func(context.Context, redis.Cmder, error) error { return nil })
	r, ctx := newRig(t, succeed, hystrixredis.Options(command.ForceOpen(true))), t.Context()
	_, err := r.Pipelined(ctx, func(p redis.Pipeliner) error { // as a cluster sends it to a node
		for _, name := range []string{"asking", "multi", "flushdb", "exec"} {
			p.Do(ctx, name)
		}
		return nil
	})
	assert.ErrorIs(t, err, breaker.ErrOpen)
}
