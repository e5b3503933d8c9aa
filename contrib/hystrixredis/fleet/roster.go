package fleet

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A roster is the instances that have been heard from. One that Redis has lost stays until
// it is dropped, so a flush neither empties the page nor hides a silent instance.
type roster struct {
	service *Service
	through int64  // the time on Redis's clock, in microseconds, up to which refresh has read
	buffer  []byte // the report that refresh is decoding, of which nothing is kept

	mu       sync.Mutex
	entries  map[string]entry // by instance ID
	answered time.Time        // when Redis last did
}

type entry struct {
	heard  time.Time // when it published, on our clock
	report *report
}

func newRoster(s *Service) *roster {
	return &roster{service: s, entries: map[string]entry{}, answered: time.Now()}
}

// refresh fetches the reports that have come since it last ran. Each batch has its own time
// limit and shows at once, so a reader that can't keep up falls behind, and never stops.
func (r *roster) refresh(ctx context.Context) error {
	heard, now, err := r.service.store.published(ctx, r.through)
	if err != nil {
		return err
	}
	r.update(nil)
	// Small batches keep Redis's reply buffer small, and its other clients moving.
	for ids := range slices.Chunk(slices.Collect(maps.Keys(heard)), 50) {
		news, err := r.fetch(ctx, ids, heard)
		if err != nil {
			return err
		}
		r.update(news)
	}
	r.through = now.UnixMicro()
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.entries, func(_ string, e entry) bool { return e.report == nil || time.Since(e.heard) > droppedAfter })
	return nil
}

func (r *roster) update(news map[string]entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.entries, news)
	r.answered = time.Now()
}

// unansweredFor returns the time since Redis last answered.
func (r *roster) unansweredFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.answered)
}

// fetch gives an instance that has left an entry with no report.
func (r *roster) fetch(ctx context.Context, ids []string, heard map[string]time.Time) (map[string]entry, error) {
	store := r.service.store
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = store.reportKey(id)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	values, err := store.client.MGet(ctx, keys...).Result()
	news := make(map[string]entry, len(values))
	for i, value := range values {
		switch data, found := value.(string); {
		case !found: // it was evicted, or flushed just now
		case data == "":
			news[ids[i]] = entry{}
		default:
			r.buffer = append(r.buffer[:0], data...)
			if report, err := decodeReport(r.buffer); err != nil {
				r.service.bad.skip(store.key("instances"), ids[i], err)
			} else {
				news[ids[i]] = entry{heard[ids[i]], report}
			}
		}
	}
	return news, failed("reading the snapshots", err)
}

// The argument is the time to list from. If Redis's clock has gone back past it, all are listed.
// Times still to come are from before such a jump, and would pass for fresh.
var readInstances = withClock(`local from = tonumber(ARGV[1]) <= tonumber(now) and ARGV[1] or '-inf'
local reply = redis.call('ZRANGEBYSCORE', KEYS[1], from, now, 'WITHSCORES')
reply[#reply + 1] = now
return reply`)

// published returns the instances that have published since a time on Redis's clock, with
// when they did on ours, and Redis's time now.
func (s store) published(ctx context.Context, since int64) (map[string]time.Time, time.Time, error) {
	pairs, now, err := withTime(s.run(ctx, readInstances, []string{s.key("instances")}, since))
	received, heard := time.Now(), map[string]time.Time{}
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		score, _ := strconv.ParseFloat(pairs[1], 64) // every score is a float
		if age := max(float64(now.UnixMicro())-score, 0) * float64(time.Microsecond); age < float64(droppedAfter) {
			heard[pairs[0]] = received.Add(-time.Duration(age))
		}
	}
	return heard, now, failed("listing the instances", err)
}
