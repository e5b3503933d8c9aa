package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// code is what options have said about one key. Updates are kept apart, so that a
// definition which is repeated later is compared with the first, and undoes nothing.
type code struct{ defaults, defined, updated map[*setting.Setting]choice }

func (c *code) define(o *Options, scope setting.Scope) {
	c.defaults, c.defined = add(c.defaults, o.defaults, scope), add(c.defined, o.values, scope)
}

func (c *code) update(o *Options, scope setting.Scope) {
	c.defaults, c.updated = add(c.defaults, o.defaults, scope), add(c.updated, o.values, scope)
}

func add(choices, more map[*setting.Setting]choice, scope setting.Scope) map[*setting.Setting]choice {
	for s, c := range more {
		if s.Scope != scope {
			continue
		}
		if choices == nil {
			choices = map[*setting.Setting]choice{}
		}
		choices[s] = c
	}
	return choices
}

// get returns the choice for s, whose value is nil if there is none.
func (c *code) get(s *setting.Setting) choice {
	if updated, ok := c.updated[s]; ok {
		return updated
	}
	return c.defined[s]
}

// conflict names each setting on which o disagrees with the earlier definitions.
func (c *code) conflict(o *Options) error {
	var all []string
	for s, now := range o.values {
		if before, ok := c.defined[s]; ok && before.value != now.value {
			all = append(all, fmt.Sprintf("%s %v here and %v in another definition", now.option, now.value, before.value))
		}
	}
	if all == nil {
		return nil
	}
	slices.Sort(all)
	return errors.New(strings.Join(all, ", and "))
}

// With returns p, overridden by whichever predicates other has.
func (p Predicates) With(other Predicates) Predicates {
	if other.Answer != nil {
		p.Answer = other.Answer
	}
	if other.BadRequest != nil {
		p.BadRequest = other.BadRequest
	}
	if other.Retry != nil {
		p.Retry = other.Retry
	}
	return p
}
