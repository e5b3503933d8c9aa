package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

func TestItStartsWithNoSetUp(t *testing.T) {
	t.Setenv("HYSTRIX_COMMAND_COURIER_FAULT_FAILUREPERCENTAGE", "100")
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := run(ctx, servers{}, 0, out)
		out.CloseWithError(err)
		ended <- err
	}()
	lines := bufio.NewReader(printed)
	for _, want := range []string{"It arrives within a week.", "<!doctype html>"} {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		resp, err := http.Get(strings.Fields(line)[1])
		require.NoError(t, err)
		body, _ := io.ReadAll(resp.Body)
		require.NoError(t, resp.Body.Close())
		assert.Contains(t, string(body), want)
	}
	stop()
	assert.NoError(t, <-ended)
}

func openShop(t *testing.T, reg *command.Registry, where servers) *shop {
	deps, err := where.open()
	require.NoError(t, err)
	t.Cleanup(deps.close)
	s := newShop(reg, deps)
	t.Cleanup(s.close)
	require.NoError(t, s.fillShelves(t.Context()))
	return s
}

func (s *shop) get(id string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	r.SetPathValue("id", id)
	s.ServeHTTP(w, r)
	return w
}

func TestTheCacheFallsBackToTheDatabase(t *testing.T) {
	cache, reg := miniredis.RunT(t), command.NewRegistry()
	s := openShop(t, reg, servers{redis: cache.Addr()})
	assert.Contains(t, s.get("1").Body.String(), "From the database")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, `(?s)Kettle.*tomorrow.*Arrived early.*From the cache`, s.get("1").Body.String())
	}, time.Minute, 10*time.Millisecond)

	cache.SetError("LOADING Redis is loading the dataset in memory")
	for range 30 {
		assert.Regexp(t, `(?s)Kettle.*From the database`, s.get("1").Body.String())
	}
	assert.NotEqual(t, breaker.Closed, reg.Breaker("cache").State())
}

func TestMissesOpenNoCircuit(t *testing.T) {
	reg := command.NewRegistry()
	s := openShop(t, reg, servers{})
	for range 30 {
		assert.Equal(t, http.StatusNotFound, s.get("99").Code)
	}
	assert.Equal(t, breaker.Closed, reg.Breaker("db").State())
	assert.Equal(t, breaker.Closed, reg.Breaker("cache").State())
}

func TestThePageSurvivesAllButItsDatabase(t *testing.T) {
	reg := command.NewRegistry(command.AllowFaults())
	s := openShop(t, reg, servers{})
	require.NoError(t, reg.Set("hystrix.command.default.fault.failurePercentage", "100"))
	require.NoError(t, reg.Set("hystrix.command.db.fault.failurePercentage", "0"))
	assert.Regexp(t, `(?s)Kettle.*within a week.*no reviews.*From the database`, s.get("1").Body.String())

	require.NoError(t, reg.Set("hystrix.command.db.circuitBreaker.forceOpen", "true"))
	assert.Equal(t, http.StatusServiceUnavailable, s.get("1").Code)
}
