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
	// A redirect to that host goes to an instance too.
	Balancer *Balancer
	// Header is sent with every request. It may hold Host.
	Header http.Header
	// MaxResponseBytes limits a response's body, or each line of an NDJSON one, as
	// it is after decompression. The default is 10 MiB.
	MaxResponseBytes int
}

const (
	defaultMaxResponse = 10 << 20
	maxErrorBody       = 4 << 10
)

// An endpoint is the part of a typed command that has no types.
type endpoint struct {
	Service
	pattern     *pattern
	accept      string
	connections connections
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
	header := http.Header{}
	for name, values := range s.Header {
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], values...)
	}
	s.Header = header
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
	req.Header, req.Host = header, cmp.Or(header.Get("Host"), req.Host)
	delete(header, "Host") // net/http sends the field, and ignores the header
	return req, nil
}

type sharedKey struct{}

// shares reports whether the endpoint's command needs [withShared]: it is balanced, or a write that may be hedged.
func (e *endpoint) shares() bool {
	p := e.pattern
	return e.Balancer != nil || !isRead(p.method) && (isIdempotent(p.method, nil) || p.headers != nil)
}

// withShared gives all the attempts of one call a [shared], in their context.
func withShared[In, Out any](_ In, attempts observable.Observable[Out]) observable.Observable[Out] {
	return observable.Relay(func(ctx context.Context, next func(Out) bool) error {
		return attempts.Run(context.WithValue(ctx, sharedKey{}, new(shared)), next)
	})
}

// run is the function of the endpoint's command. read is given a 2xx response.
func (e *endpoint) run(ctx context.Context, in reflect.Value, read func(*http.Response) error) error {
	req, err := e.newRequest(ctx, in)
	if err != nil {
		return command.BadRequest(fmt.Errorf("hystrixhttp: %w", err))
	}
	h, v := &hops{endpoint: e}, failed
	if e.shares() {
		call := ctx.Value(sharedKey{}).(*shared)
		if h.route = &call.route; !isRead(req.Method) {
			call.rivals.enter()
			defer func() { call.rivals.leave(ctx, v) }()
		}
	}
	resp, err := h.do(req)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		if resp.StatusCode/100 == 2 {
			err = read(resp)
		} else {
			err = statusError(resp)
		}
	}
	h.visit.release(err) // after a panic, the end of ctx does
	if err == nil {
		v = succeeded
	} else if command.IsBadRequest(err) {
		v = refused
	}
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
