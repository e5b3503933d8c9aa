package dashboard_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

var errDown = errors.New("the dependency is down")

// A site is a program with a dashboard at /, /ops/circuits and /stripped/.
type site struct {
	*httptest.Server
	life context.Context
	reg  *command.Registry
	page atomic.Pointer[http.HandlerFunc]
}

func newSite(t testing.TB, options ...dashboard.Option) *site {
	s := &site{reg: command.NewRegistry(command.AllowFaults())}
	// No count ages out and no call times out, however slow the machine.
	require.NoError(t, s.reg.Load("test", map[string]string{
		"hystrix.command.default.metrics.rollingStats.timeInMilliseconds":  "3600000",
		"hystrix.command.default.execution.timeout.enabled":                "false",
		"hystrix.command.default.circuitBreaker.sleepWindowInMilliseconds": "3600000",
	}))
	// The test's own context ends while its tabs are still open, and they would log the 503.
	life, end := context.WithCancel(context.Background())
	s.life = life
	s.serve(dashboard.New(life, s.reg, options...).ServeHTTP)
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.page.Load())(w, r) })
	mux := http.NewServeMux()
	mux.Handle("/{$}", page)
	mux.Handle("/ops/circuits", page)
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", page))
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	t.Cleanup(end)
	return s
}

func (s *site) serve(page http.HandlerFunc) { s.page.Store(&page) }

// A dependency returns the error that it is given.
type dependency struct {
	*hystrix.Command[error, int]
}

func (s *site) define(name string, options ...command.Option) dependency {
	return dependency{hystrix.NewCommand(s.reg, name, func(_ context.Context, err error) (int, error) { return 0, err }, options...)}
}

func (d dependency) withFallback() dependency {
	return dependency{d.WithFallback(func(context.Context, error, error) (int, error) { return 0, nil })}
}

func (d dependency) call(times int, err error) dependency {
	for range times {
		_, _ = d.Execute(context.Background(), err)
	}
	return d
}

func withControls() dashboard.Option {
	return dashboard.Controls(func(*http.Request) bool { return true })
}
