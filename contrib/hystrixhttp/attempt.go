package hystrixhttp

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// An attempt is one sending of a request, and its response. A fallback's has only the response.
type attempt struct {
	exchange *exchange
	visit    *visit // nil unless it went to a balancer's instance
	request  http.Request
	url      url.URL // the request's
	ctx      tracedContext
	pauses   *pauses            // nil unless its upload is watched
	cancel   context.CancelFunc // nil for an *http.Transport, where Close ends a Read
	response *http.Response

	sought, dialed, connected, reused atomic.Bool // what the base has told of its connection
	interim                           atomic.Int32
	uploadBroken                      atomic.Bool
	open                              atomic.Bool // it counts among the transport's unfinished bodies
	closed                            atomic.Bool
}

// fetch returns a once it has a response, with an error if that is a failure. An endpoint
// judges the status itself, once it has the body.
func (a *attempt) fetch(ctx context.Context) (_ *attempt, err error) {
	if a.exchange.standard() == nil {
		ctx, a.cancel = context.WithCancel(ctx) // otherwise it ends with the function's
	}
	if a.response, err = a.send(ctx); err != nil { //nolint:bodyclose // a has it
		return nil, err
	}
	if isFailure(a.response.StatusCode) && a.exchange.transport != nil {
		return a, &StatusError{Code: a.response.StatusCode, Header: a.response.Header}
	}
	return a, nil
}

func (a *attempt) closeResponse() error {
	if a.closed.Swap(true) || a.response.Body == nil {
		return nil
	}
	return a.response.Body.Close()
}

// A short body nearly always comes with its headers. Reading it saves the
// connection, which a server that is failing can ill afford to make anew.
const (
	drainLimit = 4 << 10
	drainTime  = 10 * time.Millisecond
)

// discard disposes of a response that nobody will get.
func (a *attempt) discard() {
	resp := a.response
	if isFailure(resp.StatusCode) && resp.ProtoMajor == 1 && !resp.Close && hasContent(resp.Body) && resp.ContentLength <= drainLimit {
		impatience := time.AfterFunc(drainTime, func() {
			if a.cancel != nil {
				a.cancel()
			}
			_ = a.closeResponse()
		})
		_, _ = io.CopyN(io.Discard, resp.Body, drainLimit+1)
		impatience.Stop()
	}
	_ = a.closeResponse()
	a.visit.release(nil)
}
