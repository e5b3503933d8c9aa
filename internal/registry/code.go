package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// code is what options have said about one key. Updates are kept apart, so that a
// definition which is repeated later is compared with the first, and undoes nothing.
// It is a list because most keys have a few, and a map would be a twentieth of a command's memory.
type code []given

type given struct {
	setting *setting.Setting
	as      role
	choice
}

// A role is the way in which code gave a value.
type role uint8

const (
	asDefault role = iota
	defined
	updated
)

func (c *code) define(o *Options, scope setting.Scope) {
	c.add(asDefault, o.defaults, scope)
	c.add(defined, o.values, scope)
}

func (c *code) update(o *Options, scope setting.Scope) {
	c.add(asDefault, o.defaults, scope)
	c.add(updated, o.values, scope)
}

func (c *code) add(as role, choices map[*setting.Setting]choice, scope setting.Scope) {
	for s, choice := range choices {
		if s.Scope == scope {
			c.put(given{s, as, choice})
		}
	}
}

func (c *code) put(g given) {
	*c = append(slices.DeleteFunc(*c, func(old given) bool { return old.setting == g.setting && old.as == g.as }), g)
}

// find returns the choice for s in one role, whose value is nil if there is none.
func (c *code) find(as role, s *setting.Setting) choice {
	for _, g := range *c {
		if g.setting == s && g.as == as {
			return g.choice
		}
	}
	return choice{}
}

// get returns the choice for s that is in force, whose value is nil if there is none.
func (c *code) get(s *setting.Setting) choice { return cmp.Or(c.find(updated, s), c.find(defined, s)) }

// conflict names each setting on which o disagrees with the earlier definitions.
func (c *code) conflict(o *Options) error {
	var all []string
	for s, now := range o.values {
		if before := c.find(defined, s); before.value != nil && before.value != now.value {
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
