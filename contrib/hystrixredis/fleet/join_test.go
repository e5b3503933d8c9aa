package fleet

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMemberFollowsChangesAndOutlastsAnOutage(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	n := r.join("one")
	n.await(map[string]string{forceOpen: "true"})

	r.redis.SetError("ERR out of order")
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, n.logged.count("out of reach")) })
	r.redis.FlushAll()
	r.redis.SetError("")
	eventually(t, func(c *assert.CollectT) { assert.True(c, r.redis.Exists(settingsKey)) })
	r.set(timeout, "250")
	n.await(map[string]string{forceOpen: "true", timeout: "250"})
	assert.Equal(t, 1, n.logged.count("out of reach"))
	assert.Equal(t, 1, n.logged.count("in reach again"))
}

func TestAnExpiryReachesTheHistory(t *testing.T) {
	r := newRig(t)
	r.redis.SetTime(time.Now()) // so it is the instance that ends it
	r.apply("ann", Edit{Property: forceOpen, Value: "true", For: 100 * time.Millisecond})
	r.join("one")
	eventually(t, func(c *assert.CollectT) {
		history, _ := r.History(t.Context())
		assert.True(c, len(history) == 2 && history[1].Expired && history[1].Unset)
	})
}

func TestAnEditWaitsForWhatIsWrittenBack(t *testing.T) {
	for name, lose := range map[string]func(r *rig, rollBack func()){
		"after a flush":                           func(r *rig, _ func()) { r.redis.FlushAll() },
		"after a rollback":                        func(r *rig, rollBack func()) { rollBack(); r.redis.FastForward(longestGap) },
		"after an eviction of the settings alone": func(r *rig, _ func()) { r.redis.Del(settingsKey) },
		"after the settings got the wrong type": func(r *rig, _ func()) {
			require.NoError(r.t, r.client.Set(r.t.Context(), settingsKey, "junk", 0).Err())
		},
		"after a rollback, though an instance has reported since": func(r *rig, rollBack func()) {
			rollBack()
			r.redis.FastForward(longestGap)
			require.NoError(r.t, r.store.publish(r.t.Context(), "newcomer", nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.redis.SetTime(time.Now())
			r.set(timeout, "250")
			rollBack := r.backUp()
			r.set(forceOpen, "true")
			n := r.node()
			lose(r, rollBack)

			client := redis.NewClient(&redis.Options{Addr: r.redis.Addr()})
			defer func() { _ = client.Close() }()
			last := time.Now()
			client.AddHook(hook(func(_ redis.Cmder, send func()) {
				if time.Since(last) >= pollInterval { // only a pause gives the instance its turn
					n.sync()
				}
				send()
				last = time.Now()
			}))
			s, _ := Open(client, "shop")
			_, err := s.Apply(t.Context(), "bob", Edit{Property: forceOpen, Value: "false"})
			assert.ErrorContains(t, err, `by "ann"`)
		})
	}
}

func TestAnEditDoesNotWaitWhileInstancesReport(t *testing.T) {
	r, now := newRig(t), time.Now()
	r.redis.FlushAll() // nor does a service's first edit ever
	for range 3 {
		r.redis.SetTime(now)
		require.NoError(t, r.store.publish(t.Context(), "one", nil))
		now = now.Add(publishInterval)
		r.redis.FastForward(publishInterval)
	}
	steady, err := r.store.steadyFor(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2*publishInterval, steady)

	for _, spoil := range []func(){
		func() { r.redis.SetTime(now.Add(-time.Hour)) },
		func() { _ = r.redis.Set(steadyKey, "junk") },
		func() { _ = r.redis.Set(steadyKey, "nan") },
		func() { r.redis.Del(steadyKey); r.redis.HSet(steadyKey, "wrong", "type") },
	} {
		spoil()
		require.NoError(t, r.store.publish(t.Context(), "one", nil))
		steady, err = r.store.steadyFor(t.Context())
		require.NoError(t, err)
		assert.Zero(t, steady)
	}
}

// A hook is given each command, and a function that sends it.
type hook func(cmd redis.Cmder, send func())

func (hook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		h(cmd, func() { cmd.SetErr(next(ctx, cmd)) })
		return cmd.Err()
	}
}

func afterEach(f func(redis.Cmder)) hook {
	return func(cmd redis.Cmder, send func()) { send(); f(cmd) }
}

// A frozenClient ignores contexts, as go-redis does by default while it reads.
type frozenClient struct{ redis.UniversalClient }

func (frozenClient) EvalSha(ctx context.Context, _ string, _ []string, _ ...any) *redis.Cmd {
	time.Sleep(time.Minute)
	cmd := redis.NewCmd(ctx)
	cmd.SetErr(errors.New("i/o timeout"))
	return cmd
}

func TestAFrozenRedisHoldsUpJoinAndLeaveForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, logged := time.Now(), new(logBuffer)
		m, err := Join(t.Context(), newRegistry(), frozenClient{}, "shop", logTo(logged))
		require.NoError(t, err)
		assert.Equal(t, time.Second, time.Since(began))

		time.Sleep(time.Hour)
		assert.Equal(t, 2, logged.count("WARN"), "one for the properties, and one for the snapshot")
		began = time.Now()
		m.Leave()
		assert.Equal(t, time.Second, time.Since(began))
		<-m.done
	})
}

func TestTheFleetRanksByWhenJoinWasCalledAndNotByWhenRedisAnswered(t *testing.T) {
	n := newNode(t)
	require.NoError(t, n.reg.Load("later", map[string]string{timeout: "1"}))
	n.replica.merge(storedAt(time.Now(), 1, Change{Property: timeout, Value: "2"}, Change{Property: retries, Value: "3"}))
	assert.Equal(t, map[string]string{retries: "3"}, n.values())
}

func TestJoinRefusesBadArguments(t *testing.T) {
	_, err := Join(t.Context(), nil, frozenClient{}, "shop")
	assert.ErrorContains(t, err, "the registry is nil")
	_, err = Join(t.Context(), newRegistry(), nil, "shop")
	assert.ErrorContains(t, err, "the Redis client is nil")
	_, err = Join(t.Context(), newRegistry(), frozenClient{}, "shop", Name(""))
	assert.ErrorContains(t, err, "the instance's name")
}

func TestAnInstanceIsListedUntilItLeavesOrItsContextEnds(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	unnamed, err := Join(ctx, newRegistry(), r.client, "shop")
	require.NoError(t, err)
	named := r.join("~named")
	eventually(t, func(c *assert.CollectT) { assert.Regexp(c, `^\[.+:\d+ ~named\]$`, fmt.Sprint(r.names())) })

	cancel()
	<-unnamed.done
	named.Leave()
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, r.names()) })
}

func TestErrorsArePublishedOnlyIfAsked(t *testing.T) {
	n := newNode(t)
	n.name = "one"
	_, _ = definePay(n.reg).Execute(t.Context(), errors.New("no card for ann@example.com"))
	assert.NotContains(t, string(n.report(nil).encode()), "example.com")
	PublishErrors()(n.Member)
	published, err := decodeReport(n.report(nil).encode())
	require.NoError(t, err)
	assert.EqualError(t, published.snapshot.Commands[0].LastFailure, "no card for ann@example.com")
}

func TestAnExpiryOfAMemberThatLeftUndoesNothingOfTheNext(t *testing.T) {
	r := newRig(t)
	r.apply("ann", Edit{Property: timeout, Value: "5", For: time.Hour})
	r.set(retries, "1")
	left, forced := r.node(), map[string]string{forceOpen: "true"}
	r.unset(timeout)
	r.unset(retries)
	r.apply("bob", Edit{Property: forceOpen, Value: "true"})
	r.rejoin(left, forced)

	left.expire(timeout)
	assert.Equal(t, forced, left.values())
}

func TestARenewalOutlastsAnExpiryOfAMemberThatLeftThoughRedisIsAway(t *testing.T) {
	r := newRig(t)
	first := r.apply("ann", Edit{Property: forceOpen, Value: "true", For: time.Hour})
	left, forced := r.node(), map[string]string{forceOpen: "true"}
	r.apply("bob", Edit{Property: forceOpen, Value: "true", Replaces: first.ID})
	r.rejoin(left, forced)

	left.expire(forceOpen)
	left.await(forced)
}

func TestAMemberThatLeftStillEndsAChangeWhileAnotherIsOverridden(t *testing.T) {
	r := newRig(t)
	r.apply("ann", Edit{Property: forceOpen, Value: "true", For: time.Hour})
	r.set(timeout, "2s")
	r.set(retries, "1")
	left := r.node()
	require.NoError(t, left.reg.Set(retries, "2"))
	left.expire(forceOpen)
	assert.Equal(t, map[string]string{timeout: "2000"}, left.values())
}

// expire brings forward the alarm for a property.
func (n *node) expire(property string) {
	n.replica.update(func(*logLines) {
		n.replica.latest[property] = held{record: n.replica.latest[property].record, deadline: time.Now()}
	})
}

// rejoin joins n's registry anew, and makes Redis fail once the new member has loaded a change by bob.
func (r *rig) rejoin(n *node, want map[string]string) {
	m, err := Join(r.t.Context(), n.reg, r.client, "shop", logTo(n.logged))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { m.Leave(); <-m.done })
	eventually(r.t, func(c *assert.CollectT) { assert.Equal(c, 1, n.logged.count("author=bob")) })
	n.await(want)
	r.redis.SetError("ERR out of order")
	eventually(r.t, func(c *assert.CollectT) { assert.Equal(c, 1, n.logged.count("properties are out of reach")) })
}

func TestJoiningAgainDropsNothingUntilRedisHasSettings(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	left, forced := r.node(), map[string]string{forceOpen: "true"}
	r.redis.SetError("ERR out of order")
	m, err := Join(t.Context(), left.reg, r.client, "shop", logTo(left.logged))
	require.NoError(t, err)
	defer func() { m.Leave(); <-m.done }()
	assert.Equal(t, forced, left.values(), "while Redis is away")

	r.flush()
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, left.logged.count("properties are out of reach")) })
	r.redis.SetError("")
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, left.logged.count("properties are in reach again")) })
	assert.Equal(t, forced, left.values(), "while it is empty")

	r.unset(forceOpen)
	left.await(map[string]string{})
}

func TestAnEditWhoseReplyIsLostSaysThatItMayHaveBeenMade(t *testing.T) {
	r := newRig(t)
	r.client.AddHook(afterEach(func(cmd redis.Cmder) {
		if r.redis.HGet(settingsKey, forceOpen) != "" {
			cmd.SetErr(errors.New("i/o timeout"))
		}
	}))
	_, err := r.Apply(t.Context(), "ann", Edit{Property: forceOpen, Value: "true"})
	assert.ErrorContains(t, err, "may have been made")
}
