package hystrixhttp

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/rxhystrix/hystrix/command"
)

// hops is the transport of an endpoint's client, for one run of its function. It sends the
// request and each redirect as a [Transport] would.
type hops struct {
	endpoint *endpoint
	base     http.RoundTripper
	route    *route
	count    int
	visit    *visit // the last hop's
}

// do sends req by the service's client.
func (h *hops) do(req *http.Request) (*http.Response, error) {
	client := *cmp.Or(h.endpoint.Client, http.DefaultClient)
	h.base, client.Transport = cmp.Or(client.Transport, http.DefaultTransport), h
	resp, err := client.Do(req)
	if err = withoutURL(err); h.count > 1 && command.IsUnsent(err) {
		err = redirected{err}
	}
	return resp, err
}

func (h *hops) RoundTrip(req *http.Request) (*http.Response, error) {
	h.visit.release(nil)
	h.count, h.visit = h.count+1, nil
	x := newExchange(req, h.base, &h.endpoint.connections)
	defer x.end()
	if b := h.endpoint.Balancer; b != nil && strings.EqualFold(req.URL.Host, b.host) {
		x.balancer = b
	}
	a, err := x.try(req.Context(), h.route)
	if err != nil {
		return nil, err
	}
	h.visit = a.visit
	return a.response, nil
}

// redirected hides the mark of a later hop that was never sent, since the first one was.
type redirected struct{ error }

func (e redirected) Is(target error) bool { return errors.Is(e.error, target) }
func (e redirected) As(target any) bool   { return errors.As(e.error, target) }

// withoutURL keeps paths and queries out of errors, which go to logs and traces.
func withoutURL(err error) error {
	if wrapper, ok := err.(*url.Error); ok { //nolint:errorlint // only the outermost has our URL
		return wrapper.Err
	}
	return err
}
