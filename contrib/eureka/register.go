package eureka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

const (
	// A registration that is under way when the context ends has this long to finish.
	// If it were cut off, the server might act on it after the request to leave.
	finishTimeout = time.Second
	leaveTimeout  = 4 * time.Second
)

// Register lists address as an instance of app that is UP, and keeps it listed until ctx
// ends. It then takes the instance off the list, within five seconds, and returns nil or
// the reason that it couldn't. It returns sooner only if an argument is invalid: when
// no server takes the instance, it logs a warning and goes on trying.
//
// address is the "host:port" that callers are to use. If its host is empty or unspecified,
// as in ":8080", it is this machine's first address that isn't loopback, IPv4 for preference.
// The instance's id is "host:app:port", and its VIP, by which Spring finds it, is app.
//
// It registers again when a server has forgotten it, and never lifts an operator's
// OUT_OF_SERVICE. Eureka itself drops that override when the instance leaves, or the
// registry is lost.
//
// Call it once the service is listening. Eureka and its clients cache their lists, so keep
// serving after it returns: on their defaults, calls can come for a minute and a half.
func Register(ctx context.Context, servers, app, address string, options ...Option) error {
	config := newConfig(options)
	parsed, err := parseServers(servers, config.transport)
	if err := cmp.Or(err, checkApp(app)); err != nil {
		return err
	}
	entry, err := newEntry(config, app, address)
	if err != nil || ctx.Err() != nil {
		return err
	}
	l := &lease{entry: entry, path: appPath(app) + "/" + url.PathEscape(entry.ID), cluster: cluster{servers: parsed}}
	l.keep(ctx, pacer{app: app, refresh: config.refresh, trouble: "eureka: no server took this instance's registration or heartbeat"})
	return l.leave(context.WithoutCancel(ctx))
}

// A lease is this instance's place in the registry.
type lease struct {
	entry   entry
	path    string
	cluster cluster
	version int64 // the lastDirtyTimestamp of the last registration, or zero
}

func (l *lease) keep(ctx context.Context, pace pacer) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finishTimeout, cancel) })()
	for {
		version, err := ask(lingering, &l.cluster, serverTimeout, l.renew)
		if err == nil {
			l.version = version
		}
		pace.record(ctx, err)
		if !pace.wait(ctx) {
			return
		}
	}
}

// renew sends a heartbeat, or registers if s needs that. It returns the version that s now has.
func (l *lease) renew(ctx context.Context, s *server) (int64, error) {
	if l.version == 0 {
		return l.register(ctx, s)
	}
	r, err := s.do(ctx, http.MethodPut, fmt.Sprintf("%s?status=UP&lastDirtyTimestamp=%d", l.path, l.version), nil)
	switch {
	case err != nil:
		return 0, err
	case r.status == http.StatusNotFound:
		return l.register(ctx, s)
	case r.status != http.StatusOK:
		return 0, r.unexpected()
	}
	return l.version, nil
}

func (l *lease) register(ctx context.Context, s *server) (int64, error) {
	// Eureka accepts and then ignores a registration that is older than the one it has,
	// which an earlier process with a fast clock may have left there.
	entry := l.entry
	entry.LastDirty = max(time.Now().UnixMilli(), l.version+1, l.listedVersion(ctx, s)+1)
	body, err := json.Marshal(map[string]any{"instance": entry})
	if err != nil {
		return 0, err
	}
	r, err := s.do(ctx, http.MethodPost, appPath(entry.App), body)
	if err == nil && r.status != http.StatusNoContent {
		err = r.unexpected()
	}
	return entry.LastDirty, err
}

// listedVersion returns the version of this instance that s has, or zero if it can't tell.
func (l *lease) listedVersion(ctx context.Context, s *server) int64 {
	var listed struct {
		Instance instance `json:"instance"`
	}
	r, _ := s.do(ctx, http.MethodGet, l.path, nil)
	_ = json.Unmarshal(r.body, &listed)
	version, _ := strconv.ParseInt(string(listed.Instance.LastDirty), 10, 63)
	return version
}

// leave tells all the servers at once. There is no time to wait for a hung one, and
// after a fail-over more than one may have the instance.
func (l *lease) leave(ctx context.Context) error {
	deadline, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	var requests []observable.Observable[attempt[bool]]
	for n, s := range l.cluster.servers {
		requests = append(requests, observable.FromFunc(func(context.Context) (attempt[bool], error) {
			r, err := s.do(deadline, http.MethodDelete, l.path, nil)
			if err == nil && r.status != http.StatusOK && r.status != http.StatusNotFound {
				err = r.unexpected()
			}
			return attempt[bool]{n, r.status == http.StatusOK, err}, nil
		}))
	}
	attempts, err := observable.Merge(requests...).ToSlice(ctx)
	if slices.ContainsFunc(attempts, func(a attempt[bool]) bool { return a.value }) {
		return nil // that server tells the others
	}
	for _, a := range attempts {
		if a.err != nil {
			err = errors.Join(err, l.cluster.servers[a.server].blame(a.err))
		}
	}
	if err != nil {
		return fmt.Errorf("eureka: %s may stay listed until its lease expires: %w", l.entry.ID, err)
	}
	return nil
}
