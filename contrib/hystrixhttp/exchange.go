package hystrixhttp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
)

// An exchange is one request's call of its command. The call holds the response
// until its body is finished.
type exchange struct {
	transport *Transport
	name      string
	balancer  *Balancer // nil if the host is no service
	route     route

	// An attempt that is abandoned may outlive RoundTrip, and with it the caller's
	// promise to leave the request alone. So it reads original only under mu.
	original   *http.Request
	body       io.ReadCloser
	getBody    func() (io.ReadCloser, error)
	idempotent bool

	mu        sync.Mutex
	bodyTaken bool // whoever has the original's body will close it
	over      bool // RoundTrip has returned
}

// run is the command's function. A failing response comes beside its error, so the
// caller gets it if no retry or fallback does better.
func (x *exchange) run(ctx context.Context) (*attempt, error) {
	if x.balancer != nil {
		return x.runBalanced(ctx)
	}
	a := &attempt{exchange: x}
	resp, err := a.fetch(ctx, "") //nolint:bodyclose // a has it
	if resp == nil {
		return nil, withoutMark(err)
	}
	return a, err
}

func (x *exchange) runBalanced(ctx context.Context) (*attempt, error) {
	var a *attempt
	resp, v, err := x.balancer.send(ctx, &x.route, func(ctx context.Context, address string) (*http.Response, error) { //nolint:bodyclose // a has it
		a = &attempt{exchange: x}
		return a.fetch(ctx, address)
	})
	if resp == nil {
		return nil, withoutMark(err)
	}
	a.visit = v
	return a, err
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
