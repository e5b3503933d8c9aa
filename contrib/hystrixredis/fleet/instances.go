package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// An Instance is one process of a service, as it last published itself.
type Instance struct {
	// Name is unique. Where processes gave the same, all but the newest have "#" and a code added.
	Name    string
	Started time.Time // on its own clock, as are the snapshot's times

	// Age is the time since it published. After 5 seconds it is Silent, and after 30 it is no longer listed.
	Age    time.Duration
	Silent bool

	// Skipped has the fleet's properties that have no effect there, each with the reason.
	Skipped map[string]string

	// Snapshot has what the dashboard shows. That leaves out collapsers, the buckets of
	// histograms, the calls and latency of pools, and most settings. Don't modify it.
	Snapshot metrics.Snapshot
}

// Instances returns the service's instances, sorted by name.
func (s *Service) Instances(ctx context.Context) ([]Instance, error) {
	known := newRoster(s)
	if err := known.refresh(ctx); err != nil {
		return nil, err
	}
	return known.list(time.Now()), nil
}

func (r *roster) list(now time.Time) []Instance {
	r.mu.Lock()
	entries := maps.Clone(r.entries)
	r.mu.Unlock()
	maps.DeleteFunc(entries, func(_ string, e entry) bool { return e.report == nil || now.Sub(e.heard) > droppedAfter })
	ids := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(entries[b].report.started.Compare(entries[a].report.started), cmp.Compare(a, b))
	})
	instances, taken := make([]Instance, len(ids)), make(map[string]bool, len(ids))
	for i, id := range ids {
		in := entries[id].instance(now)
		for taken[in.Name] {
			in.Name += "#" + id[:min(len(id), 6)]
		}
		instances[i], taken[in.Name] = in, true
	}
	slices.SortFunc(instances, func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) })
	return instances
}

func (e entry) instance(now time.Time) Instance {
	in := Instance{Name: e.report.name, Started: e.report.started, Age: now.Sub(e.heard), Snapshot: e.report.snapshot}
	in.Silent = in.Age > silentAfter
	if len(e.report.skipped) > 0 {
		in.Skipped = make(map[string]string, len(e.report.skipped))
	}
	for _, s := range e.report.skipped {
		in.Skipped[s.property] = s.reason
	}
	return in
}

// Notes sums up what the instances have skipped, by property, as in "no effect on 2 of 5:
// unknown property". Silent instances don't count.
func Notes(instances []Instance) map[string]string {
	live, counts, reasons := 0, map[string]int{}, map[string]string{}
	for _, in := range instances {
		if in.Silent {
			continue
		}
		live++
		for property, reason := range in.Skipped {
			counts[property]++
			reasons[property] = cmp.Or(reasons[property], reason)
		}
	}
	for property, n := range counts {
		reasons[property] = fmt.Sprintf("no effect on %d of %d: %s", n, live, reasons[property])
	}
	return reasons
}
