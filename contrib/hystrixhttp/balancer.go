package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// ErrNoInstances matches the error of a request to a service whose list is empty.
var ErrNoInstances = errors.New("no instances")

// maxInstances bounds what a list can make the registry hold.
const maxInstances = 10_000

// A Balancer spreads a service's requests over its instances. It is safe for
// concurrent use. Give it to a [Transport] by [Balance], or to a [Service].
//
// Each instance has a breaker and metrics of its own, as the command
// "service/host:port". A retry or hedge goes to another instance, and a request
// that was never sent moves on to the next at once, without being a retry.
// Instances whose circuits are open are the last resort, unless they are forced open.
//
// An attempt that a later hedge beats is a timeout for its instance, and one that an
// earlier attempt beats counts neither way. One that had only the rest of the timeout
// counts if it took over twice the instance's usual time.
//
// # Host names and TLS
//
// An instance that is listed by name gets that name as its Host header, and one listed by
// IP address gets the service's. Setting Request.Host overrides both. A certificate is
// checked against the instance's address, so for https to IP addresses set ServerName in
// the base transport's TLSClientConfig.
//
// A proxy finds an http server by the Host header, so through one that header is the
// instance's address. A base that is no *http.Transport is taken to use the proxy that the
// environment names.
type Balancer struct {
	registry *command.Registry
	service  string
	host     string // the service as a URL's host is compared with it
	options  []command.Option
	byLoad   bool

	ready     chan struct{} // closed at the first list, or when there will be none
	readyOnce sync.Once

	mu        sync.Mutex
	instances []*instance // replaced, never changed
	cursor    int
	listErr   error // why the stream of lists ended
}

// A BalancerOption adjusts [NewBalancer].
type BalancerOption struct{ apply func(*Balancer) }

// LeastLoaded sends each request to the instance with the fewest in flight from this
// balancer. The default is round robin, from a random instance.
func LeastLoaded() BalancerOption { return BalancerOption{func(b *Balancer) { b.byLoad = true }} }

// InstanceOptions sets up each instance's breaker, and may give it a limit or a
// rate limit. Timeouts, retries and hedges belong to the service's command, and
// have no effect here. The default is a command's breaker that also opens on 5
// errors in a row, so that it opens before the service's does.
func InstanceOptions(options ...command.Option) BalancerOption {
	return BalancerOption{func(b *Balancer) { b.options = append(b.options, options...) }}
}

// NewBalancer follows lists, each of which holds the "host:port" of every instance that
// service has now. Requests wait for the first, within their timeout, and fail with
// [ErrNoInstances] while it is empty. If the stream ends, the last list stays.
//
// A list may change under load: instances that stay keep their breakers, and requests to
// those that leave finish. Entries that aren't addresses, and those past 10,000, are logged
// and left out.
//
// When ctx ends, the balancer stops following and its instances leave the registry, though
// requests still reach them. It panics if an argument is invalid.
func NewBalancer(ctx context.Context, reg *command.Registry, service string, lists observable.Observable[[]string], options ...BalancerOption) *Balancer {
	need(reg != nil, "NewBalancer needs a registry", nil)
	need(isAddress(service), "a service's name must be fit for a URL's host", fmt.Sprintf("%q", service))
	b := &Balancer{registry: reg, service: service, host: strings.ToLower(service), ready: make(chan struct{})}
	b.cursor = rand.IntN(1 << 30) // or programs that start together would all begin with one instance
	for _, option := range options {
		option.apply(b)
	}
	if _, err := b.define(command.NewRegistry(), service); err != nil {
		panic(err.Error())
	}

	ended := func(err error) {
		if err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "hystrixhttp: the list of instances will no longer change", "service", service, "error", err)
		}
		b.mu.Lock()
		b.listErr = err
		b.mu.Unlock()
		b.setReady()
		context.AfterFunc(ctx, b.release)
	}
	lists.Subscribe(ctx, observable.Observer[[]string]{
		OnNext:      func(list []string) { b.update(ctx, list) },
		OnError:     ended,
		OnCompleted: func() { ended(nil) },
	})
	return b
}

// isAddress reports whether s is a host with an optional port, and nothing more.
func isAddress(s string) bool {
	u, err := url.Parse("//" + strings.ReplaceAll(s, "%", "%25"))
	return err == nil && u.Host == s && u.Hostname() != ""
}

func (b *Balancer) setReady() { b.readyOnce.Do(func() { close(b.ready) }) }

func (b *Balancer) current() []*instance {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.instances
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
func (b *Balancer) update(ctx context.Context, addresses []string) {
	defer b.setReady()
	leaving := map[string]*instance{}
	for _, i := range b.current() {
		leaving[i.address] = i
	}
	list, err := b.instancesAt(addresses, leaving)
	if err != nil {
		slog.ErrorContext(ctx, "hystrixhttp: part of a list of instances is left out", "service", b.service, "error", err)
		if list == nil {
			return
		}
	}
	b.mu.Lock()
	b.instances = list
	b.mu.Unlock()
	for _, i := range list {
		delete(leaving, i.address)
	}
	for _, i := range leaving {
		i.command.Retire()
	}
}

// instancesAt returns the instances that it can, and the first reason for any other.
func (b *Balancer) instancesAt(addresses []string, known map[string]*instance) (list []*instance, problem error) {
	seen := map[string]bool{}
	for n, address := range addresses {
		if len(list) == maxInstances {
			return list, fmt.Errorf("it has more than %d", maxInstances)
		}
		if seen[address] {
			continue
		}
		seen[address] = true
		i, err := known[address], error(nil)
		if i == nil {
			i, err = b.newInstance(address)
		}
		if err == nil {
			list = append(list, i)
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

// send is one run of a command's function, under ctx. It moves on from an instance that was
// never sent the request, until none is left. It returns an attempt that has a response, or nil.
func (b *Balancer) send(ctx context.Context, x *exchange, r *route) (*attempt, error) {
	select {
	case <-b.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	passed := map[*instance]bool{}
	var open []*instance // those passed for their health
	var last error
	for full, lastResort := false, false; ; {
		i := b.pick(r, passed)
		if i == nil && (lastResort || full || open == nil) {
			return nil, command.Unsent(b.exhausted(last))
		}
		if i == nil {
			// A few bad requests can open every instance, so the service's circuit must decide.
			for _, i := range open {
				delete(passed, i)
			}
			lastResort = true
			continue
		}
		v := &visit{balancer: b, route: r, instance: i, unjudged: lastResort && slices.Contains(open, i)}
		v.attempt.exchange, v.attempt.visit = x, v
		a, err := v.begin(ctx)
		switch admitted := v.ctx != nil; {
		case a != nil:
			return a, err
		case admitted && !command.IsUnsent(err), ctx.Err() != nil:
			return nil, err
		case admitted:
			last = err
		case v.refusal == nil:
			full = true
		case v.refusal.Reason != breaker.Forced:
			open = append(open, i)
		}
		last, passed[i] = cmp.Or(last, err), true
	}
}

func (b *Balancer) exhausted(last error) error {
	if last != nil {
		return fmt.Errorf("no instance of %s took the request: %w", b.service, last)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listErr != nil {
		return fmt.Errorf("%s has %w: %w", b.service, ErrNoInstances, b.listErr)
	}
	return fmt.Errorf("%s has %w", b.service, ErrNoInstances)
}
