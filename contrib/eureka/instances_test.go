package eureka_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/contrib/eureka"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

func TestInstancesReadsEveryRecordedCodec(t *testing.T) {
	for name, want := range map[string]struct{ plain, secure string }{
		"get-app-1":                      {"a.test:8080", ""},
		"get-app-3":                      {"a.test:8080", "b.test:8443"},
		"get-app-3-mixed":                {"", "[::1]:8443"},
		"override-get-app":               {},
		"override-remove-get-app":        {},
		"JacksonJson-get-app-3":          {"a.test:8080", "b.test:8443"},
		"XStreamJson-get-app-1":          {"a.test:8080", ""},
		"XStreamJson-get-app-3":          {"a.test:8080", "b.test:8443"},
		"war-get-app-no-accept-encoding": {"a.test:8080", ""},
		"get-app-0":                      {},
	} {
		inWorld(t, func(w *world) {
			w.serve("one", recorded(w, name))
			assert.Equal(w, []string{want.plain}, w.follow(one, eureka.Zone("zone-a")).all(), name)
			assert.Equal(w, []string{want.secure}, w.follow(one, eureka.Secure()).all(), name)
			pass(3 * poll)
			assert.Equal(w, min(len(want.secure), 1), strings.Count(w.logged(), "use eureka.Secure"), name)
			assert.Equal(w, min(len(want.plain), 1), strings.Count(w.logged(), "no secure port"), name)
			assert.NotContains(w, w.logged(), "no server gave", name)
		})
	}
}

func TestInstancesKeepsTheStreamRules(t *testing.T) {
	observabletest.Check(t, func(*observabletest.Kit) observable.Observable[[]string] {
		w := &world{hosts: map[string]http.Handler{"one": hang, "two": newRegistry().set("a")}}
		return eureka.Instances(both, "orders", eureka.Transport(w)).Take(1)
	})
}

func TestOneBadInstanceDoesNotSpoilTheRest(t *testing.T) {
	list := []any{listing("a"), nil, 7, "x", []int{1}, object{}}
	for field, values := range map[string][]any{
		"hostName": {"", "u:secret@b", "b/c", "b\n", "b:81", "0.0.0.0", object{}},
		"status":   {nil, "up", "STARTING"},
		"port":     {nil, 80, object{"$": 0}, object{"$": 65536}, object{"$": "x"}, object{"$": 80, "@enabled": false}},
	} {
		for _, value := range values {
			bad := listing("b")
			bad[field] = value
			list = append(list, bad)
		}
	}
	odd := listing("c")
	odd["metadata"], odd["leaseInfo"] = "", []int{}
	body, _ := json.Marshal(object{"application": object{"instance": append(list, odd, listing("a"))}})
	inWorld(t, func(w *world) {
		w.serve("one", answer(200, string(body)))
		assert.Equal(w, "a c", w.follow(one).after(time.Hour))
		assert.Equal(w, 1, strings.Count(w.logged(), "are left out"))
		assert.NotContains(w, w.logged(), "secret")
	})
}

func TestTheLastListOutlastsAnyFailure(t *testing.T) {
	for cause, broken := range map[string]http.Handler{
		"connection refused":   nil,
		"deadline exceeded":    hang,
		"have just started":    recorded(t, "cold-get-app"),
		"check the URL's path": recorded(t, "war-path-without-v2"),
		"status 404":           answer(404, "default backend"),
		"user and password":    answer(401, ""),
		"status 503":           answer(503, ""),
		"invalid character":    recorded(t, "get-app-no-accept"),
		"unexpected end":       answer(200, recorded(t, "get-app-3").Body[:900]),
		"names no application": answer(200, `{}`),
		"has a hostName":       answer(200, `{"application":{"name":"ORDERS","instance":[{"host":"a"}]}}`),
		"gzip":                 recording{Status: 200, Headers: map[string]string{"Content-Encoding": "gzip"}, Body: "not compressed"},
	} {
		inWorld(t, func(w *world) {
			r := w.eureka("one", "a", "b")
			f := w.follow(one)
			w.serve("one", broken)
			pass(time.Hour)
			w.serve("one", r.set("a", "b", "c"))
			pass(poll + 10*time.Second)
			assert.Equal(w, []string{"a b", "a b c"}, f.all(), cause)
			assert.Contains(w, w.logged(), cause)
			assert.Equal(w, 1, strings.Count(w.logged(), "WARN"), cause)
			assert.Equal(w, 1, strings.Count(w.logged(), "answers again"), cause)
		})
	}
}

func TestRepliesPastTheLimitsAreRefused(t *testing.T) {
	var bomb bytes.Buffer
	z, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, _ = z.Write(make([]byte, 32<<20+1))
	_ = z.Close()
	for cause, reply := range map[string]http.Handler{
		"over 32 MiB":     recording{Status: 200, Headers: map[string]string{"Content-Encoding": "gzip"}, Gzipped: bomb.Bytes()},
		"more than 50000": answer(200, `{"application":{"instance":[{}`+strings.Repeat(",{}", 50_000)+`]}}`),
	} {
		inWorld(t, func(w *world) {
			w.serve("one", reply)
			assert.Equal(w, []string{""}, w.follow(one).all())
			assert.Contains(w, w.logged(), cause)
		})
	}
}

func TestALostRegistryChangesNothingWhileInstancesReturn(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one", "a", "b", "c", "d")
		f := w.follow(one)
		for _, back := range [][]string{nil, {"a"}, {"a", "b"}, {"a", "b", "c"}, {"a", "b", "c", "d"}} {
			r.set(back...)
			pass(time.Minute)
		}
		r.restart("a", "b", "c") // between two reads, with most back already
		pass(4*time.Minute + 50*time.Second)
		r.restart() // again, just as d's time runs out
		assert.Equal(w, []string{"a b c d"}, f.all())
		assert.Equal(w, "a b c", f.after(4*time.Minute))
		assert.Contains(w, w.logged(), "kept for now")
	})
}

func TestTimeInWhichEurekaIsDownDoesNotCountAgainstInstances(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one", "a", "b")
		f := w.follow(one)
		r.restart()
		pass(time.Minute)
		w.serve("one", nil)
		pass(time.Hour)
		w.serve("one", r)
		assert.Equal(w, "a b", f.after(3*time.Minute))
		assert.Empty(w, f.after(3*time.Minute))
	})
}

func TestARealChangeIsFollowedInBoundedTime(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*registry)
		hold   time.Duration
		want   string
	}{
		"one leaves":         {func(r *registry) { r.set("a", "b", "c") }, 0, "a b c"},
		"half leave":         {func(r *registry) { r.set("a", "b") }, 0, "a b"},
		"all are replaced":   {func(r *registry) { r.set("e", "f", "g", "h") }, 0, "e f g h"},
		"most leave":         {func(r *registry) { r.set("a") }, time.Minute, "a"},
		"all leave":          {func(r *registry) { r.set() }, 5 * time.Minute, ""},
		"some never return":  {func(r *registry) { r.restart("a", "b", "c") }, 5 * time.Minute, "a b c"},
		"one is taken out":   {func(r *registry) { r.call("PUT", "d/status?value=OUT_OF_SERVICE") }, 0, "a b c"},
		"one returns DOWN":   {func(r *registry) { r.restart("d"); r.change("d", "status", "DOWN") }, 0, "a b c"},
		"one returns on TLS": {func(r *registry) { r.restart("d"); r.change("d", "securePort", object{"$": 443, "@enabled": true}) }, 0, "a b c"},
	} {
		inWorld(t, func(w *world) {
			r := w.eureka("one", "a", "b", "c", "d")
			f := w.follow(one)
			pass(time.Second)
			c.change(r)
			assert.Equal(w, "a b c d", f.after(c.hold), name)
			assert.Equal(w, c.want, f.after(poll+min(c.hold, poll)), name)
		})
	}
}

func TestA404ThatAContainerHasDressedUpStillMeansNoInstances(t *testing.T) {
	inWorld(t, func(w *world) {
		w.eureka("one", "a")
		f := w.follow(one)
		mux := http.NewServeMux()
		mux.Handle("/eureka/vips/orders", recorded(w, "get-vip-unknown"))
		w.serve("one", mux)
		assert.Equal(w, "a", f.after(5*time.Minute))
		assert.Empty(w, f.after(2*poll))
	})
}

func TestAZoneIsPreferredWhileItHasAnInstance(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one", "a-east", "b-EAST", "c-west", "d")
		f := w.follow(one, eureka.Zone("East"))
		assert.Equal(w, "a-east b-EAST c-west priority=1 d priority=1", f.after(0))
		assert.Equal(w, "a-east b-EAST c-west d", w.follow(one).after(0))
		r.set("c-west", "d")
		assert.Equal(w, "c-west d", f.after(poll))
		r.set("a-east", "c-west", "d")
		assert.Equal(w, "a-east c-west priority=1 d priority=1", f.after(poll))
		r.restart("c-west")
		assert.Equal(w, "a-east c-west priority=1 d priority=1", f.after(poll))
		assert.Equal(w, "c-west", f.after(5*time.Minute+poll))
	})
}

func TestALostRegistryDoesNotSendCallsToOtherZones(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.eureka("one", "a-east", "b-west")
		f := w.follow(one, eureka.Zone("east"))
		for _, back := range [][]string{nil, {"b-west"}, {"a-east", "b-west"}} {
			r.set(back...)
			pass(time.Minute)
		}
		assert.Equal(w, []string{"a-east b-west priority=1"}, f.all())
	})
}

func TestZonesThatLookLikeNumbersMatch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.eureka("one", "a", "b").change("b", "metadata", object{"zone": 2})
		assert.Equal(w, "b a priority=1", w.follow(one, eureka.Zone("2")).after(0))
	})
}

func TestReadsFailOverAndStayWithTheServerThatAnswers(t *testing.T) {
	for name, broken := range map[string]http.Handler{"dead": nil, "hung": hang, "cold": recorded(t, "cold-get-app"), "empty": newRegistry()} {
		inWorld(t, func(w *world) {
			w.serve("one", broken)
			r := w.eureka("two", "a")
			f := w.follow(both)
			assert.Equal(w, "a", f.after(250*time.Millisecond), name)
			pass(time.Hour)
			assert.Len(w, w.requests("GET one"), 1, name)

			w.serve("two", broken)
			w.serve("one", r.set("a", "b"))
			pass(poll + 10*time.Second)
			assert.Equal(w, []string{"a", "a b"}, f.all(), name)
			assert.Empty(w, w.logged(), name)
		})
	}
}

func TestASlowServerIsNotGivenUpForAHungOne(t *testing.T) {
	inWorld(t, func(w *world) {
		r := newRegistry().set("a")
		w.serve("one", slow(9*time.Second, r))
		w.serve("two", hang)
		assert.Equal(w, "a", w.follow(both).after(9*time.Second))
	})
}

func slow(d time.Duration, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(d)
		handler.ServeHTTP(w, r)
	})
}

func TestFailedRoundsBackOffWithJitter(t *testing.T) {
	inWorld(t, func(w *world) {
		f := w.follow(both)
		assert.Equal(w, []string{""}, f.all(), "requests needn't wait for a list that isn't coming")
		pass(10 * time.Minute)
		rounds, waits := w.requests("GET one"), map[time.Duration]bool{}
		assert.Len(w, w.requests("GET two"), len(rounds))
		for n, limit := 1, time.Second; n < len(rounds); n, limit = n+1, min(2*limit, 30*time.Second) {
			wait := rounds[n].at.Sub(rounds[n-1].at)
			assert.True(w, limit/2 <= wait && wait <= limit, "wait %d was %v", n, wait)
			waits[wait] = true
		}
		assert.Greater(w, len(waits), 20)

		w.eureka("two", "a")
		assert.Equal(w, "a", f.after(poll))
	})
}

func TestRefreshSetsTheTimeBetweenReads(t *testing.T) {
	inWorld(t, func(w *world) {
		w.eureka("one", "a")
		w.follow(one, eureka.Refresh(time.Second)).after(100 * time.Second)
		assert.InDelta(w, 100, len(w.requests("GET one/eureka/apps/ORDERS")), 12)
	})
}

func TestBadOptionsPanicWithTheirNames(t *testing.T) {
	assert.PanicsWithValue(t, "eureka: Refresh must be positive, and at most an hour, got 0s", func() { eureka.Refresh(0) })
	assert.PanicsWithValue(t, "eureka: Transport needs a transport, got <nil>", func() { eureka.Transport(nil) })
	assert.PanicsWithValue(t, `eureka: a key of Metadata can't be empty or begin with @, got "@class"`, func() { eureka.Metadata("@class", "") })
}

func TestEveryFormOfAnEmptyListIsHeldAlike(t *testing.T) {
	for name, empty := range map[string]http.Handler{
		"404":         recorded(t, "war-get-app-unknown"),
		"gzipped 404": recording{Status: 404, Headers: map[string]string{"Content-Type": "application/json", "Content-Encoding": "gzip"}},
		"empty":       answer(200, `{"application":{"name":"ORDERS","instance":[]}}`),
		"null":        answer(200, `{"application":{"name":"ORDERS","instance":null}}`),
		"omitted":     answer(200, `{"application":{"name":"ORDERS"}}`),
	} {
		inWorld(t, func(w *world) {
			w.eureka("one", "a")
			f := w.follow(one)
			w.serve("one", empty)
			assert.Equal(w, "a", f.after(5*time.Minute), name)
			assert.Empty(w, f.after(2*poll), name)
			assert.Contains(w, w.logged(), "has no instance", name)
		})
	}
}
