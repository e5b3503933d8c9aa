package dashboard_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

// These are the parts of the page's JSON that the tests look at.
type (
	update struct {
		Cursor, Problem, Revision string
		Time, Wait                int64
		Continues                 bool
		Circuits                  []circuit
		Limits                    []limit
		Changes                   []change
		Detail                    *detail
		Properties                []struct{ Name, Value, Author, Note string }
		Instances                 struct {
			Total  int
			Silent []struct{ Name, For string }
		}
	}
	circuit struct {
		ID, Name, Level, State, StateWord, Forced, Health string
		Scope, Why, Callers, Faults, LastError            string
		Rate, ErrorShare                                  float64
		Stuck, MoreSick                                   int
		Counts                                            map[string]int
		RunTime                                           []float64
		History                                           [][]float64
		Members                                           []circuit
	}
	limit struct {
		Name                           string
		Semaphore                      bool
		Limit, InUse, Queued, Rejected int
	}
	change struct {
		Name, State, Label, Reason string
		Time, Latest               int64
	}
	detail struct {
		circuit
		Controls  bool
		LimitNote string
		Changes   []change
		InEffect  []effect
		Settings  []setting
	}
	effect  struct{ Label, Value, Origin string }
	setting struct{ Prefix, Name, Value, Origin, Unused string }
)

// A viewer makes the requests that the page would.
type viewer struct {
	http.Handler
	t testing.TB
}

func watch(t *testing.T, reg *command.Registry, options ...dashboard.Option) viewer {
	return viewer{dashboard.New(t.Context(), reg, options...), t}
}

func (v viewer) fetch(query string, headers ...string) (u update) {
	w := ask(v, http.MethodGet, "/?"+query, headers...)
	require.Equal(v.t, http.StatusOK, w.Code)
	require.NoError(v.t, json.Unmarshal(w.Body.Bytes(), &u))
	return u
}

func (v viewer) update(cursor string) update { return v.fetch("data=" + cursor) }

// circuit returns a card.
func (v viewer) circuit(name string) circuit {
	circuits := v.update("").Circuits
	i := slices.IndexFunc(circuits, func(c circuit) bool { return c.Name == name })
	require.GreaterOrEqual(v.t, i, 0, "no circuit %q", name)
	return circuits[i]
}

func (v viewer) detail(name string, headers ...string) detail {
	d := v.fetch("data&circuit="+url.QueryEscape(name), headers...).Detail
	require.NotNil(v.t, d, "no circuit %q", name)
	return *d
}

func each[T, U any](list []T, f func(T) U) (all []U) {
	for _, item := range list {
		all = append(all, f(item))
	}
	return all
}

func lines(changes []change) []string {
	return each(changes, func(c change) string { return c.Label + ": " + c.Reason })
}

func states(circuits []circuit) []string {
	return each(circuits, func(c circuit) string { return c.Name + " " + c.State })
}
