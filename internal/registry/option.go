package registry

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// An Option is command.Option.
type Option struct{ apply func(*Options) }

// NewOption returns the option that calls apply.
func NewOption(apply func(*Options)) Option { return Option{apply} }

// AnyOption is satisfied by command.Option.
type AnyOption interface {
	~struct{ apply func(*Options) }
}

// Options is a list of options, applied.
type Options struct {
	Group, Pool string
	Predicates
	Template, Instance bool
	AllowFaults        bool

	values   map[*setting.Setting]choice
	defaults map[*setting.Setting]choice
	err      error
}

// A choice is a value that code has given to a setting.
type choice struct {
	value  any
	option string
}

// Predicates belong to a definition and not to its name, since functions can't be compared.
type Predicates struct{ Answer, BadRequest, Retry func(error) bool }

// Collect applies a list of options.
func Collect[O AnyOption](list []O) *Options {
	o := &Options{values: map[*setting.Setting]choice{}}
	Apply(o, list)
	return o
}

// Apply adds a list of options to o.
func Apply[O AnyOption](o *Options, list []O) {
	for _, option := range list {
		if apply := Option(option).apply; apply != nil {
			apply(o)
		}
	}
}

// Clone returns a copy that can be added to.
func (o *Options) Clone() *Options {
	c := *o
	c.values, c.defaults = maps.Clone(o.values), maps.Clone(o.defaults)
	return &c
}

// Choose notes that an option has given s a value.
func (o *Options) Choose(option string, s *setting.Setting, value any) {
	o.values[s] = choice{value, option}
}

// AddDefaults makes the values of other o's built-in ones.
func (o *Options) AddDefaults(other *Options) {
	o.err = errors.Join(o.err, other.err)
	if o.defaults == nil {
		o.defaults = map[*setting.Setting]choice{}
	}
	maps.Copy(o.defaults, other.defaults)
	maps.Copy(o.defaults, other.values)
}

// Refuse notes that an option is invalid.
func (o *Options) Refuse(option, problem string) {
	o.err = errors.Join(o.err, fmt.Errorf("%s %s", option, problem))
}

// only refuses the options that belong to none of the given scopes.
func (o *Options) only(what string, scopes ...setting.Scope) {
	var misplaced []string
	if o.AllowFaults {
		misplaced = append(misplaced, "AllowFaults")
	}
	for _, choices := range []map[*setting.Setting]choice{o.values, o.defaults} {
		for s, c := range choices {
			if !slices.Contains(scopes, s.Scope) {
				option, _, _ := strings.Cut(c.option, "'") // Backoff, for "Backoff's cap"
				misplaced = append(misplaced, option)
			}
		}
	}
	slices.Sort(misplaced)
	for _, option := range slices.Compact(misplaced) {
		o.Refuse(option, "is not an option of "+what)
	}
}
