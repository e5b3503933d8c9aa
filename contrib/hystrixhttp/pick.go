package hystrixhttp

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
)

// A route is where one call has been. Its balancer's mutex guards it.
type route struct{ stops map[*instance]stop }

type stop struct{ visits, running int }

// recheck is the longest that an open instance goes unasked, in case its settings change.
const recheck = time.Second

// A rank orders instances for one pick, lowest first: whether its circuit is known
// to be open, this call's attempts there now, those so far, and then its load.
type rank [4]int

func (b *Balancer) rankLocked(i *instance, r *route, now time.Time) rank {
	s := r.stops[i]
	k := rank{0, s.running, s.visits, 0}
	if now.Before(i.shutUntil) && i.breaker.State() != breaker.Closed {
		k[0] = 1
	}
	if b.byLoad {
		k[3] = i.load
	}
	return k
}

// pick takes the best instance that is not passed, or returns nil. Ties go round.
func (b *Balancer) pick(r *route, passed map[*instance]bool) *instance {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	best, bestRank := -1, rank{}
	for step := range b.instances {
		n := (b.cursor + step) % len(b.instances)
		if passed[b.instances[n]] {
			continue
		}
		if k := b.rankLocked(b.instances[n], r, now); best < 0 || slices.Compare(k[:], bestRank[:]) < 0 {
			best, bestRank = n, k
		}
		if bestRank == (rank{}) {
			break
		}
	}
	if best < 0 {
		return nil
	}
	// If a retry took a turn too, the failing one of two would get every first attempt.
	if r.stops == nil {
		r.stops = map[*instance]stop{}
		b.cursor = best + 1
	}
	i := b.instances[best]
	r.stops[i] = stop{r.stops[i].visits + 1, r.stops[i].running + 1}
	i.load++
	return i
}

// leave undoes the load of a pick. If the instance's circuit refused, it says how.
func (b *Balancer) leave(r *route, i *instance, refusal *breaker.OpenError) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.stops[i] = stop{r.stops[i].visits, r.stops[i].running - 1}
	i.load--
	if refusal != nil {
		i.shutUntil = time.Now().Add(recheck)
		if probe := refusal.NextProbe; !probe.IsZero() && probe.Before(i.shutUntil) {
			i.shutUntil = probe
		}
	}
}

// direct points the attempt at an instance. One that is given by name gets that as its Host
// header, and a bare IP address keeps the service's. But a proxy finds the server by that header.
func (a *attempt) direct(address string) {
	req, service := &a.request, a.url.Host
	chosen := req.Host != "" && req.Host != service
	a.url.Host = address
	switch {
	case (!chosen || a.exchange.standard() != nil) && a.isProxied(): // a guess doesn't override the caller
		req.Host = address
	case chosen:
	case isIP(a.url.Hostname()):
		req.Host = service
	default:
		req.Host = address
	}
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isProxied reports whether the request goes to a proxy as it is, with no tunnel. A base
// that can't be asked is taken to follow the environment, as http.DefaultTransport does.
func (a *attempt) isProxied() bool {
	proxyFor := http.ProxyFromEnvironment
	if base := a.exchange.standard(); base != nil {
		proxyFor = base.Proxy
	}
	if proxyFor == nil || a.url.Scheme != "http" {
		return false
	}
	proxy, _ := proxyFor(&a.request)
	return proxy != nil && !strings.HasPrefix(proxy.Scheme, "socks")
}
