package hystrixhttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// The tests here have bases that keep http.RoundTripper's rules in other ways than net/http.

func TestAStalledFailureIsDiscardedThoughOnlyItsContextStopsIt(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			rw.WriteHeader(http.StatusServiceUnavailable)
			flush(rw, "x")
			after(time.Hour, echo)(rw, r)
		})
		base := w.base
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			resp, err := base.RoundTrip(req)
			if err == nil {
				resp.Body = io.NopCloser(io.TeeReader(resp.Body, io.Discard)) // as a logger might
			}
			return resp, err
		})
		client := w.client(hystrixhttp.Fallback(func(*http.Request, error) (*http.Response, error) {
			return &http.Response{Body: io.NopCloser(strings.NewReader("spare"))}, nil
		}))
		start := time.Now()
		assert.Equal(w, ok("spare"), w.get(client, "http://a"))
		assert.Less(w, time.Since(start), time.Second)
	})
}

func TestTheIdleTimeoutEndsAReadOfARegisteredProtocol(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		body, sender := io.Pipe() // as in http.NewFileTransport
		defer time.AfterFunc(time.Hour, func() { _ = sender.Close() }).Stop()
		w.base.(*http.Transport).RegisterProtocol("pipe", roundTripper(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, ProtoMajor: 1, ContentLength: -1, Body: body}, nil
		}))
		start := time.Now()
		assert.ErrorIs(w, w.get(w.client(), "pipe://a").err, command.ErrTimeout)
		assert.Equal(w, time.Minute, time.Since(start))
	})
}

func TestAnUpgradedConnectionKeepsItsRequestsContext(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		conn, peer := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, peer) }()
		var sent context.Context
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			sent = req.Context()
			context.AfterFunc(sent, func() { _ = conn.Close() })
			return &http.Response{StatusCode: http.StatusSwitchingProtocols, ProtoMajor: 1, Body: conn}, nil
		})
		resp := w.open(w.client(), newRequest(w, http.MethodGet, "http://a", nil))
		assert.Zero(w, w.slotsInUse("a"))
		pass(2 * time.Minute)
		_, err := io.WriteString(resp.Body.(io.Writer), "hello")
		assert.NoError(w, err)
		require.NoError(w, resp.Body.Close())
		assert.Error(w, sent.Err())
	})
}
