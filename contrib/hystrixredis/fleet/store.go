package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/contrib/hystrixredis/internal/redact"
)

// formatVersion marks every change and report. A release that only adds fields keeps it.
const formatVersion = 1

var errLaterFormat = errors.New("it was written in a later format than this release reads")

// A store is one service's part of Redis.
type store struct {
	client  redis.UniversalClient
	service string
}

func newStore(client redis.UniversalClient, service string) (store, error) {
	if client == nil {
		return store{}, errors.New("fleet: the Redis client is nil")
	}
	// A brace could end the prefix early, and so reach the keys of another service.
	if strings.ContainsAny(service, "{}") {
		return store{}, fmt.Errorf("fleet: the service's name %.40q has a brace", service)
	}
	return store{client, service}, checkName("the service's name", service)
}

func (s store) key(name string) string { return "hystrix:{" + s.service + "}:" + name }

const maxNameLength = 200

func checkName(what, name string) error {
	if name == "" || len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("fleet: %s must be 1 to %d bytes of text, got %.40q", what, maxNameLength, name)
	}
	return nil
}

// withClock returns a script that has Redis's time, in Unix microseconds, as the string now.
// That is the one clock that all instances and operators share.
func withClock(script string) *redis.Script {
	return redis.NewScript(`local clock = redis.call('TIME')
local now = clock[1] .. string.format('%06d', tonumber(clock[2]))
` + script)
}

// patience bounds each exchange with Redis, which go-redis would try four times for that long.
const patience = 5 * time.Second

func (s store) run(ctx context.Context, script *redis.Script, keys []string, arguments ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return script.Run(ctx, s.client, keys, arguments...)
}

// repeat runs step now and then once each interval, until ctx ends.
//
// It has no ticker, because under testing/synctest Go 1.26's race detector can crash when
// two goroutines read overdue tickers at once.
func repeat(ctx context.Context, interval time.Duration, step func()) {
	for ctx.Err() == nil {
		due := time.Now().Add(interval)
		step()
		if wait := time.Until(due); wait > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(wait):
			}
		}
	}
}

// failed describes an error from Redis, or returns nil for none.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("fleet: %s: %w", doing, redact.Arguments(err))
}
