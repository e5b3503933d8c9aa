package hystrixhttp

import (
	"context"
	"fmt"
	"log/slog"
)

// maxInstances bounds what a list can make the registry hold.
const maxInstances = 10_000

func (b *Balancer) setReady() { b.readyOnce.Do(func() { close(b.ready) }) }

func (b *Balancer) current() []member {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.members
}

// Instances returns the addresses in the current list.
func (b *Balancer) Instances() []string {
	var addresses []string
	for _, i := range b.current() {
		addresses = append(addresses, i.address)
	}
	return addresses
}

// update swaps in a list. Instances that stay keep their breakers, and requests in
// flight to the others finish.
func (b *Balancer) update(ctx context.Context, entries []string) {
	defer b.setReady()
	leaving := map[string]*instance{}
	for _, i := range b.current() {
		leaving[i.address] = i.instance
	}
	list, err := b.membersOf(entries, leaving)
	if err != nil {
		slog.ErrorContext(ctx, "hystrixhttp: part of a list of instances is left out", "service", b.service, "error", err)
		if list == nil {
			return
		}
	}
	b.mu.Lock()
	b.members, b.tiers = list, tiersOf(list, b.tiers, b.start)
	b.mu.Unlock()
	for _, i := range list {
		delete(leaving, i.address)
	}
	for _, i := range leaving {
		i.command.Retire()
	}
}

// membersOf returns the members that it can, and the first reason for any other.
func (b *Balancer) membersOf(entries []string, known map[string]*instance) (list []member, problem error) {
	seen := map[string]bool{}
	for n, text := range entries {
		if len(list) == maxInstances {
			return list, fmt.Errorf("it has more than %d", maxInstances)
		}
		e, err := parseEntry(text)
		if seen[e.address] {
			continue
		}
		i := known[e.address]
		if err == nil && i == nil {
			i, err = b.newInstance(e.address)
		}
		if err == nil {
			list, seen[e.address] = append(list, member{i, e}), true
		} else if problem == nil {
			problem = fmt.Errorf("entry %d: %w", n, err)
		}
	}
	return list, problem
}

func (b *Balancer) release() {
	for _, i := range b.current() {
		i.command.Retire()
	}
}
