package command

import "github.com/rxhystrix/hystrix/internal/registry"

// A Level is a place that a setting can come from. Each beats those before it.
type Level uint8

// The levels.
const (
	BuiltIn             = Level(registry.BuiltIn)             // the library's default
	FromRegistry        = Level(registry.FromRegistry)        // an Option given to NewRegistry
	FromDefaultProperty = Level(registry.FromDefaultProperty) // a property under the key "default"
	FromOption          = Level(registry.FromOption)          // an Option, at definition or by Update
	FromKeyProperty     = Level(registry.FromKeyProperty)     // a property under the key itself
)

func (l Level) String() string {
	switch l {
	case BuiltIn:
		return "built-in"
	case FromRegistry:
		return "registry default"
	case FromDefaultProperty:
		return "default property"
	case FromOption:
		return "option"
	case FromKeyProperty:
		return "key property"
	}
	return "unknown"
}

// An Origin is where a setting's value came from.
type Origin struct {
	Level Level
	// Source is the option's name, or the source given to Load, and empty for Set.
	// For a built-in value that is the same as another setting's, it is that one's name.
	Source string
}

// A Setting is the value that one setting has in effect.
type Setting struct {
	Property string // the full name that sets it for this key
	Value    string // as Set would take it; "adaptive" for the sizes of a limit that is found
	Origin
	Inert bool // it has no effect: it means nothing in Go, or needs AllowFaults
}

// Settings returns every effective setting of a command and then of its pool, or
// nil if no such command is defined.
func (r *Registry) Settings(name string) []Setting { return exported(r.core().Settings(name)) }

// CollapserSettings is [Registry.Settings] for a collapser. It leaves out
// [AcrossRequests], which has no property.
func (r *Registry) CollapserSettings(name string) []Setting {
	return exported(r.core().CollapserSettings(name))
}

func exported(settings []registry.Setting) (list []Setting) {
	for _, s := range settings {
		list = append(list, Setting{s.Property, s.Value, Origin{Level(s.Level), s.Source}, s.Inert})
	}
	return list
}
