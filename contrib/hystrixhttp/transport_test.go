package hystrixhttp_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
)

var spare = hystrixhttp.Fallback(func(*http.Request, error) (*http.Response, error) {
	return &http.Response{Body: io.NopCloser(strings.NewReader("spare"))}, nil
})

func TestOnlyTheServersFaultsAreFailures(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for status, outcome := range map[int]string{200: "success", 300: "success", 400: "success", 408: "success", 429: "failure", 500: "failure", 501: "success", 505: "success", 599: "failure"} {
			host := "h" + strconv.Itoa(status)
			w.serve(host, answer(status, "text"))
			assert.Equal(w, reply{status: status, body: "text"}, w.get(w.client(), "http://"+host))
			assert.Equal(w, counts{outcome: 1}, w.outcomes(host), status)
		}
	})
}

func TestNotFoundLeavesTheCircuitClosedAndUnavailableOpensIt(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("missing", answer(404, "no such thing"))
		hits := w.serve("down", answer(503, "sorry"))
		client := w.client(spare)
		for range 100 {
			require.Equal(w, reply{status: 404, body: "no such thing"}, w.get(client, "http://missing"))
			require.Equal(w, ok("spare"), w.get(client, "http://down"))
			awaitDials()
		}
		assert.Equal(w, breaker.Closed, w.reg.Breaker("missing").State())
		assert.Equal(w, breaker.Open, w.reg.Breaker("down").State())
		assert.EqualValues(w, 20, hits.Load())
		assert.EqualValues(w, 2, w.dials.Load(), "a response that the fallback replaces keeps its connection")
	})
}

func TestFailureIsRecordedBeforeRoundTripReturnsAndItsBodyStreamsOn(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Reason", "overload")
			rw.WriteHeader(http.StatusServiceUnavailable)
			flush(rw, "start ")
			time.Sleep(30 * time.Second)
			flush(rw, "end")
		})
		req := newRequest(w, http.MethodGet, "http://a", nil)
		resp := w.open(w.client(), req)
		assert.Equal(w, counts{"failure": 1}, w.outcomes("a"))
		assert.Zero(w, w.slotsInUse("a"))
		assert.Equal(w, "overload", resp.Header.Get("Reason"))
		assert.Same(w, req, resp.Request)
		body, err := io.ReadAll(resp.Body)
		require.NoError(w, err)
		assert.Equal(w, "start end", string(body))
	})
}

func TestErrorsCanStillBeClassified(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("hung", hang)
		client := w.client()
		start := time.Now()
		err := w.get(client, "http://hung").err
		assert.Equal(w, time.Second, time.Since(start))
		assert.ErrorIs(w, err, command.ErrTimeout)
		assert.True(w, err.(net.Error).Timeout()) //nolint:errorlint // as users do

		err = w.get(client, "http://nobody").err
		assert.ErrorIs(w, err, syscall.ECONNREFUSED)
		assert.ErrorAs(w, err, new(*net.OpError))
		assert.ErrorAs(w, err, new(*command.Error))
		assert.False(w, err.(net.Error).Timeout()) //nolint:errorlint // as users do
		assert.Equal(w, counts{"timeout": 1}, w.outcomes("hung"))
		assert.Equal(w, counts{"failure": 1}, w.outcomes("nobody"))
	})
}

func TestDeadlinesInAnyOrderAreEachKept(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hang" {
				hang(rw, r)
			}
		})
		client := w.client(
			hystrixhttp.Name(func(req *http.Request) string { return req.URL.RawQuery }),
			hystrixhttp.OptionsFor(func(name string) []command.Option {
				timeout, _ := time.ParseDuration(name)
				return []command.Option{command.Timeout(timeout)}
			}))
		var callers sync.WaitGroup
		for i := range 50 {
			timeout := time.Duration(1+i*37%23) * time.Second
			callers.Go(func() {
				assert.Equal(w, ok(""), w.get(client, "http://a/?"+timeout.String()))
				start := time.Now()
				assert.ErrorIs(w, w.get(client, "http://a/hang?"+timeout.String()).err, command.ErrTimeout)
				assert.Equal(w, timeout, time.Since(start))
			})
			time.Sleep(300 * time.Millisecond)
		}
		callers.Wait()
	})
}

func TestCallerThatLeavesGetsItsOwnErrorAndNoFallback(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", hang)
		client, reason := w.client(spare), errors.New("changed my mind")
		ctx, cancel := context.WithCancelCause(w.Context())
		time.AfterFunc(time.Millisecond, func() { cancel(reason) })
		assert.ErrorIs(w, do(client, newRequest(w, http.MethodGet, "http://a", nil).WithContext(ctx)).err, reason)
		assert.Equal(w, counts{"cancelled": 1}, w.outcomes("a"))

		for _, client.Timeout = range []time.Duration{100 * time.Millisecond, 500 * time.Millisecond} {
			err := w.get(client, "http://a").err
			require.Error(w, err)
			assert.True(w, err.(net.Error).Timeout()) //nolint:errorlint // as users do
		}
		assert.Equal(w, counts{"cancelled": 3}, w.outcomes("a"))
		assert.Zero(w, w.reg.Breaker("a").Health().Errors)
	})
}

func TestClosedCancelChannelIsNoFailure(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", hang)
		req, cancel := newRequest(w, http.MethodGet, "http://a", nil), make(chan struct{})
		req.Cancel = cancel //nolint:staticcheck // old programs do
		time.AfterFunc(time.Millisecond, func() { close(cancel) })
		require.Error(w, do(w.client(spare), req).err)
		assert.Equal(w, counts{"bad_request": 1}, w.outcomes("a"))
	})
}

func TestCallerLeavesABaseThatIgnoresItsContext(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		late := track("late")
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			time.Sleep(time.Minute)
			assert.Equal(w, "first", req.Header.Get("Use"))
			return &http.Response{StatusCode: http.StatusOK, Body: late}, nil
		})
		req, start := newRequest(w, http.MethodGet, "http://a", nil), time.Now()
		req.Header.Set("Use", "first")
		assert.ErrorIs(w, do(w.client(), req).err, command.ErrTimeout)
		assert.Equal(w, time.Second, time.Since(start))
		assert.Equal(w, 1, w.slotsInUse("a"))

		req.Header.Set("Use", "second")
		pass(time.Minute)
		assert.Zero(w, w.slotsInUse("a"))
		assert.EqualValues(w, 1, late.closes.Load())
	})
}

func TestCallerLeavesAnUploadWhoseBodyBlocks(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", hang)
		blocked, feed := io.Pipe()
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		assert.ErrorIs(w, do(w.client(), newRequest(w, http.MethodPost, "http://a", struct{ io.Reader }{blocked}).WithContext(ctx)).err, context.DeadlineExceeded)
		assert.Equal(w, time.Minute, time.Since(start))
		assert.Zero(w, w.reg.Breaker("a").Health())
		require.NoError(w, feed.Close())
	})
}

func TestRequestBodyIsClosedOnEveryRefusal(t *testing.T) {
	for name, c := range map[string]struct {
		options []hystrixhttp.Option
		want    string
	}{
		"open":       {[]hystrixhttp.Option{with(command.ForceOpen(true))}, "forced open"},
		"full":       {[]hystrixhttp.Option{with(command.Isolation(command.Semaphore), command.MaxConcurrent(1))}, "rejected"},
		"bad option": {[]hystrixhttp.Option{hystrixhttp.OptionsFor(func(string) []command.Option { return []command.Option{command.Timeout(0)} })}, "Timeout must"},
		"cancelled":  {nil, "canceled"},
		"no URL":     {nil, "no URL"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "HTTP1", func(w *world) {
				w.serve("a", stall(200, "x"))
				client, body := w.client(c.options...), track("order")
				req := newRequest(w, http.MethodPost, "http://a", body)
				switch name {
				case "full":
					w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
				case "cancelled":
					ctx, cancel := context.WithCancel(w.Context())
					cancel()
					req = req.WithContext(ctx)
				case "no URL":
					req.URL = nil
				}
				_, err := client.Transport.RoundTrip(req) //nolint:bodyclose // there is no response
				assert.ErrorContains(w, err, c.want)
				assert.EqualValues(w, 1, body.closes.Load())
			})
		})
	}
}

func TestRequestIsNotChanged(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("one", inTurn(answer(503, ""), echo))
		client := w.client(w.balance("one"), with(command.Retries(1)))
		body := track("text")
		req := newRequest(w, http.MethodPut, "http://service/path?q=1", body)
		req.GetBody = func() (io.ReadCloser, error) { return track("text"), nil }
		before := req.Clone(req.Context())
		require.Equal(w, ok("text"), do(client, req))
		req.GetBody, before.GetBody = nil, nil
		assert.Equal(w, before, req)
		assert.Same(w, body, req.Body)
	})
}

func TestFallbackSeesTheCauseAndMayDecline(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", answer(502, "the server's own"))
		declined := errors.New("no spare")
		var cause error
		client := w.client(hystrixhttp.Fallback(func(_ *http.Request, err error) (*http.Response, error) {
			cause = err
			return nil, declined
		}))
		assert.Equal(w, reply{status: 502, body: "the server's own"}, w.get(client, "http://a"))
		var status *hystrixhttp.StatusError
		require.ErrorAs(w, cause, &status)
		assert.Equal(w, 502, status.Code)

		err := w.get(client, "http://nobody").err
		assert.ErrorIs(w, err, declined)
		assert.ErrorIs(w, err, syscall.ECONNREFUSED)
	})
}

func TestFallbackCanSendTheRequestElsewhere(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", answer(500, ""))
		w.serve("b", echo)
		client := w.client(hystrixhttp.Fallback(func(req *http.Request, _ error) (*http.Response, error) {
			req.URL.Host = "b"
			return w.base.RoundTrip(req)
		}))
		assert.Equal(w, ok("replayed"), do(client, newRequest(w, http.MethodPost, "http://a", strings.NewReader("replayed"))))
		assert.Equal(w, ok("unsent"), do(client, newRequest(w, http.MethodPost, "http://nobody", track("unsent"))))
		w.serve("crashing", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		assert.ErrorContains(w, do(client, newRequest(w, http.MethodPost, "http://crashing", track("used"))).err, "no GetBody")
		require.NoError(w, w.reg.Update("a", command.ForceOpen(true)))
		assert.Equal(w, ok("untouched"), do(client, newRequest(w, http.MethodPost, "http://a", track("untouched"))))
	})
}

func TestBareFallbackResponseIsMadeWhole(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		client := w.client(hystrixhttp.Fallback(func(*http.Request, error) (*http.Response, error) { return &http.Response{}, nil }))
		req := newRequest(w, http.MethodGet, "http://nobody", nil)
		assert.Equal(w, &http.Response{
			Status: "200 OK", StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
			Header: http.Header{}, Body: http.NoBody, Request: req,
		}, w.open(client, req).Response)
	})
}

func TestBrokenBaseOrFallbackGivesAnError(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		nothing := hystrixhttp.Fallback(func(*http.Request, error) (*http.Response, error) { return nil, nil })
		assert.ErrorContains(w, w.get(w.client(nothing), "http://a").err, "fallback failed: it gave neither")

		w.base = roundTripper(func(*http.Request) (*http.Response, error) { return nil, nil })
		assert.ErrorContains(w, w.get(w.client(), "http://a").err, "neither a response nor an error")

		captureLog(w.T)
		var ctx context.Context
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) { ctx = req.Context(); panic("bug") })
		assert.ErrorAs(w, w.get(w.client(w.balance("one")), "http://service").err, new(*observable.PanicError))
		assert.Error(w, ctx.Err())
		assert.Zero(w, w.slotsInUse("service"))
	})
}

func TestBadRequestIfSparesAStatus(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("one", answer(507, "not here"))
		client := w.client(spare, w.balance("one"), with(command.BadRequestIf(func(err error) bool {
			status, is := errors.AsType[*hystrixhttp.StatusError](err)
			return is && status.Code == 507
		})))
		assert.Equal(w, reply{status: 507, body: "not here"}, w.get(client, "http://service"))
		assert.Equal(w, counts{"bad_request": 1}, w.outcomes("service"))
		assert.Equal(w, counts{"bad_request": 1}, w.outcomes("service/one"))
	})
}

func TestBaseSeesTheValuesOfTheCallerAndOfHooks(t *testing.T) {
	type key string
	inWorld(t, "HTTP1", func(w *world) {
		w.reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
			return context.WithValue(ctx, key("hook"), "span"), nil
		})
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: track(req.Context().Value(key("caller")).(string) + req.Context().Value(key("hook")).(string))}, nil
		})
		req := newRequest(w, http.MethodGet, "http://a", nil).WithContext(context.WithValue(w.Context(), key("caller"), "user "))
		assert.Equal(w, ok("user span"), do(w.client(), req))
	})
}

func TestNamesMetricsAndLogsHoldOnlyTheHost(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("A.example:8080", answer(500, "secret"))
		ctx := request.NewScope(w.Context())
		for _, host := range []string{"A.example:8080", "nobody"} {
			do(w.client(), newRequest(w, http.MethodGet, "http://secret:secret@"+host+"/secret?secret#secret", nil).WithContext(ctx))
		}
		assert.Equal(w, []string{"a.example:8080", "nobody"}, w.reg.Commands())
		log := request.LogOf(ctx)
		require.Len(w, log.Calls, 2)
		for _, call := range log.Calls {
			assert.NotContains(w, call.Err.Error(), "secret")
		}
	})
}

func TestEachCommandCanHaveItsOwnNameAndOptions(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", after(time.Minute, answer(200, "slow")))
		client := w.client(
			hystrixhttp.Name(func(req *http.Request) string { return req.Header.Get("Operation") }),
			hystrixhttp.OptionsFor(func(name string) []command.Option {
				if name == "report" {
					return []command.Option{command.Timeout(time.Hour)}
				}
				return nil
			}))
		req := newRequest(w, http.MethodGet, "http://a", nil)
		assert.ErrorIs(w, do(client, req).err, command.ErrTimeout)
		req.Header.Set("Operation", "report")
		assert.Equal(w, ok("slow"), do(client, req))
		assert.Equal(w, []string{"a", "report"}, w.reg.Commands())
	})
}

func TestManyHostsStayUnderTheCapAndIdleOnesGo(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.base = roundTripper(func(*http.Request) (*http.Response, error) { return &http.Response{StatusCode: http.StatusOK}, nil })
		client := w.client()
		for i := range 2000 {
			require.Equal(w, ok(""), w.get(client, "http://h"+strconv.Itoa(i/2+i%2*5000)+"/"+strconv.Itoa(i)))
		}
		assert.Len(w, w.reg.Commands(), 1000)
		assert.Equal(w, counts{"success": 1}, w.outcomes("h5999"), "an idle host has made room")
		pass(13 * time.Minute)
		assert.Empty(w, w.reg.Snapshot().Commands)
		assert.Empty(w, w.reg.Snapshot().Pools)
	})
}

// crowd makes a transport meet as many hosts as it lists. With busy, each keeps a body open.
func (w *world) crowd(busy bool, options ...hystrixhttp.Option) *http.Client {
	base := w.base
	w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
		if strings.HasPrefix(req.URL.Host, "crowd") {
			return &http.Response{StatusCode: http.StatusOK, Body: track("x")}, nil
		}
		return base.RoundTrip(req)
	})
	client := w.client(options...)
	for i := range 1000 {
		if resp := w.open(client, newRequest(w, http.MethodGet, "http://crowd"+strconv.Itoa(i), nil)); !busy {
			require.NoError(w, resp.Body.Close())
		}
	}
	return client
}

func TestAHostPastTheCapKeepsItsSettings(t *testing.T) {
	for _, busy := range []bool{false, true} {
		inWorld(t, "HTTP1", func(w *world) {
			require.NoError(w, w.reg.Load("file", map[string]string{
				"hystrix.command.by-property.execution.isolation.thread.timeoutInMilliseconds": "30000",
				"hystrix.command.drained.circuitBreaker.forceOpen":                             "true",
			}))
			client := w.crowd(busy, hystrixhttp.OptionsFor(func(name string) []command.Option {
				if name == "by-option" {
					return []command.Option{command.Timeout(30 * time.Second)}
				}
				return nil
			}))
			for _, host := range []string{"by-property", "by-option"} {
				w.serve(host, after(20*time.Second, answer(200, "slow")))
				assert.Equal(w, ok("slow"), w.get(client, "http://"+host))
			}
			hits := w.serve("drained", answer(200, ""))
			assert.ErrorIs(w, w.get(client, "http://drained").err, breaker.ErrOpen)
			assert.Zero(w, hits.Load())
			assert.LessOrEqual(w, len(w.reg.Commands()), 1001)
		})
	}
}

func TestAStalledHostPastTheCapSparesTheRest(t *testing.T) {
	for _, busy := range []bool{false, true} {
		inWorld(t, "HTTP1", func(w *world) {
			w.serve("stalled", stall(200, "x"))
			w.serveNames("well")
			require.NoError(w, w.reg.Set("hystrix.threadpool.default.ceiling", "1000"))
			client := w.crowd(busy)
			for range 1000 {
				w.open(client, newRequest(w, http.MethodGet, "http://stalled", nil))
			}
			require.ErrorIs(w, w.get(client, "http://stalled").err, command.ErrRejected)
			assert.Equal(w, ok("well"), w.get(client, "http://well"))
			assert.LessOrEqual(w, len(w.reg.Snapshot().Pools), 1001)
		})
	}
}

func TestCommandWithABodyInFlightIsNotEvicted(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", stall(200, "x"))
		client := w.client(hystrixhttp.MaxCommands(1), hystrixhttp.EvictAfter(time.Second))
		resp := w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		w.get(client, "http://b")
		assert.Equal(w, []string{hystrixhttp.OtherHosts, "a"}, w.reg.Commands())
		pass(time.Minute)
		assert.Equal(w, []string{"a"}, w.reg.Commands())
		require.NoError(w, resp.Body.Close())
		pass(2 * time.Second)
		assert.Empty(w, w.reg.Commands())
	})
}

func TestCloseIdleConnectionsIsPassedOn(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", answer(200, "x"))
		client := w.client()
		w.get(client, "http://a")
		w.get(client, "http://a")
		require.EqualValues(w, 1, w.dials.Load())
		client.CloseIdleConnections()
		w.get(client, "http://a")
		assert.EqualValues(w, 2, w.dials.Load())
	})
}

func TestInvalidArgumentsPanicAtDefinition(t *testing.T) {
	reg := command.NewRegistry()
	never := observable.Empty[[]string]()
	b := hystrixhttp.NewBalancer(t.Context(), reg, "s", never)
	for name, define := range map[string]func(){
		"no registry":      func() { hystrixhttp.NewTransport(nil, nil) },
		"command option":   func() { hystrixhttp.NewTransport(reg, nil, with(command.Retries(-1))) },
		"cap":              func() { hystrixhttp.MaxCommands(0) },
		"eviction":         func() { hystrixhttp.EvictAfter(0) },
		"two balancers":    func() { hystrixhttp.NewTransport(reg, nil, hystrixhttp.Balance(b), hystrixhttp.Balance(b)) },
		"service as a URL": func() { hystrixhttp.NewBalancer(t.Context(), reg, "http://s", never) },
		"instance option": func() {
			hystrixhttp.NewBalancer(t.Context(), reg, "s", never, hystrixhttp.InstanceOptions(command.Probes(0)))
		},
		"instance as a URL": func() { hystrixhttp.Fixed("http://a:80") },
		"port":              func() { hystrixhttp.DNS("a", 0) },
		"refresh":           func() { hystrixhttp.Refresh(0) },
	} {
		assert.Panics(t, define, name)
	}
}
