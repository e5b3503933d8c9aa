package hystrixredis

import (
	"reflect"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

func isTransaction(cmds []redis.Cmder) bool {
	if cmds[0].Name() == "asking" { // as a cluster begins one that was redirected
		cmds = cmds[1:]
	}
	return len(cmds) > 1 && cmds[0].Name() == "multi" && cmds[len(cmds)-1].Name() == "exec"
}

// isFleetsOwn reports whether cmd is for a key of package fleet or quota. If a circuit could
// refuse those, one that was forced open for the whole fleet would block its own release.
func isFleetsOwn(cmd redis.Cmder) bool {
	args, firstKey := cmd.Args(), 1
	if name := cmd.Name(); name == "eval" || name == "evalsha" {
		firstKey = 3
	}
	if firstKey >= len(args) {
		return false
	}
	key, _ := args[firstKey].(string)
	return strings.HasPrefix(key, "hystrix:{")
}

// mayBlock reports whether a healthy Redis may keep cmds waiting. In a transaction it never does.
func mayBlock(cmds []redis.Cmder) bool {
	return !isTransaction(cmds) && slices.ContainsFunc(cmds, isBlocking)
}

func isBlocking(cmd redis.Cmder) bool {
	switch cmd.Name() {
	case "blpop", "brpop", "brpoplpush", "blmove", "blmovem", "blmpop", "bzpopmin", "bzpopmax", "bzmpop",
		"wait", "waitaof", "migrate", "subscribe", "psubscribe", "ssubscribe", "monitor":
		return true
	case "xread":
		return hasBlockOption(cmd.Args(), 1)
	case "ts.read": // after the key and the time
		return hasBlockOption(cmd.Args(), 3)
	case "xreadgroup": // after GROUP and two names
		return hasBlockOption(cmd.Args(), 4)
	}
	return hasOwnTimeout(cmd)
}

// hasBlockOption looks for BLOCK among the options, which end at STREAMS.
func hasBlockOption(args []any, from int) bool {
	for _, arg := range args[min(from, len(args)):] {
		var word string
		switch arg := arg.(type) {
		case string:
			word = arg
		case []byte:
			word = string(arg)
		}
		if block := strings.EqualFold(word, "block"); block || strings.EqualFold(word, "streams") {
			return block
		}
	}
	return false
}

// hasOwnTimeout reports whether go-redis has lifted its ReadTimeout for cmd. It does that
// for blocking commands, so this knows the ones that are newer than the list above.
func hasOwnTimeout(cmd redis.Cmder) bool {
	base := baseOf(reflect.ValueOf(cmd))
	if !base.IsValid() {
		return false
	}
	timeout := base.FieldByName("_readTimeout")
	return timeout.IsValid() && !timeout.IsZero()
}
