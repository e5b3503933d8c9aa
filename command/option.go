package command

import (
	"fmt"

	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// An Option sets something about a command or its pool. Of two that set the same
// thing in one list, the later holds. An invalid one panics at the command's
// definition, and is an error from [Registry.Update].
type Option registry.Option

// Defaults makes options the command's built-in values, which any other option or
// any property overrides, and which disagree with no other definition. It is for
// code that defines commands on a user's behalf. Only values can be defaults:
// [Group], [Pool] and predicates are ignored.
func Defaults(options ...Option) Option {
	return option(func(o *registry.Options) { o.AddDefaults(registry.Collect(options)) })
}

func option(apply func(*registry.Options)) Option { return Option(registry.NewOption(apply)) }

func set[T comparable](name string, s setting.Of[T], value T) Option {
	return option(func(o *registry.Options) {
		if err := s.Check(value); err != nil {
			o.Refuse(name, err.Error())
		}
		o.Choose(name, s.Setting, value)
	})
}

func all(options ...Option) Option {
	return option(func(o *registry.Options) { registry.Apply(o, options) })
}

func invalid(name, problem string, got any) Option {
	return option(func(o *registry.Options) { o.Refuse(name, fmt.Sprintf("%s, got %#v", problem, got)) })
}
