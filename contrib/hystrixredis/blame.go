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
	"NOAUTH ", "WRONGPASS ", "DENIED ",
}

// outages has the texts of go-redis's own errors that are the server's doing. Its others
// begin "redis: " too, and are about the request, as "can't marshal" and "buffer too small" are.
var outages = []string{
	"all ring shards are down", "all sentinels", "cluster has no nodes", "cluster topology", "CLUSTER SHARDS", "connection ", "invalid reply",
}

// mark says whose doing an error from go-redis is, and hides its text.
func mark(err error) error {
	switch hidden := redact(err); {
	case err == nil, isFailure(err):
		return hidden
	case isPoolFull(err):
		return command.Reject(hidden)
	case isReply(err):
		return command.Answer(hidden)
	default:
		return command.BadRequest(hidden)
	}
}

// isFailure reports whether err counts against Redis.
func isFailure(err error) bool {
	switch {
	case err == nil, err == redis.Nil, isPoolFull(err): //nolint:errorlint // a shortcut for the usual error
		return false
	case isReply(err):
		return redis.IsOOMError(err) || unfitReply(err) != ""
	}
	return !isCallersFault(err)
}

// isReply reports whether err is Redis's own, as redis.Nil is. An outage may wrap a reply
// to some other request, such as a sentinel's.
func isReply(err error) bool { return is[redis.Error](err) && outage(err) == "" }

// unfitReply returns the entry of unfit that err begins with, if any.
func unfitReply(err error) string {
	return find(unfit, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// outage returns the entry of outages that err begins with, if any.
func outage(err error) string {
	text, own := strings.CutPrefix(err.Error(), "redis: ")
	return find(outages, func(prefix string) bool { return own && strings.HasPrefix(text, prefix) })
}

func find(prefixes []string, matches func(string) bool) string {
	if i := slices.IndexFunc(prefixes, matches); i >= 0 {
		return prefixes[i]
	}
	return ""
}

func isPoolFull(err error) bool {
	return errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrPoolExhausted)
}

// isCallersFault reports whether go-redis couldn't send a request, or couldn't make of its
// reply what the caller asked for.
func isCallersFault(err error) bool {
	if is[*strconv.NumError](err) || is[*json.SyntaxError](err) || is[*json.UnmarshalTypeError](err) {
		return true
	}
	return strings.HasPrefix(err.Error(), "redis: ") && errors.Unwrap(err) == nil && outage(err) == ""
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
