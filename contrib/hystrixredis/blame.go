package hystrixredis

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
)

// unfit has the replies by which Redis says that it can't serve now, whatever the request.
// The spaces matter: BUSYGROUP and BUSYKEY are answers.
var unfit = []string{
	"LOADING ", "BUSY ", "OOM ", "MASTERDOWN ", "CLUSTERDOWN ", "READONLY ", "MISCONF ", "NOREPLICAS ", "max number of clients",
}

// outages has the texts of go-redis's own errors that are the server's doing. Its others
// begin "redis: " too, and are about the request, as "can't marshal" and "buffer too small" are.
var outages = []string{
	"all ring shards are down", "all sentinels", "cluster has no nodes", "cluster topology", "CLUSTER SHARDS", "connection ", "invalid reply",
}

// mark says whose doing an error from go-redis is.
func mark(err error) error {
	switch {
	case err == nil, isFailure(err):
		return err
	case isPoolFull(err):
		return command.Reject(err)
	case isReply(err):
		return command.Answer(err)
	}
	return command.BadRequest(err)
}

// isFailure reports whether err counts against Redis.
func isFailure(err error) bool {
	switch {
	case err == nil, err == redis.Nil, isPoolFull(err): //nolint:errorlint // a shortcut for the usual error
		return false
	case isReply(err):
		return redis.IsOOMError(err) || slices.ContainsFunc(unfit, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
	}
	return !isCallersFault(err)
}

// isReply reports whether err is Redis's own, as redis.Nil is.
func isReply(err error) bool { return is[redis.Error](err) }

func isPoolFull(err error) bool {
	return errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrPoolExhausted)
}

// isCallersFault reports whether go-redis couldn't send a request, or couldn't make of its
// reply what the caller asked for.
func isCallersFault(err error) bool {
	if is[*strconv.NumError](err) || is[*json.SyntaxError](err) || is[*json.UnmarshalTypeError](err) {
		return true
	}
	text, own := strings.CutPrefix(err.Error(), "redis: ")
	return own && errors.Unwrap(err) == nil &&
		!slices.ContainsFunc(outages, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
