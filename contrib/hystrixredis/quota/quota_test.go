package quota

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

func newStore() *fakeStore { return &fakeStore{records: map[string]string{}} }

func timedOpen(t *testing.T, store store, config Config, id string) (*Quota, time.Duration) {
	start := time.Now()
	q := open(t.Context(), store, quiet(config), id)
	t.Cleanup(func() { _ = q.Close() })
	return q, time.Since(start)
}

func TestOpenWaitsForATurnAndCloseGivesTheShareBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, config := newStore(), Config{PerSecond: 100}
		first, took := timedOpen(t, store, config, "a")
		assert.Equal(t, lease+interval, took)
		assert.NoError(t, first.Take(t.Context()))
		second, took := timedOpen(t, store, config, "b")
		assert.LessOrEqual(t, took, time.Second)
		assert.NoError(t, second.Take(t.Context()))

		require.NoError(t, first.Close())
		assert.ErrorIs(t, first.Take(t.Context()), command.ErrRejected)
		time.Sleep(interval)
		synctest.Wait()
		assert.Equal(t, allSlots(), second.share.shared.held)
	})
}

func TestNothingWaitsLongForAFrozenRedis(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		store.random, store.frozen = rand.New(rand.NewPCG(1, 1)), time.Now().Add(time.Minute)
		start := time.Now()
		q, _ := timedOpen(t, store, Config{PerSecond: 100}, "a")
		assert.ErrorIs(t, q.Take(t.Context()), command.ErrRateLimited)
		require.NoError(t, q.Close())
		assert.Equal(t, patience, time.Since(start))
		time.Sleep(2 * time.Minute)
	})
}

func TestCallsMayWaitForTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, _ := timedOpen(t, newStore(), Config{PerSecond: 10, Burst: 2, MaxWait: time.Second}, "a")
		var admitted atomic.Int32
		var callers sync.WaitGroup
		start := time.Now()
		for range 100 {
			callers.Go(func() {
				if q.Take(t.Context()) == nil {
					admitted.Add(1)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(t, 11, admitted.Load())
		assert.LessOrEqual(t, time.Since(start), time.Second)

		hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, q.Take(hurried), command.ErrRateLimited, "in time for a fallback")
		left, leave := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, leave)
		assert.Equal(t, context.Canceled, q.Take(left))
	})
}

func TestARefusalIsARejection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, _ := timedOpen(t, newStore(), Config{PerSecond: 1}, "a")
		reg := command.NewRegistry()
		echo := hystrix.NewCommand(reg, "Echo", func(_ context.Context, in int) (int, error) { return in, nil }).WithOperator(Operator[int, int](q))
		got, err := echo.Execute(t.Context(), 7)
		require.NoError(t, err)
		assert.Equal(t, 7, got)
		_, err = echo.Execute(t.Context(), 7)
		assert.EqualError(t, err, `hystrix: command "Echo" was rejected: rate limited: this process has used its share of the quota "geocoder", of 1 a second`)
		assert.ErrorIs(t, err, command.ErrRateLimited)
		assert.Zero(t, reg.Breaker("Echo").Health().Errors)
	})
}

func TestTheOperatorKeepsTheRulesOfStreams(t *testing.T) {
	for maxWait, traits := range map[time.Duration][]observabletest.Trait{0: nil, time.Second: {observabletest.AttachesLater()}} {
		observabletest.Check(t, func(kit *observabletest.Kit) observable.Observable[int] {
			return observable.Defer(func() observable.Observable[int] {
				m := newMember(quiet(Config{PerSecond: 1, Unshared: 1, MaxWait: maxWait}), nil, "a")
				m.share.cutOff()
				return Operator[int, int](newQuota(m, nil))(0, kit.Input())
			})
		}, traits...)
	}
}

func TestBadDataIsReportedOnceAndSkipped(t *testing.T) {
	good := record{serial: 1, demand: 1, claim: allSlots()}.String()
	for _, bad := range []string{"", "\xff", "2" + good[1:], "1 x" + good[3:], strings.Replace(good, "1.0000", "NaN", 1), strings.Replace(good, "1.0000", "-1", 1), good[:len(good)-4], good + " more"} {
		synctest.Test(t, func(t *testing.T) {
			var logged bytes.Buffer
			store := newStore()
			store.since, store.records["other"] = 1, bad
			q, took := timedOpen(t, store, Config{PerSecond: 100, Logger: slog.New(slog.NewTextHandler(&logged, nil))}, "a")
			assert.Equal(t, interval, took)
			time.Sleep(2 * lease)
			require.NoError(t, q.Close())
			assert.Equal(t, allSlots(), q.share.shared.held)
			assert.Equal(t, 1, strings.Count(logged.String(), "bad data"), bad)
			assert.Empty(t, store.records)
		})
	}
}

func TestAProcessSurvivesDamageToItsOwnRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		q, _ := timedOpen(t, store, Config{PerSecond: 100}, "a")
		store.locked(func() { store.records["a"] = record{serial: math.MaxInt32}.String() })
		time.Sleep(3 * lease)
		require.NoError(t, q.Close())
		assert.Equal(t, allSlots(), q.share.shared.held)
		assert.Empty(t, store.records)
	})
}

func TestTheScriptAgreesWithTheFake(t *testing.T) {
	server, fake, random := miniredis.RunT(t), newStore(), rand.New(rand.NewPCG(1, 1))
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = client.Close() }()
	store, now := redisStore{client, quiet(Config{}).key()}, time.Unix(1_800_000_000, 0)
	someone := func() string { return string(rune('a' + random.IntN(3))) }
	for range 100 {
		now = now.Add(time.Duration(random.IntN(1e6)-1e5) * time.Microsecond)
		server.SetTime(now)
		u := update{someone(), record{serial: 1 + random.Uint64N(9), claim: allSlots().first(random.IntN(9))}, random.Uint64N(3), map[string]string{someone(): fake.records[someone()]}}
		got, err := store.exchange(t.Context(), u)
		require.NoError(t, err)
		require.Equal(t, fake.apply(u, time.Duration(now.UnixNano())), got)
		switch id := someone(); random.IntN(10) {
		case 0:
			server.FlushAll()
			fake.flush()
		case 1:
			server.HSet(store.key, "since", "junk")
			fake.since = 0
		case 2:
			require.NoError(t, store.remove(t.Context(), id))
			delete(fake.records, id)
		}
	}
	_, err := store.exchange(t.Context(), update{id: "a"})
	require.NoError(t, err)
	assert.Equal(t, []string{"hystrix:{shop}:quota:geocoder"}, server.Keys())
	assert.Equal(t, 30*24*time.Hour, server.TTL(store.key))
}

func TestAKeyOfTheWrongTypeIsReportedAndReplaced(t *testing.T) {
	server := miniredis.RunT(t)
	require.NoError(t, server.Set("hystrix:{shop}:quota:geocoder", "text"))
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = client.Close() }()
	store, u := redisStore{client, quiet(Config{}).key()}, update{id: "a", record: record{serial: 1}}
	_, err := store.exchange(t.Context(), u)
	assert.ErrorContains(t, err, "WRONGTYPE")
	v, err := store.exchange(t.Context(), u)
	require.NoError(t, err)
	assert.Equal(t, view{v.now, v.now, map[string]string{"a": u.record.String()}}, v, "as after a flush")
}

// A refusingClient is a Redis that has no AUTH command.
type refusingClient struct{ redis.UniversalClient }

var errNoAuth = errors.New("ERR unknown command 'auth', with args beginning with: 'sesame'")

func (refusingClient) EvalSha(context.Context, string, []string, ...any) *redis.Cmd {
	return redis.NewCmdResult(nil, errNoAuth)
}

func (refusingClient) HDel(context.Context, string, ...string) *redis.IntCmd {
	return redis.NewIntResult(0, errNoAuth)
}

func TestNoErrorQuotesACommandsArguments(t *testing.T) {
	var logged bytes.Buffer
	q, err := Open(t.Context(), refusingClient{}, quiet(Config{PerSecond: 1, Logger: slog.New(slog.NewTextHandler(&logged, nil))}))
	require.NoError(t, err)
	assert.EqualError(t, q.Close(), "ERR unknown command 'auth'")
	assert.Contains(t, logged.String(), "unknown command")
	assert.NotContains(t, logged.String(), "sesame")
}

func TestBadArguments(t *testing.T) {
	client := redis.NewClient(&redis.Options{})
	defer func() { _ = client.Close() }()
	for _, c := range []struct {
		want   string
		config Config
	}{
		{"Service", Config{Name: "b", PerSecond: 1}},
		{"Service", Config{Service: "a}:quota:b", Name: "c", PerSecond: 1}},
		{"Name", Config{Service: "a", Name: strings.Repeat("b", 201), PerSecond: 1}},
		{"PerSecond", Config{Service: "a", Name: "b"}},
		{"PerSecond", Config{Service: "a", Name: "b", PerSecond: math.NaN()}},
		{"Burst must be from 11", Config{Service: "a", Name: "b", PerSecond: 100, Burst: 10}},
		{"Burst must be from 2", Config{Service: "a", Name: "b", PerSecond: 0.1, Burst: 1}},
		{"MaxWait", Config{Service: "a", Name: "b", PerSecond: 1, MaxWait: -1}},
		{"Unshared", Config{Service: "a", Name: "b", PerSecond: 1, Unshared: 2}},
		{"Unshared", Config{Service: "a", Name: "b", PerSecond: 1, Unshared: 1, Strict: true}},
	} {
		_, err := Open(t.Context(), client, c.config)
		assert.ErrorContains(t, err, c.want)
	}
	_, err := Open(t.Context(), nil, Config{})
	assert.ErrorContains(t, err, "client")
}

func BenchmarkTake(b *testing.B) {
	m := newMember(quiet(Config{PerSecond: maxRate, Unshared: maxRate}), nil, "a")
	m.share.cutOff()
	m.share.lastBeat = time.Now().Add(time.Hour)
	q := newQuota(m, nil)
	b.ReportAllocs()
	for b.Loop() {
		_ = q.Take(b.Context())
	}
}
