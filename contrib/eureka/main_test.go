package eureka_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/contrib/eureka"
	"github.com/rxhystrix/hystrix/observable"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	one  = "http://one/eureka"
	both = "http://one/eureka/, http://two/eureka"
	poll = 33 * time.Second // the longest between two reads or heartbeats
)

type recording struct {
	Name, Server, Method, Path string
	Status                     int
	RequestHeaders             map[string]string `json:"request_headers"`
	RequestBody                string            `json:"request_body"`
	Headers                    map[string]string `json:"response_headers"`
	Body                       string            `json:"response_body"`
	Gzipped                    []byte            `json:"response_gzip_base64"`
}

func recordings(t testing.TB) (all []recording) {
	data, err := os.ReadFile("testdata/exchanges.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var r recording
		require.NoError(t, json.Unmarshal(line, &r))
		all = append(all, r)
	}
	return all
}

func recorded(t testing.TB, name string) recording {
	all := recordings(t)
	return all[slices.IndexFunc(all, func(r recording) bool { return r.Name == name })]
}

func (r recording) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	for key, value := range r.Headers {
		w.Header().Set(key, value)
	}
	w.WriteHeader(r.Status)
	if r.Gzipped == nil {
		r.Gzipped = []byte(r.Body)
	}
	_, _ = w.Write(r.Gzipped)
}

func answer(status int, body string) http.Handler { return recording{Status: status, Body: body} }

var hang = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

type request struct {
	*http.Request
	at time.Time
}

// A world is hosts in memory and in virtual time, with what they were sent and what was logged.
type world struct {
	*testing.T
	mu    sync.Mutex
	hosts map[string]http.Handler
	sent  []request
	log   strings.Builder
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t)) })
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, hosts: map[string]http.Handler{}}
	old, output, flags := slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(slog.New(slog.NewTextHandler(w, nil)))
	t.Cleanup(func() {
		slog.SetDefault(old)
		log.SetOutput(output)
		log.SetFlags(flags)
	})
	return w
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// serve puts handler at host. With nil, the host refuses connections.
func (w *world) serve(host string, handler http.Handler) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts[host] = handler
}

func (w *world) eureka(host string, instances ...string) *registry {
	r := newRegistry().set(instances...)
	w.serve(host, r)
	return r
}

func (w *world) RoundTrip(req *http.Request) (*http.Response, error) {
	w.mu.Lock()
	handler := w.hosts[req.URL.Host]
	w.sent = append(w.sent, request{req, time.Now()})
	w.mu.Unlock()
	if handler == nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	recorder, copied := httptest.NewRecorder(), req.Clone(req.Context())
	if copied.Body == nil {
		copied.Body = io.NopCloser(strings.NewReader(""))
	}
	if req.Context().Err() == nil {
		handler.ServeHTTP(recorder, copied)
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// requests returns those whose "METHOD host/path" begins with prefix.
func (w *world) requests(prefix string) []request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.sent), func(r request) bool {
		return !strings.HasPrefix(r.Method+" "+r.URL.Host+r.URL.Path, prefix)
	})
}

// A follower has each list that Instances has sent, with spaces between addresses and without ":80".
type follower struct {
	mu    sync.Mutex
	lists []string
}

func (w *world) follow(servers string, options ...eureka.Option) *follower {
	f := &follower{}
	eureka.Instances(servers, "orders", append(options, eureka.Transport(w))...).Subscribe(w.Context(), observable.Observer[[]string]{
		OnNext: func(list []string) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.lists = append(f.lists, strings.TrimSpace(strings.ReplaceAll(strings.Join(list, " ")+" ", ":80 ", " ")))
		},
		OnError: func(error) {},
	})
	synctest.Wait()
	return f
}

func (f *follower) all() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.lists)
}

// after lets d pass, and returns the list then in force.
func (f *follower) after(d time.Duration) string {
	pass(d)
	lists := append([]string{"none yet"}, f.all()...)
	return lists[len(lists)-1]
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
