package hystrixhttp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/rxhystrix/hystrix/command"
)

// An exchange is one request's call of its command. The call holds the response
// until its body is finished.
type exchange struct {
	base        http.RoundTripper
	connections *connections
	balancer    *Balancer // nil if the host is no service

	// An endpoint's exchange, which is one hop of a call, has no use for these.
	transport *Transport
	name      string
	shared

	// An attempt that is abandoned may outlive RoundTrip, and with it the caller's
	// promise to leave the request alone. So it reads original only under mu.
	original   *http.Request
	body       io.ReadCloser
	getBody    func() (io.ReadCloser, error)
	idempotent bool
	write      bool

	mu        sync.Mutex
	bodyTaken bool // whoever has the original's body will close it
	over      bool // RoundTrip has returned
}

// shared is what the attempts of one call have in common.
type shared struct {
	route  route
	rivals rivals
}

func newExchange(req *http.Request, base http.RoundTripper, c *connections) *exchange {
	return &exchange{
		base: base, connections: c, original: req, body: req.Body, getBody: req.GetBody,
		idempotent: isIdempotent(req.Method, req.Header), write: !isRead(req.Method),
	}
}

// standard returns the base if it is net/http's own, or else nil.
func (x *exchange) standard() *http.Transport {
	base, _ := x.base.(*http.Transport)
	return base
}

// run is the command's function. A failing response comes beside its error, so the
// caller gets it if no retry or fallback does better.
func (x *exchange) run(ctx context.Context) (a *attempt, err error) {
	if !x.write {
		return x.try(ctx, &x.route)
	}
	v := failed
	x.rivals.enter()
	defer func() { x.rivals.leave(ctx, v) }()
	switch a, err = x.try(ctx, &x.route); {
	case err == nil && a.response.StatusCode < http.StatusBadRequest:
		v = succeeded
	case err == nil:
		v = refused
		a.visit.settle() // the instance has answered, even if a rival is yet to win
	case command.IsBadRequest(err):
		v = refused
	}
	return a, err
}

// try returns an attempt that has a response, or nil.
func (x *exchange) try(ctx context.Context, r *route) (a *attempt, err error) {
	if x.balancer != nil {
		a, err = x.balancer.send(ctx, x, r)
	} else {
		a, err = (&attempt{exchange: x}).fetch(ctx)
	}
	return a, withoutMark(err)
}

// end closes the request's body, unless an attempt has it.
func (x *exchange) end() {
	x.mu.Lock()
	bodyTaken := x.bodyTaken
	x.bodyTaken, x.over = true, true
	x.mu.Unlock()
	if !bodyTaken {
		closeBody(x.body)
	}
}

var errNoResponse = errors.New("it gave neither a response nor an error")

// fallBack is the command's fallback.
func fallBack(ctx context.Context, x *exchange, cause error) (*attempt, error) {
	req := x.original.Clone(ctx)
	req.Body = x.bodyForFallback()
	defer closeBody(req.Body)
	resp, err := x.transport.fallback(req, cause) //nolint:bodyclose // it goes to the caller
	switch {
	case err != nil:
		return nil, err
	case resp == nil:
		return nil, errNoResponse
	}
	return &attempt{response: completed(resp, x.original)}, nil //nolint:bodyclose // it goes to the caller
}

// completed fills in what a response that was made by hand tends to lack.
func completed(made *http.Response, req *http.Request) *http.Response {
	if made.Request != nil && made.Header != nil && made.Body != nil {
		return made // from another client, which may yet add its trailers
	}
	resp := *made
	resp.Proto, resp.ProtoMajor, resp.ProtoMinor = "HTTP/1.1", 1, 1
	resp.Request = req
	if resp.StatusCode == 0 {
		resp.StatusCode = http.StatusOK
	}
	if resp.Status == "" {
		resp.Status = strconv.Itoa(resp.StatusCode) + " " + http.StatusText(resp.StatusCode)
	}
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	if resp.ContentLength == 0 && resp.Body != http.NoBody {
		resp.ContentLength = -1
	}
	return &resp
}
