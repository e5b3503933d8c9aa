package hystrixhttp

import (
	"fmt"
	"net/http"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// An Option adjusts [NewTransport].
type Option struct{ apply func(*config) }

type config struct {
	name       func(*http.Request) string
	options    []command.Option
	keyOptions []command.KeyOption
	fallback   func(*http.Request, error) (*http.Response, error)
	balancers  map[string]*Balancer
}

// Name chooses each request's command. Names show in metrics and logs, so there
// should be few, with no secrets in them. The default, also where name returns "",
// is the URL's host in lower case, with its port if it has one.
func Name(name func(*http.Request) string) Option {
	return Option{func(c *config) { c.name = name }}
}

// Options gives every command of the transport these options.
func Options(options ...command.Option) Option {
	return Option{func(c *config) { c.options = append(c.options, options...) }}
}

// OptionsFor gives each command options of its own, after those of [Options]. If
// they are invalid, that command's requests fail with an error that says why.
func OptionsFor(options func(name string) []command.Option) Option {
	return keyOption(command.OptionsFor(options))
}

// Fallback answers a request that failed, timed out, was rejected or was
// short-circuited. Its cause is a *command.Error, which wraps a [*StatusError] if
// the server answered. If fallback returns an error, the caller gets the server's
// response if there is one. It isn't called once the caller has a response.
//
// The request's body is whole if it has GetBody, or the request was refused or failed
// to connect. Otherwise reading it gives an error. It is closed when fallback returns.
func Fallback(fallback func(req *http.Request, cause error) (*http.Response, error)) Option {
	return Option{func(c *config) { c.fallback = fallback }}
}

// Balance sends the requests whose URL has b's service as its host to b's
// instances. Give it once for each service.
func Balance(b *Balancer) Option {
	need(b != nil, "Balance needs a balancer", nil)
	return Option{func(c *config) {
		need(c.balancers[b.host] == nil, "Balance takes one balancer for a service", "two for "+b.host)
		if c.balancers == nil {
			c.balancers = map[string]*Balancer{}
		}
		c.balancers[b.host] = b
	}}
}

// MaxCommands is how many commands the transport lists, beside [OtherHosts], as
// command.MaxKeys is. The default is 1,000.
func MaxCommands(n int) Option {
	need(n > 0, "MaxCommands must be at least 1", n)
	return keyOption(command.MaxKeys(n))
}

// EvictAfter is how long a command may go without a request before it is removed,
// with its breaker and metrics. The default is 10 minutes; command.Forever is never.
func EvictAfter(d time.Duration) Option { return keyOption(command.EvictAfter(d)) }

func keyOption(option command.KeyOption) Option {
	return Option{func(c *config) { c.keyOptions = append(c.keyOptions, option) }}
}

// need panics on an invalid argument.
func need(ok bool, what string, got any) {
	if !ok {
		panic(fmt.Sprintf("hystrixhttp: %s, got %v", what, got))
	}
}
