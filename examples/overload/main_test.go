package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// inMemory is a host that works in virtual time. As over HTTP, the server sees a client leave, but not its deadline.
func inMemory(handler http.Handler) (string, http.RoundTripper, func()) {
	var handlers sync.WaitGroup
	return "http://server", roundTripper(func(req *http.Request) (*http.Response, error) {
		ctx, leave := context.WithCancel(context.Background())
		defer leave()
		response, done := httptest.NewRecorder(), make(chan struct{})
		handlers.Go(func() {
			defer close(done)
			handler.ServeHTTP(response, req.WithContext(ctx))
		})
		select {
		case <-done:
		case <-req.Context().Done():
		}
		if err := req.Context().Err(); err != nil {
			return nil, err
		}
		return response.Result(), nil
	}), handlers.Wait
}

// row returns the two numbers in a row of the table.
func row(t *testing.T, out, title string) (unprotected, protected int) {
	cells := regexp.MustCompile(`(?m)^` + title + ` +(\d+) +(\d+)$`).FindStringSubmatch(out)
	require.NotNil(t, cells, "no row %q in:\n%s", title, out)
	unprotected, _ = strconv.Atoi(cells[1])
	protected, _ = strconv.Atoi(cells[2])
	return unprotected, protected
}

func TestOnlyTheProtectedServerKeepsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out, 7, inMemory))
		unprotected, protected := row(t, out.String(), "Answered, of second 6")
		assert.Less(t, unprotected, capacity/10, out.String())
		assert.Greater(t, protected, capacity*8/10, out.String())
		unprotected, protected = row(t, out.String(), "Refused with 503")
		assert.Zero(t, unprotected)
		assert.Greater(t, protected, 7*rate/2, out.String())
	})
}

func TestEveryRequestOnLoopbackIsAccountedFor(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 1, onLoopback))
	var totals [2]int
	for _, title := range []string{"Answered in time", "Refused with 503", "Timed out"} {
		unprotected, protected := row(t, out.String(), title)
		totals[0] += unprotected
		totals[1] += protected
	}
	assert.Equal(t, [2]int{rate, rate}, totals)
}
