package quota_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

const key = "hystrix:{shop}:quota:maps"

type fleet []*process

func (f fleet) calls() (calls []call) {
	for _, p := range f {
		calls = append(calls, p.calls()...)
	}
	return calls
}

// rate returns the calls a second over the last three.
func (f fleet) rate() float64 {
	end := time.Now().Add(-100 * time.Millisecond)
	from, to := end.Add(-3*time.Second).UnixNano(), end.UnixNano()
	return float64(len(slices.DeleteFunc(f.calls(), func(c call) bool { return c.ran < from || c.ran >= to }))) / 3
}

// awaitQuota waits for three seconds, all of them from now on, that are within 5% of the quota.
func (f fleet) awaitQuota(t *testing.T, when string) {
	t.Helper()
	began := time.Now()
	time.Sleep(3100 * time.Millisecond)
	var rate float64
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		rate = f.rate()
		assert.InEpsilon(t, perSecond, rate, 0.05)
	}, 30*time.Second, 250*time.Millisecond, when)
	t.Logf("%s: %.1f a second, after %.1f s", when, rate, time.Since(began).Seconds())
}

// excess returns the most by which the calls in any span of time were over the rate.
func excess(calls []call) (most float64) {
	slices.SortFunc(calls, func(a, b call) int { return cmp.Compare(a.ran, b.ran) })
	for i, first := range calls {
		n := 0.0
		for _, c := range calls[i:] {
			if c.began >= first.began {
				n++
				most = max(most, n-perSecond*time.Duration(c.ran-first.began).Seconds())
			}
		}
	}
	return most
}

func TestTenProcessesShareAQuota(t *testing.T) {
	srv, ctx := server.StartRedis(t), t.Context()
	admin := redis.NewClient(&redis.Options{Addr: srv.Addr})
	defer func() { _ = admin.Close() }()
	await := func(what string, condition func() bool) {
		t.Helper()
		require.Eventually(t, condition, time.Minute, 100*time.Millisecond, what)
	}
	listed := func(processes int64) func() bool {
		return func() bool { return admin.HLen(ctx, key).Val() == processes+1 }
	}
	var f fleet
	for range 10 {
		f = append(f, start(t, srv.Addr, 25))
	}
	await("a call from each", func() bool { return !slices.ContainsFunc(f, func(p *process) bool { return p.calls() == nil }) })
	f.awaitQuota(t, "even demand")

	srv.Freeze()
	f = append(f, start(t, srv.Addr, 25))
	f.awaitQuota(t, "Redis frozen")
	srv.Kill()
	f.awaitQuota(t, "Redis dead")
	assert.Empty(t, f[10].calls(), "it has no share")
	srv.Restart()
	await("the newcomer's share", func() bool { return f[10].calls() != nil })

	require.NoError(t, admin.HSet(ctx, key, "stray", "not a record").Err())
	f[0].Kill()
	f[1].Freeze()
	f[2].demand(leave)
	await("the three gone", listed(8))
	f[1].demand(200)
	f[1].Thaw()
	for _, p := range f[3:] {
		p.demand(0.5)
	}
	f.awaitQuota(t, "one has nearly all")
	assert.Greater(t, f[1:2].rate(), 0.8*perSecond)

	require.NoError(t, admin.FlushAll(ctx).Err())
	f = append(f, start(t, srv.Addr, 200))
	await("the newcomer's share", func() bool { return f[11].calls() != nil })

	calls := f.calls()
	most := excess(calls)
	t.Logf("%d calls, over the rate by %.1f at most", len(calls), most)
	assert.LessOrEqual(t, most, float64(burst))
}

func TestAStrictQuotaHoldsWhenOnlySomeLoseRedis(t *testing.T) {
	srv := server.StartRedis(t)
	admin := redis.NewClient(&redis.Options{Addr: srv.Addr})
	defer func() { _ = admin.Close() }()
	admit := func() {
		require.NoError(t, admin.Do(t.Context(), "ACL", "SETUSER", "far", "on", ">word", "~*", "+@all").Err())
	}
	admit()
	var f fleet
	for _, user := range slices.Repeat([]string{"far:word@", ""}, 5) {
		f = append(f, start(t, user+srv.Addr, 25, "QUOTA_TEST_STRICT=1"))
	}
	allCall := func() bool {
		return !slices.ContainsFunc(f, func(p *process) bool { return fleet{p}.rate() == 0 })
	}
	require.Eventually(t, allCall, time.Minute, 100*time.Millisecond)

	require.NoError(t, admin.Do(t.Context(), "ACL", "DELUSER", "far").Err()) // which closes their connections too
	require.Eventually(t, func() bool { return admin.HLen(t.Context(), key).Val() == 5+1 }, time.Minute, 100*time.Millisecond)
	f.awaitQuota(t, "half are cut off")
	assert.Zero(t, f[:1].rate())

	admit()
	require.Eventually(t, allCall, time.Minute, 100*time.Millisecond)
	assert.LessOrEqual(t, excess(f.calls()), float64(burst))
}
