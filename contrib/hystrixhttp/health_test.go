package hystrixhttp_test

import (
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// traffic starts n calls, one in each interval, and returns how many went wrong.
func traffic(n int, interval time.Duration, call func(i int) (well bool)) int {
	var callers sync.WaitGroup
	var wrong atomic.Int32
	for i := range n {
		callers.Go(func() {
			if !call(i) {
				wrong.Add(1)
			}
		})
		time.Sleep(interval)
	}
	callers.Wait()
	return int(wrong.Load())
}

func TestEndpointThatMostlyMissesStaysClosed(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		hits := w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/0", "/1":
				answer(500, "")(rw, r)
			case "/2":
				answer(200, "1")(rw, r)
			default:
				answer(404, "")(rw, r)
			}
		})
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		get := hystrixhttp.JSON[int, int](w.reg, "E", s, "GET /{id}")
		for i := range 3000 {
			_, _ = get.Execute(w.Context(), i%100)
			time.Sleep(5 * time.Millisecond)
		}
		assert.EqualValues(w, 3000, hits.Load())
		assert.Equal(w, counts{"bad_request": 2910, "success": 30, "failure": 60}, w.outcomes("service/a"))
	})
}

func TestWhatAServerDoesNotSupportIsAnAnswer(t *testing.T) {
	for _, status := range []int{501, 505} {
		inWorld(t, "HTTP1", func(w *world) {
			hits := w.serve("a", answer(status, "no"))
			client := w.client(eager, spare)
			get := hystrixhttp.JSON[none, int](w.reg, "E", w.service("http://a"), "GET /", command.Retries(2))
			for range 20 {
				require.Equal(w, reply{status: status, body: "no"}, w.get(client, "http://a"))
				_, err := get.Execute(w.Context(), none{})
				require.ErrorAs(w, err, new(*hystrixhttp.StatusError))
			}
			assert.EqualValues(w, 40, hits.Load())
			assert.Equal(w, breaker.Health{Calls: 20}, w.reg.Breaker("a").Health())
			assert.Equal(w, breaker.Health{Calls: 20}, w.reg.Breaker("E").Health())
		})
	}
}

func TestResponseOverOurOwnLimitLeavesHealthAlone(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", answer(200, "12345"))
		s := w.service("http://a")
		s.MaxResponseBytes = 4
		for range 30 {
			_, err := hystrixhttp.JSON[none, int](w.reg, "E", s, "GET /").Execute(w.Context(), none{})
			require.ErrorIs(w, err, hystrixhttp.ErrTooLarge)
		}
		assert.Zero(w, w.reg.Breaker("E").Health())
	})
}

func TestHeadersAndThenAStallOpenTheCircuit(t *testing.T) {
	for _, start := range []string{"", "start"} {
		inEachWorld(t, func(w *world) {
			hits := w.serve("a", stall(200, start))
			client := w.client()
			client.Timeout = 10 * time.Second
			traffic(600, 100*time.Millisecond, func(int) bool { return w.get(client, "http://a").err == nil })
			assert.NotEqual(w, breaker.Closed, w.reg.Breaker("a").State())
			assert.Less(w, hits.Load(), int32(150))
		})
	}
}

func TestSilentInstanceIsPassedOverThoughCallersLeaveBeforeTheTimeout(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", after(20*time.Millisecond, answer(200, "")))
		w.serve("b", after(20*time.Millisecond, answer(200, "")))
		w.serve("silent", hang)
		client := w.client(w.balance("a", "silent", "b"), with(command.Timeout(30*time.Second)))
		client.Timeout = 2 * time.Second
		failed := traffic(1200, 100*time.Millisecond, func(int) bool { return w.get(client, "http://service").err == nil })
		assert.Less(w, failed, 1200/20)
	})
}

// A lossyConn drops what is written to it once it is dead, and so hears no more.
type lossyConn struct {
	net.Conn
	dead *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestDeadHTTP2ConnectionIsLeftSoonerThanByABareClient(t *testing.T) {
	for _, name := range []string{"HTTP2", "HTTP2 wrapped"} {
		for _, perSecond := range []int{1, 10, 100} {
			failed := map[string]int{}
			for _, way := range []string{"bare", "transport", "endpoint"} {
				inWorld(t, name, func(w *world) {
					var dead atomic.Bool
					w.wrapConn = func(conn net.Conn) net.Conn {
						if w.dials.Load() > 1 {
							return conn
						}
						return lossyConn{conn, &dead}
					}
					w.serve("a", answer(200, "1"))
					client := &http.Client{Transport: w.base, Timeout: time.Second}
					call := func(int) bool { return w.get(client, "http://a").err == nil }
					switch way {
					case "transport":
						client = w.client()
					case "endpoint":
						get := hystrixhttp.JSON[int, int](w.reg, "E", w.service("http://a"), "GET /{id}")
						call = func(i int) bool { _, err := get.Execute(w.Context(), i); return err == nil }
					}
					interval := time.Second / time.Duration(perSecond)
					require.Zero(w, traffic(3*perSecond, interval, call))
					dead.Store(true)
					failed[way] = traffic(300+10*perSecond, interval, call)
				})
			}
			assert.InDelta(t, 250, failed["bare"], 5)
			assert.LessOrEqual(t, failed["transport"], perSecond+2, name)
			assert.LessOrEqual(t, failed["endpoint"], perSecond+2, name)
		}
	}
}

func TestLeavingAConnectionSparesItsOtherStreams(t *testing.T) {
	inWorld(t, "HTTP2", func(w *world) {
		w.serve("a", inTurn(func(rw http.ResponseWriter, r *http.Request) {
			flush(rw, "")
			after(30*time.Second, answer(200, "late"))(rw, r)
		}, hang, answer(200, "fine")))
		client := w.client()
		long := w.open(client, newRequest(w, http.MethodGet, "http://a", nil))
		awaitDials()
		require.ErrorIs(w, w.get(client, "http://a").err, command.ErrTimeout)
		for range 5 {
			require.Equal(w, ok("fine"), w.get(client, "http://a"))
			awaitDials()
		}
		body, err := io.ReadAll(long.Body)
		require.NoError(w, err)
		assert.Equal(w, "late", string(body))
		assert.EqualValues(w, 2, w.dials.Load())
	})
}

func TestServiceIsServedThoughOneRecordHasOpenedEveryInstance(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for _, host := range []string{"a", "b", "c"} {
			w.serve(host, func(rw http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/bad" {
					after(time.Millisecond, answer(500, ""))(rw, r)
				}
			})
		}
		client := w.client(w.balance("a", "b", "c"), with(command.Retries(2), command.Jitter(0)))
		good := func(int) bool { return w.get(client, "http://service") == ok("") }
		require.Zero(w, traffic(450, 10*time.Millisecond, good))
		traffic(5, 0, func(int) bool { return w.get(client, "http://service/bad").err == nil })
		for _, host := range []string{"a", "b", "c"} {
			require.Equal(w, breaker.Open, w.reg.Breaker("service/"+host).State())
		}
		assert.Zero(w, traffic(450, 10*time.Millisecond, good))
	})
}

func TestOpenInstancesTakeTurnsAsALastResortButDrainedOnesDoNot(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		for _, host := range []string{"a", "b", "c"} {
			w.serve(host, inTurn(answer(500, "X"), answer(200, host)))
		}
		client := w.client(hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed("a", "b", "c"), hystrixhttp.InstanceOptions(command.ConsecutiveFailures(1)))))
		require.Equal(w, "XXX", w.bodies(client, 3))
		all := w.bodies(client, 6)
		for _, host := range []string{"a", "b", "c"} {
			assert.Equal(w, 2, strings.Count(all, host), all)
		}
		require.NoError(w, w.reg.Update("service/a", command.ForceOpen(true)))
		require.NoError(w, w.reg.Update("service/b", command.ForceOpen(true)))
		assert.Equal(w, "ccc", w.bodies(client, 3))
		require.NoError(w, w.reg.Update("service/c", command.ForceOpen(true)))
		assert.ErrorIs(w, w.get(client, "http://service").err, breaker.ErrOpen)
	})
}

func TestServicesCircuitOpensWhenEveryInstanceIsDown(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		client := w.client(w.balance("a", "b"))
		for i := range 30 {
			require.Error(w, w.get(client, "http://service/"+strconv.Itoa(i)).err)
		}
		assert.Equal(w, counts{"failure": 20, "short_circuited": 10}, w.outcomes("service"))
	})
}
