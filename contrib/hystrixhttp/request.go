package hystrixhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/rxhystrix/hystrix/command"
)

// isIdempotent follows RFC 9110, section 9.2.2. The key's headers are net/http's,
// where one with no values is an opt-in that isn't sent.
func isIdempotent(method string, header http.Header) bool {
	switch method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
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
func (a *attempt) copyRequest(ctx context.Context) bool {
	x := a.exchange
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.over {
		return false
	}
	a.request = *x.original.WithContext(ctx)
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

// send passes the request to the base transport. It marks the errors after which
// any request may be sent again.
func (a *attempt) send(ctx context.Context, address string) (resp *http.Response, err error) {
	x, req := a.exchange, &a.request
	if !a.copyRequest(ctx) {
		return nil, context.Canceled
	}
	if req.Body, err = x.takeBody(); err != nil {
		return nil, command.BadRequest(unprepared{err})
	}
	if mayBreak(req) {
		a.upload = &upload{ReadCloser: req.Body, promised: req.ContentLength}
		req.Body = a.upload
	}
	var lent *loan
	if address != "" {
		direct(req, address)
		if !x.replayable() {
			lent = &loan{body: req.Body}
			req.Body = lent
			defer lent.giveUp()
		}
	}
	resp, err = x.transport.base.RoundTrip(req)
	switch {
	case err == nil && resp == nil:
		return nil, fmt.Errorf("hystrixhttp: %T: %w", x.transport.base, errNoResponse)
	case err == nil:
		return resp, nil
	case !isUnsent(err), a.upload.isBroken():
		return nil, err
	case lent != nil && lent.recall():
		x.returnBody()
	case !x.replayable():
		return nil, err
	}
	return nil, command.Unsent(err)
}

// A loan is a body with no GetBody, which a failed dial must not close, so that it
// can still go to another instance.
type loan struct {
	body io.ReadCloser

	mu       sync.Mutex
	given    bool // it has been read, or will not be recalled
	recalled bool
	closed   bool
}

func (l *loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	refused := l.recalled || l.closed
	l.given = l.given || !refused
	l.mu.Unlock()
	if refused {
		return 0, http.ErrBodyReadAfterClose
	}
	return l.body.Read(p)
}

func (l *loan) Close() error {
	l.mu.Lock()
	due := l.given && !l.closed
	l.closed = true
	l.mu.Unlock()
	if due {
		return l.body.Close()
	}
	return nil
}

// recall takes the body back, unless it has been read.
func (l *loan) recall() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recalled = !l.given
	return l.recalled
}

// giveUp lets Close through, also one that came before, unless the body is recalled.
func (l *loan) giveUp() {
	l.mu.Lock()
	due := l.closed && !l.given && !l.recalled
	l.given = !l.recalled
	l.mu.Unlock()
	if due {
		closeBody(l.body)
	}
}
