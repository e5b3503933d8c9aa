package fleet

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/scheduler"
)

// testdata/v1 is what the first release stored. Every later one must read it, so never write it anew.

var sampleTime = time.Date(2030, 1, 1, 0, 30, 0, 0, time.UTC)

func TestVersion1OfTheSettingsIsRead(t *testing.T) {
	r := newRig(t)
	r.redis.SetTime(sampleTime)
	sample, err := os.ReadFile("testdata/v1/changes.jsonl")
	require.NoError(t, err)
	for i, text := range strings.Split(strings.TrimSpace(string(sample)), "\n") {
		r.plant([]string{timeout, forceOpen}[i/2], text)
		require.NoError(t, r.client.ZAdd(t.Context(), historyKey, redis.Z{Score: float64(i), Member: text}).Err())
	}

	assert.Equal(t, map[string]string{timeout: "2000"}, r.node().values())
	minute := func(n time.Duration) time.Time { return sampleTime.Add((n - 30) * time.Minute) }
	history, err := r.History(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []Change{
		{ID: "aaaaaaaaaa", Property: timeout, Value: "500", Author: "ann", Time: minute(0)},
		{ID: "bbbbbbbbbb", Property: timeout, Value: "2s", Author: "bob", Time: minute(1), Expires: minute(61), Was: &Value{"500", "ann"}, Then: &Value{"500", "ann"}},
		{ID: "cccccccccc", Property: forceOpen, Value: "true", Author: "bob", Time: minute(2), Expires: minute(3)},
		{ID: "cccccccccc-end", Property: forceOpen, Unset: true, Author: "bob", Time: minute(3), Was: &Value{"true", "bob"}, Expired: true},
	}, history)

	// Releases side by side must derive the same expiry.
	forced, _ := parseRecord(strings.Split(string(sample), "\n")[2])
	assert.Equal(t, r.redis.HGet(settingsKey, forceOpen), forced.expiry().text)
}

func TestVersion1OfASnapshotIsRead(t *testing.T) {
	r := newRig(t)
	r.redis.SetTime(sampleTime)
	sample, err := os.ReadFile("testdata/v1/instance.bin")
	require.NoError(t, err)
	require.NoError(t, r.redis.Set("hystrix:{shop}:instance:A", string(sample)))
	_, err = r.redis.ZAdd("hystrix:{shop}:instances", float64(sampleTime.UnixMicro()), "A")
	require.NoError(t, err)

	instances, err := r.Instances(t.Context())
	require.NoError(t, err)
	require.Len(t, instances, 1)
	assert.Equal(t, "web-1", instances[0].Name)
	assert.Equal(t, time.UnixMilli(1000), instances[0].Started)
	assert.Equal(t, map[string]string{unknown: "unknown property"}, instances[0].Skipped)
	assert.Equal(t, sampleSnapshot(), instances[0].Snapshot)
}

// sampleSnapshot has a value in each column of version 1.
func sampleSnapshot() metrics.Snapshot {
	counts := func(n int64) (c metrics.Counts) {
		c.Calls, c.Unanswered = n, n+1
		for i, o := range []command.Outcome{
			command.OutcomeSuccess, command.OutcomeFailure, command.OutcomeTimeout, command.OutcomeRejected,
			command.OutcomeShortCircuited, command.OutcomeBadRequest, command.OutcomeCancelled,
		} {
			c.Outcomes[o] = n + 10 + int64(i)
		}
		for i, e := range []command.Event{
			command.EventEmit, command.EventSuccess, command.EventFailure, command.EventTimeout, command.EventBadRequest,
			command.EventShortCircuited, command.EventPoolRejected, command.EventSemaphoreRejected, command.EventRateLimited,
			command.EventFallbackEmit, command.EventFallbackSuccess, command.EventFallbackFailure, command.EventFallbackRejection,
			command.EventFallbackMissing, command.EventFromCache, command.EventCancelled, command.EventCollapsed, command.EventRetried,
			command.EventHedged, command.EventBudgetExhausted, command.EventRejected, command.EventFaultInjected,
		} {
			c.Events[e] = n + 20 + int64(i)
		}
		return c
	}
	type bins = []metrics.Bin[time.Duration]
	slots := scheduler.PoolStats{Limit: 1, MaxQueue: -1, InUse: 2, Queued: 3, Adaptive: true, Ceiling: 4, Reason: scheduler.LimitIdle, MovedAt: time.UnixMilli(5)}
	return metrics.Snapshot{
		Time: time.UnixMilli(2000),
		Commands: []metrics.Command{{Name: "Idle", Group: "Shop", InstanceOf: "shop"}, {
			Name: "Pay", Group: "Shop", Pool: "Pay", Serial: 6, KeyOf: "Payments", Slots: slots, State: breaker.HalfOpen,
			Settings: metrics.Settings{
				Semaphore: true, Timeout: command.Forever, Faults: scheduler.Faults{FailPercent: 0.5, DelayPercent: 100, Delay: 7},
				Breaker: breaker.Settings{LastCalls: 25, ForceOpen: true, ForceClosed: true, Disabled: true},
			},
			Health: breaker.Health{Calls: 8, Errors: 9, Unanswered: 10, Slow: 11, Abandoned: 12, ErrorsInARow: 13},
			Window: 10 * time.Second, Recent: counts(100), Total: counts(200), Fading: 1.5,
			LastFailure: errors.New("down"), LastFailureAt: time.UnixMilli(14), Running: 15, PeakRunning: 16,
			RunTime:          distribution{Count: 10, Min: 10, Mean: 30, Max: 50, Bins: bins{{Value: 10, Count: 1}, {Value: 20, Count: 2}, {Value: 40, Count: 3}, {Value: 50, Count: 4}}},
			TotalTime:        distribution{Count: 10, Min: 29, Mean: 30, Max: 31, Bins: bins{{Value: 30, Count: 10}}},
			RunTimeHistogram: metrics.Histogram{Count: 17, Seconds: 2.5},
		}},
		Pools: []metrics.Pool{{Name: "Pay", Serial: 18, PoolStats: slots, PoolUsage: scheduler.PoolUsage{
			Window: time.Second,
			Recent: scheduler.PoolCounts{Started: 19, Rejected: 20, PeakInUse: 21},
			Total:  scheduler.PoolCounts{Started: 22, Rejected: 23, PeakInUse: 24},
		}}},
	}
}
