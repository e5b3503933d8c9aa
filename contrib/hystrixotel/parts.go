package hystrixotel

import (
	"maps"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

// The SDK limits the series of each instrument, and has no way to start a counter anew.
// But each scope has instruments of its own. So the series are divided into parts, each
// with a scope, and a name that comes back with new totals is put in another part.
const (
	// parts is fixed, since the SDK deadlocks if an instrument is made during a collection.
	parts = 32
	// maxSeries is the SDK's default limit, less its series for overflow.
	maxSeries = 1999
	// partSize allows for the 8 series that a command has in hystrix.command.calls.
	partSize = maxSeries / 8
	// memory is how long after a name has gone a slow reader may still know its totals.
	memory = 10 * time.Minute
)

// newMeters returns a meter for each part. The first, which is all that most programs use, has the plain scope.
func newMeters(provider metric.MeterProvider) []metric.Meter {
	meters := []metric.Meter{provider.Meter(scope)}
	for part := 1; part < parts; part++ {
		meters = append(meters, provider.Meter(scope, metric.WithInstrumentationAttributes(attribute.Int("hystrix.part", part))))
	}
	return meters
}

// A divider divides a registry's snapshots into parts. It is safe for concurrent use.
type divider struct {
	registry *command.Registry

	mu                          sync.Mutex
	latest                      *[parts]metrics.Snapshot
	latestAt                    time.Time
	commands, pools, collapsers seating
}

// read returns one part of a snapshot. A collection reads the parts in order, unless
// they were registered by way of the global provider, so age also calls for a new snapshot.
func (d *divider) read(part int) *metrics.Snapshot {
	d.mu.Lock()
	defer d.mu.Unlock()
	if part == 0 || time.Since(d.latestAt) > time.Second {
		d.divideLocked(d.registry.Snapshot())
	}
	return &d.latest[part]
}

func (d *divider) divideLocked(all metrics.Snapshot) {
	d.latest, d.latestAt = new([parts]metrics.Snapshot), all.Time
	commands := divide(&d.commands, all.Time, all.Commands, func(c *metrics.Command) (string, uint64) { return c.Name, c.Serial })
	pools := divide(&d.pools, all.Time, all.Pools, func(p *metrics.Pool) (string, uint64) { return p.Name, p.Serial })
	collapsers := divide(&d.collapsers, all.Time, all.Collapsers, func(c *metrics.Collapser) (string, uint64) { return c.Name, c.Serial })
	for part := range parts {
		d.latest[part] = metrics.Snapshot{Commands: commands[part], Pools: pools[part], Collapsers: collapsers[part]}
	}
}

// A seating has the part of each name that is there, or was lately.
type seating map[string]*seat

type seat struct {
	serial uint64
	part   int
	used   [parts]bool // the parts in which a reader may know other totals for the name
	seen   time.Time
}

// divide keeps each item in the part that it had, and gives a new one the first that has room.
func divide[T any](s *seating, now time.Time, items []T, identify func(*T) (name string, serial uint64)) (divided [parts][]T) {
	if *s == nil {
		*s = seating{}
	}
	var newcomers []*T
	for i := range items {
		name, serial := identify(&items[i])
		if known := (*s)[name]; known != nil && known.serial == serial {
			known.seen = now
			divided[known.part] = append(divided[known.part], items[i])
		} else {
			newcomers = append(newcomers, &items[i])
		}
	}
	for _, item := range newcomers {
		name, serial := identify(item)
		if (*s)[name] == nil {
			(*s)[name] = new(seat)
		}
		seat := (*s)[name]
		seat.serial, seat.seen = serial, now
		seat.move(func(part int) bool { return len(divided[part]) < partSize })
		divided[seat.part] = append(divided[seat.part], *item)
	}
	maps.DeleteFunc(*s, func(_ string, seat *seat) bool { return now.Sub(seat.seen) > memory })
	return divided
}

// move takes the first part with room that the name hasn't used. If there is none it
// starts the round again, and if all are full it takes the next.
func (s *seat) move(hasRoom func(part int) bool) {
	for range 2 {
		for part, used := range s.used {
			if !used && hasRoom(part) {
				s.part, s.used[part] = part, true
				return
			}
		}
		s.used = [parts]bool{}
		s.used[s.part] = true
	}
	s.part = (s.part + 1) % parts
	s.used[s.part] = true
}
