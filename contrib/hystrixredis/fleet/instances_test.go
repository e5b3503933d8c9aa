package fleet

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func (r *rig) names() []string {
	instances, _ := r.Instances(r.t.Context())
	return namesOf(instances)
}

func namesOf(instances []Instance) (names []string) {
	for _, in := range instances {
		names = append(names, in.Name)
	}
	return names
}

func (r *rig) publish(id, name string, started int64, skipped ...skip) {
	report := report{name, time.Unix(started, 0), skipped, metrics.Snapshot{Time: time.Unix(started, 0)}}
	require.NoError(r.t, r.store.publish(r.t.Context(), id, report.encode()))
}

func TestAnInstanceGoesSilentAndIsDroppedByRedissClock(t *testing.T) {
	r := newRig(t)
	now := time.Now().Add(-24 * time.Hour)
	r.redis.SetTime(now)
	r.publish("a", "quiet", 1)
	r.redis.SetTime(now.Add(silentAfter + time.Second))
	r.publish("b", "busy", 1)

	instances, err := r.Instances(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"busy", "quiet"}, namesOf(instances))
	assert.True(t, instances[1].Silent)
	assert.GreaterOrEqual(t, instances[1].Age-instances[0].Age, silentAfter)

	r.redis.SetTime(now.Add(droppedAfter))
	r.publish("b", "busy", 1)
	assert.Equal(t, []string{"busy"}, r.names())
	listed, _ := r.redis.ZMembers("hystrix:{shop}:instances")
	assert.Equal(t, []string{"b"}, listed)
	r.redis.FastForward(droppedAfter)
	assert.Equal(t, []string{settingsKey}, r.redis.Keys())
}

func TestAnInstanceThatDiedBeforeRedissClockWentBackIsNotTakenForLive(t *testing.T) {
	r, now := newRig(t), time.Now()
	r.redis.SetTime(now)
	r.publish("a", "dead", 1)
	known := newRoster(r.Service)
	require.NoError(t, known.refresh(t.Context()))
	heard := known.entries["a"].heard

	r.redis.SetTime(now.Add(-time.Hour))
	r.publish("b", "live", 1)
	assert.Equal(t, []string{"live"}, r.names())
	require.NoError(t, known.refresh(t.Context()))
	assert.Equal(t, heard, known.entries["a"].heard, "so the page shows it as silent, and then drops it")
}

func TestAWatcherKeepsAnInstanceThroughAFlushButNotOneThatLeft(t *testing.T) {
	r := newRig(t)
	known := newRoster(r.Service)
	refresh := func() []string {
		require.NoError(t, known.refresh(t.Context()))
		return namesOf(known.list(time.Now()))
	}
	r.publish("a", "stays", 1)
	r.publish("b", "leaves", 1)
	refresh()
	r.flush()
	assert.Equal(t, []string{"leaves", "stays"}, refresh())

	r.redis.SetTime(time.Now().Add(-time.Hour)) // the new Redis's clock is behind
	require.NoError(t, r.store.publish(t.Context(), "b", []byte{}))
	assert.Equal(t, []string{"stays"}, refresh())
	assert.True(t, known.list(time.Now().Add(silentAfter))[0].Silent)
	assert.Empty(t, known.list(time.Now().Add(droppedAfter)))
}

// A slowClient has 100 instances to list, and takes three seconds over each batch.
type slowClient struct{ redis.UniversalClient }

func (slowClient) EvalSha(context.Context, string, []string, ...any) *redis.Cmd {
	var reply []any
	for i := range 100 {
		reply = append(reply, strconv.Itoa(i), "1")
	}
	return redis.NewCmdResult(append(reply, "1"), nil)
}

func (slowClient) MGet(ctx context.Context, keys ...string) *redis.SliceCmd {
	time.Sleep(3 * time.Second)
	var values []any
	for _, key := range keys {
		values = append(values, string((&report{name: key, snapshot: metrics.Snapshot{Time: time.Now()}}).encode()))
	}
	return redis.NewSliceResult(values, ctx.Err())
}

func TestAReaderThatCantKeepUpStillGetsEveryInstance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := Open(slowClient{}, "shop")
		known := newRoster(s)
		go func() { assert.NoError(t, known.refresh(t.Context())) }()
		time.Sleep(4 * time.Second)
		assert.Len(t, known.list(time.Now()), 50)
		time.Sleep(4 * time.Second)
		assert.Len(t, known.list(time.Now()), 100)
	})
}

func TestInstancesOfOneNameAreAllListed(t *testing.T) {
	r := newRig(t)
	r.publish("old", "web", 1)
	r.publish("new", "web", 2)
	assert.Equal(t, []string{"web", "web#old"}, r.names())
}

func TestABadSnapshotIsReportedOnceAndSkipped(t *testing.T) {
	r := newRig(t)
	r.publish("a", "good", 1)
	require.NoError(t, r.store.publish(t.Context(), "b", []byte("\x01garbage")))
	require.NoError(t, r.store.publish(t.Context(), "c", []byte("\x02")))
	r.publish("d", "evicted", 1)
	r.redis.Del(r.store.reportKey("d"))
	assert.Equal(t, []string{"good"}, r.names())
	assert.Equal(t, []string{"good"}, r.names())
	assert.Equal(t, 1, r.logged.count("malformed"))
	assert.Equal(t, 1, r.logged.count("it is in format 2"))
}

// watch returns a watcher that has read Redis, and reads again when it is told to.
func (r *rig) watch() *watch {
	w := &watch{service: r.Service, roster: newRoster(r.Service), author: func(*http.Request) string { return "page" }}
	require.NoError(r.t, w.refresh(r.t.Context()))
	return w
}

func TestThePageIsToldOfSkippedPropertiesAndOfAnOutage(t *testing.T) {
	r := newRig(t)
	c := r.apply("ann", Edit{Property: timeout, Value: "5", For: time.Hour})
	r.publish("a", "old", 1, skip{timeout, "unknown property"})
	r.publish("b", "new", 1)
	w := r.watch()
	want := []dashboard.Property{{Name: timeout, Value: "5", Author: "ann", Time: c.Time, Expires: c.Expires, Note: "no effect on 1 of 2: unknown property"}}

	r.redis.SetError("ERR out of order")
	require.Error(t, w.refresh(t.Context()))
	instances, err := w.Instances()
	assert.ErrorContains(t, err, "out of order")
	assert.Len(t, instances, 2)
	properties, _ := w.Properties()
	assert.Equal(t, want, properties)

	w.err, w.roster.answered = nil, time.Now().Add(-2*lateAfter)
	_, err = w.Instances()
	assert.ErrorContains(t, err, "not answering")
}

func TestAChangeFromThePageReplacesOnlyWhatThePageShowed(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "false")
	w, request := r.watch(), httptest.NewRequest(http.MethodPost, "/", nil)
	_, shown := w.Properties()
	force := dashboard.Change{Set: map[string]string{forceOpen: "true"}, For: time.Hour, Revision: shown}

	r.set(retries, "1") // another property is no conflict
	require.NoError(t, w.Change(request, force))
	assert.Equal(t, map[string]string{forceOpen: "true", retries: "1"}, r.values())

	r.apply("page", Edit{Property: timeout, Value: "1"})
	for _, property := range []string{forceOpen, timeout} {
		_, conflict := errors.AsType[*ConflictError](w.Change(request, dashboard.Change{Unset: []string{property}, Revision: shown}))
		assert.True(t, conflict, "another tab changed %s, under the same author", property)
	}
	assert.ErrorContains(t, w.Change(request, dashboard.Change{Unset: []string{forceOpen}, Revision: "another server's"}), "out of date")

	_, shown = w.Properties()
	require.NoError(t, w.Change(request, dashboard.Change{Unset: []string{forceOpen, retries}, Revision: shown}))
	assert.Equal(t, map[string]string{timeout: "1"}, r.values())
}

func TestWatchFollowsTheFleetAndWritesNothing(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w := r.Watch(ctx, nil)
	before := r.redis.Dump()
	assert.Error(t, w.Change(httptest.NewRequest(http.MethodPost, "/", nil), dashboard.Change{Unset: []string{forceOpen}}))
	assert.Equal(t, before, r.redis.Dump())
	r.publish("a", "one", 1)
	eventually(t, func(c *assert.CollectT) {
		instances, err := w.Instances()
		assert.NoError(c, err)
		assert.Len(c, instances, 1)
	})
}
