package hystrixhttp_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

var errDisk = errors.New("the disk is gone")

func unreadable() (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(strings.NewReader("start"), iotest.ErrReader(errDisk))), nil
}

func (w *world) balanced(instances ...string) hystrixhttp.Option {
	return hystrixhttp.Balance(hystrixhttp.InOrder(hystrixhttp.NewBalancer(w.Context(), w.reg, "svc", hystrixhttp.Fixed(instances...))))
}

func TestCallersMistakeIsABadRequest(t *testing.T) {
	mistakes := map[string]func(*http.Request){
		"header name":  func(r *http.Request) { r.Header.Set("a b", "c") },
		"header value": func(r *http.Request) { r.Header.Set("A", "b\n") },
		"no header":    func(r *http.Request) { r.Header = nil },
		"trailer":      func(r *http.Request) { r.Trailer = http.Header{"A": {"b\n"}} },
		"trailer name": func(r *http.Request) {
			r.Trailer, r.Body = http.Header{"Content-Length": nil}, track("abc")
		},
		"method":     func(r *http.Request) { r.Method = "P T" },
		"scheme":     func(r *http.Request) { r.URL.Scheme = "htp" },
		"long body":  func(r *http.Request) { r.Body, r.ContentLength = track("abc"), 2 },
		"unreadable": func(r *http.Request) { r.Body, _ = unreadable() },
		"unreadable with GetBody": func(r *http.Request) {
			r.Body, r.GetBody = struct{ io.ReadCloser }{io.NopCloser(iotest.ErrReader(errDisk))}, unreadable
		},
	}
	only := map[string]map[string]func(*http.Request){
		"HTTP1": {
			"query":      func(r *http.Request) { r.URL.RawQuery = "a\n" },
			"no body":    func(r *http.Request) { r.ContentLength = 2 },
			"short body": func(r *http.Request) { r.Body, r.ContentLength = track("abc"), 4 },
		},
		"HTTP2": {
			"host with a space": func(r *http.Request) { r.Host = "a b" },
			"path":              func(r *http.Request) { r.URL.Opaque = "a" },
			"connection":        func(r *http.Request) { r.Header.Set("Connection", "a") },
			"encoding":          func(r *http.Request) { r.Header.Set("Transfer-Encoding", "a") },
			"upgrade":           func(r *http.Request) { r.Header.Set("Upgrade", "a") },
		},
	}
	for protocol, own := range only {
		for _, set := range []map[string]func(*http.Request){mistakes, own} {
			for name, spoil := range set {
				t.Run(protocol+" "+name, func(t *testing.T) {
					inWorld(t, protocol, func(w *world) {
						w.serve("a", hang)
						req := newRequest(w, http.MethodPut, "http://svc", nil)
						spoil(req)
						_, err := w.client(w.balanced("a"), eager).Transport.RoundTrip(req) //nolint:bodyclose // there is none
						require.Error(w, err)
						assert.Equal(w, counts{command.OutcomeBadRequest.String(): 1}, w.outcomes("svc"), err)
						assert.Equal(w, counts{command.OutcomeBadRequest.String(): 1}, w.outcomes("svc/a"))
					})
				})
			}
		}
	}
}

// The adapter knows net/http's refusals by their words, which a release of Go may change.
func TestNetHTTPStillMakesEveryComplaint(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", echo)
		require.NoError(w, w.get(w.client(), "http://a").err) // which brings the server's settings
		awaitDials()
		send := func(r *http.Request) error { _, err := w.base.RoundTrip(r); return err } //nolint:bodyclose // there is none
		write := func(r *http.Request) error { return r.WriteProxy(io.Discard) }          // as HTTP/1 does
		heard := map[string]bool{}
		for i, c := range []struct {
			by    func(*http.Request) error
			spoil func(*http.Request)
		}{
			{send, func(r *http.Request) { r.URL.Scheme = "htp" }},
			{send, func(r *http.Request) { r.Header = nil }},
			{send, func(r *http.Request) { r.URL.Host = "" }},
			{send, func(r *http.Request) { r.Header.Set("a b", "c") }},
			{send, func(r *http.Request) { r.Trailer = http.Header{"A": {"b\n"}} }},
			{send, func(r *http.Request) { r.Method = "P T" }},
			{send, func(r *http.Request) { r.Host = "a b" }},
			{send, func(r *http.Request) { r.Host = "xn--\u00e9.\u00e9" }},
			{send, func(r *http.Request) { r.URL.Opaque = "a" }},
			{send, func(r *http.Request) { r.Header.Set("Connection", "a") }},
			{send, func(r *http.Request) { r.Trailer = http.Header{"Trailer": nil} }},
			{send, func(r *http.Request) { r.Body, r.ContentLength = track("abc"), 2 }},
			{send, func(r *http.Request) { r.Header.Set("A", strings.Repeat("b", 2<<20)) }},
			{write, func(r *http.Request) { r.Body, r.Trailer = track("abc"), http.Header{"Trailer": nil} }},
			{write, func(r *http.Request) { r.Host = "a b" }},
			{write, func(r *http.Request) { r.Body, r.ContentLength = track("abc"), 2 }},
			{write, func(r *http.Request) { r.ContentLength = 2 }},
			{write, func(r *http.Request) { r.URL.RawQuery = "a\n" }},
		} {
			req := newRequest(w, http.MethodPut, "http://a", nil)
			c.spoil(req)
			first, known := c.by(req), false
			for err := first; err != nil; err = errors.Unwrap(err) {
				for _, complaint := range hystrixhttp.Complaints {
					if strings.HasPrefix(err.Error(), complaint) {
						heard[complaint], known = true, true
					}
				}
			}
			assert.True(w, known, "case %d: %v", i, first)
		}
		for _, complaint := range hystrixhttp.Complaints {
			assert.True(w, heard[complaint], complaint)
		}
	})
}

func TestUploadThatBreaksAfterTheHeadersIsABadRequest(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", stall(200, "go on"))
		upload, feed := io.Pipe()
		resp := w.open(w.client(), newRequest(w, http.MethodPost, "http://a", upload))
		_ = feed.CloseWithError(errDisk)
		_, err := io.ReadAll(resp.Body)
		require.ErrorIs(w, err, errDisk)
		assert.Equal(w, counts{command.OutcomeBadRequest.String(): 1}, w.outcomes("a"))
	})
}

func TestUploadThatTheServerBreaksIsAFailure(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", after(time.Millisecond, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		upload, _ := io.Pipe() // its Read fails once the base has closed it
		require.Error(w, do(w.client(), newRequest(w, http.MethodPost, "http://a", upload)).err)
		assert.Equal(w, counts{"failure": 1}, w.outcomes("a"))
	})
}

func TestEndpointsInvalidHeaderIsABadRequest(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		s := hystrixhttp.Service{URL: "http://a", Client: &http.Client{Transport: w.base}, Header: http.Header{"A": {"b\n"}}}
		_, err := hystrixhttp.JSON[int, int](w.reg, "Get", s, "GET /{id}").Execute(w.Context(), 1)
		require.Error(w, err)
		assert.Equal(w, counts{command.OutcomeBadRequest.String(): 1}, w.outcomes("Get"))
	})
}

func TestFailingGetBodyIsNotTheNextInstancesFault(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		req := newRequest(w, http.MethodPut, "http://svc", strings.NewReader("abc"))
		req.GetBody = func() (io.ReadCloser, error) { return nil, errDisk }
		require.ErrorIs(w, do(w.client(w.balanced("dead", "b")), req).err, errDisk)
		assert.Equal(w, counts{command.OutcomeBadRequest.String(): 1}, w.outcomes("svc/b"))
		assert.Zero(w, w.reg.Breaker("svc/b").Health())
	})
}

func TestBrokenBodyCountsAgainstItsInstanceWithHedgingOn(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "start")
			time.Sleep(time.Millisecond)
			panic(http.ErrAbortHandler)
		})
		require.Error(w, w.get(w.client(w.balanced("a"), eager), "http://svc").err)
		assert.Equal(w, counts{"failure": 1}, w.outcomes("svc"))
		assert.Equal(w, counts{"failure": 1}, w.outcomes("svc/a"))
	})
}

func TestSentPostIsNotRepeatedBecauseAFallbackFailedToDial(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		hits := w.serve("a", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		client := w.client(hystrixhttp.Fallback(func(req *http.Request, _ error) (*http.Response, error) {
			req.URL.Host = "dead"
			return w.base.RoundTrip(req)
		}))
		pay := hystrixhttp.JSON[int, int](w.reg, "Pay", hystrixhttp.Service{URL: "http://a", Client: client}, "POST /pay", command.Retries(2))
		_, err := pay.Execute(w.Context(), 1)
		require.Error(w, err)
		assert.EqualValues(w, 1, hits.Load())
	})
}
