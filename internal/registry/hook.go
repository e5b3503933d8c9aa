package registry

import (
	"context"
	"slices"

	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Hook is command.Hook.
type Hook func(context.Context, scope.Reporter) (context.Context, func(event.Report))

// Use is command.Registry.Use.
func (r *Registry) Use(hook Hook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hooks := append(slices.Clip(r.Hooks()), hook)
	r.hooks.Store(&hooks)
}

// Hooks returns the hooks, in the order in which they were added.
func (r *Registry) Hooks() []Hook {
	if hooks := r.hooks.Load(); hooks != nil {
		return *hooks
	}
	return nil
}
