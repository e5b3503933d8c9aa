package redis_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

// onTime is the default timeout, and as much again for a busy machine. go-redis's own is 5 s.
const onTime = 2 * time.Second

func connect(t *testing.T, addr string, hooks ...redis.Hook) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	for _, hook := range hooks {
		client.AddHook(hook)
	}
	return client
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 10*time.Millisecond, what)
}

func state(reg *command.Registry) metrics.Command { return reg.Snapshot().Commands[0] }

const watched = "watched"

// A load writes keys in every way that there is, each key once, and reads with a fallback.
type load struct {
	client             *redis.Client
	fallbacks, written atomic.Int64

	mu                    sync.Mutex
	acknowledged, refused []string
	slowest               time.Duration
}

func (l *load) run(ctx context.Context, worker int) {
	value := make([]byte, 0, 32) // used again at once, so the race detector sees any late reader
	for i := 0; i < 5000 && ctx.Err() == nil; i++ {
		key := fmt.Sprint(worker, ":", i)
		value = append(value[:0], key...)
		start := time.Now()
		err := l.call(context.Background(), (worker+i)%5, key, value)
		clear(value)
		l.mu.Lock()
		l.slowest = max(l.slowest, time.Since(start))
		switch {
		case err == nil:
			l.written.Add(1)
			l.acknowledged = append(l.acknowledged, key)
		case errors.Is(err, command.ErrRejected), errors.Is(err, breaker.ErrOpen):
			l.refused = append(l.refused, key)
		}
		l.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
	}
}

func (l *load) call(ctx context.Context, way int, key string, value []byte) error {
	var set *redis.StatusCmd
	queue := func(p redis.Pipeliner) error { set = p.Set(ctx, key, value, 0); return nil }
	switch way {
	case 0:
		set = l.client.Set(ctx, key, value, 0)
	case 1:
		_, _ = l.client.Pipelined(ctx, queue)
	case 2:
		_, _ = l.client.TxPipelined(ctx, queue)
	case 3:
		return l.client.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, queue)
			return err
		}, watched)
	default:
		if l.client.Get(ctx, key).Val() == "fallback" {
			l.fallbacks.Add(1)
		}
		return redis.Nil
	}
	set.SetVal("") // likewise
	return set.Err()
}

func fallback(_ context.Context, cmd redis.Cmder, cause error) error {
	if get, ok := cmd.(*redis.StringCmd); ok {
		get.SetVal("fallback")
		return nil
	}
	return cause
}

func TestOutagesUnderLoad(t *testing.T) {
	for name, outage := range map[string]struct{ begin, end func(*server.Process) }{
		"kill":   {(*server.Process).Kill, (*server.Process).Restart},
		"freeze": {(*server.Process).Freeze, (*server.Process).Thaw},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv, reg := server.StartRedis(t, "--appendonly", "yes", "--appendfsync", "no"), command.NewRegistry()
			l := &load{client: connect(t, srv.Addr, hystrixredis.NewHook(reg, "cache", hystrixredis.Fallback(fallback)))}
			ctx, stop := context.WithCancel(t.Context())
			var workers sync.WaitGroup
			t.Cleanup(workers.Wait)
			for worker := range 30 {
				workers.Go(func() { l.run(ctx, worker) })
			}
			await(t, "writes", func() bool { return l.written.Load() > 200 })

			outage.begin(srv.Process)
			await(t, "an open circuit", func() bool { return state(reg).State == breaker.Open })
			before := l.fallbacks.Load()
			await(t, "fallbacks", func() bool { return l.fallbacks.Load() > before+300 })
			outage.end(srv.Process)
			await(t, "a closed circuit", func() bool { return state(reg).State == breaker.Closed })
			before = l.written.Load()
			await(t, "writes again", func() bool { return l.written.Load() > before+200 })
			stop()
			workers.Wait()

			t.Logf("%d written, %d refused, %d fallbacks; the slowest call took %v", len(l.acknowledged), len(l.refused), l.fallbacks.Load(), l.slowest)
			assert.Less(t, l.slowest, onTime)
			assertNothingLeaked(t, reg, l.client, srv.Addr)
			assertReportsWereTrue(t, l, connect(t, srv.Addr))
		})
	}
}

func assertNothingLeaked(t *testing.T, reg *command.Registry, client *redis.Client, addr string) {
	await(t, "free slots", func() bool { s := state(reg); return s.Running == 0 && s.Slots.InUse == 0 })
	observer := connect(t, addr)
	await(t, "each of the server's connections idle in a pool", func() bool {
		pool := client.PoolStats()
		idle := pool.IdleConns + pool.PipelineStats.IdleConns
		return pool.TotalConns+pool.PipelineStats.TotalConns == idle &&
			strings.Count(observer.ClientList(t.Context()).Val(), "\n") == int(idle+observer.PoolStats().TotalConns)
	})
	// Each WATCH included this key, and a change flags the connections that still watch it as "d".
	require.NoError(t, observer.Incr(t.Context(), watched).Err())
	assert.NotRegexp(t, `flags=\w*[dx]`, observer.ClientList(t.Context()).Val())
}

func assertReportsWereTrue(t *testing.T, l *load, observer *redis.Client) {
	require.NotEmpty(t, l.refused)
	applied, err := observer.Exists(t.Context(), l.refused...).Result()
	require.NoError(t, err)
	assert.Zero(t, applied, "writes that were reported as refused")
	values, err := observer.MGet(t.Context(), l.acknowledged...).Result()
	require.NoError(t, err)
	for i, value := range values {
		require.Equal(t, l.acknowledged[i], value)
	}
}
