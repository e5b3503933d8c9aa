package registry

import (
	"maps"

	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/scheduler"
)

// poolState is a pool and its settings.
type poolState struct {
	name   string
	slots  *scheduler.Pool
	serial uint64

	// The registry's mutex guards the rest.
	code  code
	users int
	// family is the pool whose settings this one takes, as that of one key's command.
	family  *poolState
	members map[*poolState]struct{}
	// withheld is its family's size while that runs under a semaphore, or nil.
	withheld *code
}

func (p *poolState) layers() []layer {
	layers := []layer{{p.name, &p.code}}
	if p.family != nil {
		layers = append(layers, layer{p.family.name, &p.family.code})
	}
	if p.withheld != nil && p.family != nil {
		layers = append(layers, layer{p.family.name, p.withheld})
	}
	return layers
}

// Pool is command.Registry.Pool.
func (r *Registry) Pool(name string) *scheduler.Pool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.pools[name]; p != nil {
		return p.slots
	}
	fault.PoolLookup.Missed(name)
	return nil
}

// follow makes p take the settings that it lacks from family. Families are one level deep.
func (p *poolState) follow(family *poolState) {
	if p == family || p.family != nil || family.family != nil || len(p.members) > 0 {
		return
	}
	if family.members == nil {
		family.members = map[*poolState]struct{}{}
	}
	p.family, family.members[p] = family, struct{}{}
}

// joinPoolLocked leaves it to the caller to size the pool, once its options are in.
func (r *Registry) joinPoolLocked(name string) *poolState {
	p := r.pools[name]
	if p == nil {
		p = &poolState{name: name, slots: scheduler.NewPool(1, 0), serial: r.nextSerialLocked()}
		if old := r.draining[name]; old != nil {
			p.slots, p.serial = old.slots, old.serial
		}
		delete(r.draining, name)
		r.pools[name] = p
	}
	p.users++
	return p
}

func (r *Registry) leavePoolLocked(p *poolState) {
	if p == nil {
		return
	}
	if p.users--; p.users == 0 {
		delete(r.pools, p.name)
		if p.family != nil {
			delete(p.family.members, p)
		}
		r.draining[p.name] = p
		maps.DeleteFunc(r.draining, func(_ string, old *poolState) bool { return old.slots.Stats().InUse == 0 })
	}
}

func (r *Registry) refreshPoolLocked(p *poolState) {
	values := r.properties.values(setting.Pool, p.layers())
	if isFixed(values) {
		limit := max(1, setting.CoreSize.In(values)) // Java too runs one thread in a core of none
		if setting.AllowMaximum.In(values) {
			limit = max(limit, setting.MaximumSize.In(values))
		}
		queue := min(setting.MaxQueue.In(values), setting.QueueThreshold.In(values))
		p.slots.Resize(limit, max(queue, 0))
	} else {
		p.slots.Adapt(setting.PoolCeiling.In(values))
	}
	p.slots.SetWindow(setting.PoolStats.Window.In(values), setting.PoolStats.Buckets.In(values))
	for member := range p.members {
		r.refreshPoolLocked(member)
	}
}

// isFixed reports whether a pool's size or queue is set, at any level.
func isFixed(v setting.Values) bool {
	return v[setting.CoreSize.Setting] != nil || v[setting.MaxQueue.Setting] != nil || v[setting.QueueThreshold.Setting] != nil ||
		v[setting.MaximumSize.Setting] != nil && setting.AllowMaximum.In(v)
}

// withholdPoolSize moves the size and the ceiling that o gives a pool to other options. A command
// under a semaphore leaves the pool, which others may share, alone until it runs there.
func (o *Options) withholdPoolSize() *Options {
	size := &Options{values: map[*setting.Setting]choice{}, defaults: map[*setting.Setting]choice{}}
	move := func(from, to map[*setting.Setting]choice) {
		for s, c := range from {
			if s == setting.CoreSize.Setting || s == setting.PoolCeiling.Setting || s.Scope == setting.Pool && c.value == setting.Adaptive {
				to[s] = c
				delete(from, s)
			}
		}
	}
	move(o.values, size.values)
	move(o.defaults, size.defaults)
	return size
}

// handOverSizeLocked applies a withheld size, now that s runs in pool. One from a
// definition gives way to the size that another has given to the pool.
func (r *Registry) handOverSizeLocked(s *Command, pool *poolState) {
	for _, g := range s.withheld {
		if g.as == updated {
			pool.code.put(g)
			r.refreshPoolLocked(pool)
		} else if s.home.code.find(g.as, g.setting).value == nil {
			s.home.code.put(g)
			r.refreshPoolLocked(s.home)
		}
	}
	s.withheld = nil
}
