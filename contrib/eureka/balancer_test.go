package eureka_test

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/eureka"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestABalancerLosesNoRequestThroughOutagesAndADeployment(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve("one", hang)
		r, stops := w.eureka("two"), map[string]func() error{}
		start := func(address string) {
			w.serve(address, slow(20*time.Millisecond, answer(200, "ok")))
			stops[address] = w.registerAt(both, address)
		}
		for _, address := range []string{"a:80", "b:80", "c:80"} {
			start(address)
		}
		pass(10 * time.Second)

		reg := command.NewRegistry()
		balancer := hystrixhttp.NewBalancer(w.Context(), reg, "orders", eureka.Instances(both, "orders", eureka.Transport(w)))
		client := &http.Client{Transport: hystrixhttp.NewTransport(reg, w, hystrixhttp.Balance(balancer))}
		ctx, cancel := context.WithCancel(w.Context())
		var callers sync.WaitGroup
		var served atomic.Int32
		for range 8 {
			callers.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
					resp, err := client.Get("http://orders/")
					if !assert.NoError(w, err) {
						return
					}
					_, _ = io.Copy(io.Discard, resp.Body)
					_ = resp.Body.Close()
					served.Add(1)
				}
			})
		}
		pass(time.Minute)
		for _, state := range []http.Handler{nil, recorded(w, "cold-get-app"), r} {
			r.restart()
			w.serve("two", state)
			for range 120 {
				pass(time.Second)
				assert.Equal(w, []string{"a:80", "b:80", "c:80"}, balancer.Instances())
			}
		}
		start("d:80")
		for _, address := range []string{"a:80", "b:80"} {
			assert.NoError(w, stops[address]())
			w.serve(address, nil)
			pass(poll + 10*time.Second)
		}
		assert.Equal(w, []string{"c:80", "d:80"}, balancer.Instances())
		cancel()
		callers.Wait()
		assert.Greater(w, served.Load(), int32(1900))
		assert.NotEmpty(w, w.requests("GET d:80"))
	})
}

func TestABalancerLeavesAZoneThatIsDeadThoughListed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.eureka("one", "a-east", "b-east", "c-west")
		serveEast := func(h http.Handler) { w.serve("a-east:80", h); w.serve("b-east:80", h) }
		serveEast(answer(200, "east"))
		w.serve("c-west:80", answer(200, "west"))
		reg := command.NewRegistry()
		balancer := hystrixhttp.NewBalancer(w.Context(), reg, "orders", eureka.Instances(one, "orders", eureka.Zone("east"), eureka.Transport(w)))
		client := &http.Client{Transport: hystrixhttp.NewTransport(reg, w, hystrixhttp.Balance(balancer))}
		call := func(n int) map[string]int {
			got := map[string]int{}
			for range n {
				var body []byte
				if resp, err := client.Get("http://orders/"); err == nil {
					body, _ = io.ReadAll(resp.Body)
					_ = resp.Body.Close()
				}
				got[string(body)]++
				time.Sleep(20 * time.Millisecond)
			}
			return got
		}
		assert.Equal(w, map[string]int{"east": 50}, call(50))
		serveEast(hang)
		assert.Greater(w, call(200)["west"], 180)
		serveEast(answer(200, "east"))
		call(1000)
		assert.Equal(w, map[string]int{"east": 50}, call(50))
	})
}
