package fleet

import (
	"context"
	"errors"
	"hash/maphash"
	"log/slog"
	"sync"
)

// An outage logs the start and the end of a run of failures.
type outage struct {
	log          *slog.Logger
	began, ended string
	failing      bool
}

func (o *outage) note(ctx context.Context, err error) {
	if errors.Is(ctx.Err(), context.Canceled) || o.failing == (err != nil) {
		return
	}
	if o.failing = err != nil; o.failing {
		o.log.WarnContext(ctx, o.began, "error", err)
	} else {
		o.log.InfoContext(ctx, o.ended)
	}
}

// badData logs each piece of bad data once, though it is read again and again.
type badData struct {
	log  *slog.Logger
	seed maphash.Seed

	mu   sync.Mutex
	seen map[uint64]bool
}

func newBadData(log *slog.Logger) *badData {
	return &badData{log: log, seed: maphash.MakeSeed(), seen: map[uint64]bool{}}
}

func (b *badData) skip(key, entry string, err error) {
	if b.isNew(key, entry, err.Error()) {
		b.log.Warn("hystrix: bad data in Redis was skipped", "key", key, "entry", entry[:min(len(entry), maxNameLength)], "error", err)
	}
}

func (b *badData) isNew(key, entry, problem string) bool {
	const maxRemembered = 100_000
	b.mu.Lock()
	defer b.mu.Unlock()
	hash := maphash.Comparable(b.seed, [3]string{key, entry, problem})
	if b.seen[hash] {
		return false
	}
	if len(b.seen) == maxRemembered {
		clear(b.seen)
	}
	b.seen[hash] = true
	return true
}

// logLines wait until a lock is released, since a log's handler is the user's code.
type logLines []func()

func (l *logLines) add(line func()) { *l = append(*l, line) }

func (l *logLines) write() {
	for _, line := range *l {
		line()
	}
}
