package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

// Fixed is a list of instances that never changes. It panics unless each is a host
// with an optional port, such as "10.0.0.7:8080", and perhaps a priority and a weight: see [Balancer].
func Fixed(addresses ...string) observable.Observable[[]string] {
	for n, address := range addresses {
		_, err := parseEntry(address)
		need(err == nil, "Fixed needs hosts with optional ports", fmt.Sprintf("something else as entry %d", n))
	}
	return observable.Just(slices.Clone(addresses))
}

// A HostResolver looks up a host's addresses. A *net.Resolver is one.
type HostResolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A DNSOption adjusts [DNS] or [SRV].
type DNSOption struct{ apply func(*dns) }

// Refresh is the time between look-ups. The default is 30 seconds.
func Refresh(d time.Duration) DNSOption {
	need(d > 0, "Refresh must be positive", d)
	return DNSOption{func(n *dns) { n.refresh = d }}
}

// Resolver makes the look-ups. The default is net.DefaultResolver.
func Resolver(r HostResolver) DNSOption {
	need(r != nil, "Resolver needs a resolver", nil)
	return DNSOption{func(n *dns) { n.resolver = r }}
}

type dns struct {
	host     string
	port     uint16
	refresh  time.Duration
	resolver HostResolver
}

const (
	lookupTimeout = 10 * time.Second
	lookupRetry   = time.Second
)

// DNS lists the A and AAAA records of host, each with port, and again whenever they
// change. It never ends. A look-up that fails is tried again each second, and the
// last list stays; if there has been none, the list is empty.
func DNS(host string, port int, options ...DNSOption) observable.Observable[[]string] {
	need(host != "", "DNS needs a host", `""`)
	need(port > 0 && port < 1<<16, "a port must be from 1 to 65535", port)
	d := newDNS(host, uint16(port), options)
	return observable.Create(func(ctx context.Context, next func([]string) bool) error { return d.watch(ctx, d.lookUp, next) })
}

func newDNS(host string, port uint16, options []DNSOption) *dns {
	d := &dns{host: host, port: port, refresh: 30 * time.Second, resolver: net.DefaultResolver}
	for _, option := range options {
		option.apply(d)
	}
	return d
}

// errIncomplete comes beside a list that will do until the next look-up, which is due at once.
var errIncomplete = errors.New("there is more to look up")

func (d *dns) watch(ctx context.Context, lookUp func(context.Context) ([]string, error), next func([]string) bool) error {
	var last []string
	for first, failing := true, false; ; first = false {
		list, err := lookUp(ctx)
		wait := d.refresh
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errIncomplete) {
			err, wait = nil, 0
		}
		if err != nil {
			if !failing {
				slog.WarnContext(ctx, "hystrixhttp: a look-up of instances failed", "host", d.host, "error", err)
			}
			list, wait = last, min(wait, lookupRetry)
		}
		if (first || !slices.Equal(list, last)) && !next(slices.Clone(list)) {
			return nil
		}
		last, failing = list, err != nil
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (d *dns) lookUp(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := d.resolver.LookupNetIP(ctx, "ip", d.host)
	if err != nil || len(ips) == 0 {
		return nil, cmp.Or(err, ErrNoInstances)
	}
	list := make([]string, len(ips))
	for n, ip := range ips {
		list[n] = netip.AddrPortFrom(ip.Unmap(), d.port).String()
	}
	slices.Sort(list)
	return slices.Compact(list), nil
}
