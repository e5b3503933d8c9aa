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

// The arguments are the instance's ID, its report, and the milliseconds until it is dropped.
// Everything expires, so a service that has gone leaves only its settings behind.
var writeReport = withClock(`redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', string.format('%.0f', now - 1000 * ARGV[3]))
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return 1`)

func (s store) reportKey(id string) string { return s.key("instance:" + id) }

func (s store) publish(ctx context.Context, id string, report []byte) error {
	keys := []string{s.key("instances"), s.reportKey(id)}
	return failed("publishing the snapshot", s.run(ctx, writeReport, keys, id, report, droppedAfter.Milliseconds()).Err())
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
