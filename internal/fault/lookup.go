package fault

import (
	"fmt"
	"sync/atomic"
)

// A Lookup is a method of the registry that gives nil for an unknown name. Programs
// compare that result with nil, so it can't carry the name. The latest such name is
// kept here instead, for the panic of a method that is called on it.
type Lookup struct {
	method, subject string
	unknown         atomic.Pointer[string]
}

// The lookups.
var (
	BreakerLookup = Lookup{method: "Breaker", subject: "command"}
	PoolLookup    = Lookup{method: "Pool", subject: "pool"}
)

// Missed notes that the lookup gave nil for name.
func (l *Lookup) Missed(name string) { l.unknown.Store(new(fmt.Sprintf("%.600q", name))) }

// Hint returns the words to end a message about a nil result, or "" if there has been none.
func (l *Lookup) Hint() string {
	name := l.unknown.Load()
	if name == nil {
		return ""
	}
	return fmt.Sprintf("; Registry.%s last gave nil for %s, as no such %s is defined", l.method, *name, l.subject)
}

// Panic is for a method that was called on nil.
func (l *Lookup) Panic() {
	panic(fmt.Sprintf("hystrix: a method was called on a nil %s%s", l.method, l.Hint()))
}
