package dashboard

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A limitView is a pool or a semaphore, added up over the processes.
type limitView struct {
	limitName
	Limit    int   `json:"limit"`
	InUse    int   `json:"inUse"`
	Peak     int   `json:"peak"`
	Queued   int   `json:"queued"`
	MaxQueue int   `json:"maxQueue"`
	Rejected int64 `json:"rejected"`
}

type limitName struct {
	Name      string `json:"name"`
	Semaphore bool   `json:"semaphore,omitzero"`
}

// isLimited is false for a command that only a number's size holds back, such as a balancer's instance.
func isLimited(slots *scheduler.PoolStats) bool { return slots.Limit < math.MaxInt32 }

func viewLimits(processes []*process) []limitView {
	sums := map[limitName]*limitView{}
	add := func(name limitName, slots *scheduler.PoolStats, peak int, rejected int64) {
		v := sums[name]
		if v == nil {
			v = &limitView{limitName: name}
			sums[name] = v
		}
		v.Limit, v.InUse, v.Peak = v.Limit+slots.Limit, v.InUse+slots.InUse, v.Peak+peak
		v.Queued, v.MaxQueue, v.Rejected = v.Queued+slots.Queued, v.MaxQueue+slots.MaxQueue, v.Rejected+rejected
	}
	for _, p := range processes {
		if p.silent {
			continue
		}
		for i := range p.snapshot.Pools {
			pool := &p.snapshot.Pools[i]
			add(limitName{Name: pool.Name}, &pool.PoolStats, pool.Recent.PeakInUse, pool.Recent.Rejected)
		}
		for i := range p.snapshot.Commands {
			if c := &p.snapshot.Commands[i]; c.Settings.Semaphore && isLimited(&c.Slots) {
				add(limitName{c.Name, true}, &c.Slots, c.PeakRunning, c.Recent.Events[command.EventSemaphoreRejected])
			}
		}
	}
	views := make([]limitView, 0, len(sums))
	for _, v := range slices.SortedFunc(maps.Values(sums), fullestFirst) {
		views = append(views, *v)
	}
	return views
}

// fullestFirst takes a limit that has turned calls away for full. It compares in tenths,
// so that noise doesn't shuffle the list.
func fullestFirst(a, b *limitView) int {
	tenths := func(n int, v *limitView) float64 { return math.Ceil(10 * float64(n) / float64(max(v.Limit, 1))) }
	return cmp.Or(
		trueFirst(a.Rejected > 0, b.Rejected > 0),
		cmp.Compare(tenths(b.InUse, b), tenths(a.InUse, a)),
		cmp.Compare(tenths(b.Peak, b), tenths(a.Peak, a)),
		cmp.Compare(a.Name, b.Name),
		trueFirst(b.Semaphore, a.Semaphore),
	)
}
