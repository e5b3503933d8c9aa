package dashboard

import (
	"compress/gzip"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

//go:embed page
var page embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// An Option configures [New] or [NewFleet].
type Option func(*dashboard)

// Title names the page, as after the service and its host. The default is "Circuits".
func Title(title string) Option { return func(d *dashboard) { d.title = title } }

// ShowErrors shows the first 300 characters of each failing command's latest error. It is
// off by default, since errors may hold URLs, queries or personal data.
func ShowErrors() Option { return func(d *dashboard) { d.showErrors = true } }

// Controls lets the requests that allow accepts force a circuit open or closed,
// release it and reset it. Others don't see the buttons. Requests from other sites
// are refused whatever allow says. By default nobody can change anything.
func Controls(allow func(*http.Request) bool) Option { return func(d *dashboard) { d.allow = allow } }

// New returns the handler of the page. It reads only the query of a URL, so it
// works at any path, with or without [http.StripPrefix].
//
// From now until ctx ends it records the last two minutes, on goroutines of its
// own, so that they are there for whoever comes after the trouble began. That takes
// about 12 KB for each command, with its last 30 changes of state. It keeps the last 100 of all.
func New(ctx context.Context, reg *command.Registry, options ...Option) http.Handler {
	source := &registrySource{reg: reg}
	recorder := newRecorder(source.instances, false)
	// The only error is the end of ctx.
	reg.Changes().Subscribe(ctx, observable.Observer[breaker.Change]{OnNext: recorder.note, OnError: func(error) {}})
	return newDashboard(ctx, source, recorder, options)
}

func newDashboard(ctx context.Context, source source, recorder *recorder, options []Option) *dashboard {
	d := &dashboard{life: ctx, source: source, recorder: recorder, title: "Circuits"}
	for _, option := range options {
		option(d)
	}
	recorder.start(ctx)
	return d
}

type dashboard struct {
	life       context.Context
	source     source
	recorder   *recorder
	title      string
	showErrors bool
	allow      func(*http.Request) bool // nil if there are no controls

	crossOrigin http.CrossOriginProtection
}

func (d *dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	methods := []string{http.MethodGet, http.MethodHead}
	if d.allow != nil {
		methods = append(methods, http.MethodPost)
	}
	switch query := r.URL.Query(); {
	case !allowMethods(w, r, methods...):
	case r.Method == http.MethodPost:
		d.serveControl(w, r)
	case query.Has("data"):
		d.serveData(w, r, query.Get("data"), query.Get("circuit"))
	case query.Has("file"):
		serveFile(w, r, query.Get("file"))
	default:
		serveFile(w, r, "index.html")
	}
}

func (d *dashboard) serveData(w http.ResponseWriter, r *http.Request, cursor, circuit string) {
	if d.life.Err() != nil {
		http.Error(w, "the dashboard's context has ended", http.StatusServiceUnavailable)
		return
	}
	u := d.recorder.since(cursor, circuit)
	u.Title = d.title
	d.source.addSettings(&u, circuit)
	if u.problem != nil {
		u.Problem = fmt.Sprintf("%.300v", u.problem)
	}
	if d.showErrors {
		for i := range u.Circuits {
			u.Circuits[i].showError()
		}
	}
	if u.Detail != nil {
		if u.Detail.Controls = u.Detail.Controls && d.allow != nil && d.allow(r); d.showErrors {
			u.Detail.showError()
		}
	}
	serveJSON(w, r, u)
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// Package mime would take the system's word for these, and browsers are strict.
	w.Header().Set("Content-Type", map[string]string{
		".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml",
	}[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content) // fails only if the client has left
}

func serveJSON(w http.ResponseWriter, r *http.Request, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Add("Vary", "Accept-Encoding")
	var body io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer func() { _ = packed.Close() }()
		body = packed
	}
	_ = json.NewEncoder(body).Encode(value) // fails only if the client has left
}

// allowMethods reports whether the request has one of the methods, and answers it if not.
func allowMethods(w http.ResponseWriter, r *http.Request, methods ...string) bool {
	if slices.Contains(methods, r.Method) {
		return true
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
	return false
}
