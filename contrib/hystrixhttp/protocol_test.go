package hystrixhttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestEndpointsRedirectToItsServiceIsBalanced(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for _, instance := range []string{"127.0.0.1:1", "127.0.0.2:1"} {
			w.serve(instance, func(rw http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/old":
					http.SetCookie(rw, &http.Cookie{Name: "n", Value: "7"})
					http.Redirect(rw, r, "http://"+r.Host+"/new", http.StatusFound)
				case "/away":
					http.Redirect(rw, r, "http://nobody/", http.StatusFound)
				default:
					assert.Equal(w, "token", r.Header.Get("Authorization"))
					flush(rw, strings.TrimPrefix(r.Header.Get("Cookie"), "n="))
				}
			})
		}
		s := w.service("http://service")
		s.Client.Jar, _ = cookiejar.New(nil)
		s.Header = http.Header{"Authorization": {"token"}}
		s.Balancer = w.balancer(hystrixhttp.Fixed("127.0.0.1:1", "127.0.0.2:1"))
		get := hystrixhttp.JSON[string, int](w.reg, "E", s, "GET /{path}")
		for range 5 {
			got, err := get.Execute(w.Context(), "old")
			require.NoError(w, err)
			assert.Equal(w, 7, got)
			_, err = get.Execute(w.Context(), "away")
			assert.ErrorAs(w, err, new(*net.OpError))
		}
		assert.Zero(w, w.reg.Breaker("service/127.0.0.1:1").Health().Errors+w.reg.Breaker("service/127.0.0.2:1").Health().Errors)
	})
}

func TestRedirectedPostIsNotSentAgainWhateverMarksItsError(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		hits := w.serve("a", http.RedirectHandler("http://nobody/receipt", http.StatusSeeOther).ServeHTTP)
		s := hystrixhttp.Service{URL: "http://a", Client: w.client()}
		_, err := hystrixhttp.JSON[int, none](w.reg, "E", s, "POST /", command.Retries(2)).Execute(w.Context(), 1)
		require.Error(w, err)
		assert.EqualValues(w, 1, hits.Load())
	})
}

func TestProxyIsAskedForTheInstance(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.transport.Proxy = func(r *http.Request) (*url.URL, error) {
			if r.URL.Path == "/direct" {
				return nil, nil
			}
			return &url.URL{Scheme: "http", Host: "proxy"}, nil
		}
		w.serve("proxy", func(rw http.ResponseWriter, r *http.Request) { flush(rw, `"`+r.RequestURI+`"`) })
		w.serve("127.0.0.1:1", func(rw http.ResponseWriter, r *http.Request) { flush(rw, r.Host) })
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("127.0.0.1:1"))
		client := w.client(hystrixhttp.Balance(s.Balancer))
		assert.Equal(w, ok(`"http://127.0.0.1:1/a?b"`), w.get(client, "http://service/a?b"))
		assert.Equal(w, ok("service"), w.get(client, "http://service/direct"))
		req := newRequest(w, http.MethodGet, "http://service/", nil)
		req.Host = "chosen"
		assert.Equal(w, ok(`"http://127.0.0.1:1/"`), do(client, req))
		got, err := hystrixhttp.JSON[none, string](w.reg, "E", s, "GET /a").Execute(w.Context(), none{})
		require.NoError(w, err)
		assert.Equal(w, "http://127.0.0.1:1/a", got)
	})
}

func TestPostFailsOverFromAnInstanceThatHangsUpInTheHandshake(t *testing.T) {
	w := onLoopback(t)
	rude, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = rude.Close() })
	go func() {
		for conn, err := rude.Accept(); err == nil; conn, err = rude.Accept() {
			_ = conn.Close()
		}
	}()
	instances := hystrixhttp.Fixed(rude.Addr().String(), address(w.listen(true, echo)))
	for _, base := range []http.RoundTripper{w.base, roundTripper(w.base.RoundTrip)} {
		client := &http.Client{Transport: hystrixhttp.NewTransport(w.reg, base, hystrixhttp.Balance(w.balancer(instances)))}
		assert.Equal(t, ok("pay"), do(client, newRequest(t, http.MethodPost, "https://service", track("pay"))))
		s := hystrixhttp.Service{URL: "https://service", Client: &http.Client{Transport: base}, Balancer: w.balancer(instances)}
		_, err = hystrixhttp.JSON[int, int](w.reg, "E", s, "POST /").Execute(t.Context(), 1)
		assert.NoError(t, err)
	}
	assert.Equal(t, counts{"failure": 4}, w.outcomes("service/"+rude.Addr().String()))
	w.requireNothingHeld()
}

func TestBaseThatTellsNothingMayHaveSentThePost(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		sent := 0
		w.base = roundTripper(func(*http.Request) (*http.Response, error) { sent++; return nil, io.EOF })
		require.Error(w, do(w.client(w.balance("a", "b"), eager), newRequest(w, http.MethodPost, "http://service", nil)).err)
		assert.Equal(w, 1, sent)
	})
}

func TestBaseThatGivesUpOnADialMayYetSendThePost(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		sent := 0
		w.base = roundTripper(func(req *http.Request) (*http.Response, error) {
			sent++
			httptrace.ContextClientTrace(req.Context()).GetConn("a:80")
			return nil, context.DeadlineExceeded // by a timeout of its own, which may leave the work running
		})
		require.Error(w, do(w.client(w.balance("a", "b"), eager), newRequest(w, http.MethodPost, "http://service", nil)).err)
		assert.Equal(w, 1, sent)
	})
}

func TestNewBalancersStartAtDifferentInstances(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("a", "b", "c")
		all := ""
		for range 300 {
			ctx, cancel := context.WithCancel(w.Context())
			all += w.bodies(w.client(hystrixhttp.Balance(hystrixhttp.NewBalancer(ctx, w.reg, "service", hystrixhttp.Fixed("a", "b", "c")))), 1)
			cancel()
			synctest.Wait()
		}
		for _, host := range []string{"a", "b", "c"} {
			assert.Greater(w, strings.Count(all, host), 45, host) // over six standard deviations from 100
		}
	})
}

func TestSchemeMismatchIsFoundAsWithABareClient(t *testing.T) {
	w := onLoopback(t)
	plain := address(w.listen(false, answer(200, "")))
	for _, url := range []string{"https://" + plain, "https://service"} {
		assert.ErrorIs(t, w.get(w.client(w.balance(plain)), url).err, http.ErrSchemeMismatch)
	}
	_, err := hystrixhttp.JSON[none, none](w.reg, "E", w.service("https://"+plain), "GET /").Execute(t.Context(), none{})
	assert.ErrorIs(t, err, http.ErrSchemeMismatch)
}

func TestEndpointSendsItsHostHeader(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			flush(rw, `"`+r.Host+" "+strings.Join(r.Header["Accept"], ",")+`"`)
		})
		balanced := w.service("http://service")
		balanced.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		for _, s := range []hystrixhttp.Service{w.service("http://a"), balanced} {
			s.Header = http.Header{"host": {"fixed"}, "accept": {"text/json"}}
			for pattern, want := range map[string]string{"GET /": "fixed text/json", "GET / Host:{host}": "given text/json"} {
				got, err := hystrixhttp.JSON[string, string](w.reg, "E", s, pattern).Execute(w.Context(), "given")
				require.NoError(w, err)
				assert.Equal(w, want, got)
			}
		}
	})
}
