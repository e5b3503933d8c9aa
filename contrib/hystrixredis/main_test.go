package hystrixredis_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

const name = "cache"

// A rig is a client with the hook, and a server whose replies can be held back.
type rig struct {
	*redis.Client
	t      testing.TB
	reg    *command.Registry
	server *miniredis.Miniredis
	hook   redis.Hook
	thawed atomic.Pointer[chan struct{}] // nil unless frozen
}

// newRig gives calls a minute, so that a busy machine times none out. See freeze.
func newRig(t testing.TB, options ...hystrixredis.Option) *rig {
	r := &rig{t: t, reg: command.NewRegistry(command.Timeout(time.Minute)), server: miniredis.RunT(t)}
	r.hook = hystrixredis.NewHook(r.reg, name, options...)
	r.Client = r.newClient(&redis.Options{})
	return r
}

// newClient leaves go-redis no timeout of its own, so a caller who is freed was freed by the hook.
func (r *rig) newClient(options *redis.Options) *redis.Client {
	options.Addr, options.Dialer, options.ReadTimeout = r.server.Addr(), r.dial, -1
	return hooked(r, redis.NewClient(options))
}

func hooked[C redis.UniversalClient](r *rig, client C) C {
	client.AddHook(r.hook)
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &freezingConn{Conn: conn, rig: r, closed: make(chan struct{})}, nil
}

// freeze holds back all replies, and shortens the timeout. Once thaw has returned, the
// calls that were left behind have ended.
func (r *rig) freeze() (thaw func()) {
	thawed := make(chan struct{})
	r.thawed.Store(&thawed)
	r.update(command.Timeout(30 * time.Millisecond))
	thaw = sync.OnceFunc(func() {
		r.thawed.Store(nil)
		close(thawed)
		r.update(command.Timeout(time.Minute))
		r.await(func() bool { return r.command().Running == 0 })
	})
	r.t.Cleanup(thaw)
	return thaw
}

type freezingConn struct {
	net.Conn
	rig    *rig
	once   sync.Once
	closed chan struct{}
}

func (c *freezingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if thawed := c.rig.thawed.Load(); thawed != nil {
		select {
		case <-*thawed:
		case <-c.closed:
			return 0, net.ErrClosed
		}
	}
	return n, err
}

func (c *freezingConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (r *rig) update(options ...command.Option) { require.NoError(r.t, r.reg.Update(name, options...)) }

func (r *rig) await(condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, time.Minute, time.Millisecond)
}

func (r *rig) command() metrics.Command { return r.reg.Snapshot().Commands[0] }

func (r *rig) calls() int { return int(r.command().Total.Calls) }

func (r *rig) count(outcome command.Outcome) int { return int(r.command().Total.Outcomes[outcome]) }

// A hookFunc is a hook for commands and pipelines alike.
type hookFunc func(cmds []redis.Cmder, next func() error) error

func (hookFunc) DialHook(next redis.DialHook) redis.DialHook { return next }

func (f hookFunc) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return f([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (f hookFunc) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return f(cmds, func() error { return next(ctx, cmds) })
	}
}
