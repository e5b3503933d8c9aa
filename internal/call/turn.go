package call

import (
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// AwaitTurn runs wait, which blocks until a local limit admits the call, and returns its error.
// That time is no evidence of a dependency, for this call or for those whose functions made it.
func (c *Call) AwaitTurn(wait func() error) error {
	callers := c.Callers()
	for _, caller := range callers {
		caller.nestedWaits(1)
	}
	err := wait()
	for _, caller := range callers {
		caller.nestedWaits(-1)
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.detailLocked().queued = true
	}
	return err
}

// nestedTurns is how long a function has been held up by calls of its own that awaited their turn.
type nestedTurns struct {
	calls int           // that are waiting
	since clock.Instant // when calls last changed
	total time.Duration // until then, in the function's wait that began at from
	from  clock.Instant
}

func (c *Call) nestedWaits(delta int) {
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nested == nil {
		c.detailLocked().nested = new(nestedTurns)
	}
	n, from := c.nested, max(c.readyLocked(), c.resumed)
	*n = nestedTurns{calls: n.calls + delta, since: now, total: n.within(from, now), from: from}
	c.monitorLocked(now)
}

func (n *nestedTurns) waiting() bool { return n != nil && n.calls > 0 }

// within returns their share of the function's wait that began at from.
func (n *nestedTurns) within(from, until clock.Instant) (d time.Duration) {
	if n != nil && n.from == from {
		d = n.total
	}
	if n.waiting() {
		d += max(0, until.Sub(max(from, n.since)))
	}
	return min(d, until.Sub(from))
}
