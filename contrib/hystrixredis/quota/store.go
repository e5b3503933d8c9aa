package quota

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/contrib/hystrixredis/internal/redact"
)

// A store keeps the records of a quota's processes.
type store interface {
	// exchange writes a record and reads all, in one step.
	exchange(context.Context, update) (view, error)
	remove(ctx context.Context, id string) error
}

// An update is a process's write. It is ignored if a later one has overtaken it.
type update struct {
	id        string
	record    record
	confirmed uint64            // the serial of the last write that is known to have arrived, or zero
	evict     map[string]string // others' records, to delete if they still read so
}

// A view is what the store held after an update.
type view struct {
	now     time.Duration     // since the Unix epoch
	since   time.Duration     // when the store was last found empty, or to have lost a write
	records map[string]string // by process
}

type redisStore struct {
	client redis.UniversalClient
	key    string
}

// The hash expires after 30 days without a write. A key of another type would leave new and
// strict processes without a share for good, so it is deleted, and the error reports that.
var exchangeScript = redis.NewScript(`
local key, id, record, serial, confirmed = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local kind = redis.call('TYPE', key).ok
if kind ~= 'hash' and kind ~= 'none' then
  redis.call('DEL', key)
  return redis.error_reply('WRONGTYPE the key held a ' .. kind .. ', and is replaced')
end
local function number(field)
  return tonumber(string.match(redis.call('HGET', key, field) or '', '^1 (%d+)') or 0)
end
local time = redis.call('TIME')
local now = time[1] .. string.format('%06d', time[2])
local stored, since = number(id), number('since')
if stored < confirmed or since == 0 or since > tonumber(now) then
  since = tonumber(now)
  redis.call('HSET', key, 'since', '1 ' .. now)
end
if stored < serial then
  redis.call('HSET', key, id, record)
end
for i = 5, #ARGV, 2 do
  if redis.call('HGET', key, ARGV[i]) == ARGV[i + 1] then
    redis.call('HDEL', key, ARGV[i])
  end
end
redis.call('EXPIRE', key, 30 * 86400)
return {tonumber(now), since, redis.call('HGETALL', key)}
`)

func (s redisStore) exchange(ctx context.Context, u update) (view, error) {
	args := []any{u.id, u.record.String(), u.record.serial, u.confirmed}
	for id, text := range u.evict {
		args = append(args, id, text)
	}
	reply, err := exchangeScript.Run(ctx, s.client, []string{s.key}, args...).Slice()
	if err != nil {
		return view{}, redact.Arguments(err)
	}
	if len(reply) != 3 { // as a hook's fallback may make it
		return view{}, fmt.Errorf("the reply has %d parts, not 3", len(reply))
	}
	now, _ := reply[0].(int64)
	since, _ := reply[1].(int64)
	fields, _ := reply[2].([]any)
	v := view{time.Duration(now) * time.Microsecond, time.Duration(since) * time.Microsecond, map[string]string{}}
	for ; len(fields) >= 2; fields = fields[2:] {
		v.records[fmt.Sprint(fields[0])] = fmt.Sprint(fields[1])
	}
	delete(v.records, "since")
	return v, nil
}

func (s redisStore) remove(ctx context.Context, id string) error {
	return redact.Arguments(s.client.HDel(ctx, s.key, id).Err())
}

// within returns what f does, unless ctx ends first. Then f is left to end by itself.
func within[T any](ctx context.Context, f func() (T, error)) (zero T, _ error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := f()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
