package fleet

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

const (
	forceOpen = "hystrix.command.Pay.circuitBreaker.forceOpen"
	timeout   = "hystrix.command.Pay.execution.isolation.thread.timeoutInMilliseconds"
	retries   = "hystrix.command.Pay.retry.maxRetries"
	unknown   = "hystrix.command.Pay.teleport.enabled"

	settingsKey = "hystrix:{shop}:settings"
	steadyKey   = "hystrix:{shop}:steady"
	historyKey  = "hystrix:{shop}:history"
)

// A rig is a Redis with the service "shop" on it.
type rig struct {
	t      *testing.T
	redis  *miniredis.Miniredis
	client *redis.Client
	*Service
	logged *logBuffer
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, redis: miniredis.RunT(t), logged: new(logBuffer)}
	r.client = redis.NewClient(&redis.Options{Addr: r.redis.Addr()})
	t.Cleanup(func() { _ = r.client.Close() })
	r.Service = r.open("shop")
	r.skipWait()
	return r
}

func (r *rig) open(service string) *Service {
	s, err := Open(r.client, service)
	require.NoError(r.t, err)
	s.bad = newBadData(r.logged.logger())
	return s
}

// skipWait spares a test the time that Apply gives instances to write back.
func (r *rig) skipWait() {
	require.NoError(r.t, r.redis.Set(steadyKey, "0"))
	r.redis.HSet(settingsKey, revisionField, newID())
}

func (r *rig) flush() {
	r.redis.FlushAll()
	r.skipWait()
}

func (r *rig) apply(author string, e Edit) Change {
	r.t.Helper()
	changes, err := r.Apply(r.t.Context(), author, e)
	require.NoError(r.t, err)
	return changes[0]
}

func (r *rig) set(property, value string) Change {
	r.t.Helper()
	return r.apply("ann", Edit{Property: property, Value: value})
}

func (r *rig) unset(property string) { r.apply("ann", Edit{Property: property, Unset: true}) }

// plant stores a text as another release, or a hand, might.
func (r *rig) plant(field, text string) {
	r.redis.HSet(settingsKey, field, text, revisionField, newID())
}

func (r *rig) values() map[string]string {
	changes, err := r.Properties(r.t.Context())
	require.NoError(r.t, err)
	values := map[string]string{}
	for _, c := range changes {
		values[c.Property] = c.Value
	}
	return values
}

// backUp returns a function that rolls the settings back to what they are now.
func (r *rig) backUp() func() {
	fields := r.client.HGetAll(r.t.Context(), settingsKey).Val()
	return func() {
		r.redis.Del(settingsKey)
		for field, text := range fields {
			r.redis.HSet(settingsKey, field, text)
		}
	}
}

// A node is an instance, with the command Pay.
type node struct {
	t *testing.T
	*Member
	logged *logBuffer
}

func newRegistry() *command.Registry {
	reg := command.NewRegistry()
	definePay(reg)
	return reg
}

// definePay returns a command that fails with the error that it is given.
func definePay(reg *command.Registry) *hystrix.Command[error, int] {
	return hystrix.NewCommand(reg, "Pay", func(_ context.Context, err error) (int, error) { return 0, err })
}

// node returns an instance that talks to Redis only when the test tells it to.
func (r *rig) node() *node {
	n := newNode(r.t)
	n.store = r.store
	r.t.Cleanup(func() {
		n.replica.mu.Lock()
		defer n.replica.mu.Unlock()
		if n.replica.alarm != nil {
			n.replica.alarm.Stop()
		}
	})
	return n.sync()
}

func newNode(t *testing.T) *node {
	reg, logged := newRegistry(), new(logBuffer)
	m := &Member{reg: reg, log: logged.logger(), replica: newReplica(reg, "fleet shop", logged.logger())}
	m.bad = newBadData(m.log)
	return &node{t, m, logged}
}

func (n *node) sync() *node {
	n.t.Helper()
	_, err := n.exchange(n.t.Context())
	require.NoError(n.t, err)
	return n
}

// join returns an instance that runs by itself.
func (r *rig) join(name string, options ...Option) *node {
	logged := new(logBuffer)
	m, err := Join(r.t.Context(), newRegistry(), r.client, "shop", append(options, Name(name), logTo(logged))...)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { m.Leave(); <-m.done })
	return &node{t: r.t, Member: m, logged: logged}
}

func logTo(b *logBuffer) Option { return func(m *Member) { m.log = b.logger() } }

// values returns what the registry has from the fleet.
func (n *node) values() map[string]string {
	values := map[string]string{}
	for _, s := range n.reg.Settings("Pay") {
		if s.Source == "fleet shop" {
			values[s.Property] = s.Value
		}
	}
	return values
}

func (n *node) await(want map[string]string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) { assert.Equal(c, want, n.values()) })
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 10*time.Millisecond)
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
