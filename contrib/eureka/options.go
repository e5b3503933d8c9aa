package eureka

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"
)

// An Option adjusts [Instances] or [Register]. One with a bad argument panics.
type Option struct{ apply func(*config) }

type config struct {
	secure    bool
	zone      string
	refresh   time.Duration
	metadata  map[string]string
	transport http.RoundTripper
}

func newConfig(options []Option) config {
	c := config{refresh: 30 * time.Second, metadata: map[string]string{}, transport: http.DefaultTransport}
	for _, option := range options {
		option.apply(&c)
	}
	return c
}

// Secure says that the service speaks TLS. [Instances] then lists the instances whose
// secure port is enabled, to be called by https, and [Register] lists its port as secure.
// The default is plain HTTP.
func Secure() Option { return Option{func(c *config) { c.secure = true }} }

// Zone names this process's zone, which Spring keeps in the metadata "zone". [Register]
// publishes it. While [Instances] lists an instance there, ignoring case, it lists those of
// other zones last, as "host:port priority=1". A balancer then calls them only when this zone's
// fail. The default, "", is no zone.
func Zone(name string) Option { return Option{func(c *config) { c.zone = name }} }

// Refresh is the time between reads, or between heartbeats, give or take a tenth. The
// default is 30 seconds. A lease lasts three times as long, and at least 90 seconds.
func Refresh(d time.Duration) Option {
	need(d > 0 && d <= time.Hour, "Refresh must be positive, and at most an hour", d)
	return Option{func(c *config) { c.refresh = d }}
}

// Metadata adds an entry to what [Register] publishes. [Instances] ignores it.
func Metadata(key, value string) Option {
	// Eureka's codecs take a key such as "@class" for their own.
	need(key != "" && key[0] != '@', "a key of Metadata can't be empty or begin with @", fmt.Sprintf("%q", key))
	return Option{func(c *config) { c.metadata[key] = value }}
}

// Transport makes the requests to Eureka, as for a private certificate authority or a
// token. It must honour a request's context. The default is http.DefaultTransport.
func Transport(t http.RoundTripper) Option {
	need(t != nil, "Transport needs a transport", nil)
	return Option{func(c *config) { c.transport = t }}
}

func need(ok bool, what string, got any) {
	if !ok {
		panic(fmt.Sprintf("eureka: %s, got %v", what, got))
	}
}

// checkApp keeps the name out of its error, since a misplaced argument may be a URL with a password.
func checkApp(app string) error {
	if strings.Trim(app, ".") == "" || strings.ContainsAny(app, `/\,;@`) || strings.ContainsFunc(app, unicode.IsControl) {
		return errors.New(`eureka: an app needs a name, with no control character and none of / \ , ; @`)
	}
	return nil
}
