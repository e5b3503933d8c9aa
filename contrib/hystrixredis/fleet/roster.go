package fleet

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"
)

// A roster is the instances that have been heard from. One that Redis has lost stays until
// it is dropped, so a flush neither empties the page nor hides a silent instance.
type roster struct {
	entries entries
	through int64 // the time on Redis's clock, in microseconds, up to which reports have been read
}

// entries are by instance ID. They aren't changed once a roster has them.
type entries map[string]entry

type entry struct {
	heard  time.Time // when it published, on our clock
	report *report
}

// The argument is the time to list from. If Redis's clock has gone back past it, all are listed.
var readInstances = withClock(`local from = tonumber(ARGV[1]) <= tonumber(now) and ARGV[1] or '-inf'
local reply = redis.call('ZRANGEBYSCORE', KEYS[1], from, '+inf', 'WITHSCORES')
reply[#reply + 1] = now
return reply`)

// refresh returns known with the reports that have come since, or as it was after an error.
func (s *Service) refresh(ctx context.Context, known roster) (roster, error) {
	pairs, now, err := withTime(readInstances.Run(ctx, s.store.client, []string{s.store.key("instances")}, known.through))
	if err != nil {
		return known, failed("listing the instances", err)
	}
	received, heard := time.Now(), map[string]time.Time{}
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		score, _ := strconv.ParseFloat(pairs[1], 64) // every score is a float
		if age := max(float64(now.UnixMicro())-score, 0) * float64(time.Microsecond); age < float64(droppedAfter) {
			heard[pairs[0]] = received.Add(-time.Duration(age))
		}
	}

	next := make(entries, len(known.entries))
	maps.Copy(next, known.entries)
	maps.DeleteFunc(next, func(_ string, e entry) bool { return received.Sub(e.heard) > droppedAfter })
	// Small batches keep Redis's reply buffer small, and its other clients moving.
	for ids := range slices.Chunk(slices.Collect(maps.Keys(heard)), 50) {
		if err := s.fetch(ctx, ids, heard, next); err != nil {
			return known, err
		}
	}
	return roster{next, now.UnixMicro()}, nil
}

func (s *Service) fetch(ctx context.Context, ids []string, heard map[string]time.Time, into entries) error {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = s.store.reportKey(id)
	}
	values, err := s.store.client.MGet(ctx, keys...).Result()
	if err != nil {
		return failed("reading the snapshots", err)
	}
	for i, value := range values {
		switch data, found := value.(string); {
		case !found: // it was evicted, or flushed just now
		case data == "":
			delete(into, ids[i])
		default:
			if report, err := decodeReport([]byte(data)); err != nil {
				s.bad.skip(s.store.key("instances"), ids[i], err)
			} else {
				into[ids[i]] = entry{heard[ids[i]], report}
			}
		}
	}
	return nil
}
