package hystrixhttp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// A Service is where typed endpoints are. It is copied at each one's definition.
type Service struct {
	// URL is what the endpoints' paths are added to, such as "https://api.example.com/v2".
	URL string
	// Client makes the requests. The default is http.DefaultClient. An endpoint is
	// a command already, so the client needs no [Transport].
	Client *http.Client
	// Balancer, if set, has the instances that stand for the URL's host.
	Balancer *Balancer
	// Header is sent with every request.
	Header http.Header
	// MaxResponseBytes limits a response's body, or each line of an NDJSON one, as
	// it is after decompression. The default is 10 MiB.
	MaxResponseBytes int
}

const (
	defaultMaxResponse = 10 << 20
	maxErrorBody       = 4 << 10
	maxRedirects       = 10 // as for any http.Client
)

// An endpoint is the part of a typed command that has no types.
type endpoint struct {
	Service
	pattern *pattern
	accept  string
}

// newEndpoint panics if s or text is invalid.
func newEndpoint[In any](name string, s Service, text, accept string) *endpoint {
	p, err := parsePattern(text, reflect.TypeFor[In]())
	if err != nil {
		panic(fmt.Sprintf("hystrixhttp: endpoint %q: pattern %q: %v", name, text, err))
	}
	if err := s.normalize(); err != nil {
		panic(fmt.Sprintf("hystrixhttp: endpoint %q: %v", name, err))
	}
	return &endpoint{Service: s, pattern: p, accept: accept}
}

func (s *Service) normalize() error {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Scheme == "" || u.Host == "" || strings.ContainsAny(s.URL, "?#"):
		return errors.New("Service.URL must have a scheme and a host, and no query or fragment")
	case s.Balancer != nil && !strings.EqualFold(u.Host, s.Balancer.host):
		return fmt.Errorf("Service.URL has the host %q, but its balancer is for %q", u.Host, s.Balancer.service)
	case s.MaxResponseBytes < 0:
		return fmt.Errorf("Service.MaxResponseBytes must not be negative, got %d", s.MaxResponseBytes)
	}
	s.URL = strings.TrimSuffix(u.String(), "/")
	s.Header = s.Header.Clone()
	s.MaxResponseBytes = cmp.Or(s.MaxResponseBytes, defaultMaxResponse)
	return nil
}

func (e *endpoint) repeatable(in reflect.Value) bool {
	header := http.Header{}
	return e.pattern.setHeaders(header, in) == nil && isIdempotent(e.pattern.method, header)
}

func (e *endpoint) newRequest(ctx context.Context, in reflect.Value) (*http.Request, error) {
	target, err := e.pattern.target(in)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Accept": {e.accept}}
	var body io.Reader
	if p := e.pattern.body; p != nil && p.value(in).IsValid() {
		encoded, err := json.Marshal(p.value(in).Interface())
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, e.Header.Clone())
	if err := e.pattern.setHeaders(header, in); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, e.pattern.method, e.URL+target, body)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header = header
	return req, nil
}

type routeKey struct{}

// withRoute gives all the attempts of one call a route to share, in their context.
func withRoute[In, Out any](_ In, attempts observable.Observable[Out]) observable.Observable[Out] {
	return observable.Relay(func(ctx context.Context, next func(Out) bool) error {
		return attempts.Run(context.WithValue(ctx, routeKey{}, new(route)), next)
	})
}

// run is the function of the endpoint's command. read is given a 2xx response.
func (e *endpoint) run(ctx context.Context, in reflect.Value, read func(*http.Response) error) (err error) {
	send := func(ctx context.Context, address string) (*http.Response, error) {
		req, err := e.newRequest(ctx, in)
		if err != nil {
			return nil, command.BadRequest(fmt.Errorf("hystrixhttp: %w", err))
		}
		if address != "" {
			direct(req, address)
		}
		return e.send(req)
	}
	var resp *http.Response
	var v *visit
	if e.Balancer == nil {
		resp, err = send(ctx, "")
	} else {
		resp, v, err = e.Balancer.send(ctx, ctx.Value(routeKey{}).(*route), send)
	}
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode/100 == 2 {
		err = read(resp)
	} else {
		err = statusError(resp)
	}
	v.release(err) // after a panic, the end of ctx does
	return err
}

func statusError(resp *http.Response) error {
	status := &StatusError{Code: resp.StatusCode, Header: resp.Header}
	status.Body, _ = io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if isFailure(resp.StatusCode) {
		return status
	}
	return command.Answer(status)
}

// send watches for redirects, since a failure to connect after one doesn't mean
// that the request had no effect.
func (e *endpoint) send(req *http.Request) (*http.Response, error) {
	client := *cmp.Or(e.Client, http.DefaultClient)
	check, redirected := client.CheckRedirect, false
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		redirected = true
		switch {
		case check != nil:
			return check(next, via)
		case len(via) >= maxRedirects:
			return fmt.Errorf("stopped after %d redirects", maxRedirects)
		}
		return nil
	}
	resp, err := client.Do(req)
	switch err = withoutURL(err); {
	case err == nil:
		return resp, nil
	case redirected:
	case isMalformed(err):
		err = command.BadRequest(err)
	case isUnsent(err):
		err = command.Unsent(err)
	}
	return nil, err
}

// withoutURL keeps paths and queries out of errors, which go to logs and traces.
func withoutURL(err error) error {
	if wrapper, ok := err.(*url.Error); ok { //nolint:errorlint // only the outermost has our URL
		return wrapper.Err
	}
	return err
}
