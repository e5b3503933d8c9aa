package registry

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// A Level is command.Level.
type Level uint8

// The levels, from low to high.
const (
	BuiltIn Level = iota
	FromRegistry
	FromDefaultProperty
	FromOption
	FromKeyProperty
)

// An Origin is command.Origin.
type Origin struct {
	Level  Level
	Source string
}

// A Setting is command.Setting.
type Setting struct {
	Property, Value string
	Origin
	Inert bool
}

// Settings is command.Registry.Settings.
func (r *Registry) Settings(name string) []Setting {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.commands[name]
	if s == nil {
		return nil
	}
	pool := s.current.Load().pool
	return append(r.describeLocked(setting.Command, s.layers()),
		r.describeLocked(setting.Pool, pool.layers())...)
}

func (r *Registry) describeLocked(scope setting.Scope, layers []layer) []Setting {
	var list []Setting
	p := &r.properties
	values := p.values(scope, layers)
	for _, s := range setting.All {
		if s.Scope == scope {
			property := setting.Property{Setting: s, Key: layers[0].key}
			value, origin := p.resolve(s, layers)
			text := setting.Format(values.Get(s))
			switch {
			case isSet(s, value):
			case s.OfFixedLimit && isAdaptive(scope, values):
				text = setting.Adaptive
			case s.Follows != nil:
				origin = Origin{BuiltIn, s.Follows.Name}
			default:
				origin = Origin{Level: BuiltIn}
			}
			list = append(list, Setting{property.String(), text, origin, s.Inert || r.ignores(s)})
		}
	}
	return list
}

// isAdaptive reports whether these values leave a pool's limit, or a command's semaphore's, to be found.
func isAdaptive(scope setting.Scope, v setting.Values) bool {
	if scope == setting.Pool {
		return !isFixed(v)
	}
	return v[setting.SemaphoreLimit.Setting] == nil
}

// Loaded is command.Registry.Loaded.
func (r *Registry) Loaded(source string) (list []Setting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.properties.loaded {
		if s.name != source {
			continue
		}
		for p := range s.values {
			value, from := r.properties.lookup(p)
			origin := Origin{FromKeyProperty, from}
			if p.Key == setting.DefaultKey {
				origin.Level = FromDefaultProperty
			}
			list = append(list, Setting{p.String(), setting.Format(value), origin, p.Setting.Inert || r.ignores(p.Setting)})
		}
	}
	slices.SortFunc(list, func(a, b Setting) int { return cmp.Compare(a.Property, b.Property) })
	return list
}

// Unmatched is command.Registry.Unmatched.
func (r *Registry) Unmatched() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	type key struct {
		scope setting.Scope
		name  string
		loose bool
	}
	defined := map[key]bool{}
	for scope, names := range map[setting.Scope]iter.Seq[string]{
		setting.Command: maps.Keys(r.commands), setting.Pool: maps.Keys(r.pools), setting.Collapser: maps.Keys(r.collapsers),
	} {
		for name := range names {
			defined[key{scope, name, false}], defined[key{scope, setting.Fold(name), true}] = true, true
		}
	}
	unmatched := map[string]bool{}
	for _, source := range append([]loadedSource{{values: r.properties.set}}, r.properties.loaded...) {
		for p := range source.values {
			if p.Key != setting.DefaultKey && !defined[key{p.Setting.Scope, p.Key, p.Loose}] {
				unmatched[p.String()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(unmatched))
}
