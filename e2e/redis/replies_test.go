package redis_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

func TestARealServersRefusalsAreFailures(t *testing.T) {
	t.Parallel()
	for reply, causes := range map[string][][]any{
		"OOM":                   {{"config", "set", "maxmemory", 1}},
		"NOREPLICAS":            {{"config", "set", "min-replicas-to-write", 1}},
		"max number of clients": {{"config", "set", "maxclients", 1}},
		"MASTERDOWN":            {{"config", "set", "replica-serve-stale-data", "no", "replica-read-only", "no"}, {"replicaof", "127.0.0.1", server.FreePort(t)}},
	} {
		srv, reg := server.StartRedis(t), command.NewRegistry()
		admin := connect(t, srv.Addr)
		for _, cause := range causes {
			require.NoError(t, admin.Do(t.Context(), cause...).Err())
		}
		err := connect(t, srv.Addr, hystrixredis.NewHook(reg, "cache")).Set(t.Context(), "k", 1, 0).Err()
		if reply != "max number of clients" { // or the reset that follows it
			assert.ErrorContains(t, err, reply)
		}
		assert.Equal(t, breaker.Health{Calls: 1, Errors: 1, ErrorsInARow: 1}, state(reg).Health, reply)
		srv.Kill()
	}
}

func TestBlockingCommandsOutlastTheTimeout(t *testing.T) {
	t.Parallel()
	reg, ctx := command.NewRegistry(), t.Context()
	client := connect(t, server.StartRedis(t).Addr, hystrixredis.NewHook(reg, "cache"))
	assert.Equal(t, redis.Nil, client.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "$"}, Block: 1200 * time.Millisecond}).Err())
	assert.Equal(t, redis.Nil, client.Do(ctx, "BLPOP", "l", 1.2).Err())
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error { p.Incr(ctx, "n"); return p.Do(ctx, "wait", 1, 1200).Err() })
	assert.NoError(t, err)
	assert.Zero(t, state(reg).Total.Calls)
}

// startCluster returns two masters, with half of the slots each.
func startCluster(t *testing.T) (nodes [2]*server.Redis) {
	bus := [2]string{server.FreePort(t), server.FreePort(t)}
	for i := range nodes {
		nodes[i] = server.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus[i])
		admin := connect(t, nodes[i].Addr)
		require.NoError(t, admin.ClusterAddSlotsRange(t.Context(), i*8192, i*8192+8191).Err())
		if host, port, _ := net.SplitHostPort(nodes[0].Addr); i > 0 {
			require.NoError(t, admin.Do(t.Context(), "cluster", "meet", host, port, bus[0]).Err())
		}
	}
	for _, node := range nodes {
		admin := connect(t, node.Addr)
		await(t, "a cluster", func() bool { return strings.Contains(admin.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return nodes
}

func TestCluster(t *testing.T) {
	t.Parallel()
	nodes, ctx := startCluster(t), t.Context()
	fill := func(client *redis.ClusterClient) {
		cmds, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range 100 {
				p.Set(ctx, fmt.Sprint(i), i, 0)
			}
			return nil
		})
		require.NoError(t, err)
		for _, cmd := range cmds {
			require.Equal(t, "OK", cmd.(*redis.StatusCmd).Val())
		}
	}

	// Hooks on the nodes, of a client whose map of slots is wrong, so that half of the keys are redirected.
	reg := command.NewRegistry()
	misled := redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
		return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: nodes[0].Addr}}}}, nil
	}})
	defer func() { _ = misled.Close() }()
	misled.OnNewNode(func(node *redis.Client) { node.AddHook(hystrixredis.NewHook(reg, "nodes")) })
	fill(misled)
	assert.Zero(t, state(reg).Health.Errors)

	reg = command.NewRegistry()
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}})
	defer func() { _ = client.Close() }()
	client.AddHook(hystrixredis.NewHook(reg, "cluster"))
	fill(client)
	assert.EqualValues(t, 100, client.DBSize(ctx).Val())
	assert.EqualValues(t, 2, state(reg).Total.Calls)
	keys := map[string]bool{}
	for key := range client.Scan(ctx, 0, "", 7).Iterator().Vals(ctx) {
		keys[key] = true
	}
	assert.Len(t, keys, 100, "from both nodes")

	nodes[1].Freeze()
	defer nodes[1].Thaw()
	start := time.Now()
	assert.ErrorIs(t, client.Get(ctx, "a").Err(), command.ErrTimeout) // slot 15495
	assert.Less(t, time.Since(start), onTime)
	assert.Equal(t, redis.Nil, client.Get(ctx, "b").Err()) // slot 3300
}
