package limit

import (
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/internal/fault"
)

// Stats has the fields of scheduler.PoolStats.
type Stats struct {
	Limit, MaxQueue int
	InUse, Queued   int
	Adaptive        bool
	Ceiling         int
	Reason          Reason
	MovedAt         time.Time
}

// Stats returns the gate's size and load.
func (g *Gate) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := Stats{Limit: g.Size(), MaxQueue: int(g.maxQueue), InUse: g.InUse(), Queued: int(g.waiting.Load())}
	if g.Adaptive() {
		s.Adaptive, s.Ceiling, s.Reason = true, int(g.size.Load()), Initial
	}
	if t := g.tuner; t != nil && t.movedAt != 0 {
		s.Reason, s.MovedAt = t.reason, t.movedAt.Time()
	}
	return s
}

// InUse returns how many slots are taken.
func (g *Gate) InUse() int { return int(g.inUse.Load()) }

// Size returns how many slots there are now, with those that are parked.
func (g *Gate) Size() int {
	return int(min(int64(g.size.Load()), int64(g.limit.Load())+int64(g.parked.Load())))
}

// A refusal is an error that is kept for as long as it is true, so that shedding load allocates little.
type refusal struct {
	size, maxQueue int
	found, ceiling bool
	err            error
}

func (g *Gate) refusalLocked() error {
	now := refusal{size: g.Size(), maxQueue: int(g.maxQueue), found: g.Adaptive()}
	now.ceiling = now.found && now.size == int(g.size.Load())
	if last := g.refusal; last != nil {
		if now.err = last.err; now == *last {
			return last.err
		}
	}
	now.err = now.describe(g.Pool)
	g.refusal = new(refusal)
	*g.refusal = now
	return now.err
}

func (r refusal) describe(pool bool) error {
	owner, how, option := "semaphore", "set", "command.MaxConcurrent"
	if pool {
		owner = "pool"
	}
	limit := fmt.Sprintf("limit of %d at once", r.size)
	switch {
	case r.ceiling:
		limit, option = fmt.Sprintf("ceiling of %d at once", r.size), "command.ConcurrencyCeiling"
	case r.found:
		how = "found from the dependency's answers"
	case pool:
		limit, option = fmt.Sprintf("%s, with %d queued,", limit, r.maxQueue), option+" or command.MaxQueue"
	}
	text := fmt.Sprintf("rejected: the %s's %s is reached; it was %s", owner, limit, how)
	return &fault.Limit{Kinds: []error{fault.ErrRejected}, Text: text, Option: option, Found: r.found && !r.ceiling}
}
