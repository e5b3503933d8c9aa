package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	silentAfter  = 5 * time.Second
	droppedAfter = 30 * time.Second
)

// The arguments are the instance's ID, its report, and in milliseconds droppedAfter and longestGap.
// Everything expires, so a service that has gone leaves only its settings behind.
var writeReport = withClock(`redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', string.format('%.0f', now - 1000 * ARGV[3]))
redis.call('PEXPIRE', KEYS[1], ARGV[3])
if redis.call('PEXPIRE', KEYS[3], ARGV[4]) == 0 then redis.call('SET', KEYS[3], now, 'PX', ARGV[4]) end
return 1`)

func (s store) reportKey(id string) string { return s.key("instance:" + id) }

func (s store) publish(ctx context.Context, id string, report []byte) error {
	keys := []string{s.key("instances"), s.reportKey(id), s.key("steady")}
	err := s.run(ctx, writeReport, keys, id, report, droppedAfter.Milliseconds(), longestGap.Milliseconds()).Err()
	return failed("publishing the snapshot", err)
}

func (m *Member) publish(ctx context.Context) {
	trouble := outage{log: m.log,
		began: "hystrix: this instance can't be seen by its fleet",
		ended: "hystrix: this instance can be seen by its fleet again"}
	tooMany := sync.OnceFunc(func() {
		m.log.Warn("hystrix: the fleet is shown only the first of this instance's commands and pools", "limit", maxRows)
	})
	repeat(ctx, publishInterval, func() {
		m.note(ctx, &trouble, m.store.publish(ctx, m.id, m.report(tooMany).encode()))
	})

	// An empty report says that it has left. Deleting the key would look like a flush.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestWait)
	defer cancel()
	_ = m.store.publish(ctx, m.id, []byte{}) // otherwise it goes silent, and is dropped later
}

func (m *Member) report(tooMany func()) *report {
	r := &report{name: m.name, started: m.started, snapshot: m.reg.Snapshot()}
	s := &r.snapshot
	if len(s.Commands) > maxRows || len(s.Pools) > maxRows {
		tooMany()
		s.Commands, s.Pools = s.Commands[:min(len(s.Commands), maxRows)], s.Pools[:min(len(s.Pools), maxRows)]
	}
	for i := range s.Commands {
		if !m.publishErrors {
			s.Commands[i].LastFailure = nil
		}
	}
	const maxSkipped = 1000
	reasons := m.replica.ineffective()
	for _, property := range slices.Sorted(maps.Keys(reasons))[:min(len(reasons), maxSkipped)] {
		r.skipped = append(r.skipped, skip{property, reasons[property]})
	}
	return r
}
