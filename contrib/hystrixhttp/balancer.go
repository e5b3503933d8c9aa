package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// ErrNoInstances matches the error of a request to a service whose list is empty.
var ErrNoInstances = errors.New("no instances")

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
// # Priorities and weights
//
// An entry may add a priority and a weight to its address, as in "10.0.0.7:8080 priority=1
// weight=5". As in DNS SRV, each is up to 65535, and the lowest priority is preferred. The
// defaults are 0 and 1. Where weights differ within a priority, picks are random in proportion.
//
// A request goes to another priority if the preferred instances are all open, full, or tried
// already. A priority at which over a ninth of the attempts fail or time out also passes requests
// on, more and more of them, until it keeps 1 in 32. Its answers win them back. An attempt
// that a caller or a hedge abandons counts only if the priority answered nobody meanwhile, and
// that was for over twice the usual time. Those that fail to connect must outnumber the answers.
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

	mu      sync.Mutex
	members []member // replaced, never changed
	tiers   []*tier
	start   int           // where each tier's turns begin
	usual   time.Duration // the wait for an answer, as a moving average
	listErr error         // why the stream of lists ended
}

// A BalancerOption adjusts [NewBalancer].
type BalancerOption struct{ apply func(*Balancer) }

// LeastLoaded sends each request to the instance with the fewest in flight from this
// balancer, for its weight. The default is round robin, from a random instance.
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
	b := &Balancer{registry: reg, service: service, host: strings.ToLower(service), ready: make(chan struct{}), usual: firstUsual}
	b.start = rand.IntN(1 << 30) // or programs that start together would all begin with one instance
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
		i, t := b.pick(r, passed)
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
		v := &visit{balancer: b, route: r, instance: i, tier: t, unjudged: lastResort && slices.Contains(open, i)}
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
