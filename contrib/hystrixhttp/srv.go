package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

// targetsAtOnce bounds the look-ups that one SRV source has under way.
const targetsAtOnce = 32

// stragglersTime is how long a first list that has one target waits for the others.
const stragglersTime = 100 * time.Millisecond

type srvResolver interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
}

// SRV lists the instances in the SRV records of name, such as "orders.service.consul" or
// "_http._tcp.orders.shop.svc.cluster.local", and again whenever they change. It never
// ends, and treats a failed look-up as [DNS] does. It panics if it is given a [Resolver]
// that lacks the LookupSRV method of *net.Resolver.
//
// Targets are listed by IP address, since only that resolver may know their names. Entries
// have their priorities and weights, for a [Balancer], where those differ. Requests wait for the
// first list, so it goes without the targets that take 100 ms longer than the quickest, until they come.
// A target whose own look-up fails keeps its last addresses, unless its name no longer exists.
// A lone target of "." says that there is no such service, and empties the list.
func SRV(name string, options ...DNSOption) observable.Observable[[]string] {
	need(name != "", "SRV needs a name", `""`)
	d := newDNS(name, 0, options)
	resolver, ok := d.resolver.(srvResolver)
	need(ok, "SRV needs a Resolver with a LookupSRV method", fmt.Sprintf("%T", d.resolver))
	return observable.Create(func(ctx context.Context, next func([]string) bool) error {
		s := &srv{dns: d, records: resolver}
		return d.watch(ctx, s.lookUp, next)
	})
}

// An srv is one subscription to SRV.
type srv struct {
	dns     *dns
	records srvResolver
	known   map[hostPort][]string // the addresses in the last list
	partial bool                  // whether part of the last look-up failed
}

type target struct {
	hostPort
	priority, weight uint16
}

type hostPort struct {
	host string // ends in a dot, so that no search domain is tried
	port uint16
}

func (s *srv) lookUp(ctx context.Context) ([]string, error) {
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// If only some records are invalid, the rest come beside the error.
	_, records, problem := s.records.LookupSRV(limited, "", "", s.dns.host)
	if problem == nil && len(records) == 1 && records[0].Target == "." {
		s.known = nil
		return nil, nil
	}
	targets := callable(records)
	found, err := s.resolve(ctx, targets)
	if errors.Is(err, errIncomplete) {
		s.known = found
		return entries(targets, found), err
	}
	if problem = cmp.Or(problem, err); len(found) == 0 {
		return nil, cmp.Or(problem, ErrNoInstances)
	}
	if problem != nil && !s.partial && ctx.Err() == nil {
		slog.WarnContext(ctx, "hystrixhttp: part of a look-up of instances failed", "host", s.dns.host, "error", problem)
	}
	s.known, s.partial = found, problem != nil
	return entries(targets, found), nil
}

// callable returns the targets that can be called, the most preferred first.
func callable(records []*net.SRV) (targets []target) {
	for _, r := range records {
		if host := strings.TrimSuffix(r.Target, "."); host != "" && r.Port != 0 {
			targets = append(targets, target{hostPort{strings.ToLower(host) + ".", r.Port}, r.Priority, r.Weight})
		}
	}
	slices.SortStableFunc(targets, func(a, b target) int { return cmp.Compare(a.priority, b.priority) })
	return targets
}

// entries lists the most preferred first. It leaves out a priority or a weight that all share.
func entries(targets []target, found map[hostPort][]string) (list []string) {
	var all []entry
	for _, t := range targets {
		for _, address := range found[t.hostPort] {
			all = append(all, entry{address, t.priority, t.weight})
		}
	}
	slices.SortFunc(all, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.address, b.address), cmp.Compare(b.weight, a.weight))
	})
	ranked := all[0].priority != all[len(all)-1].priority
	weighted := slices.ContainsFunc(all, func(e entry) bool { return e.weight != all[0].weight })
	for _, e := range all {
		if !ranked {
			e.priority = 0
		}
		if !weighted {
			e.weight = 1
		}
		list = append(list, e.String())
	}
	return slices.Compact(list)
}

// resolve returns the addresses of the targets that have any, and the first failure. That is
// errIncomplete if a first list has stopped waiting for some.
func (s *srv) resolve(ctx context.Context, targets []target) (found map[hostPort][]string, problem error) {
	type answer struct {
		target    hostPort
		addresses []string
		err       error
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	limited, giveUp := context.WithCancelCause(limited)
	defer giveUp(nil)
	hurry := sync.OnceFunc(func() { time.AfterFunc(stragglersTime, func() { giveUp(errIncomplete) }) })
	answers, problem := observable.FlatMap(observable.Just(targets...), func(t target) observable.Observable[answer] {
		return observable.FromFunc(func(context.Context) (answer, error) {
			host := dns{host: t.host, port: t.port, resolver: s.dns.resolver}
			addresses, err := host.lookUp(limited)
			if err == nil && s.known == nil {
				hurry()
			}
			return answer{t.hostPort, addresses, err}, nil
		})
	}, observable.MaxConcurrent(targetsAtOnce)).ToSlice(ctx)

	found = map[hostPort][]string{}
	for _, a := range answers {
		if dnsErr, ok := errors.AsType[*net.DNSError](a.err); a.err != nil && (!ok || !dnsErr.IsNotFound) {
			a.addresses = s.known[a.target]
		}
		if problem = cmp.Or(problem, a.err); a.addresses != nil {
			found[a.target] = a.addresses
		}
	}
	if errors.Is(context.Cause(limited), errIncomplete) && len(found) > 0 {
		problem = errIncomplete
	}
	return found, problem
}
