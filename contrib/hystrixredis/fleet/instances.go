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
	known, err := s.refresh(ctx, roster{})
	return known.entries.list(time.Now()), err
}

func (r entries) list(now time.Time) []Instance {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(r)), func(id string) bool { return now.Sub(r[id].heard) > droppedAfter })
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(r[b].report.started.Compare(r[a].report.started), cmp.Compare(a, b))
	})
	instances, taken := make([]Instance, len(ids)), make(map[string]bool, len(ids))
	for i, id := range ids {
		in := r[id].instance(now)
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
