package main

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	rate     = 3 * capacity // requests a second
	patience = time.Second
)

type outcome int

const (
	answered outcome = iota
	refused
	lost // the client gave up
)

// A result is what became of one request.
type result struct {
	outcome outcome
	took    time.Duration
}

// overload sends requests at a steady rate, whatever becomes of them, as many independent
// users would. It returns their results in the order in which they were sent.
func overload(host host, handler http.Handler, seconds int) []result {
	url, transport, stop := host(handler)
	defer stop()
	client := &http.Client{Transport: transport, Timeout: patience}

	var users sync.WaitGroup
	results, start := make([]result, seconds*rate), time.Now()
	for i := range results {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		users.Go(func() {
			sent := time.Now()
			results[i] = result{get(client, url), time.Since(sent)}
		})
	}
	users.Wait()
	return results
}

func get(client *http.Client, url string) outcome {
	resp, err := client.Get(url)
	if err != nil {
		return lost
	}
	defer func() { _ = resp.Body.Close() }()
	switch _, err := io.Copy(io.Discard, resp.Body); {
	case err != nil:
		return lost
	case resp.StatusCode == http.StatusServiceUnavailable:
		return refused
	}
	return answered
}
