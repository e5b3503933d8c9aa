package registry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/meter"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// Snapshot is command.Registry.Snapshot.
func (r *Registry) Snapshot() metrics.Snapshot {
	r.mu.Lock()
	var commands []*Command
	pools, families := maps.Clone(r.pools), map[*Command]string{}
	for _, s := range r.commands {
		if s.family != nil {
			families[s] = s.family.name
		}
		if s.host == nil {
			commands = append(commands, s)
		} else if s.poolName == s.name {
			delete(pools, s.name)
		}
	}
	collapsers := slices.Collect(maps.Values(r.collapsers))
	r.mu.Unlock()

	now := clock.Now()
	snapshot := metrics.Snapshot{Time: time.Now(), Commands: make([]metrics.Command, len(commands))}
	slices.SortFunc(commands, func(a, b *Command) int { return cmp.Compare(a.name, b.name) })
	sums := map[*poolState]*poolSum{}
	for i, s := range commands {
		v, c := s.current.Load(), &snapshot.Commands[i]
		latency := s.read(now, v, c)
		if c.KeyOf = families[s]; s.instance {
			c.InstanceOf = c.Group
		}
		c.Settings.Faults = r.Faults(v.Values)
		if v.Pooled {
			sums[v.pool] = sums[v.pool].with(&c.Recent, latency)
		}
	}
	for _, p := range pools {
		// A pool that only commands with semaphores name has never been used.
		if usage := p.slots.Usage(); sums[p] != nil || usage.Total.Started > 0 {
			pool := metrics.Pool{Name: p.name, Serial: p.serial, PoolStats: p.slots.Stats(), PoolUsage: usage}
			snapshot.Pools = append(snapshot.Pools, sums[p].describe(pool))
		}
	}
	for _, s := range collapsers {
		snapshot.Collapsers = append(snapshot.Collapsers, s.read(now))
	}
	slices.SortFunc(snapshot.Pools, func(a, b metrics.Pool) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(snapshot.Collapsers, func(a, b metrics.Collapser) int { return cmp.Compare(a.Name, b.Name) })
	return snapshot
}

func (s *Command) read(now clock.Instant, v *Version, c *metrics.Command) *meter.Latency {
	c.Name, c.Group, c.Pool, c.Serial = s.name, s.group, v.pool.name, s.serial
	c.State, c.Health, c.Waiting = s.Breaker.State(), s.Breaker.Health(), s.Breaker.Waiting()
	c.Slots = s.Slots(v)
	c.Settings = metrics.Settings{
		Semaphore:      !v.Pooled,
		SemaphoreLimit: s.Semaphore.Size(),
		PoolOverride:   setting.PoolOverride.In(v.Values),
		Timeout:        call.Forever,
		MaxFallbacks:   setting.FallbackLimit.In(v.Values),
		CacheEnabled:   setting.CacheEnabled.In(v.Values),
		LogEnabled:     v.Logged,
		Breaker:        s.Breaker.Settings(),
	}
	if setting.TimeoutEnabled.In(v.Values) {
		c.Settings.Timeout = setting.Timeout.In(v.Values)
	}
	return v.Meter.Read(now, c)
}

// A poolSum adds up the commands of a pool. It is nil while there are none.
type poolSum struct {
	counts  metrics.Counts
	latency meter.Latency
}

func (s *poolSum) with(counts *metrics.Counts, latency *meter.Latency) *poolSum {
	if s == nil {
		s = new(poolSum)
	}
	s.counts.Add(counts)
	s.latency.Add(latency)
	return s
}

func (s *poolSum) describe(p metrics.Pool) metrics.Pool {
	if s != nil {
		p.Calls = s.counts
		p.RunTime, p.TotalTime = s.latency.Distributions()
	}
	return p
}

func windows(v setting.Values, counts setting.Rolling, percentiles setting.Percentiles) meter.Windows {
	return meter.Windows{
		Counts: counts.Window.In(v), CountBuckets: counts.Buckets.In(v),
		Percentiles: percentiles.Window.In(v), PercentileBuckets: percentiles.Buckets.In(v),
		NoPercentiles: !percentiles.Enabled.In(v),
	}
}
