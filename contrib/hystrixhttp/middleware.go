package hystrixhttp

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

// A MiddlewareOption adjusts [Middleware].
type MiddlewareOption struct{ apply func(*middleware) }

type middleware struct {
	logger   *slog.Logger
	door     *door // nil unless it sheds
	exempt   []func(*http.Request) bool
	priority func(*http.Request) command.Priority
}

// LogTo writes a line at level Info for each request that ran a command, with its method,
// its http.ServeMux pattern and its request log. The URL is left out. The default is no
// line.
//
//	level=INFO msg="hystrix: request" method=GET pattern="GET /users/{id}" commands="GetUser[SUCCESS][12ms]"
func LogTo(logger *slog.Logger) MiddlewareOption {
	need(logger != nil, "LogTo needs a logger", nil)
	return MiddlewareOption{func(m *middleware) { m.logger = logger }}
}

// Middleware opens a request scope for each request to next, so that the commands
// which run under its context share a cache, batches and a log. With [Shed] it also
// protects next from overload.
func Middleware(next http.Handler, options ...MiddlewareOption) http.Handler {
	need(next != nil, "Middleware needs a handler", nil)
	m := &middleware{exempt: []func(*http.Request) bool{isHealthCheck}}
	for _, option := range options {
		if option.apply != nil {
			option.apply(m)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, outer *http.Request) {
		r := outer.WithContext(m.newContext(outer))
		defer func() {
			// The server removes the temporary files of its own request's form only.
			if r.MultipartForm != outer.MultipartForm && r.MultipartForm != nil {
				_ = r.MultipartForm.RemoveAll()
			}
			shareMatch(outer, r)
			logCommands(m.logger, r)
		}()
		if m.guards(r) {
			m.door.serve(next, w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (m *middleware) newContext(r *http.Request) context.Context {
	ctx := r.Context()
	if m.priority != nil {
		ctx = command.WithPriority(ctx, m.priority(r))
	}
	return request.NewScope(ctx)
}

// guards reports whether r must pass the door.
func (m *middleware) guards(r *http.Request) bool {
	return m.door != nil && !slices.ContainsFunc(m.exempt, func(exempt func(*http.Request) bool) bool { return exempt(r) })
}

// shareMatch shows outer what an http.ServeMux has noted in its copy, as it would have
// without the middleware. Tracing and metrics further out name the request by that.
func shareMatch(outer, r *http.Request) {
	if r.Pattern == outer.Pattern {
		return
	}
	outer.Pattern = r.Pattern
	for segment := range strings.SplitSeq(r.Pattern, "/") {
		if strings.HasPrefix(segment, "{") && segment != "{$}" {
			name := strings.Trim(segment, "{.}")
			outer.SetPathValue(name, r.PathValue(name))
		}
	}
}

func logCommands(logger *slog.Logger, r *http.Request) {
	ctx := r.Context()
	if logger == nil || !logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	if log := request.LogOf(ctx); len(log.Calls) > 0 {
		logger.InfoContext(ctx, "hystrix: request", "method", r.Method, "pattern", r.Pattern, "commands", log)
	}
}
