// Package chain runs commands: it composes the protections around a user's function,
// and reports each call. compose.go has the chain itself.
//
// All of it is compiled once, for every type of input and result. The little that
// must know those types is in typed.go.
package chain

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/substitute"
)

// Functions are the user's part of a command, without their types. Each finds the
// call's input in its frame. All but Run may be nil.
type Functions struct {
	Run *call.Link
	// Fork returns a new record with the same input. A cache needs it.
	Fork func(frame any) *call.Call

	Fallback   substitute.Func
	Operator   func(frame any, inner *call.Link) *call.Link
	CacheKey   func(frame any) string
	Repeatable func(frame any) bool
	Inline     func(frame any) bool
	Discard    func(call.Value)
}

// A Chain is one definition of a command: its functions inside its protections.
type Chain struct {
	*definition
	functions Functions
	keys      *keys // nil unless each key has a command of its own
	plan      atomic.Pointer[plan]
	spares    sync.Pool // the frames of short-circuited calls, for more of the same
}

// A definition is what a chain shares with its copies.
type definition struct {
	registry *registry.Registry
	state    *registry.Command // of a template, in a registry of its own
	options  *registry.Options // without their values, unless it is a template
	retired  atomic.Bool

	keysMu  sync.Mutex
	allKeys []*keys // of each WithKey
}

// New defines a command in reg. It panics if an option is invalid, or disagrees
// with another definition of the same command or pool.
func New(reg *command.Registry, name string, functions Functions, options []command.Option) *Chain {
	switch {
	case reg == nil:
		panic(fmt.Sprintf("hystrix: command %q: it needs a registry, got nil", name))
	case functions.Run == nil:
		panic(fmt.Sprintf("hystrix: command %q: it needs one function to run", name))
	}
	o := registry.Collect(options)
	d := &definition{registry: (*registry.Registry)(reg), options: &registry.Options{Predicates: o.Predicates, Instance: o.Instance}}
	home := d.registry
	if o.Template {
		home, d.options = registry.New(), o.Clone()
	}
	var err error
	if d.state, err = home.Define(name, o); err != nil {
		panic(fmt.Sprintf("hystrix: command %q: %v", name, err))
	}
	ch := &Chain{definition: d, functions: functions}
	if o.Template {
		return ch.WithKey(func(any) string { return name }, nil)
	}
	return ch
}

// With returns a copy of the chain, with its functions as edit leaves them.
func (ch *Chain) With(edit func(*Functions)) *Chain {
	other := &Chain{definition: ch.definition, functions: ch.functions, keys: ch.keys}
	edit(&other.functions)
	return other
}

// WithOperator returns a copy that has operator around those that it has already.
func (ch *Chain) WithOperator(operator func(frame any, inner *call.Link) *call.Link) *Chain {
	ch.need(operator != nil, "WithOperator")
	earlier := ch.functions.Operator
	return ch.With(func(f *Functions) {
		if f.Operator = operator; earlier != nil {
			f.Operator = func(frame any, inner *call.Link) *call.Link { return operator(frame, earlier(frame, inner)) }
		}
	})
}

func (ch *Chain) need(function bool, method string) {
	if !function {
		panic(fmt.Sprintf("hystrix: command %q: %s needs a function, got nil", ch.state.Name(), method))
	}
}

// Retire takes back the definition. Only the first call counts.
func (ch *Chain) Retire() {
	if ch.retired.Swap(true) {
		return
	}
	ch.registry.Release(ch.state)
	ch.keysMu.Lock()
	defer ch.keysMu.Unlock()
	for _, k := range ch.allKeys {
		k.retire()
	}
}

// current returns the plan for the settings as they are now.
func (ch *Chain) current() *plan {
	p := ch.plan.Load()
	if p == nil || p.Version != ch.state.Current() {
		p = ch.newPlan(ch.state, registry.Predicates{})
		ch.plan.Store(p)
	}
	return p
}

// spare returns a frame to use again, if calls are being short-circuited.
func (ch *Chain) spare() any {
	if ch.state.Breaker.State() == breaker.Closed {
		return nil
	}
	return ch.spares.Get()
}

// discard disposes of a result that came out of the chain, and that nobody will get.
func (ch *Chain) discard(ctx context.Context, v call.Value) {
	// What a cached command answered may yet be wanted by a later call.
	if f := &ch.functions; v != nil && f.Discard != nil && f.CacheKey == nil {
		call.Shielded(ctx, ch.state.Name(), func() { f.Discard(v) })
	}
}
