package dashboard_test

import (
	"bytes"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func anyone(*http.Request) bool { return true }

func (v viewer) act(name, action string, headers ...string) *httptest.ResponseRecorder {
	return ask(v, http.MethodPost, "/?"+url.Values{"circuit": {name}, "action": {action}}.Encode(), headers...)
}

func TestOnlyAuthorisedSameSitePostsChangeACircuit(t *testing.T) {
	reg := command.NewRegistry()
	define(reg, "A")
	for _, readOnly := range []viewer{watch(t, reg), watch(t, reg, dashboard.Controls(nil))} {
		assert.False(t, readOnly.detail("A").Controls)
		assert.Equal(t, http.StatusMethodNotAllowed, readOnly.act("A", "force-open").Code)
	}

	page := watch(t, reg, dashboard.Controls(func(r *http.Request) bool { return r.Header.Get("Role") == "admin" }))
	assert.False(t, page.detail("A").Controls)
	assert.True(t, page.fetch("data&circuit=A&action=force-open", "Role", "admin").Detail.Controls)
	for _, headers := range [][]string{
		{"Role", "guest"},
		{"Role", "admin", "Sec-Fetch-Site", "cross-site"},
		{"Role", "admin", "Sec-Fetch-Site", "same-site"},
		{"Role", "admin", "Origin", "http://other.example"},
		{"Role", "admin", "Origin", "null"},
	} {
		assert.Equal(t, http.StatusForbidden, page.act("A", "force-open", headers...).Code, headers)
	}
	assert.Equal(t, breaker.Closed, reg.Breaker("A").State())

	assert.Equal(t, http.StatusNoContent, page.act("A", "force-open", "Role", "admin", "Sec-Fetch-Site", "same-origin").Code)
	assert.Equal(t, breaker.Open, reg.Breaker("A").State())
}

func TestForceReleaseAndReset(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)

	const name = "a.b &c=<d>\n\xff"
	reg := command.NewRegistry()
	define(reg, name, command.ConsecutiveFailures(1)).call(1, fail)
	before := reg.Settings(name)
	page := watch(t, reg, dashboard.Controls(anyone))
	id := page.update("").Circuits[0].ID
	for _, step := range []struct {
		action string
		want   breaker.State
	}{
		{"force-closed", breaker.Closed}, {"release", breaker.Open}, {"reset", breaker.Closed},
		{"force-open", breaker.Open}, {"force-closed", breaker.Closed},
		{"force-open", breaker.Open}, {"release", breaker.Closed},
	} {
		require.Equal(t, http.StatusNoContent, ask(page, http.MethodPost, "/?circuit="+id+"&action="+step.action).Code)
		assert.Equal(t, step.want, reg.Breaker(name).State(), step.action)
	}
	assert.Equal(t, before, reg.Settings(name), "release leaves nothing behind")
	assert.Equal(t, 7, strings.Count(logged.String(), "\n"))
	assert.Contains(t, logged.String(), "action=force-open")
}

func TestReleaseSaysWhatStillForcesACircuit(t *testing.T) {
	reg := command.NewRegistry()
	define(reg, "A")
	require.NoError(t, reg.Load("app.yaml", map[string]string{"hystrix.command.A.circuitBreaker.forceOpen": "true"}))
	page := watch(t, reg, dashboard.Controls(anyone))
	assert.Equal(t, "forced open", page.circuit("A").Forced)
	page.act("A", "force-closed")
	assert.Equal(t, breaker.Closed, reg.Breaker("A").State())

	w := page.act("A", "release")
	assert.Equal(t, http.StatusConflict, w.Code)
	assert.Contains(t, w.Body.String(), "still forced by key property (app.yaml)")
	assert.Equal(t, breaker.Open, reg.Breaker("A").State())
}

func TestActionThatCannotWorkSaysWhyAndChangesNothing(t *testing.T) {
	reg, long := command.NewRegistry(), strings.Repeat("n", 1024-len("hystrix.command..circuitBreaker.forceOpen"))
	define(reg, "A")
	define(reg, "default")
	define(reg, long)
	define(reg, "Forced", command.ForceClosed(true))
	define(reg, "Off", command.BreakerEnabled(false))
	page := watch(t, reg, dashboard.Controls(anyone))
	for _, c := range []struct {
		name, action string
		status       int
		says         string
	}{
		{"Missing", "force-open", http.StatusNotFound, "no such circuit"},
		{"A", "explode", http.StatusBadRequest, "must be force-open"},
		{"default", "force-open", http.StatusConflict, "every command"},
		{"Off", "force-open", http.StatusConflict, "disabled"},
		{"Off", "force-closed", http.StatusConflict, "disabled"},
		{"Off", "reset", http.StatusConflict, "disabled"},
		{"A", "release", http.StatusConflict, "isn't forced"},
		{"A", "reset", http.StatusConflict, "nothing to reset"},
		{"Forced", "reset", http.StatusConflict, "forced closed, which a reset doesn't change"},
		{"Forced", "force-closed", http.StatusConflict, "already forced closed"},
		{long, "force-open", http.StatusConflict, "longer than"},
	} {
		w := page.act(c.name, c.action)
		assert.Equal(t, c.status, w.Code, c.says)
		assert.Contains(t, w.Body.String(), c.says)
	}
	for _, name := range reg.Commands() {
		assert.False(t, reg.Breaker(name).Settings().ForceOpen, name)
	}
}
