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
	url      url.URL            // the request's
	upload   *upload            // nil unless the request has a body that may break
	cancel   context.CancelFunc // nil for an *http.Transport, where Close ends a Read
	response *http.Response
	closed   atomic.Bool
}

// fetch sends the request, to address if that isn't empty, and waits for the headers.
func (a *attempt) fetch(ctx context.Context, address string) (*http.Response, error) {
	if !a.exchange.transport.standard {
		ctx, a.cancel = context.WithCancel(ctx) // otherwise it ends with the function's
	}
	resp, err := a.send(ctx, address)
	if err != nil {
		return nil, a.blame(err)
	}
	if a.response = resp; isFailure(resp.StatusCode) {
		return resp, &StatusError{Code: resp.StatusCode, Header: resp.Header}
	}
	return resp, nil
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
