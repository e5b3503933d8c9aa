package command

import (
	"fmt"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A Registry holds the breakers, pools, settings and metrics of commands, by key.
// Two registries share nothing. It is safe for concurrent use, has no goroutine,
// and needs no closing. Under testing/synctest it belongs to one bubble.
type Registry registry.Registry

// NewRegistry returns an empty registry. The defaults hold for all its commands, pools
// and collapsers, an adapter's too, unless an option or a property says otherwise. It
// panics if one is invalid.
func NewRegistry(defaults ...Option) *Registry {
	r, err := registry.NewWith(registry.Collect(defaults))
	if err != nil {
		panic(fmt.Sprintf("hystrix: NewRegistry: %v", err))
	}
	return (*Registry)(r)
}

func (r *Registry) core() *registry.Registry { return (*registry.Registry)(r) }

// Commands returns the names of the commands that are defined, sorted.
func (r *Registry) Commands() []string { return r.core().Commands() }

// Breaker returns a command's breaker, or nil if no such command is defined. A method
// called on that nil panics, with the name.
func (r *Registry) Breaker(name string) *breaker.Breaker { return r.core().Breaker(name) }

// Pool returns a pool that commands use, for its load or to run other streams in.
// It is nil if no command has that pool. Its size is set through the registry.
func (r *Registry) Pool(name string) *scheduler.Pool { return r.core().Pool(name) }

// Update applies options to a command that is running, from its next call on.
// They take the place of those it was defined with, so a property under its own
// key still beats them. On an error nothing changes.
func (r *Registry) Update(name string, options ...Option) error {
	return r.core().Update(name, registry.Collect(options))
}

// UpdateCollapser is [Registry.Update] for a collapser.
func (r *Registry) UpdateCollapser(name string, options ...Option) error {
	return r.core().UpdateCollapser(name, registry.Collect(options))
}

// Remove forgets a command, with its breaker and metrics, and its pool if no other
// command uses that. Properties stay. Command values that were defined before go on
// working, unlisted and with the settings that they had; a new definition starts afresh.
func (r *Registry) Remove(name string) { r.core().Remove(name) }

// RemoveCollapser is [Registry.Remove] for a collapser. Its batch command stays.
func (r *Registry) RemoveCollapser(name string) { r.core().RemoveCollapser(name) }
