package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// revisionField gets a new random value with each write of the settings. A counter could
// come back to the same number after a flush.
const revisionField = "revision"

const historyLength = 1000

// settings are what Redis held at one moment.
type settings struct {
	now       time.Time     // on Redis's clock
	received  time.Time     // the same moment on ours, or a little later
	roundTrip time.Duration // how much later it may be
	revision  string        // empty if Redis has nothing
	texts     map[string]string
	records   map[string]record // the texts that could be parsed
	later     map[string]bool   // the properties whose text is in a later format
}

func (s store) revision(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	revision, err := s.client.HGet(ctx, s.key("settings"), revisionField).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return revision, failed("reading the settings", err)
}

// isStale reports whether the settings should be read again. Now and then they are anyway,
// for an edit that was made by hand and left the revision as it was.
func (s store) isStale(ctx context.Context, last settings) (bool, error) {
	const rereadInterval = 30 * time.Second
	if time.Since(last.received) > rereadInterval {
		return true, nil
	}
	revision, err := s.revision(ctx)
	return err == nil && revision != last.revision, err
}

var readSettings = withClock(`local reply = redis.call('HGETALL', KEYS[1])
reply[#reply + 1] = now
return reply`)

func (s store) settings(ctx context.Context, bad *badData) (settings, error) {
	asked := time.Now()
	pairs, now, err := withTime(s.run(ctx, readSettings, []string{s.key("settings")}))
	if err != nil {
		return settings{}, failed("reading the settings", err)
	}
	stored := settings{now: now, received: time.Now(), texts: map[string]string{}, records: map[string]record{}, later: map[string]bool{}}
	stored.roundTrip = stored.received.Sub(asked)
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		if err := stored.add(pairs[0], pairs[1]); err != nil {
			bad.skip(s.key("settings"), pairs[0], err)
		}
	}
	return stored, nil
}

func (s *settings) add(field, text string) error {
	if field == revisionField {
		s.revision = text
		return nil
	}
	s.texts[field] = text
	r, err := parseRecord(text)
	switch {
	case err != nil:
		s.later[field] = errors.Is(err, errLaterFormat)
		return err
	case r.Property != field:
		return fmt.Errorf("it is a change of another property, %.100q", r.Property)
	case r.Order > s.now.UnixMicro()+maxLead:
		return errors.New("its order is too far in the future")
	}
	s.records[field] = r
	return nil
}

// withTime splits a reply whose last string is the time.
func withTime(cmd *redis.Cmd) ([]string, time.Time, error) {
	reply, err := cmd.StringSlice()
	if err != nil {
		return nil, time.Time{}, err
	}
	if len(reply) == 0 {
		return nil, time.Time{}, errors.New("the reply is empty")
	}
	micros, err := strconv.ParseInt(reply[len(reply)-1], 10, 64)
	return reply[:len(reply)-1], time.UnixMicro(micros).UTC(), err
}

// After the revision and the history's length come four arguments for each change: the
// property, the text that it must still have, the new text, and the time. Finding the new
// text there already is success, since go-redis sends again when a reply is lost. A broken
// history must not keep a circuit from being forced, hence pcall.
var writeSettings = redis.NewScript(`for i = 3, #ARGV, 4 do
	local text = redis.call('HGET', KEYS[1], ARGV[i]) or ''
	if text ~= ARGV[i + 1] and text ~= ARGV[i + 2] then return 0 end
end
redis.call('HSET', KEYS[1], '` + revisionField + `', ARGV[1])
for i = 3, #ARGV, 4 do
	redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2])
	redis.pcall('ZADD', KEYS[2], ARGV[i + 3], ARGV[i + 2])
end
redis.pcall('ZREMRANGEBYRANK', KEYS[2], 0, -1 - tonumber(ARGV[2]))
return 1`)

// write stores all the records, or none if one of their properties has changed since seen was read.
func (s store) write(ctx context.Context, seen settings, records []record) (written bool, err error) {
	arguments := []any{rand.Text(), historyLength}
	for _, r := range records {
		arguments = append(arguments, r.Property, seen.texts[r.Property], r.text, r.Time.UnixMicro())
	}
	written, err = s.run(ctx, writeSettings, []string{s.key("settings"), s.key("history")}, arguments...).Bool()
	return written, failed("writing the settings", err)
}
