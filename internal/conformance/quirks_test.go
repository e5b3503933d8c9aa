package conformance

import (
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	quirkSucceeds      = `["ok"] completed [SUCCESS] ran`
	quirkShortCircuits = `["fb"] completed [SHORT_CIRCUITED FALLBACK_SUCCESS] fallbackRan`
	quirkFindsPoolFull = `["fb"] completed [THREAD_POOL_REJECTED FALLBACK_SUCCESS] fallbackRan`
	quirkFindsNoPermit = `["fb"] completed [SEMAPHORE_REJECTED FALLBACK_SUCCESS] fallbackRan`
	quirkGoesIdle      = `["a" "fb"] completed [EMIT TIMEOUT FALLBACK_EMIT FALLBACK_SUCCESS] ran fallbackRan`
)

// insteadOfQuirks has, for each recording of a bug or trap, the calls and checks
// that come out differently here. All the others must come out as recorded.
var insteadOfQuirks = map[string]map[string]string{
	"stream-stalled-after-first-value-never-times-out": {
		"thread": quirkGoesIdle, "semaphore": quirkGoesIdle, "next": `["ok"] completed [EMIT SUCCESS] ran`,
	},
	"one-unsubscriber-kills-a-hot-observable-and-others-hang": {"a": quirkSucceeds, "late": `["ok"] completed`},
	"second-subscription-to-a-cold-observable-fails":          {"again": `["ok"] completed`},
	"streams-ignore-the-default-isolation-strategy":           {"a": `2 x ["ok"] completed [EMIT SUCCESS] ran`},

	"short-circuit-during-probe-voids-its-success":             {"check after-probe": "open=false runs=4", "next": quirkSucceeds},
	"short-circuit-during-slow-probe-admits-a-second-probe":    {"second-probe": quirkShortCircuits},
	"call-from-before-the-trip-closes-a-half-open-circuit":     {"check after-failed-probe": "open=true runs=5", "next": quirkShortCircuits},
	"bad-request-or-cancelled-probe-restarts-the-sleep-window": {"after-bad": quirkSucceeds, "after-cancelled": quirkSucceeds},
	"twenty-nine-of-a-hundred-is-twenty-eight-percent":         {"check after": "open=true runs=100"},
	"calls-run-past-the-threshold-until-the-next-snapshot": {
		"fail":          `2 x ["fb"] completed [FAILURE FALLBACK_SUCCESS] ran fallbackRan; 4 x ` + quirkShortCircuits,
		"check at-once": "open=true runs=2", "check settled": "open=true runs=2",
	},
	"rejections-count-as-errors": {
		"next": quirkFindsPoolFull, "check thread": "open=false runs=1",
		"next2": quirkFindsNoPermit, "check semaphore": "open=false runs=1",
	},
	"pool-rejected-probe-reopens": {
		"early": quirkSucceeds, "check still-open": "open=false runs=4", "check after": "open=false runs=5",
	},
	// Only rejections had opened this one, so it never does.
	"semaphore-rejected-probe-reopens": {
		"check tripped": "open=false runs=1",
		"early":         quirkSucceeds, "check still-open": "open=false runs=2", "check after": "open=false runs=3",
	},

	"semaphore-timeout-blocks-the-caller-yet-frees-the-permit": {"over-the-limit": quirkFindsNoPermit},
	"cancel-leaves-the-run-holding-its-pool-slot":              {"next": quirkSucceeds},
	"fallback-still-runs-after-cancel":                         {"a": `[] cancelled [CANCELLED] ran`},
	"fallback-occupies-the-pool-slot":                          {"next": quirkSucceeds},
	"queue-threshold-silently-limits-queue-and-pool": {
		"default-threshold": "7 x " + quirkSucceeds, "never-grows": "4 x " + quirkSucceeds, "idle-pool": quirkSucceeds,
	},
	"max-queue-size-change-is-ignored":    {"a": quirkSucceeds},
	"raising-core-size-breaks-every-call": {"observe": quirkSucceeds, "toObservable": quirkSucceeds},

	"cancelled-cache-entry-hangs-later-callers": {"later": quirkSucceeds},
	// In these two, the origin's scripts go on to run for the follower.
	"cancelling-the-origin-removes-the-sharers-timeout": {
		"origin":   `[] cancelled [CANCELLED] ran fallbackRan`,
		"follower": `["fb"] completed [TIMEOUT FALLBACK_SUCCESS RESPONSE_FROM_CACHE]`,
	},
	"cancelling-a-queued-origin-fails-its-sharers": {
		"origin": `[] cancelled [CANCELLED] ran`, "follower": `["ok"] completed [SUCCESS RESPONSE_FROM_CACHE]`,
	},
	"semaphore-commands-do-not-share-in-flight-calls": {
		"a": `["a"] completed [SUCCESS] ran`, "b": `["a"] completed [SUCCESS RESPONSE_FROM_CACHE]`, "check after": "open=false runs=1",
	},
	"cache-key-without-a-scope-fails-without-fallback": {"a": quirkSucceeds},

	"full-batch-waits-for-the-timer":                       {"check full": "open=false runs=1"},
	"duplicate-argument-fails-when-collapser-cache-is-off": {"a": `2 x ["r:a"] completed`},
	"failing-shard-fails-the-other-shards":                 {"b1": `["rb:b1"] completed`},
}

func TestQuirks(t *testing.T) {
	quirks := readScenarios(t, "testdata/quirks.json")
	require.Len(t, quirks, len(insteadOfQuirks))
	page, err := os.ReadFile("../../docs/migrating.md")
	require.NoError(t, err)
	for _, s := range quirks {
		t.Run(s.Name, func(t *testing.T) {
			assert.Contains(t, string(page), s.Name, "the page on migrating should explain it")
			want := s.Expect.lines()
			require.NotEmpty(t, insteadOfQuirks[s.Name])
			for id, instead := range insteadOfQuirks[s.Name] {
				require.NotEqual(t, want[id], instead, "%s is no difference", id)
				want[id] = instead
			}
			synctest.Test(t, func(t *testing.T) { assert.Equal(t, want, replayScenario(t, s, false).lines()) })
		})
	}
}
