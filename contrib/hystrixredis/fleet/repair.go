package fleet

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Each argument is the type that its key must have.
var deleteWrongTypes = redis.NewScript(`local deleted = {}
for i, key in ipairs(KEYS) do
	local found = redis.call('TYPE', key).ok
	if found ~= 'none' and found ~= ARGV[i] then
		redis.call('DEL', key)
		deleted[#deleted + 1] = key
	end
end
return deleted`)

var errWrongType = errors.New("it has the wrong type, and is replaced")

// repair deletes those of the service's keys that have the wrong type. Redis refuses every
// read and write of such a key, so it would keep a forced circuit from ever being released.
func (s store) repair(ctx context.Context, bad *badData) error {
	keys := []string{s.key("settings"), s.key("history"), s.key("instances")}
	deleted, err := s.run(ctx, deleteWrongTypes, keys, "hash", "zset", "zset").StringSlice()
	for _, key := range deleted {
		bad.skip(key, "", errWrongType)
	}
	return failed("checking the keys", err)
}
