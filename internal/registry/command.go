package registry

import (
	"cmp"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/batch"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/meter"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A Command is what the definitions of one command share.
type Command struct {
	name, group, poolName string
	instance              bool // of the service that is its group

	Breaker   *breaker.Breaker
	Semaphore *scheduler.Semaphore
	Fallbacks *scheduler.Semaphore
	Alarm     *call.Alarm // apart, so that its timer keeps nothing else alive
	Batches   batch.Line
	serial    uint64
	current   atomic.Pointer[Version]

	// The registry's mutex guards the rest.
	meter     *meter.Command // nil while it is a guest
	host      *Command       // counts its calls, while it is a guest
	home      *poolState     // the pool that it was defined with
	namedPool bool           // by an option
	holders   int            // definitions that are not released, and updates
	code      code
	updated   Predicates
	withheld  code // what it was given for its pool while under a semaphore
	removed   bool
	family    *Command
	members   map[*Command]struct{}
}

// A Version is a command's settings between two changes. A call keeps the one
// that it started with.
type Version struct {
	Values        setting.Values
	Updated       Predicates
	FamilyUpdated Predicates // which a key's own options beat
	Pooled        bool       // whether calls run in the pool, and not under the semaphore
	Logged        bool
	IdleSet       bool // whether an option or a property chose the idle timeout

	Meter *meter.Command
	// Listed has the names that reports give: the command's own, or a guest's host's.
	Listed Names

	// These are nil until a setting needs them, and are then handed on.
	Limiter *scheduler.RateLimiter
	Budget  *scheduler.Budget
	Latency *scheduler.Percentile

	pool *poolState
}

// Name returns the command's name.
func (s *Command) Name() string { return s.name }

// Current returns the settings as they are now.
func (s *Command) Current() *Version { return s.current.Load() }

// Pool returns the pool that calls run in, if they are Pooled.
func (v *Version) Pool() *scheduler.Pool { return v.pool.slots }

// Slots returns the state of the pool or the semaphore that calls run in, under v.
func (s *Command) Slots(v *Version) scheduler.PoolStats {
	if v.Pooled {
		return v.Pool().Stats()
	}
	return s.Semaphore.Stats()
}

// newCommand gives a key's command its family's group, and a pool of its own unless the family names one.
func (r *Registry) newCommand(name string, o *Options, family, host *Command) *Command {
	s := &Command{
		name: name, serial: r.nextSerialLocked(), host: host, namedPool: o.Pool != "", instance: o.Instance,
		group: cmp.Or(o.Group, name), poolName: cmp.Or(o.Pool, o.Group, name),
		Breaker:   r.Board.New(name, breaker.Defaults()),
		Semaphore: cmp.Or(r.drainingSemaphores[name], scheduler.NewSemaphore(0)),
		Fallbacks: scheduler.NewSemaphore(0),
		Alarm:     new(call.Alarm),
	}
	if family != nil && o.Group == "" {
		if s.group = family.group; family.namedPool && !s.namedPool {
			s.poolName = family.poolName
		}
	}
	return s
}

// follow makes s take the settings that it lacks from family. Families are one level deep.
func (s *Command) follow(family *Command) {
	if old := s.family; old != nil && old.removed && !family.removed {
		delete(old.members, s)
		if s.family = nil; s.home.family == old.home {
			delete(old.home.members, s.home)
			s.home.family = nil
		}
	}
	if s.family != nil || len(s.members) > 0 {
		return
	}
	if family.members == nil {
		family.members = map[*Command]struct{}{}
	}
	s.family, family.members[s] = family, struct{}{}
	if s.poolName == s.name {
		s.home.follow(family.home)
		s.home.withheld = &family.withheld
	}
}

func (s *Command) layers() []layer {
	layers := []layer{{s.name, &s.code}}
	if s.family != nil {
		layers = append(layers, layer{s.family.name, &s.family.code})
	}
	return layers
}

// refreshCommandLocked makes a command, and those of its keys, follow its settings.
func (r *Registry) refreshCommandLocked(s *Command) {
	layers := s.layers()
	values := r.properties.values(setting.Command, layers)
	_, idle := r.properties.resolve(setting.IdleTimeout.Setting, layers)
	old := cmp.Or(s.current.Load(), &Version{})
	v := &Version{
		Values:  values,
		Updated: s.updated,
		Pooled:  setting.Strategy.In(values) == setting.Thread,
		Logged:  setting.LogEnabled.In(values),
		IdleSet: idle.Level != BuiltIn,
		pool:    r.joinPoolLocked(cmp.Or(setting.PoolOverride.In(values), s.poolName)),
	}
	if s.family != nil {
		v.FamilyUpdated = s.family.updated
	}
	v.inherit(old)
	r.leavePoolLocked(old.pool)
	if v.Pooled {
		r.handOverSizeLocked(s, v.pool)
	}
	if v.pool != old.pool {
		r.refreshPoolLocked(v.pool)
	}
	if err := s.Breaker.Configure(breakerSettings(values)); err != nil {
		panic(err) // the table's ranges lie within the breaker's
	}
	if values[setting.SemaphoreLimit.Setting] != nil {
		s.Semaphore.Resize(setting.SemaphoreLimit.In(values))
	} else {
		s.Semaphore.Adapt(setting.SemaphoreCeiling.In(values))
	}
	s.Fallbacks.Resize(setting.FallbackLimit.In(values))
	s.measure(v)
	s.current.Store(v)
	for member := range s.members {
		r.refreshCommandLocked(member)
	}
}

// measure says where v's calls are counted, and under what names.
func (s *Command) measure(v *Version) {
	if s.host != nil {
		v.Meter, v.Listed = s.host.meter, s.host.Current().Listed
		return
	}
	if s.meter == nil {
		s.meter = new(meter.Command)
	}
	s.meter.Reshape(windows(v.Values, setting.CommandStats, setting.CommandPercentiles))
	v.Meter, v.Listed = s.meter, Names{Command: s.name, Group: s.group}
	if v.Pooled {
		v.Listed.Pool = v.pool.name
	}
}

// Names are those in a call's report.
type Names struct{ Command, Group, Pool string }

// inherit carries the optional protections over from old, or makes those that are newly needed.
func (v *Version) inherit(old *Version) {
	values := v.Values
	rate := scheduler.Rate{PerSecond: setting.Rate.In(values), Burst: setting.Burst.In(values), MaxWait: setting.RateWait.In(values)}
	switch {
	case rate.PerSecond == 0:
	case old.Limiter == nil:
		v.Limiter = scheduler.NewRateLimiter(rate)
	default:
		v.Limiter = old.Limiter
		v.Limiter.SetRate(rate)
	}

	percent, reserve := setting.BudgetPercent.In(values), setting.BudgetReserve.In(values)
	if v.Budget = old.Budget; v.Budget != nil {
		v.Budget.Resize(percent, reserve)
	} else if v.Retries() || v.Hedges() {
		v.Budget = scheduler.NewBudget(percent, reserve)
	}

	if p := setting.HedgePercentile.In(values); p == setting.HedgePercentile.In(old.Values) {
		v.Latency = old.Latency
	} else if p > 0 {
		v.Latency = scheduler.NewPercentile(p)
	}
}

// Retries reports whether retries are on.
func (v *Version) Retries() bool { return setting.Retries.In(v.Values) > 0 }

// Hedges reports whether hedging is on.
func (v *Version) Hedges() bool {
	return setting.HedgeDelay.In(v.Values) > 0 || setting.HedgePercentile.In(v.Values) > 0
}

func breakerSettings(v setting.Values) breaker.Settings {
	return breaker.Settings{
		VolumeThreshold:     setting.VolumeThreshold.In(v),
		ErrorPercent:        setting.ErrorPercent.In(v),
		Window:              setting.CommandStats.Window.In(v),
		Buckets:             setting.CommandStats.Buckets.In(v),
		LastCalls:           setting.LastCalls.In(v),
		ConsecutiveFailures: setting.ConsecutiveFailures.In(v),
		SlowCall:            setting.SlowCall.In(v),
		SlowPercent:         setting.SlowPercent.In(v),
		SleepWindow:         setting.SleepWindow.In(v),
		MaxSleepWindow:      setting.MaxSleepWindow.In(v),
		OpenOnRun:           v[setting.ConsecutiveFailures.Setting] == nil,
		ProbeEarly:          v[setting.SleepWindow.Setting] == nil,
		Probes:              setting.Probes.In(v),
		ForceOpen:           setting.ForceOpen.In(v),
		ForceClosed:         setting.ForceClosed.In(v),
		Disabled:            !setting.BreakerEnabled.In(v),
	}
}
