package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMembersReplaceAKeyOfTheWrongType(t *testing.T) {
	for _, key := range []string{settingsKey, "hystrix:{shop}:instances"} {
		t.Run(key, func(t *testing.T) {
			r := newRig(t)
			r.set(forceOpen, "true")
			n := r.join("one")
			n.await(map[string]string{forceOpen: "true"})
			require.NoError(t, r.client.Set(t.Context(), key, "junk", 0).Err())

			eventually(t, func(c *assert.CollectT) {
				properties, _ := r.Properties(t.Context())
				assert.Len(c, properties, 1)
				assert.Equal(c, []string{"one"}, r.names())
				assert.Equal(c, 1, n.logged.count("wrong type"))
			})
			assert.Equal(t, map[string]string{forceOpen: "true"}, n.values())
		})
	}
}

func TestAnEditReplacesAKeyOfTheWrongType(t *testing.T) {
	for _, key := range []string{settingsKey, historyKey} {
		t.Run(key, func(t *testing.T) {
			r := newRig(t)
			require.NoError(t, r.client.Set(t.Context(), key, "junk", 0).Err())
			forced := r.set(forceOpen, "true")
			history, err := r.History(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []Change{forced}, history)
			assert.Equal(t, 1, r.logged.count("wrong type"))
		})
	}
}

// A change copies parts of the one before. If that made it unreadable, instances would write the old one back.
func TestWhateverIsStoredCanBeUnsetAndCanExpire(t *testing.T) {
	long := `"` + strings.Repeat("<", maxRecordLength/4) + `"` // each is six bytes when it is written again
	for name, fields := range map[string]string{
		"the last order": fmt.Sprint(`"order":`, maxOrder-1),
		"a long value":   `"value":` + long,
		"a long author":  `"author":` + long,
		"a long ID":      `"id":` + long,
		"a long then":    `"then":{"value":` + long + `}`,
		"an odd zone":    `"expires":"2001-01-01T00:00:00+24:00"`,
	} {
		for _, expiry := range []string{"", `"expires":"2001-01-01T00:00:00Z",`} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t)
				r.plant(forceOpen, fmt.Sprintf(`{"v":1,"order":1,"id":"a","property":%q,"value":"true","author":"ann",%s%s}`, forceOpen, expiry, fields))
				n := r.node().sync()
				revision := r.redis.HGet(settingsKey, revisionField)
				n.sync()
				assert.Equal(t, revision, r.redis.HGet(settingsKey, revisionField), "it is written back without end")

				stored, err := r.store.settings(t.Context(), r.bad)
				require.NoError(t, err)
				r.apply("ann", Edit{Property: forceOpen, Unset: true, Replaces: stored.records[forceOpen].at(stored.now).ID})
				assert.Empty(t, n.sync().values())
				assert.Zero(t, len(r.values()))
			})
		}
	}
}

func TestInstancesAgreeOnAChangeThatWasEditedInPlace(t *testing.T) {
	r := newRig(t)
	r.apply("ann", Edit{Property: timeout, Value: "100", For: time.Hour})
	running := r.node()
	r.plant(timeout, strings.Replace(r.redis.HGet(settingsKey, timeout), `"100"`, `"200"`, 1))
	assert.Equal(t, r.node().values(), running.sync().sync().values())
	assert.Equal(t, r.values(), running.values())
	assert.Equal(t, 2, running.logged.count("property changed"))
}
