package dashboard

import (
	"maps"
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
	heard    bool // whether it has been seen to report, so that heardAt is when it fell silent
	readings int
	gauges   map[string]*gauge
}

// read brings each gauge up to date. The snapshot may be the same as last time.
func (p *process) read(instance *Instance, now moment) {
	elapsed := instance.Snapshot.Time.Sub(p.snapshot.Time)
	joins := p.gauges == nil || elapsed < 0 || elapsed > silentAfter
	if joins {
		p.gauges = make(map[string]*gauge, len(instance.Snapshot.Commands))
	}
	if joins || elapsed > 0 {
		p.heardAt, p.heard = now.Time, !instance.Silent
	}
	p.name, p.snapshot, p.silent = instance.Name, instance.Snapshot, instance.Silent || now.Sub(p.heardAt) >= silentAfter
	p.readings++
	for i := range p.snapshot.Commands {
		c := &p.snapshot.Commands[i]
		g := p.gauges[c.Name]
		if g == nil {
			g = &gauge{process: p}
			p.gauges[c.Name] = g
		}
		if joins {
			g.join(c, now)
		} else {
			g.follow(c, elapsed, now)
		}
		g.read = p.readings
	}
	if len(p.gauges) > len(p.snapshot.Commands) {
		maps.DeleteFunc(p.gauges, func(_ string, g *gauge) bool { return g.read != p.readings })
	}
}
