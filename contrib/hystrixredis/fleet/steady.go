package fleet

import (
	"context"
	"time"
)

// A Redis that has lost changes shows no sign of it, and an edit could then replace one of
// them unseen. But a flush, a restart or a failover leaves a gap in the instances' reports. So
// the key "steady" has the time since which there has been none, and edits wait until that is
// long enough for the instances to have written back what they hold. A history without settings
// counts as a gap too, since they can be evicted or deleted while reports go on.
const (
	longestGap = 2 * publishInterval
	// writeBackTime allows for go-redis, which after an outage dials once a second.
	writeBackTime = time.Second + pollInterval
)

// The argument is longestGap in milliseconds. The reply is in microseconds.
var readSteady = withClock(`local since = redis.pcall('GET', KEYS[1])
if type(since) ~= 'string' or not string.match(since, '^%d+$') or tonumber(since) > tonumber(now) then since = now end
if redis.call('EXISTS', KEYS[2]) == 0 and redis.call('EXISTS', KEYS[3]) == 1 then since = now end
redis.call('SET', KEYS[1], since, 'PX', ARGV[1])
return tonumber(now) - tonumber(since)`)

// steadyFor returns the time since the last gap. Asking counts as a report, so that of
// several edits to a service with no instances, only the first waits.
func (s store) steadyFor(ctx context.Context) (time.Duration, error) {
	keys := []string{s.key("steady"), s.key("settings"), s.key("history")}
	micros, err := s.run(ctx, readSteady, keys, longestGap.Milliseconds()).Int64()
	return time.Duration(micros) * time.Microsecond, failed("checking for an outage", err)
}

func (s store) awaitWriteBack(ctx context.Context) error {
	steady, err := s.steadyFor(ctx)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(writeBackTime - steady):
		return nil
	}
}
