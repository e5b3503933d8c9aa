package hystrixhttp

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/command"
)

// uploadStep is how much of a request's body the server must take within each timeout.
const uploadStep = 32 << 10

// An upload is a request's body. It stops the clock while it waits on the caller, and
// remembers whether it failed of its own accord.
type upload struct {
	io.ReadCloser
	attempt        *attempt
	promised, read int64 // the request's ContentLength, and the bytes so far
	closed         atomic.Bool
}

// watchUpload leaves alone a short body that http.NewRequest has made of bytes or a string.
// Unless net/http sees that as it is, it sends the headers in a packet apart.
func (a *attempt) watchUpload() {
	req := &a.request
	if !hasContent(req.Body) || req.GetBody != nil && req.ContentLength <= uploadStep && req.Header["Expect"] == nil &&
		reflect.TypeOf(req.Body) == reflect.TypeOf(io.NopCloser((*strings.Reader)(nil))) {
		return
	}
	a.pauses, req.Body = new(pauses), &upload{ReadCloser: req.Body, attempt: a, promised: req.ContentLength}
	if getBody := req.GetBody; getBody != nil {
		req.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			if err == nil && hasContent(body) {
				body = &upload{ReadCloser: body, attempt: a, promised: req.ContentLength}
			}
			return body, err
		}
	}
}

func (u *upload) Read(p []byte) (int, error) {
	if u.read >= uploadStep { // more than buffers alone would have taken at once
		u.attempt.progress()
	}
	u.attempt.pause()
	n, err := u.ReadCloser.Read(p[:min(len(p), uploadStep)])
	u.attempt.resume()
	u.read += int64(n)
	wrongLength := u.promised > 0 && (u.read > u.promised || err == io.EOF && u.read < u.promised)
	if (wrongLength || err != nil && err != io.EOF) && !u.closed.Load() {
		u.attempt.uploadBroken.Store(true)
	}
	return n, err
}

func (u *upload) Close() error {
	u.closed.Store(true)
	u.attempt.resume()
	return u.ReadCloser.Close()
}

// pauses keeps an attempt's timeouts from running while its upload waits on the caller.
type pauses struct {
	mu     sync.Mutex
	done   func()         // ends the pause; nil if there is none
	reader *command.Lease // set during a Read of the response's body
}

func (a *attempt) pause() {
	a.pauses.change(func(p *pauses) {
		if p.done == nil {
			p.done = command.AwaitCaller(a.ctx.Context)
		}
	})
}

func (a *attempt) resume() {
	a.pauses.change(func(p *pauses) {
		if p.done != nil {
			p.done()
			p.done = nil
		}
	})
}

// change makes the reader wait on the server just while there is no pause. It does nothing on nil.
func (p *pauses) change(edit func(*pauses)) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done == nil {
		p.reader.EndWait()
	}
	if edit(p); p.done == nil {
		p.reader.BeginWait()
	}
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
