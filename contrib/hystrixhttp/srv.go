package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/observable"
)

// targetsAtOnce bounds the look-ups that one SRV source has under way.
const targetsAtOnce = 32

type srvResolver interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
}

// SRV lists the instances in the SRV records of name, such as "orders.service.consul" or
// "_http._tcp.orders.shop.svc.cluster.local", and again whenever they change. It never
// ends, and treats a failed look-up as [DNS] does. It panics if it is given a [Resolver]
// that lacks the LookupSRV method of *net.Resolver.
//
// Targets are listed by IP address, since only that resolver may know their names. The
// list has those of the lowest priority at which any has an address. Weights are ignored.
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
	known   map[target][]string // the addresses in the last list
	partial bool                // whether part of the last look-up failed
}

type target struct {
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
	for _, targets := range byPriority(records) {
		found, err := s.resolve(ctx, targets)
		if problem = cmp.Or(problem, err); len(found) == 0 {
			continue
		}
		if problem != nil && !s.partial && ctx.Err() == nil {
			slog.WarnContext(ctx, "hystrixhttp: part of a look-up of instances failed", "host", s.dns.host, "error", problem)
		}
		s.known, s.partial = found, problem != nil
		list := slices.Concat(slices.Collect(maps.Values(found))...)
		slices.Sort(list)
		return slices.Compact(list), nil
	}
	return nil, cmp.Or(problem, ErrNoInstances)
}

// byPriority groups the targets that can be called, the most preferred first.
func byPriority(records []*net.SRV) (groups [][]target) {
	at := map[uint16][]target{}
	for _, r := range records {
		if host := strings.TrimSuffix(r.Target, "."); host != "" && r.Port != 0 {
			at[r.Priority] = append(at[r.Priority], target{strings.ToLower(host) + ".", r.Port})
		}
	}
	for _, priority := range slices.Sorted(maps.Keys(at)) {
		groups = append(groups, at[priority])
	}
	return groups
}

// resolve returns the addresses of the targets that have any, and the first failure.
func (s *srv) resolve(ctx context.Context, targets []target) (found map[target][]string, problem error) {
	type answer struct {
		target    target
		addresses []string
		err       error
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	answers, problem := observable.FlatMap(observable.Just(targets...), func(t target) observable.Observable[answer] {
		return observable.FromFunc(func(context.Context) (answer, error) {
			host := dns{host: t.host, port: t.port, resolver: s.dns.resolver}
			addresses, err := host.lookUp(limited)
			return answer{t, addresses, err}, nil
		})
	}, observable.MaxConcurrent(targetsAtOnce)).ToSlice(ctx)

	found = map[target][]string{}
	for _, a := range answers {
		if dnsErr, ok := errors.AsType[*net.DNSError](a.err); a.err != nil && (!ok || !dnsErr.IsNotFound) {
			a.addresses = s.known[a.target]
		}
		if problem = cmp.Or(problem, a.err); a.addresses != nil {
			found[a.target] = a.addresses
		}
	}
	return found, problem
}
