package registry

import (
	"cmp"
	"slices"

	"github.com/rxhystrix/hystrix/internal/setting"
)

type assignments map[setting.Property]any

// properties holds the settings that came from outside the code.
type properties struct {
	loaded []loadedSource // from low to high
	set    assignments
	// base is what code has given the whole registry, beneath every property.
	base map[*setting.Setting]choice
}

type loadedSource struct {
	name   string
	values assignments
}

// replace swaps in a source's properties, and returns those that changed.
func (p *properties) replace(source string, values assignments) (changed []setting.Property) {
	i := slices.IndexFunc(p.loaded, func(s loadedSource) bool { return s.name == source })
	if i < 0 {
		i, p.loaded = len(p.loaded), append(p.loaded, loadedSource{name: source})
	}
	old := p.loaded[i].values
	p.loaded[i].values = values
	for _, either := range []assignments{old, values} {
		for property := range either {
			if old[property] != values[property] {
				changed = append(changed, property)
			}
		}
	}
	return changed
}

// lookup returns a property's value, or nil, and the source that it was loaded from.
// Within one source, a key that is spelt exactly beats one that is matched loosely.
func (p *properties) lookup(property setting.Property) (value any, source string) {
	if len(p.set) == 0 && len(p.loaded) == 0 {
		return nil, ""
	}
	loose := setting.Property{Setting: property.Setting, Key: setting.Fold(property.Key), Loose: true}
	if value := cmp.Or(p.set[property], p.set[loose]); value != nil {
		return value, ""
	}
	for _, s := range slices.Backward(p.loaded) {
		if value := cmp.Or(s.values[property], s.values[loose]); value != nil {
			return value, s.name
		}
	}
	return nil, ""
}

// A layer is a key with what code has said about it. A command or pool has its own,
// and then its family's if it has one.
type layer struct {
	key  string
	code *code
}

// resolve is the order of precedence. The value is nil if the table's default holds.
func (p *properties) resolve(s *setting.Setting, layers []layer) (any, Origin) {
	var builtIn any
	for _, l := range layers {
		if value, source := p.lookup(setting.Property{Setting: s, Key: l.key}); value != nil {
			return value, Origin{FromKeyProperty, source}
		}
		if inCode := l.code.get(s); inCode.value != nil {
			return inCode.value, Origin{FromOption, inCode.option}
		}
		builtIn = cmp.Or(builtIn, l.code.find(asDefault, s).value)
	}
	if value, source := p.lookup(setting.Property{Setting: s, Key: setting.DefaultKey}); value != nil {
		return value, Origin{FromDefaultProperty, source}
	}
	if base := p.base[s]; base.value != nil {
		return base.value, Origin{FromRegistry, base.option}
	}
	return builtIn, Origin{Level: BuiltIn}
}

// isSet reports whether a resolved value replaces the table's default.
func isSet(s *setting.Setting, value any) bool {
	return value != nil && (!s.OfFixedLimit || value != setting.Adaptive)
}

// values resolves every setting of a scope.
func (p *properties) values(scope setting.Scope, layers []layer) setting.Values {
	var values setting.Values
	for _, s := range setting.All {
		if s.Scope != scope {
			continue
		}
		if value, _ := p.resolve(s, layers); isSet(s, value) {
			if values == nil {
				values = setting.Values{}
			}
			values[s] = value
		}
	}
	return values
}
