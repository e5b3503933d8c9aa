package registry

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// Check is command.Registry.Check.
func (r *Registry) Check(property, value string) error {
	_, _, err := r.settable(property, value)
	return err
}

func (r *Registry) settable(property, value string) (setting.Property, any, error) {
	p, v, err := parseProperty(property, value)
	if err == nil {
		err = r.checkFault(p, v)
	}
	if err != nil {
		return p, nil, fmt.Errorf("hystrix: %w", err)
	}
	return p, v, nil
}

// Set is command.Registry.Set.
func (r *Registry) Set(property, value string) error {
	p, v, err := r.settable(property, value)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.properties.set == nil {
		r.properties.set = assignments{}
	}
	r.properties.set[p] = v
	r.refreshLocked(p)
	return nil
}

// Unset is command.Registry.Unset.
func (r *Registry) Unset(property string) error {
	p, err := setting.ParseProperty(property)
	if err != nil {
		return fmt.Errorf("hystrix: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.properties.set, p)
	r.refreshLocked(p)
	return nil
}

// Load is command.Registry.Load.
func (r *Registry) Load(source string, properties map[string]string) error {
	const maxProblems = 10
	loaded := make(assignments, len(properties))
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if p, v, err := parseProperty(name, properties[name]); err == nil {
			loaded[p] = v
		} else if problems = append(problems, err); len(problems) == maxProblems {
			break
		}
	}
	if problems != nil {
		return fmt.Errorf("hystrix: %s: %w", source, errors.Join(problems...))
	}
	r.warnOfFaults(source, r.replace(source, loaded), loaded)
	return nil
}

func (r *Registry) replace(source string, loaded assignments) (changed []setting.Property) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed = r.properties.replace(source, loaded)
	r.refreshLocked(changed...)
	return changed
}

func parseProperty(name, text string) (setting.Property, any, error) {
	p, err := setting.ParseProperty(name)
	if err != nil {
		return p, nil, err
	}
	value, err := p.Setting.Parse(text)
	if err != nil {
		return p, nil, fmt.Errorf("property %q %w", name, err)
	}
	return p, value, nil
}

// refreshLocked refreshes, once each, whatever the properties apply to.
func (r *Registry) refreshLocked(changed ...setting.Property) {
	keys := map[setting.Scope]map[string]bool{}
	for _, p := range changed {
		if keys[p.Setting.Scope] == nil {
			keys[p.Setting.Scope] = map[string]bool{}
		}
		if p.Loose { // it may apply to any key
			p.Key = setting.DefaultKey
		}
		keys[p.Setting.Scope][p.Key] = true
	}
	refreshEach(r.pools, keys[setting.Pool], r.refreshPoolLocked)
	refreshEach(r.commands, keys[setting.Command], r.refreshCommandLocked)
	refreshEach(r.collapsers, keys[setting.Collapser], r.refreshCollapserLocked)
}

func refreshEach[S any](states map[string]*S, keys map[string]bool, refresh func(*S)) {
	names := maps.Keys(keys)
	if keys[setting.DefaultKey] {
		names = maps.Keys(states)
	}
	for name := range names {
		if s := states[name]; s != nil {
			refresh(s)
		}
	}
}
