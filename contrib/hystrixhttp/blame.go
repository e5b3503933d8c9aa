package hystrixhttp

import (
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/command"
)

// blame marks an error as the caller's if its request is malformed, its body can't
// be read, or it has closed the request's Cancel channel, which is one of the two
// ways in which http.Client.Timeout ends a request.
func (a *attempt) blame(err error) error {
	select {
	case <-a.request.Cancel: //nolint:staticcheck // deprecated, but net/http still sets it
	default:
		if !a.upload.isBroken() && !isMalformed(err) && !a.isUnwritable() {
			return err
		}
	}
	return command.BadRequest(err)
}

// complaints are how net/http's errors about a request begin. They have no types,
// and the request itself can't tell: a base may mend it, or know other schemes.
var complaints = []string{
	"unsupported protocol scheme",
	"invalid Trailer key",
	"http: nil Request.",
	"http: no Host in request URL",
	"http: invalid Host header",
	"http: ContentLength=",
	"http: Request.ContentLength=",
	"net/http: invalid header field",
	"net/http: invalid trailer field",
	"net/http: invalid method",
	"net/http: can't write control character",
	"http2: invalid Connection request header",
	"http2: invalid Host header",
	"http2: invalid Trailer key",
	"http2: invalid Transfer-Encoding request header",
	"http2: invalid Upgrade request header",
	"http2: invalid request :path",
	"http2: request body larger than",
	"request header list larger than",
}

// isMalformed reports whether err is net/http's refusal to send a request.
func isMalformed(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		text := err.Error()
		if slices.ContainsFunc(complaints, func(c string) bool { return strings.HasPrefix(text, c) }) {
			return true
		}
	}
	return false
}

// isUnwritable reports whether an http.Transport refuses the request only as it
// writes it. That closes the connection, and the error from reading it may come first.
func (a *attempt) isUnwritable() bool {
	req := &a.request
	if !a.exchange.transport.standard || req.URL == nil {
		return false
	}
	for name := range req.Trailer {
		switch http.CanonicalHeaderKey(name) {
		case "Content-Length", "Trailer", "Transfer-Encoding":
			return true
		}
	}
	return req.ContentLength > 0 && a.exchange.body == nil ||
		strings.ContainsFunc(req.URL.RequestURI(), func(r rune) bool { return r < ' ' || r == 0x7f })
}

// An upload is a request's body that remembers whether it failed of its own accord.
type upload struct {
	io.ReadCloser
	promised, read int64 // the request's ContentLength, and the bytes so far
	closed, broken atomic.Bool
}

// mayBreak is false for the bodies that http.NewRequest makes of bytes and strings.
// Unless net/http sees those as they are, it sends the headers in a packet apart.
func mayBreak(req *http.Request) bool {
	return hasContent(req.Body) &&
		(req.GetBody == nil || reflect.TypeOf(req.Body) != reflect.TypeOf(io.NopCloser((*strings.Reader)(nil))))
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.read += int64(n)
	wrongLength := u.promised > 0 && (u.read > u.promised || err == io.EOF && u.read < u.promised)
	if (wrongLength || err != nil && err != io.EOF) && !u.closed.Load() {
		u.broken.Store(true)
	}
	return n, err
}

func (u *upload) Close() error {
	u.closed.Store(true)
	return u.ReadCloser.Close()
}

func (u *upload) isBroken() bool { return u != nil && u.broken.Load() }
