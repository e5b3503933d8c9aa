package registry

import (
	"errors"
	"fmt"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// Define returns the state of a command, which the first definition creates.
func (r *Registry) Define(name string, o *Options) (*Command, error) {
	return r.DefineKey(name, o, nil, nil)
}

// DefineKey is Define for one key's command. It takes the settings that it lacks from
// family, if that isn't nil. With a host it is a guest: it isn't listed, and its calls
// are counted as the host's.
func (r *Registry) DefineKey(name string, o *Options, family, host *Command) (*Command, error) {
	if name == "" {
		return nil, errors.New("it needs a name")
	}
	if o.only("a command", setting.Command, setting.Pool); o.err != nil {
		return nil, o.err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.commands[name]
	if s == nil {
		s = r.newCommand(name, o, family, host)
	}
	withheld := new(Options)
	if r.usesSemaphoreLocked(s, o) {
		withheld = o.withholdPoolSize()
	}
	if err := r.agreeLocked(s, o); err != nil {
		return nil, err
	}
	if s.home == nil {
		s.home = r.joinPoolLocked(s.poolName)
		r.commands[name] = s
		delete(r.drainingSemaphores, name)
	}
	if host == nil {
		s.host = nil
	}
	if family != nil {
		s.follow(family)
	}
	s.holders++
	s.withheld.define(withheld, setting.Pool)
	s.code.define(o, setting.Command)
	s.home.code.define(o, setting.Pool)
	r.refreshPoolLocked(s.home)
	r.refreshCommandLocked(s)
	return s, nil
}

// usesSemaphoreLocked reports whether MaxConcurrent should leave the pool alone.
func (r *Registry) usesSemaphoreLocked(s *Command, o *Options) bool {
	strategy := setting.Strategy.Setting
	inCode, ok := o.values[strategy]
	if !ok {
		inCode = s.code.find(defined, strategy)
	}
	intended := code{{strategy, defined, inCode}, {strategy, asDefault, o.defaults[strategy]}}
	effective, _ := r.properties.resolve(strategy, append([]layer{{s.name, &intended}}, s.layers()[1:]...))
	return inCode.value == setting.Semaphore || effective == setting.Semaphore
}

// agreeLocked compares a definition with the earlier ones of its command and pool.
// Leaving an option out is no disagreement.
func (r *Registry) agreeLocked(s *Command, o *Options) error {
	if o.Group != "" && o.Group != s.group {
		return fmt.Errorf("it has Group %q here and %q in another definition", o.Group, s.group)
	}
	if o.Pool != "" && o.Pool != s.poolName {
		return fmt.Errorf("it has Pool %q here and %q in another definition", o.Pool, s.poolName)
	}
	if err := s.code.conflict(o); err != nil {
		return fmt.Errorf("it has %w", err)
	}
	if p := r.pools[s.poolName]; p != nil {
		if err := p.code.conflict(o); err != nil {
			return fmt.Errorf("its pool %q has %w", p.name, err)
		}
	}
	return nil
}
