package hystrixhttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"weak"

	"github.com/rxhystrix/hystrix/command"
)

// A body is the caller's hold on an attempt. Nothing else refers to it or to its lease,
// so they are collected if the caller forgets them. That is why the caller gets a copy
// of the response: the base transport keeps the original.
type body struct {
	attempt  *attempt
	lease    *command.Lease
	response http.Response
	reader   io.Reader
	timed    bool // the idle timeout bounds each Read
	unwatch  func() bool
}

// handOver returns the response for the caller.
func (a *attempt) handOver(lease *command.Lease) *http.Response {
	if a.exchange == nil {
		return a.response
	}
	b := &body{attempt: a, lease: lease, response: *a.response, reader: a.response.Body}
	resp := &b.response
	resp.Request = a.exchange.original
	_, writable := resp.Body.(io.Writer)
	upgraded := writable && resp.StatusCode == http.StatusSwitchingProtocols
	switch {
	case !hasContent(resp.Body):
		resp.Body = http.NoBody
		b.release(nil)
	case upgraded && a.isStandard():
		b.release(nil) // the connection is the caller's now
	case upgraded: // another base may tie it to the request's context
		a.visit.settle()
		lease.Settle(nil)
		resp.Body = upgradedBody{b, resp.Body.(io.ReadWriter)}
	default:
		if isEmpty(resp, a.request.Method) {
			a.visit.settle()
			lease.Settle(nil)
		} else if !isFailure(resp.StatusCode) {
			a.open.Store(true)
			// Reading to the end would fill in declared trailers, which the caller may be looking at.
			if a.exchange.transport.openBodies.Add(1) > manyOpen && resp.ContentLength < maxPieces*pieceSize && resp.Trailer == nil {
				b.reader = a.readAhead(weak.Make(lease))
			}
		}
		b.timed = !isEventStream(resp.Header) || lease.IdleTimeoutIsSet()
		// Only net/http's own HTTP/1 is known to let go of everything when the context ends.
		if !a.isStandard() || resp.ProtoMajor != 1 {
			b.unwatch = context.AfterFunc(a.ctx.Context, func() { _ = a.closeResponse() })
		}
		resp.Body = b
	}
	return resp
}

// isStandard reports whether net/http itself made the response, and no protocol that was registered with it.
func (a *attempt) isStandard() bool {
	scheme := a.request.URL.Scheme
	return a.exchange.standard() != nil && (scheme == "http" || scheme == "https")
}

// isEmpty reports whether a body has nothing to wait for. HTTP/2 doesn't use NoBody.
func isEmpty(resp *http.Response, method string) bool {
	return method == http.MethodHead ||
		resp.StatusCode == http.StatusNoContent || resp.StatusCode == http.StatusNotModified ||
		resp.ProtoMajor >= 2 && resp.ContentLength == 0
}

func isEventStream(header http.Header) bool {
	values := header["Content-Type"]
	if len(values) == 0 {
		return false
	}
	mediaType, _, _ := strings.Cut(values[0], ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream")
}

func (b *body) Read(p []byte) (int, error) {
	b.setWaiting(true)
	n, err := b.reader.Read(p)
	if n > 0 {
		b.lease.Progress()
		b.attempt.progress()
	}
	b.setWaiting(false)
	if err != nil {
		err = b.ended(err)
	}
	runtime.KeepAlive(b)
	return n, err
}

// setWaiting starts or stops the idle timeout. By default it also stops while the upload
// waits on the caller, since the server may be waiting for that too.
func (b *body) setWaiting(waiting bool) {
	switch {
	case !b.timed:
	case b.attempt.pauses != nil && !b.lease.IdleTimeoutIsSet():
		b.attempt.pauses.change(func(p *pauses) {
			if p.reader = nil; waiting {
				p.reader = b.lease
			}
		})
	case waiting:
		b.lease.BeginWait()
	default:
		b.lease.EndWait()
	}
}

// ended ends the call with a Read's error, and returns the one for the caller.
// If the call had been cut short, even io.EOF gives way to the reason for that.
func (b *body) ended(err error) error {
	if err == io.EOF && b.response.Trailer == nil { //nolint:errorlint // never wrapped
		b.response.Trailer = b.attempt.response.Trailer
	}
	b.release(err)
	cause := b.lease.Err()
	if timeout, ok := cause.(*command.Error); ok { //nolint:errorlint // never wrapped
		return netError{timeout}
	}
	return cmp.Or(cause, err)
}

func (b *body) Close() error {
	err := b.attempt.closeResponse()
	b.release(nil)
	return err
}

func (b *body) release(err error) {
	if b.unwatch != nil && b.lease.Err() == nil {
		b.unwatch()
	}
	b.attempt.release(b.lease, err)
}

// release is given the error with which the response's body ended, if any. It returns once
// the call's slot is back and its outcome is recorded.
func (a *attempt) release(lease *command.Lease, err error) {
	switch {
	case err == nil, err == io.EOF, a.closed.Load(): //nolint:errorlint // never wrapped
		err = nil
	case a.isCallersFault(err):
		err = command.BadRequest(err)
	}
	if a.open.Swap(false) {
		a.exchange.transport.openBodies.Add(-1)
	}
	a.visit.release(err)
	lease.Release(err)
}

// An upgradedBody is the connection that comes with a 101 response. Only Close releases it.
type upgradedBody struct {
	*body
	conn io.ReadWriter
}

func (u upgradedBody) Read(p []byte) (int, error) {
	defer runtime.KeepAlive(u.body)
	return u.conn.Read(p)
}

func (u upgradedBody) Write(p []byte) (int, error) {
	defer runtime.KeepAlive(u.body)
	return u.conn.Write(p)
}

// CloseWrite is how httputil.ReverseProxy passes on a half close.
func (u upgradedBody) CloseWrite() error {
	defer runtime.KeepAlive(u.body)
	if conn, ok := u.conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
