package hystrixredis_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func TestAnswersReachTheCallerUnchangedAndCountAsGood(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	require.NoError(t, r.Set(ctx, "text", "a", 0).Err())
	for range 25 {
		assert.True(t, r.Get(ctx, "missing").Err() == redis.Nil) //nolint:errorlint // as users write it
	}
	assert.True(t, redis.HasErrorPrefix(r.LPush(ctx, "text", 1).Err(), "WRONGTYPE"))
	got, err := redis.NewScript("return 7").Run(ctx, r, nil).Int() // NOSCRIPT, then EVAL
	require.NoError(t, err)
	assert.Equal(t, 7, got)
	err = r.Watch(ctx, func(tx *redis.Tx) error {
		r.Set(ctx, "text", "b", 0)
		_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "text", "c", 0).Err() })
		return err
	}, "text")
	assert.True(t, err == redis.TxFailedErr) //nolint:errorlint // as users write it
	assert.Equal(t, breaker.Health{Calls: 32}, r.command().Health)
}

func TestRepliesOfAServerThatCannotServeAreFailures(t *testing.T) {
	for reply, failure := range map[string]bool{
		"LOADING Redis is loading the dataset in memory":            true,
		"BUSY Redis is busy running a script":                       true,
		"OOM command not allowed when used memory > 'maxmemory'.":   true,
		"MASTERDOWN Link with MASTER is down":                       true,
		"CLUSTERDOWN The cluster is down":                           true,
		"READONLY You can't write against a read only replica.":     true,
		"MISCONF Redis is configured to save RDB snapshots":         true,
		"NOREPLICAS Not enough good replicas to write.":             true,
		"ERR max number of clients reached":                         true,
		"BUSYGROUP Consumer Group name already exists":              false,
		"BUSYKEY Target key name already exists.":                   false,
		"NOPERM this user has no permissions":                       false,
		"ERR unknown command 'LOADING', with args beginning with: ": false,
	} {
		r := newRig(t)
		client := r.newClient(&redis.Options{MaxRetries: -1})
		require.NoError(t, client.Ping(t.Context()).Err())
		r.server.SetError(reply)
		err := client.Get(t.Context(), "k").Err()
		assert.EqualError(t, err, reply)
		assert.Equal(t, failure, r.command().Health.Errors == 1, reply)
		assert.Equal(t, 2, r.command().Health.Calls, reply)
	}
}

func TestADeadServerOpensTheCircuit(t *testing.T) {
	r := newRig(t, hystrixredis.Options(command.SleepWindow(time.Hour)))
	client := r.newClient(&redis.Options{MaxRetries: -1, DialerRetries: 1, PoolSize: 100})
	r.server.Close()
	for range 20 {
		require.ErrorContains(t, client.Ping(t.Context()).Err(), "refused")
	}
	require.ErrorIs(t, client.Ping(t.Context()).Err(), breaker.ErrOpen)
}

type unmarshalable struct{}

func (unmarshalable) MarshalBinary() ([]byte, error) { return nil, io.ErrUnexpectedEOF }

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestTheCallersMistakesCountForNothing(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	require.NoError(t, r.server.Set("k", "some text"))
	assert.ErrorContains(t, r.Set(ctx, "k", struct{}{}, 0).Err(), "can't marshal")
	assert.Equal(t, io.ErrUnexpectedEOF, r.Set(ctx, "k", unmarshalable{}, 0).Err())
	assert.ErrorContains(t, r.GetToBuffer(ctx, "k", make([]byte, 2)).Err(), "too small")
	assert.Error(t, r.Process(ctx, redis.NewIntCmd(ctx, "get", "k")))
	assert.ErrorIs(t, r.DoRawWriteTo(ctx, fullDisk{}, "get", "k").Err(), io.ErrShortWrite)
	require.NoError(t, r.Close())
	assert.Equal(t, redis.ErrClosed, r.Ping(ctx).Err())
	assert.Zero(t, r.command().Health)
}

func TestAFullPoolIsOurOwnDoing(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	client := r.newClient(&redis.Options{PoolSize: 1, PoolTimeout: time.Millisecond, MaxRetries: -1})
	require.NoError(t, client.Watch(ctx, func(*redis.Tx) error {
		// Not ErrRejected: go-redis may have sent the command once, and be trying again.
		assert.Equal(t, redis.ErrPoolTimeout, client.Ping(ctx).Err())
		return nil
	}, "k"))
	assert.Equal(t, 1, r.count(command.OutcomeRejected))
	assert.Equal(t, breaker.Health{Calls: 1}, r.command().Health, "the WATCH alone")
}

func TestAQueueForThePoolCountsOnlyIfRedisIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, ctx := command.NewRegistry(), t.Context()
		hook := hystrixredis.NewHook(reg, name)
		answer := hook.ProcessHook(func(context.Context, redis.Cmder) error { return redis.Nil })
		queue := hook.ProcessPipelineHook(func(ctx context.Context, cmds []redis.Cmder) error {
			<-ctx.Done() // as go-redis waits for a connection
			cmds[0].SetErr(ctx.Err())
			return ctx.Err()
		})
		get := redis.NewStringCmd(ctx, "get", "k")
		time.AfterFunc(time.Millisecond, func() { _ = answer(ctx, redis.NewCmd(ctx, "get", "k")) })
		assert.Equal(t, redis.ErrPoolTimeout, queue(ctx, []redis.Cmder{get}))
		assert.Equal(t, redis.ErrPoolTimeout, get.Err())
		assert.Equal(t, breaker.Health{Calls: 1}, reg.Breaker(name).Health())

		assert.ErrorIs(t, queue(ctx, []redis.Cmder{get}), command.ErrTimeout)
		assert.Equal(t, 1, reg.Breaker(name).Health().Errors)
	})
}

func TestPipelinesAndTransactionsCountOnce(t *testing.T) {
	for _, open := range []func(*redis.Client) redis.Pipeliner{(*redis.Client).Pipeline, (*redis.Client).TxPipeline} {
		r, ctx := newRig(t), t.Context()
		p := open(r.Client)
		miss, sum, wrong := p.Get(ctx, "k"), p.IncrBy(ctx, "k", 3), p.LPop(ctx, "k")
		_, err := p.Exec(ctx)
		assert.Equal(t, redis.Nil, err)
		assert.Equal(t, redis.Nil, miss.Err())
		assert.EqualValues(t, 3, sum.Val())
		assert.NoError(t, sum.Err())
		assert.ErrorContains(t, wrong.Err(), "WRONGTYPE")
		assert.Equal(t, breaker.Health{Calls: 1}, r.command().Health)

		fail := func(want error) {
			p.Incr(ctx, "k")
			p.Get(ctx, "k")
			cmds, err := p.Exec(ctx)
			for _, err := range []error{err, cmds[0].Err(), cmds[1].Err()} {
				assert.ErrorIs(t, err, want)
			}
		}
		thaw := r.freeze()
		fail(command.ErrTimeout)
		thaw()
		r.update(command.ForceOpen(true))
		fail(breaker.ErrOpen)
		assert.Equal(t, 3, r.calls())
	}
}

func TestAFailureBehindAPipelinesFirstErrorCounts(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	p := r.Pipeline()
	p.Get(ctx, "missing")
	p.Eval(ctx, `return redis.error_reply("OOM command not allowed")`, nil)
	_, err := p.Exec(ctx)
	assert.Equal(t, redis.Nil, err)
	assert.Equal(t, 1, r.command().Health.Errors)
}

func TestBlockingCommandsPassBy(t *testing.T) {
	r, ctx := newRig(t, hystrixredis.Options(command.ForceOpen(true))), t.Context()
	r.AddHook(hookFunc(func([]redis.Cmder, func() error) error { return nil }))
	blocking := [][]any{
		{"BLPOP", "k", 0}, {[]byte("bzpopmin"), "k", 0}, {"wait", 1, 0}, {"subscribe", "c"}, {"ts.read", "k", 0, "BLOCK", 0, 1},
		{"xread", "count", 1, "BLOCK", 0, "streams", "k", "$"}, {"xreadgroup", "group", "g", "streams", []byte("block"), 0, "streams", "k", ">"},
	}
	for _, args := range blocking {
		assert.NoError(t, r.Do(ctx, args...).Err(), args)
		_, err := r.Pipelined(ctx, func(p redis.Pipeliner) error { p.Ping(ctx); p.Do(ctx, args...); return nil })
		assert.NoError(t, err, args)
	}
	newer := r.BLPop(ctx, 0, "k")
	newer.Args()[0] = "bfuture"
	assert.NoError(t, r.Process(ctx, newer), "go-redis knows that it blocks")
	assert.Zero(t, r.calls())

	for _, args := range [][]any{{}, {"xread"}, {"get", "block"}, {"xread", "streams", "block", 0}, {"xreadgroup", "group", "block", "block", "streams", "k", ">"}} {
		assert.ErrorIs(t, r.Process(ctx, redis.NewCmd(ctx, args...)), breaker.ErrOpen, args)
	}
	_, err := r.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.BLPop(ctx, 0, "k").Err() })
	assert.ErrorIs(t, err, breaker.ErrOpen, "nothing blocks in a transaction")
}

func TestWaitersHoldNoSlotAndSetUpIsNeverRefused(t *testing.T) {
	r, ctx := newRig(t, hystrixredis.Options(command.MaxConcurrent(1))), t.Context()
	r.server.RequireAuth("secret")
	client := r.newClient(&redis.Options{Password: "secret", DB: 2, OnConnect: func(ctx context.Context, c *redis.Conn) error { return c.Ping(ctx).Err() }})
	r.update(command.ForceOpen(true))
	subscription := client.Subscribe(ctx, "news")
	defer func() { _ = subscription.Close() }()
	_, err := subscription.Receive(ctx)
	require.NoError(t, err)
	r.update(command.ForceOpen(false))

	var waiters sync.WaitGroup
	for range 3 {
		waiters.Go(func() { assert.Equal(t, []string{"jobs", "a"}, client.BLPop(ctx, 0, "jobs").Val()) })
	}
	r.await(func() bool { return client.PoolStats().TotalConns == 3 })
	require.NoError(t, client.RPush(ctx, "jobs", "a", "a", "a").Err()) // which connects, within the only slot
	waiters.Wait()
	assert.Equal(t, 1, r.calls())
}

func TestNothingIsSentTwice(t *testing.T) {
	r, ctx := newRig(t, hystrixredis.Options(command.Retries(3), command.Backoff(0, 1), command.HedgeAfter(time.Microsecond))), t.Context()
	var sent atomic.Int32
	r.AddHook(hookFunc(func([]redis.Cmder, func() error) error {
		sent.Add(1)
		time.Sleep(5 * time.Millisecond)
		return io.EOF
	}))
	assert.Equal(t, io.EOF, r.Incr(ctx, "k").Err())
	assert.Equal(t, io.EOF, r.Watch(ctx, nil, "k"))
	assert.EqualValues(t, 2, sent.Load())
}

func TestFallback(t *testing.T) {
	var causes []error
	r, ctx := newRig(t, hystrixredis.Fallback(func(_ context.Context, cmd redis.Cmder, cause error) error {
		causes = append(causes, cause)
		switch cmd := cmd.(type) {
		case *redis.StringCmd:
			return redis.Nil
		case *redis.IntCmd:
			cmd.SetVal(42)
			return nil
		}
		return cause
	})), t.Context()
	assert.Equal(t, redis.Nil, r.Get(ctx, "k").Err())
	assert.Empty(t, causes, "an answer needs none")

	thaw := r.freeze()
	n, err := r.Exists(ctx, "k").Result()
	require.NoError(t, err)
	assert.EqualValues(t, 42, n)
	assert.ErrorIs(t, causes[0], command.ErrTimeout)
	thaw()

	p := r.Pipeline()
	applied, lost := p.Incr(ctx, "k"), p.Eval(ctx, `return redis.error_reply("OOM command not allowed")`, nil)
	_, err = p.Exec(ctx)
	assert.Equal(t, []error{lost.Err()}, causes[1:])
	assert.Equal(t, lost.Err(), err)
	assert.EqualValues(t, 1, applied.Val(), "Redis's reply stands")

	r.update(command.ForceOpen(true))
	assert.Equal(t, redis.Nil, r.Get(ctx, "k").Err())
	assert.ErrorIs(t, r.Ping(ctx).Err(), breaker.ErrOpen)
	_, err = r.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "k").Err() })
	assert.ErrorIs(t, err, breaker.ErrOpen)
	assert.ErrorIs(t, r.Watch(ctx, func(tx *redis.Tx) error { return tx.Get(ctx, "k").Err() }), breaker.ErrOpen)
	assert.Len(t, causes, 4)
	assert.EqualValues(t, 2, r.command().Total.Events[command.EventFallbackSuccess])
}

func TestACallerWhoLeavesIsFreedWithItsOwnError(t *testing.T) {
	r := newRig(t)
	r.freeze()
	r.update(command.Timeout(time.Hour))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	err := r.Get(ctx, "k").Err()
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.False(t, errors.Is(err, command.ErrTimeout))
}

func BenchmarkGet(b *testing.B) {
	for _, name := range []string{"bare", "hooked"} {
		b.Run(name, func(b *testing.B) {
			client := redis.NewClient(&redis.Options{})
			defer func() { _ = client.Close() }()
			if name == "hooked" {
				client.AddHook(hystrixredis.NewHook(command.NewRegistry(), name))
			}
			client.AddHook(hookFunc(func([]redis.Cmder, func() error) error { return nil })) // in place of a server
			b.ReportAllocs()
			for b.Loop() {
				client.Get(b.Context(), "k")
			}
		})
	}
}
