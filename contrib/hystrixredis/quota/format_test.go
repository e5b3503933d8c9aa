package quota

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Processes of two releases share a quota during a rollout, so the sample must never change.
func TestStoredFormat1(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1.tsv")
	require.NoError(t, err)
	server := miniredis.RunT(t)
	for line := range strings.Lines(string(sample)) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		server.HSet(cells[0], cells[1], cells[2])
	}
	server.SetTime(time.Unix(1_800_000_060, 0))
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = client.Close() }()

	v, err := redisStore{client, quiet(Config{}).key()}.exchange(t.Context(), update{id: "new"})
	require.NoError(t, err)
	assert.Equal(t, 1_800_000_000*time.Second, v.since)
	require.Len(t, v.records, 1)
	for _, text := range v.records {
		r, err := parseRecord(text)
		require.NoError(t, err)
		assert.EqualValues(t, 42, r.serial)
		assert.Equal(t, 1.25, r.demand)
		assert.Equal(t, []int{0, 1, 10, 1023}, slices.Collect(r.claim.all()))
		assert.Equal(t, text, r.String())
	}
	assert.Equal(t, []int{0, 512, 256, 768, 0}, []int{slotOf(0), slotOf(1), slotOf(2), slotOf(3), slotOf(1024)})
}
