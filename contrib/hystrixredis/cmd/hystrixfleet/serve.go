package main

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func (in *invocation) serve(ctx context.Context, _ []string) error {
	address, local, err := in.listenAddress()
	if err != nil {
		return err
	}
	if in.controls && !local && in.password == "" {
		return errors.New("-controls beyond loopback, or with -host, needs $HYSTRIXFLEET_PASSWORD")
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &http.Server{Handler: in.guard(in.page(ctx)), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_, _ = fmt.Fprintf(in.out, "The dashboard of %s is at http://%s/\n", plain(in.serviceName), listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listenAddress also says whether only this machine can reach it. A name suggests a proxy in front.
func (f *flags) listenAddress() (address *net.TCPAddr, local bool, err error) {
	address, err = net.ResolveTCPAddr("tcp", f.listen)
	return address, err == nil && address.IP.IsLoopback() && len(f.hosts) == 0, err
}

func (in *invocation) page(ctx context.Context) http.Handler {
	// Only an instance that was asked to publishes the text of its errors.
	options := []dashboard.Option{dashboard.Title(in.serviceName), dashboard.ShowErrors()}
	if in.controls {
		options = append(options, dashboard.Controls(func(*http.Request) bool { return true }))
	}
	return dashboard.NewFleet(ctx, in.service.Watch(ctx, in.authorOf), options...)
}

func (in *invocation) authorOf(r *http.Request) string {
	if name, _, _ := r.BasicAuth(); in.password != "" {
		return name
	}
	return in.author
}

func (in *invocation) guard(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !in.answersTo(r.Host):
			http.Error(w, "hystrixfleet doesn't answer to this name; give it with -host", http.StatusMisdirectedRequest)
		case !in.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="hystrixfleet", charset="UTF-8"`)
			http.Error(w, "give your own name, and the password", http.StatusUnauthorized)
		default:
			page.ServeHTTP(w, r)
		}
	})
}

// answersTo stops DNS rebinding, where another site points its own name at this address so
// that a browser lets its scripts in. No site can do that with an IP address, or with localhost.
func (in *invocation) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return slices.ContainsFunc(append([]string{"localhost"}, in.hosts...), func(known string) bool {
		return strings.EqualFold((&url.URL{Host: known}).Hostname(), name)
	})
}

func (in *invocation) admits(r *http.Request) bool {
	name, password, _ := r.BasicAuth()
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(in.password))
	return in.password == "" || name != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}
