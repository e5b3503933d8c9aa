package fleet

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func TestACircuitOnTheFleetsOwnClientCanBeReleased(t *testing.T) {
	r, reg := newRig(t), newRegistry()
	client := redis.NewClient(&redis.Options{Addr: r.redis.Addr()})
	defer func() { _ = client.Close() }()
	client.AddHook(hystrixredis.NewHook(reg, "Pay"))
	m, err := Join(t.Context(), reg, client, "shop", logTo(new(logBuffer)))
	require.NoError(t, err)
	defer func() { m.Leave(); <-m.done }()

	n := &node{t: t, Member: m}
	r.set(forceOpen, "true")
	n.await(map[string]string{forceOpen: "true"})
	r.unset(forceOpen)
	n.await(map[string]string{})
}
