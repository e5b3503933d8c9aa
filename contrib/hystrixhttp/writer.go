package hystrixhttp

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// A watchedWriter tells an admission when its handler begins to answer.
type watchedWriter struct {
	http.ResponseWriter
	admission *admission
	status    int // zero until the handler has chosen one
}

// withAbilities returns w as an http.Flusher or an http.Hijacker only if the writer beneath is one,
// since handlers choose what to do by those. Its other optional methods do no harm where they can't work.
func (w *watchedWriter) withAbilities() http.ResponseWriter {
	_, flushes := beneath[http.Flusher](w.ResponseWriter)
	_, hijacks := beneath[http.Hijacker](w.ResponseWriter)
	switch {
	case flushes && hijacks:
		return flushingHijacker{flusher{w}}
	case flushes:
		return flusher{w}
	case hijacks:
		return hijacker{w}
	}
	return w
}

// beneath finds a T as http.ResponseController does.
func beneath[T any](w http.ResponseWriter) (T, bool) {
	for {
		found, ok := w.(T)
		wrapper, wraps := w.(interface{ Unwrap() http.ResponseWriter })
		if ok || !wraps {
			return found, ok
		}
		w = wrapper.Unwrap()
	}
}

// begin comes before each write, so that a client who reads slowly doesn't make the handler
// look slow. A failure ends the call instead, since a quick one is no sign of room to spare.
func (w *watchedWriter) begin() {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	if isFailure(w.status) {
		w.admission.end(w.failure())
	} else {
		w.admission.answer()
	}
}

// failure returns the status as an error, or nil if it doesn't count against the server.
func (w *watchedWriter) failure() error {
	if isFailure(w.status) {
		return &StatusError{Code: w.status}
	}
	return nil
}

// WriteHeader is no answer yet: it sends nothing, and the handler may have its work still to do.
func (w *watchedWriter) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begin()
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) WriteString(s string) (int, error) {
	w.begin()
	return io.WriteString(w.ResponseWriter, s)
}

func (w *watchedWriter) ReadFrom(r io.Reader) (int64, error) {
	w.begin()
	if to, ok := w.ResponseWriter.(io.ReaderFrom); ok {
		return to.ReadFrom(r)
	}
	return io.Copy(w.ResponseWriter, r)
}

func (w *watchedWriter) FlushError() error {
	w.begin()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *watchedWriter) hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.begin()
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *watchedWriter) Push(target string, options *http.PushOptions) error {
	if pusher, ok := beneath[http.Pusher](w.ResponseWriter); ok {
		return pusher.Push(target, options)
	}
	return http.ErrNotSupported
}

// CloseNotify is deprecated, but some frameworks assert that a writer has it.
func (w *watchedWriter) CloseNotify() <-chan bool {
	if notifier, ok := beneath[interface{ CloseNotify() <-chan bool }](w.ResponseWriter); ok {
		return notifier.CloseNotify()
	}
	return nil
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type (
	flusher          struct{ *watchedWriter }
	hijacker         struct{ *watchedWriter }
	flushingHijacker struct{ flusher }
)

func (w flusher) Flush() { _ = w.FlushError() }

func (w hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) { return w.hijack() }

func (w flushingHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) { return w.hijack() }
