package eureka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

// Requests wait for the first list, by default for a second. So until there is one,
// a slow server has only this long before the next is asked as well.
const firstHeadStart = 250 * time.Millisecond

// Instances lists the "host:port" of each instance of app that is UP, sorted, and again
// whenever they change. It fails at once if servers or app is invalid, and otherwise never ends.
//
// As in Spring, the host is the instance's hostName, and the port is its secure port if
// that is enabled. A balancer calls a whole list by one scheme, so a list has either plain
// instances or, with [Secure], secure ones. The other kind, and instances with no valid
// address, are left out with a warning.
//
// While no server gives a list, the last one stays; if there has been none, it is empty.
// A reply of over 32 MiB or 50,000 instances is a failure of its server.
//
// An instance that Eureka reports as not UP leaves at once. So does one that vanishes,
// unless the list has shrunk and looks wrong: the vanished stay for five minutes if the
// registry may have been lost, and for one if it is intact but over half went together.
// Time in which no server answers doesn't count.
func Instances(servers, app string, options ...Option) observable.Observable[[]string] {
	config := newConfig(options)
	parsed, err := parseServers(servers, config.transport)
	if err := cmp.Or(err, checkApp(app)); err != nil {
		return observable.Throw[[]string](err)
	}
	return observable.Create(func(ctx context.Context, next func([]string) bool) error {
		w := &watcher{config: config, app: app, cluster: cluster{servers: parsed}}
		return w.watch(ctx, next)
	})
}

// A watcher is one subscription to Instances.
type watcher struct {
	config
	app      string
	cluster  cluster
	roster   roster
	answered time.Time      // zero unless the last round succeeded
	warned   map[string]int // the last list's warnings
}

func (w *watcher) watch(ctx context.Context, next func([]string) bool) error {
	pace := pacer{app: w.app, refresh: w.refresh, trouble: "eureka: no server gave a list of instances, so the last one stays"}
	var last []string
	for first := true; ; first = false {
		headStart := serverTimeout
		if last == nil {
			headStart = firstHeadStart
		}
		listed, err := ask(ctx, &w.cluster, headStart, w.read)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errUnlisted) {
			err = nil
		}
		pace.record(ctx, err)
		list := last
		if err == nil {
			list = w.choose(ctx, listed)
		} else {
			w.answered = time.Time{}
		}
		if (first || !slices.Equal(list, last)) && !next(slices.Clone(list)) {
			return nil
		}
		if last = list; !pace.wait(ctx) {
			return ctx.Err()
		}
	}
}

// errUnlisted is an error so that the other servers are asked: this one may have just restarted.
var errUnlisted = errors.New("it lists no instance")

func (w *watcher) read(ctx context.Context, s *server) ([]instance, error) {
	r, err := s.do(ctx, http.MethodGet, appPath(w.app), nil)
	switch {
	case err != nil:
		return nil, err
	case r.status == http.StatusNotFound && w.isFromEureka(ctx, s, r):
		return nil, errUnlisted
	case r.status != http.StatusOK:
		return nil, r.unexpected()
	}
	listed, err := decodeApp(r.body)
	if err == nil && len(listed) == 0 {
		return nil, errUnlisted
	}
	return listed, err
}

// isFromEureka tells Eureka's 404 for an app with no instances from that of a wrong path, or
// of a proxy whose Eureka is gone. Its own is empty and labelled JSON. A servlet container may
// dress that up, so any other is checked by asking for a VIP, which Eureka always answers.
func (w *watcher) isFromEureka(ctx context.Context, s *server, notFound reply) bool {
	if len(notFound.body) == 0 && strings.HasPrefix(notFound.header.Get("Content-Type"), "application/json") {
		return true
	}
	r, err := s.do(ctx, http.MethodGet, "/vips/"+url.PathEscape(w.app), nil)
	return err == nil && r.status == http.StatusOK && strings.Contains(string(r.body), `"applications"`)
}

func appPath(app string) string { return "/apps/" + url.PathEscape(strings.ToUpper(app)) }

// choose turns what Eureka lists into entries for a balancer.
func (w *watcher) choose(ctx context.Context, listed []instance) []string {
	var elapsed time.Duration
	if !w.answered.IsZero() {
		elapsed = time.Since(w.answered)
	}
	w.answered = time.Now()

	usable, warnings := w.sift(listed)
	held := w.roster.update(listed, usable, elapsed)
	if len(held) > 0 {
		warnings["eureka: instances have vanished from the registry, and are kept for now"] = len(held)
	} else if len(listed) == 0 {
		warnings["eureka: the registry has no instance of the app"] = 0
	}
	w.warn(ctx, warnings)

	// Held instances keep their priority. If they are gone, the balancer finds that out.
	all := slices.Concat(usable, held)
	local := func(i instance) bool { return strings.EqualFold(string(i.Metadata.Zone), w.zone) }
	preferLocal := w.zone != "" && slices.ContainsFunc(all, local)
	var near, far []string
	for _, i := range all {
		if preferLocal && !local(i) {
			far = append(far, i.address()+" priority=1")
		} else {
			near = append(near, i.address())
		}
	}
	slices.Sort(near)
	slices.Sort(far)
	return slices.Compact(append(near, far...))
}

// sift returns the instances that can be called, and counts those that users wouldn't expect to be left out.
func (w *watcher) sift(listed []instance) (usable []instance, warnings map[string]int) {
	warnings = map[string]int{}
	for _, i := range listed {
		switch {
		case i.readable() && i.Status != "UP":
		case !i.readable() || i.address() == "":
			warnings["eureka: instances with no status, valid host or enabled port are left out"]++
		case i.secure() && !w.secure:
			warnings["eureka: instances that speak TLS are left out; use eureka.Secure and https to call them"]++
		case !i.secure() && w.secure:
			warnings["eureka: instances with no secure port are left out, because of eureka.Secure"]++
		default:
			usable = append(usable, i)
		}
	}
	return usable, warnings
}

// warn logs the warnings that the last list didn't have.
func (w *watcher) warn(ctx context.Context, warnings map[string]int) {
	for message, count := range warnings {
		if _, told := w.warned[message]; !told {
			slog.WarnContext(ctx, message, "app", w.app, "instances", count)
		}
	}
	w.warned = warnings
}
