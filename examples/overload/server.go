package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"time"
)

const (
	workers  = 10 // such as the connections to a database
	workTime = 50 * time.Millisecond
	capacity = int(workers * time.Second / workTime) // requests a second
)

// newServer returns a handler whose requests queue for a worker. It drops
// those whose clients leave while they queue, but finishes work that it has begun.
func newServer() http.Handler {
	busy := make(chan struct{}, workers)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case busy <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		time.Sleep(workTime)
		<-busy
		_, _ = io.WriteString(w, "done\n")
	})
}

// A host serves a handler until stop is called.
type host func(http.Handler) (url string, transport http.RoundTripper, stop func())

func onLoopback(handler http.Handler) (string, http.RoundTripper, func()) {
	server, transport := httptest.NewServer(handler), &http.Transport{MaxIdleConnsPerHost: rate}
	return server.URL, transport, func() {
		transport.CloseIdleConnections()
		server.Close()
	}
}
