package hystrixhttp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

func isRead(method string) bool {
	return method == "" || method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace
}

// isIdempotent follows RFC 9110, section 9.2.2. The key's headers are net/http's,
// where one with no values is an opt-in that isn't sent.
func isIdempotent(method string, header http.Header) bool {
	if isRead(method) || method == http.MethodPut || method == http.MethodDelete {
		return true
	}
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if key, ok := header[name]; ok && (len(key) == 0 || key[0] != "") {
			return true
		}
	}
	return false
}

func (x *exchange) repeatable() bool { return x.idempotent && x.replayable() }

// replayable also tells whether an http.Transport is sure to return when its context
// ends: it waits for a Read of the request's body, which might be from a pipe.
func (x *exchange) replayable() bool { return !hasContent(x.body) || x.getBody != nil }

func hasContent(body io.ReadCloser) bool { return body != nil && body != http.NoBody }

func closeBody(body io.ReadCloser) {
	if body != nil {
		_ = body.Close()
	}
}

var errBodyUsed = errors.New("hystrixhttp: the request's body has been sent, and it has no GetBody")

// takeBody returns the original's body the first time, and then copies of it.
func (x *exchange) takeBody() (io.ReadCloser, error) {
	if !hasContent(x.body) {
		return x.body, nil
	}
	x.mu.Lock()
	taken := x.bodyTaken
	x.bodyTaken = true
	x.mu.Unlock()
	switch {
	case !taken:
		return x.body, nil
	case x.getBody == nil:
		return nil, errBodyUsed
	}
	body, err := x.getBody()
	if err != nil {
		return nil, fmt.Errorf("hystrixhttp: replaying the request's body: %w", err)
	}
	return body, nil
}

// returnBody undoes takeBody, for a body that nobody has read.
func (x *exchange) returnBody() {
	x.mu.Lock()
	over := x.over
	x.bodyTaken = over
	x.mu.Unlock()
	if over {
		closeBody(x.body)
	}
}

func (x *exchange) bodyForFallback() io.ReadCloser {
	body, err := x.takeBody()
	if err != nil {
		return brokenBody{err}
	}
	return body
}

type brokenBody struct{ err error }

func (b brokenBody) Read([]byte) (int, error) { return 0, b.err }
func (b brokenBody) Close() error             { return nil }

// copyRequest gives the attempt its own request, unless RoundTrip has returned.
func (a *attempt) copyRequest() bool {
	x := a.exchange
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.over {
		return false
	}
	a.request = *x.original.WithContext(&a.ctx)
	a.url = *a.request.URL
	a.request.URL, a.request.Header = &a.url, a.request.Header.Clone()
	return true
}

// unprepared is an error from before the request was sent. An instance had no part in it,
// so for the instance it is a bad request; for the service it is a failure.
type unprepared struct{ error }

func withoutMark(err error) error {
	if own, ok := errors.AsType[unprepared](err); ok {
		return own.error
	}
	return err
}

// send passes the request to the base transport, and waits for the headers. It marks the
// errors that are the caller's, and those after which any request may be sent again.
func (a *attempt) send(ctx context.Context) (resp *http.Response, err error) {
	x, req := a.exchange, &a.request
	if !a.copyRequest() {
		return nil, context.Canceled
	}
	if req.Body, err = x.takeBody(); err != nil {
		return nil, command.BadRequest(unprepared{err})
	}
	a.watchUpload()
	var lent *loan
	if !x.replayable() {
		lent = &loan{body: req.Body}
		req.Body = lent
		defer lent.giveUp()
	}
	switch resp, err = a.roundTrip(ctx); {
	case err == nil:
		return resp, nil
	case a.isCallersFault(err):
		return nil, command.BadRequest(err)
	case !isUnsent(err) && !a.failedToConnect(err), lent != nil && !lent.recall():
		return nil, err
	case lent != nil:
		x.returnBody()
	}
	return nil, command.Unsent(err)
}

// failedToConnect reports whether the base looked for a connection and got none. One that
// merely stopped waiting may have left the work running.
func (a *attempt) failedToConnect(err error) bool {
	return a.sought.Load() && !a.connected.Load() && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled)
}

func (a *attempt) roundTrip(ctx context.Context) (*http.Response, error) {
	x, req, start := a.exchange, &a.request, time.Now()
	a.startTrace(ctx)
	defer a.stopWaiting()
	defer a.endTrace()
	if a.visit != nil {
		a.direct(a.visit.instance.address)
	}
	if req.Header["Connection"] == nil && x.connections.suspect(a.url.Host) {
		req.Close = true
	}
	resp, err := x.base.RoundTrip(req)
	switch {
	case err == nil && resp == nil:
		return nil, fmt.Errorf("hystrixhttp: %T: %w", x.base, errNoResponse)
	case err == nil:
		a.progress()
		a.pauses.change(func(p *pauses) {
			if p.done != nil {
				p.done() // the upload may pause for long yet, but the wait for the headers is over
			}
		})
		return resp, nil
	case a.reused.Load():
		x.connections.unanswered(a.url.Host, start)
	}
	// An http.Client does this too, but only for an error that nothing has wrapped.
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(record.RecordHeader[:]) == "HTTP/" {
		err = http.ErrSchemeMismatch
	}
	return nil, err
}
