package hystrixhttp_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// A world is real servers and a real transport on connections in memory, so that
// they run in virtual time.
type world struct {
	*testing.T
	reg       *command.Registry
	base      http.RoundTripper
	transport *http.Transport // the base, or what that wraps
	wrapConn  func(net.Conn) net.Conn
	protocols http.Protocols
	http2     http.HTTP2Config // the servers'
	hosts     sync.Map         // of *listener by address
	dials     atomic.Int32
}

// inEachWorld runs test over HTTP/1.1 and HTTP/2, with a base that is known to
// honour contexts and with one that isn't.
func inEachWorld(t *testing.T, test func(*world)) {
	for _, name := range []string{"HTTP1", "HTTP2", "HTTP1 wrapped", "HTTP2 wrapped"} {
		t.Run(name, func(t *testing.T) { inWorld(t, name, test) })
	}
}

func inWorld(t *testing.T, name string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, reg: command.NewRegistry()}
		w.protocols.SetHTTP1(strings.Contains(name, "HTTP1"))
		w.protocols.SetUnencryptedHTTP2(strings.Contains(name, "HTTP2"))
		base := &http.Transport{DialContext: w.dial, Protocols: &w.protocols}
		if w.base, w.transport = base, base; strings.Contains(name, "wrapped") {
			w.base = roundTripper(base.RoundTrip)
		}
		t.Cleanup(func() { pass(time.Second) }) // servers linger on closing a connection
		t.Cleanup(base.CloseIdleConnections)
		test(w)
	})
}

func (w *world) dial(_ context.Context, _, address string) (net.Conn, error) {
	w.dials.Add(1)
	if l, ok := w.hosts.Load(strings.TrimSuffix(address, ":80")); ok {
		client, server := net.Pipe()
		if w.wrapConn != nil {
			client = w.wrapConn(client)
		}
		select {
		case l.(*listener).conns <- server:
			return client, nil
		case <-l.(*listener).closed:
		}
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

// awaitDials comes between requests whose dials are counted. net/http pools a new
// HTTP/2 connection only after handing it over, so a quick second request may dial again.
func awaitDials() { synctest.Wait() }

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
func (l *listener) Close() error   { close(l.closed); return nil }
func (l *listener) Addr() net.Addr { return &net.TCPAddr{} }

// serve starts a host, and returns the count of its requests.
func (w *world) serve(host string, handler http.HandlerFunc) *atomic.Int32 {
	l, hits := &listener{make(chan net.Conn), make(chan struct{})}, new(atomic.Int32)
	server := &http.Server{Protocols: &w.protocols, HTTP2: &w.http2, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		handler(rw, r)
	})
	go func() { _ = server.Serve(l) }()
	w.hosts.Store(host, l)
	w.Cleanup(func() { _ = server.Close() })
	return hits
}

func (w *world) client(options ...hystrixhttp.Option) *http.Client {
	return &http.Client{Transport: hystrixhttp.NewTransport(w.reg, w.base, options...)}
}

func (w *world) total(name string) metrics.Counts {
	for _, c := range w.reg.Snapshot().Commands {
		if c.Name == name {
			return c.Total
		}
	}
	w.Fatalf("no command %q among %q", name, w.reg.Commands())
	return metrics.Counts{}
}

// outcomes returns how the calls of a command have ended.
func (w *world) outcomes(name string) counts {
	found := counts{}
	for outcome, n := range w.total(name).Outcomes {
		if n > 0 {
			found[command.Outcome(outcome).String()] = int(n)
		}
	}
	return found
}

type counts = map[string]int

func (w *world) slotsInUse(name string) int { return w.reg.Pool(name).Stats().InUse }

// An opened response is closed when the test ends.
type opened struct{ *http.Response }

func (w *world) open(client *http.Client, req *http.Request) opened {
	resp, err := client.Do(req)
	require.NoError(w, err)
	w.Cleanup(func() { _ = resp.Body.Close() })
	return opened{resp}
}

func newRequest(t testing.TB, method, url string, body io.Reader) *http.Request {
	req, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	return req
}

// A reply is a response that has been read and closed.
type reply struct {
	status int
	body   string
	err    error
}

func do(client *http.Client, req *http.Request) reply {
	resp, err := client.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, string(body), err}
}

func (w *world) get(client *http.Client, url string) reply {
	return do(client, newRequest(w, http.MethodGet, url, nil))
}

func ok(body string) reply { return reply{status: http.StatusOK, body: body} }

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// inTurn gives each request to the next handler, and the rest to the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) { handlers[min(int(n.Add(1)), len(handlers))-1](w, r) }
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// stall sends the start of a body, and no more.
func stall(status int, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		flush(w, text)
		hang(w, r)
	}
}

// after answers late, unless the client leaves.
func after(d time.Duration, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(d):
			handler(w, r)
		case <-r.Context().Done():
		}
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A tracked body counts how often it is closed.
type tracked struct {
	io.Reader
	closes atomic.Int32
}

func track(text string) *tracked { return &tracked{Reader: strings.NewReader(text)} }

func (b *tracked) Close() error {
	b.closes.Add(1)
	return nil
}

var with = hystrixhttp.Options
