package dashboard

import (
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// silentAfter is the longest that a snapshot counts, and the longest gap that two are compared across.
const silentAfter = 10 * time.Second

// A process is an instance of a fleet, or the one that has the registry.
type process struct {
	name     string
	snapshot metrics.Snapshot
	heardAt  time.Time // when its snapshot was new, by our clock
	silent   bool
	heard    bool     // whether it has been seen to report, so that heardAt is when it fell silent
	gauges   []*gauge // one for each of the snapshot's commands
}

func (p *process) read(instance *Instance, now moment) {
	// A registry can change between two snapshots that have the same time. A fleet's is then the same one.
	if elapsed := instance.Snapshot.Time.Sub(p.snapshot.Time); elapsed != 0 || p.heardAt.IsZero() || !sameSlice(instance.Snapshot.Commands, p.snapshot.Commands) {
		joins := p.heardAt.IsZero() || elapsed < 0 || elapsed > silentAfter
		if joins || elapsed > 0 {
			p.heardAt, p.heard = now.Time, !instance.Silent
		}
		p.name, p.snapshot = instance.Name, instance.Snapshot
		p.readCommands(joins, elapsed, now)
	}
	p.silent = instance.Silent || now.Sub(p.heardAt) >= silentAfter
}

func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// readCommands walks the old list beside the new, since both are sorted by name.
func (p *process) readCommands(joins bool, elapsed time.Duration, now moment) {
	old := p.gauges
	p.gauges = make([]*gauge, len(p.snapshot.Commands))
	for i := range p.snapshot.Commands {
		c := &p.snapshot.Commands[i]
		for len(old) > 0 && old[0].Name < c.Name {
			old = old[1:]
		}
		if !joins && len(old) > 0 && old[0].Name == c.Name {
			p.gauges[i], old = old[0], old[1:]
		} else {
			p.gauges[i] = &gauge{process: p}
		}
		if joins {
			p.gauges[i].join(c, now)
		} else {
			p.gauges[i].follow(c, elapsed, now)
		}
	}
}
