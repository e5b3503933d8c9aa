package hystrixredis

import (
	"runtime"
	"strings"
)

// A route is one of the ways in which go-redis runs what a hook passes on. It decides how
// a caller can be freed from a server that doesn't answer.
type route uint8

const (
	// On a connection from the pool. The call sends stand-ins, and can be left to end by itself.
	pooled route = iota
	// On the one connection of a Tx or Conn. A call that was left would hold up the Close
	// of that, and return a WATCH to the pool. So it is interrupted instead.
	pinned
	// go-redis keeps the caller's own Cmds, for a fan-out or for redirects, so stand-ins
	// would lose the result. The caller waits, which is safe on any route that we don't know.
	inPlace
	// It is the set-up of a connection, or has been sent already. The hook stays out of it.
	exempt
)

// binders has the functions of go-redis that put a hook in front of a route other than inPlace.
var binders = []struct {
	function string
	route    route
}{
	{"(*hooksMixin).AddHook", pooled},
	{"(*Client).init", pooled},
	{"(*AutoPipeliner).", pooled},
	{"(*apShard).", pooled},
	{"(*Tx).init", pinned},
	{"(*Client).conn", pinned},
	{"(*baseClient).initConn", exempt},
	{"(*baseClient).reAuthConnection", exempt},
	{"(*fdEngine).", exempt},
}

// findRoute is called while go-redis builds a chain of hooks. It tells a hook nothing of
// what the chain is for, so only the stack shows that. Each route has a test, which fails
// if a version of go-redis renames its binder.
func findRoute() route {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		function, ok := strings.CutPrefix(frame.Function, goRedis+".")
		if !ok {
			continue // a hook that wraps ours
		}
		for _, binder := range binders {
			if strings.Contains(function, binder.function) {
				return binder.route
			}
		}
		if !strings.HasPrefix(function, "(*hooks") && function != "newConn" { // which every binder may call
			break
		}
	}
	return inPlace
}
