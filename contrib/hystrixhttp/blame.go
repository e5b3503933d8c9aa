package hystrixhttp

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// isCallersFault reports whether the request is malformed, its body can't be read, or the
// caller has closed its Cancel channel, which is one of the two ways in which
// http.Client.Timeout ends a request. An endpoint's client is no caller.
func (a *attempt) isCallersFault(err error) bool {
	select {
	case <-a.request.Cancel: //nolint:staticcheck // deprecated, but net/http still sets it
		return a.exchange.transport != nil
	default:
		return a.uploadBroken.Load() || isMalformed(err) || a.isUnwritable()
	}
}

// complaints are how net/http's errors about a request begin. They have no types,
// and the request itself can't tell: a base may mend it, or know other schemes. Nor can
// the lack of a connection, since a base may fail before it has one, as for want of a token.
// A test provokes each of these, so a release of Go that rewords one doesn't go unnoticed.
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
	"idna: ",
	"http2: invalid ",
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
	if a.exchange.standard() == nil {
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
