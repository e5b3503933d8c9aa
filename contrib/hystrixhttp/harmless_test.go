package hystrixhttp_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// These tests make calls that a bare client completes against a healthy server.

// A pause is a place in a body where its writer stops for a while.
type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

func paused(d time.Duration) io.Reader {
	return io.MultiReader(strings.NewReader("first "), pause(d), strings.NewReader("second"))
}

func TestPausedUploadsThroughAProxyFinish(t *testing.T) {
	for _, host := range []string{"a", "service"} {
		inEachWorld(t, func(w *world) {
			w.serve("a", echo)
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
			proxy.Transport = w.client(w.balance("a")).Transport
			send := func(method string, body io.Reader) reply {
				rw := httptest.NewRecorder()
				proxy.ServeHTTP(rw, httptest.NewRequest(method, "/", body))
				return reply{status: rw.Code, body: rw.Body.String()}
			}
			assert.Zero(w, traffic(20, 0, func(int) bool { return send(http.MethodPost, paused(1500*time.Millisecond)) == ok("first second") }))
			assert.Equal(w, ok(""), send(http.MethodGet, nil))
		})
	}
}

func TestCallersWhoLeaveWhileTheirUploadsPauseLeaveHealthAlone(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", echo)
		client := w.client()
		traffic(100, 100*time.Millisecond, func(int) bool {
			ctx, cancel := context.WithTimeout(w.Context(), 2*time.Second)
			defer cancel()
			body, feed := io.Pipe()
			context.AfterFunc(ctx, func() { _ = feed.CloseWithError(ctx.Err()) })
			return do(client, newRequest(w, http.MethodPost, "http://a", body).WithContext(ctx)).err == nil
		})
		assert.Zero(w, w.reg.Breaker("a").Health())
		assert.Equal(w, counts{"cancelled": 100}, w.outcomes("a"))
	})
}

func TestInstanceThatFailsAfterALongUploadIsBlamed(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			slowly(httptest.NewRecorder(), r)
			answer(500, "")(rw, r)
		})
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		_, err := hystrixhttp.JSON[string, int](w.reg, "E", s, "POST /").Execute(w.Context(), strings.Repeat("x", 1<<20))
		assert.ErrorAs(w, err, new(*hystrixhttp.StatusError))
		assert.Equal(w, counts{"failure": 1}, w.outcomes("service/a"))
	})
}

func TestServerHasTheWholeTimeoutAfterAPauseAndNoMore(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", hang)
		start := time.Now()
		assert.ErrorIs(w, do(w.client(), newRequest(w, http.MethodPost, "http://a", paused(time.Hour))).err, command.ErrTimeout)
		assert.Equal(w, time.Hour+time.Second, time.Since(start))
	})
}

// slowly reads a request's body at 100 KB a second.
func slowly(rw http.ResponseWriter, r *http.Request) {
	for {
		if _, err := io.CopyN(io.Discard, r.Body, 10_000); err != nil {
			flush(rw, "1")
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestLargeUploadIsNotTimedOutWhileItMoves(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.http2.MaxReceiveBufferPerStream = 32 << 10 // what the server has buffered, the client has to wait for
		w.serve("a", slowly)
		require.Equal(w, ok("1"), w.get(w.client(), "http://a")) // which tells the client of that limit
		awaitDials()
		content := bytes.Repeat([]byte("x"), 1<<20)
		assert.Equal(w, ok("1"), do(w.client(), newRequest(w, http.MethodPut, "http://a", bytes.NewReader(content))))

		balanced := w.service("http://service")
		balanced.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		for _, s := range []hystrixhttp.Service{w.service("http://a"), balanced} {
			_, err := hystrixhttp.JSON[string, int](w.reg, "JSON", s, "POST /").Execute(w.Context(), string(content))
			assert.NoError(w, err)
			_, err = hystrixhttp.NDJSON[string, int](w.reg, "NDJSON", s, "PUT /").ToObservable(string(content)).Single(w.Context())
			assert.NoError(w, err)
		}
	})
}

func TestUploadThatTheServerStopsReadingTimesOut(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) })
		start := time.Now()
		assert.ErrorIs(w, do(w.client(), newRequest(w, http.MethodPut, "http://a", bytes.NewReader(make([]byte, 4<<20)))).err, command.ErrTimeout)
		assert.Equal(w, time.Second, time.Since(start))
		pass(time.Minute)
	})
}

func TestBodyThatTheBaseRewindsIsWatchedToo(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", echo)
		base := w.base
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			again := req.Clone(req.Context())
			again.Body, _ = req.GetBody()
			_ = req.Body.Close()
			return base.RoundTrip(again)
		})
		req := newRequest(w, http.MethodPut, "http://a", track(""))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(paused(time.Minute)), nil }
		assert.Equal(w, ok("first second"), do(w.client(), req))
	})
}

func TestResponseIsNotIdleWhileItWaitsForTheUpload(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			flush(rw, "")
			body, _ := io.ReadAll(r.Body)
			stall(200, string(body))(rw, r)
		})
		start := time.Now()
		got := do(w.client(), newRequest(w, http.MethodPost, "http://a", paused(time.Hour)))
		assert.Equal(w, "first second", got.body)
		assert.ErrorIs(w, got.err, command.ErrTimeout)
		assert.Equal(w, time.Hour+time.Minute, time.Since(start))
	})
}

func TestWaitFor100ContinueIsNotTheServers(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.transport.ExpectContinueTimeout = time.Second // as in http.DefaultTransport
		// This server knows nothing of Expect, and waits for the body.
		w.serve("a", inTurn(func(rw http.ResponseWriter, _ *http.Request) {
			conn, rest, _ := http.NewResponseController(rw).Hijack()
			_, _ = io.ReadFull(rest, make([]byte, 4))
			time.Sleep(500 * time.Millisecond)
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
			_ = conn.Close()
		}, hang))
		put := func() reply {
			req := newRequest(w, http.MethodPut, "http://a", strings.NewReader("text"))
			req.Header.Set("Expect", "100-continue")
			return do(w.client(), req)
		}
		assert.Equal(w, ok(""), put())
		assert.ErrorIs(w, put().err, command.ErrTimeout)
	})
}

func TestInterimResponsesStartTheTimeoutAnewButNotForEver(t *testing.T) {
	processing := func(n int) http.HandlerFunc {
		return func(rw http.ResponseWriter, r *http.Request) {
			for i := 0; i < n && r.Context().Err() == nil; i++ {
				time.Sleep(900 * time.Millisecond)
				rw.WriteHeader(http.StatusProcessing)
			}
		}
	}
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(processing(5), processing(2000)))
		assert.Equal(w, ok(""), w.get(w.client(), "http://a"))
		assert.ErrorContains(w, w.get(w.client(), "http://a").err, "interim responses")
		pass(time.Second)
	})
}

func TestCallersOwnTraceIsStillTold(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", answer(200, ""))
		var told atomic.Int32
		ctx := httptrace.WithClientTrace(w.Context(), &httptrace.ClientTrace{
			GotConn:              func(httptrace.GotConnInfo) { told.Add(1) },
			GotFirstResponseByte: func() { told.Add(1) },
		})
		client := w.client()
		assert.Equal(w, ok(""), do(client, newRequest(w, http.MethodGet, "http://a", nil).WithContext(ctx)))
		assert.Equal(w, ok(""), w.get(client, "http://a"))
		assert.EqualValues(w, 2, told.Load())
	})
}

func TestWaitForOneOfFewConnectionsIsTimedOnlyIfTheHostIsSilent(t *testing.T) {
	trickle := func(rw http.ResponseWriter, _ *http.Request) {
		for range 4 {
			flush(rw, "x")
			time.Sleep(900 * time.Millisecond)
		}
	}
	for _, name := range []string{"HTTP1", "HTTP1 wrapped"} {
		inWorld(t, name, func(w *world) {
			w.transport.MaxConnsPerHost = 2
			w.serve("a", after(900*time.Millisecond, answer(200, "1")))
			w.serve("trickling", trickle)
			w.serve("hung", hang)
			client, get := w.client(), hystrixhttp.JSON[int, int](w.reg, "E", w.service("http://a"), "GET /{id}")
			for _, url := range []string{"http://a", "http://trickling"} {
				assert.Zero(w, traffic(30, 0, func(int) bool { return w.get(client, url).err == nil }), url)
			}
			assert.Zero(w, traffic(30, 0, func(i int) bool { _, err := get.Execute(w.Context(), i); return err == nil }))

			start := time.Now()
			assert.Equal(w, 30, traffic(30, 0, func(int) bool { return w.get(client, "http://hung").err == nil }))
			assert.Equal(w, time.Second, time.Since(start))
		})
	}
}

func TestHungDialTimesOutThoughTheHostAnswersOthers(t *testing.T) {
	inWorld(t, "HTTP1 wrapped", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, _ *http.Request) {
			for range 100 {
				flush(rw, "x")
				time.Sleep(100 * time.Millisecond)
			}
		})
		w.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if w.dials.Load() > 0 {
				httptrace.ContextClientTrace(ctx).ConnectStart(network, address) // as a net.Dialer does
				time.Sleep(5 * time.Second)
			}
			return w.dial(ctx, network, address)
		}
		client := w.client()
		go w.get(client, "http://a")
		synctest.Wait()
		start := time.Now()
		assert.ErrorIs(w, w.get(client, "http://a").err, command.ErrTimeout)
		assert.Equal(w, time.Second, time.Since(start))
		pass(time.Minute)
	})
}

func TestShortBodiesThatAreNeverClosedFailNoCall(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/unsized" {
				flush(rw, "")
			}
			_, _ = io.WriteString(rw, "ok")
		})
		client := w.client(w.balance("a"))
		var all []opened
		for i := range 2500 {
			all = append(all, w.open(client, newRequest(w, http.MethodGet, "http://service/"+[]string{"sized", "unsized"}[i%2], nil)))
		}
		synctest.Wait()
		assert.LessOrEqual(w, w.slotsInUse("service"), 100)
		pass(time.Hour)
		for _, resp := range all {
			body, err := io.ReadAll(resp.Body)
			require.NoError(w, err)
			require.Equal(w, "ok", string(body))
		}
		assert.Equal(w, counts{"success": 2500}, w.outcomes("service/a"))
	})
}

func TestBodyThatIsReadAheadIsLikeAnyOther(t *testing.T) {
	inEachWorld(t, func(w *world) {
		long := strings.Repeat("0123456789", 20_000)
		w.serve("crowd", stall(200, ""))
		w.serve("a", inTurn(answer(200, long), stall(200, "start"), func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "start")
			time.Sleep(time.Millisecond)
			panic(http.ErrAbortHandler)
		}, func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "text")
			rw.Header().Set(http.TrailerPrefix+"Sum", "42")
		}, stall(200, "start")))
		client := w.client()
		for range 100 {
			w.open(client, newRequest(w, http.MethodGet, "http://crowd", nil))
		}
		assert.True(w, w.get(client, "http://a") == ok(long))
		stalled, broken := w.get(client, "http://a"), w.get(client, "http://a")
		assert.Equal(w, "startstart", stalled.body+broken.body)
		assert.ErrorIs(w, stalled.err, command.ErrTimeout)
		assert.Error(w, broken.err)

		resp := w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		_, err := io.ReadAll(resp.Body)
		require.NoError(w, err)
		assert.Equal(w, "42", resp.Trailer.Get("Sum"))

		resp = w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		synctest.Wait()
		require.NoError(w, resp.Body.Close())
		synctest.Wait()
		assert.Equal(w, counts{"success": 3, "timeout": 1, "failure": 1}, w.outcomes("a"))
	})
}

func TestEventStreamAllocatesNoMoreThanAnotherResponse(t *testing.T) {
	allocations := func(contentType string) float64 {
		header := http.Header{"Content-Type": {contentType}}
		client := &http.Client{Transport: hystrixhttp.NewTransport(command.NewRegistry(), roundTripper(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Header: header, Body: track("x")}, nil
		}))}
		req := newRequest(t, http.MethodGet, "http://a", nil)
		return testing.AllocsPerRun(500, func() { do(client, req) })
	}
	assert.InDelta(t, allocations("text/plain"), allocations("text/event-stream"), 2)
}
