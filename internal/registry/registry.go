// Package registry holds the state and the settings of commands, pools and collapsers.
// Package command is its public face.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/feed"
	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A Registry is command.Registry.
type Registry struct {
	CallFeed     feed.Feed[metrics.Call]
	Board        breaker.Board
	hooks        atomic.Pointer[[]Hook]
	predicates   Predicates // for the commands that have none of their own
	allowsFaults bool

	mu         sync.Mutex
	properties properties
	commands   map[string]*Command
	pools      map[string]*poolState
	collapsers map[string]*Collapser
	// draining holds the slots of pools that lost their last command with calls still
	// in them. Those count against the limit if the pool comes back.
	draining map[string]*poolState
	serial   uint64 // the latest given to a command, pool or collapser
	// drainingSemaphores is the same for commands, whose hedges may outlive their calls.
	drainingSemaphores map[string]*scheduler.Semaphore
}

// New returns an empty registry.
func New() *Registry {
	return &Registry{
		commands:   map[string]*Command{},
		pools:      map[string]*poolState{},
		collapsers: map[string]*Collapser{},
		draining:   map[string]*poolState{},

		drainingSemaphores: map[string]*scheduler.Semaphore{},
	}
}

// NewWith returns an empty registry whose defaults are o.
func NewWith(o *Options) (*Registry, error) {
	if o.Group != "" || o.Pool != "" || o.Template || o.Instance {
		o.Refuse("Group, Pool, Template or Instance", "belongs to one definition")
	}
	r := New()
	r.allowsFaults = o.AllowFaults
	r.predicates, r.properties.base = o.Predicates, map[*setting.Setting]choice{}
	maps.Copy(r.properties.base, o.defaults)
	maps.Copy(r.properties.base, o.values)
	return r, o.err
}

// Predicates returns those that the registry was given.
func (r *Registry) Predicates() Predicates { return r.predicates }

func (r *Registry) nextSerialLocked() uint64 {
	r.serial++
	return r.serial
}

// Breaker is command.Registry.Breaker.
func (r *Registry) Breaker(name string) *breaker.Breaker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.commands[name]; s != nil {
		return s.Breaker
	}
	fault.BreakerLookup.Missed(name)
	return nil
}

// Commands is command.Registry.Commands.
func (r *Registry) Commands() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for name, s := range r.commands {
		if s.host == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Remove is command.Registry.Remove.
func (r *Registry) Remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.commands[name]; s != nil {
		r.removeLocked(s)
	}
}

func (r *Registry) removeLocked(s *Command) {
	delete(r.commands, s.name)
	s.removed = true
	r.drainingSemaphores[s.name] = s.Semaphore
	maps.DeleteFunc(r.drainingSemaphores, func(_ string, slots *scheduler.Semaphore) bool { return slots.InUse() == 0 })
	if s.family != nil {
		delete(s.family.members, s)
	}
	r.leavePoolLocked(s.home)
	r.leavePoolLocked(s.current.Load().pool)
}

// Release takes back one definition of s. With the last, s is removed, unless Update has changed it.
func (r *Registry) Release(s *Command) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.holders--; s.holders == 0 && r.commands[s.name] == s {
		r.removeLocked(s)
	}
}

// Update is command.Registry.Update.
func (r *Registry) Update(name string, o *Options) error {
	o.only("a command", setting.Command, setting.Pool)
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.commands[name]
	switch {
	case s == nil:
		return fmt.Errorf("hystrix: no command %q is defined", name)
	case o.Group != "" && o.Group != s.group:
		o.Refuse("Group", "is fixed at definition")
	case o.Template || o.Instance:
		o.Refuse("Template or Instance", "is fixed at definition")
	}
	if o.Pool != "" {
		o.values[setting.PoolOverride.Setting] = choice{o.Pool, "Pool"}
	}
	if o.err != nil {
		return fmt.Errorf("hystrix: command %q: %w", name, o.err)
	}
	s.holders++
	s.host = nil
	s.code.update(o, setting.Command)
	s.updated = s.updated.With(o.Predicates)
	r.refreshCommandLocked(s)

	v := s.current.Load()
	if !v.Pooled {
		s.withheld.update(o.withholdPoolSize(), setting.Pool)
	}
	v.pool.code.update(o, setting.Pool)
	r.refreshPoolLocked(v.pool)
	return nil
}
