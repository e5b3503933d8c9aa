package hystrixhttp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// BenchmarkGet fetches 1 KB over loopback from 16 goroutines for each processor.
func BenchmarkGet(b *testing.B) {
	page := make([]byte, 1024)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
	defer server.Close()
	base := &http.Transport{MaxIdleConnsPerHost: 1000}
	defer base.CloseIdleConnections()
	reg := command.NewRegistry()
	balancer := hystrixhttp.NewBalancer(b.Context(), reg, "service", hystrixhttp.Fixed(server.Listener.Addr().String()))
	transport := hystrixhttp.NewTransport(reg, base, hystrixhttp.Balance(balancer))

	for _, c := range []struct {
		name, url string
		transport http.RoundTripper
	}{
		{"bare", server.URL, base},
		{"protected", server.URL, transport},
		{"balanced", "http://service", transport},
	} {
		b.Run(c.name, func(b *testing.B) {
			client := &http.Client{Transport: c.transport}
			b.ReportAllocs()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					resp, err := client.Get(c.url)
					if err != nil {
						b.Error(err)
						return
					}
					_, _ = io.Copy(io.Discard, resp.Body)
					_ = resp.Body.Close()
				}
			})
		})
	}
}

func BenchmarkMiddleware(b *testing.B) {
	for name, options := range map[string][]hystrixhttp.MiddlewareOption{
		"plain":    nil,
		"shedding": {hystrixhttp.Shed(command.NewRegistry(), "door")},
	} {
		b.Run(name, func(b *testing.B) {
			h := hystrixhttp.Middleware(answer(200, "fine"), options...)
			rw, req := &httptest.ResponseRecorder{}, httptest.NewRequest(http.MethodGet, "/", nil)
			b.ReportAllocs()
			for b.Loop() {
				h.ServeHTTP(rw, req)
			}
		})
	}
}
