package hystrixhttp

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// uploadGrace is how long a handler waits for a request's body, in all, before that counts as a slow upload.
const uploadGrace = 10 * time.Millisecond

// An incomingBody keeps a slow upload from passing for a slow handler.
//
// command.AwaitCaller starts the request's clock anew. So it is left out for a body that
// comes promptly, or else reading one would hide all the time that the handler took before.
type incomingBody struct {
	io.ReadCloser
	admission *admission
	waited    atomic.Int64 // a time.Duration
}

func (b *incomingBody) Read(p []byte) (int, error) {
	defer b.awaitClient()()
	return b.ReadCloser.Read(p)
}

// Close may read the rest of the body.
func (b *incomingBody) Close() error {
	defer b.awaitClient()()
	return b.ReadCloser.Close()
}

func (b *incomingBody) awaitClient() (done func()) {
	a, grace := b.admission, uploadGrace-time.Duration(b.waited.Load())
	switch {
	case a.answered.Load():
		return func() {}
	case grace <= 0:
		return command.AwaitCaller(a.ctx)
	}
	start, paused := time.Now(), make(chan func(), 1)
	timer := time.AfterFunc(grace, func() { paused <- command.AwaitCaller(a.ctx) })
	return func() {
		b.waited.Add(int64(time.Since(start)))
		if !timer.Stop() {
			(<-paused)()
		}
	}
}
