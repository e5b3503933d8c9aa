package eureka_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/contrib/eureka"
)

const id = "a:orders:8080"

func (w *world) register(servers string, options ...eureka.Option) (stop func() error) {
	return w.registerAt(servers, "a:8080", options...)
}

func (w *world) registerAt(servers, address string, options ...eureka.Option) (stop func() error) {
	ctx, cancel := context.WithCancel(w.Context())
	done := make(chan error)
	go func() {
		done <- eureka.Register(ctx, servers, "orders", address, append(options, eureka.Transport(w))...)
	}()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	w.Cleanup(func() { _ = stop() })
	pass(0)
	return stop
}

func TestARegistrationHasWhatSpringNeeds(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one")
		w.register(one, eureka.Zone("east"), eureka.Metadata("weight", "10"))
		got, _ := json.Marshal(r.get(id))
		assert.JSONEq(w, `{
			"instanceId": "a:orders:8080", "app": "ORDERS", "hostName": "a", "ipAddr": "a", "status": "UP",
			"vipAddress": "orders", "secureVipAddress": "orders", "homePageUrl": "http://a:8080/",
			"port": {"$": 8080, "@enabled": "true"}, "securePort": {"$": 443, "@enabled": "false"},
			"dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo", "name": "MyOwn"},
			"leaseInfo": {"renewalIntervalInSecs": 30, "durationInSecs": 90, "registrationTimestamp": 946684800000},
			"metadata": {"zone": "east", "weight": "10"}, "lastDirtyTimestamp": "946684800000"
		}`, string(got))
	})
}

func TestASecureInstanceOffersNoPlainPort(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one")
		w.registerAt(one, "[::1]:8443", eureka.Secure(), eureka.Refresh(time.Minute))
		listed := r.get("::1:orders:8443")
		assert.Equal(w, "false", listed["port"].(object)["@enabled"])
		assert.Equal(w, "https://[::1]:8443/", listed["homePageUrl"])
		assert.EqualValues(w, 180, listed["leaseInfo"].(object)["durationInSecs"])
		assert.Equal(w, "[::1]:8443", w.follow(one, eureka.Secure()).after(0))
		assert.Empty(w, w.follow(one).after(0))
	})
}

func TestAnAddressWithNoHostGetsOneThatOthersCanCall(t *testing.T) {
	for want, prefixes := range map[string][]string{
		"192.0.2.7":   {"127.0.0.1/8", "fe80::1/64", "2001:db8::1/64", "192.0.2.7/24", "192.0.2.8/24"},
		"2001:db8::1": {"fe80::1/64", "2001:db8::1/64", "2001:db8::2/64"},
		"":            {"127.0.0.1/8", "::1/128"},
	} {
		var addresses []net.Addr
		for _, prefix := range prefixes {
			ip, network, _ := net.ParseCIDR(prefix)
			addresses = append(addresses, &net.IPNet{IP: ip, Mask: network.Mask})
		}
		got, err := eureka.ReachableHost(addresses)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil)
	}
	for _, address := range []string{":8080", "0.0.0.0:8080", "[::]:8080"} {
		inWorld(t, func(w *world) {
			w.eureka("one")
			stop := w.registerAt(one, address)
			host, _, _ := net.SplitHostPort(w.follow(one).after(0))
			if err := stop(); err != nil {
				assert.ErrorContains(w, err, "give the address a host") // a machine with no network
			} else {
				assert.True(w, net.ParseIP(host).IsGlobalUnicast(), host)
			}
		})
	}
}

func TestRegisterRenewsAndRegistersAgainOnlyWhenForgotten(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one")
		w.register(one)
		pass(time.Hour)
		assert.InDelta(w, 120, len(w.requests("PUT")), 5)
		assert.Len(w, w.requests("POST"), 1)
		r.restart()
		pass(poll)
		assert.Equal(w, "UP", r.get(id)["status"])
		r.change(id, "lastDirtyTimestamp", "1") // as from a peer with an old copy
		pass(time.Hour)
		assert.Len(w, w.requests("POST"), 3)
		assert.Empty(w, w.logged())
	})
}

func TestRegisterDoesNotFightAnOperator(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one")
		w.register(one)
		r.call(http.MethodPut, id+"/status?value=OUT_OF_SERVICE")
		r.change(id, "lastDirtyTimestamp", "1")
		pass(time.Hour)
		assert.Equal(w, "OUT_OF_SERVICE", r.get(id)["status"])
		assert.Len(w, w.requests("POST"), 2)
		r.call(http.MethodDelete, id+"/status")
		pass(poll)
		assert.Equal(w, "UP", r.get(id)["status"])
	})
}

func TestRegisterReplacesAnEntryFromAProcessWithAFastClock(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one", id)
		r.change(id, "status", "DOWN")
		r.change(id, "lastDirtyTimestamp", time.Now().Add(time.Hour).UnixMilli())
		w.register(one)
		assert.Equal(w, "UP", r.get(id)["status"])
	})
}

func TestRegisterWaitsForEurekaAndFailsOver(t *testing.T) {
	for name, broken := range map[string]http.Handler{"dead": nil, "hung": hang, "proxy": answer(404, ""), "refusing": answer(400, "")} {
		inWorld(t, func(w *world) {
			w.serve("one", broken)
			w.register(both)
			pass(10 * time.Minute)
			assert.Less(w, len(w.requests("POST two")), 50, name)
			assert.Contains(w, w.logged(), "no server took", name)
			second := w.eureka("two")
			pass(poll + 10*time.Second)
			assert.NotNil(w, second.get(id), name)

			w.serve("two", broken)
			first := w.eureka("one")
			pass(poll + 10*time.Second)
			assert.NotNil(w, first.get(id), name)
		})
	}
}

func TestRegisterLeavesInBoundedTime(t *testing.T) {
	for name, c := range map[string]struct {
		one, two func(*registry) http.Handler
		took     time.Duration
		err      string
	}{
		"well":           {one: func(r *registry) http.Handler { return r }},
		"forgotten":      {one: func(r *registry) http.Handler { return r.set() }, two: func(r *registry) http.Handler { return r }},
		"through a peer": {one: func(*registry) http.Handler { return hang }, two: func(r *registry) http.Handler { return r }, took: 4 * time.Second},
		"hung":           {one: func(*registry) http.Handler { return hang }, took: 4 * time.Second, err: "one: context deadline exceeded"},
		"failing":        {one: func(*registry) http.Handler { return answer(500, "") }, err: "one: status 500"},
	} {
		inWorld(t, func(w *world) {
			r := w.eureka("one")
			stop, start := w.register(both), time.Now()
			if w.serve("one", c.one(r)); c.two != nil {
				w.serve("two", c.two(r))
			}
			if err := stop(); c.err == "" {
				require.NoError(w, err, name)
				assert.Nil(w, r.get(id), name)
			} else {
				assert.ErrorContains(w, err, c.err, name)
			}
			assert.Equal(w, c.took, time.Since(start), name)
		})
	}
}

func TestAShutdownDuringRegistrationLeavesNothingListed(t *testing.T) {
	inWorld(t, func(w *world) {
		r, mux := newRegistry(), http.NewServeMux()
		mux.Handle("/", r)
		mux.HandleFunc("POST /", func(rw http.ResponseWriter, req *http.Request) {
			done := make(chan struct{})
			go func() { // a server goes on with a request whose client has left
				defer close(done)
				slow(500*time.Millisecond, r).ServeHTTP(httptest.NewRecorder(), req)
			}()
			select {
			case <-done:
				rw.WriteHeader(http.StatusNoContent)
			case <-req.Context().Done():
			}
		})
		w.serve("one", mux)
		require.NoError(w, w.register(one)())
		pass(time.Minute)
		assert.Nil(w, r.get(id))

		w.serve("one", hang)
		start := time.Now()
		require.Error(w, w.register(one)())
		assert.Equal(w, 5*time.Second, time.Since(start))
	})
}

func TestRegisterSendsNothingIfItsContextHasEnded(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		cancel()
		require.NoError(w, eureka.Register(ctx, one, "orders", "a:80", eureka.Transport(w)))
		assert.Empty(w, w.requests(""))
	})
}
