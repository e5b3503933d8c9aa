package hystrixhttp

import (
	"net/http"
	"net/netip"
	"strings"
)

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
