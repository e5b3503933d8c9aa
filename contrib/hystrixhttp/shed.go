package hystrixhttp

import (
	"net/http"

	"github.com/rxhystrix/hystrix/command"
)

// Shed refuses the requests that the server has no room for, with 503 and "Retry-After: 1".
// The default is to refuse none. It panics if an option is invalid.
//
// Requests are calls of a command in reg. Unless options say otherwise, it has no timeout,
// breaker, rate limit, retries or fixed size, and a ceiling of a million, whatever is set
// for reg's other commands. Middlewares that use one name share its limit, which follows
// the time that the handler takes to first write, flush or hijack:
//
//   - From then on a request, such as a download, a WebSocket or server-sent events, counts
//     only against the ceiling or a fixed limit.
//   - So does an upload while the handler waits for its body, once it has waited 10 ms in
//     all. Its clock then starts anew.
//   - A long poll, which sends nothing as it waits, counts as a slow request. [Exempt] it,
//     or flush its headers first.
//   - A panic, 429, or 5xx other than 501 and 505 is a failure, which never raises the
//     limit. Its slot is returned at its first write.
//
// The handler runs on the request's goroutine, with its context, and its panics pass
// through. Its ResponseWriter is wrapped: Flusher, Hijacker, ReaderFrom and
// http.ResponseController work as before, but http.MaxBytesReader can't ask for the
// connection to be closed, unless it is applied further out.
func Shed(reg *command.Registry, name string, options ...command.Option) MiddlewareOption {
	d := newDoor(reg, name, options)
	return MiddlewareOption{func(m *middleware) { m.door = d }}
}

// Exempt lets the requests that exempt accepts go past [Shed], neither counted nor timed. It is for
// long polls and for health checks. It adds to any other Exempt, and to those that are always
// exempt: GET and HEAD of /health, /healthcheck, /healthz, /livez and /readyz.
func Exempt(exempt func(*http.Request) bool) MiddlewareOption {
	need(exempt != nil, "Exempt needs a function", nil)
	return MiddlewareOption{func(m *middleware) { m.exempt = append(m.exempt, exempt) }}
}

// Prioritize gives each request a priority, for [Shed] and for the commands that its handler
// calls. The default is that of the request's context. No header is read, since clients would
// then choose their own.
func Prioritize(priority func(*http.Request) command.Priority) MiddlewareOption {
	need(priority != nil, "Prioritize needs a function", nil)
	return MiddlewareOption{func(m *middleware) { m.priority = priority }}
}

func isHealthCheck(r *http.Request) bool {
	switch r.URL.Path {
	case "/health", "/healthcheck", "/healthz", "/livez", "/readyz":
		return r.Method == http.MethodGet || r.Method == http.MethodHead
	}
	return false
}

// serve runs next if the door admits r, which must be the middleware's own copy.
func (d *door) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	a := d.enter(r.Context())
	if a == nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the server is overloaded", http.StatusServiceUnavailable)
		return
	}
	err := errPanicked
	defer func() { a.end(err) }()
	if r.Body != nil && r.Body != http.NoBody && r.ContentLength != 0 {
		r.Body = &incomingBody{ReadCloser: r.Body, admission: a}
	}
	watched := &watchedWriter{ResponseWriter: w, admission: a}
	next.ServeHTTP(watched.withAbilities(), r)
	err = watched.failure()
}
