package hystrixhttp_test

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/subject"
)

func (w *world) balancer(lists observable.Observable[[]string], options ...hystrixhttp.BalancerOption) *hystrixhttp.Balancer {
	return hystrixhttp.InOrder(hystrixhttp.NewBalancer(w.Context(), w.reg, "service", lists, options...))
}

func (w *world) balance(instances ...string) hystrixhttp.Option {
	return hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed(instances...)))
}

// serveNames starts hosts that answer with their own names.
func (w *world) serveNames(hosts ...string) {
	for _, host := range hosts {
		w.serve(host, answer(200, host))
	}
}

// bodies returns the answers to n requests to the service, run together.
func (w *world) bodies(client *http.Client, n int) (all string) {
	for range n {
		got := w.get(client, "http://service")
		require.NoError(w, got.err)
		all += got.body
	}
	return all
}

// captureLog returns what log/slog is given until the test ends.
func captureLog(t *testing.T) *strings.Builder {
	var b strings.Builder
	old, output, flags := slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(slog.New(slog.NewTextHandler(&b, nil)))
	t.Cleanup(func() {
		slog.SetDefault(old)
		log.SetOutput(output)
		log.SetFlags(flags)
	})
	return &b
}

func TestInstancesTakeTurnsAndOtherHostsAreLeftAlone(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serveNames("a", "b", "c", "service:81")
		client := w.client(w.balance("a", "b", "c", "a"))
		assert.Equal(w, "abcabc", w.bodies(client, 6))
		assert.Equal(w, ok("a"), w.get(client, "http://SERVICE"))
		assert.Equal(w, ok("service:81"), w.get(client, "http://service:81"))
		assert.Equal(w, counts{"success": 7}, w.outcomes("service"))
		assert.Equal(w, counts{"success": 2}, w.outcomes("service/b"))
	})
}

func TestLeastLoadedCountsBodiesInFlight(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(stall(200, "a"), answer(200, "a")))
		w.serveNames("b", "c")
		client := w.client(hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed("a", "b", "c"), hystrixhttp.LeastLoaded())))
		long := w.open(client, newRequest(w, http.MethodGet, "http://service", nil))
		assert.Equal(w, "bcbc", w.bodies(client, 4))
		require.NoError(w, long.Body.Close())
		assert.Equal(w, "abc", w.bodies(client, 3))
	})
}

func TestHostHeaderIsTheServicesOnlyForABareAddress(t *testing.T) {
	inEachWorld(t, func(w *world) {
		instances := []string{"127.0.0.1:1", "[::1]:1", "named:1"}
		for _, host := range instances {
			w.serve(host, func(rw http.ResponseWriter, r *http.Request) { flush(rw, r.Host+r.RequestURI+" ") })
		}
		client := w.client(w.balance(instances...))
		assert.Equal(w, "service/ service/ named:1/ ", w.bodies(client, 3))
		req := newRequest(w, http.MethodGet, "http://service/a%2Fb?c=d", nil)
		req.Host = "chosen"
		assert.Equal(w, ok("chosen/a%2Fb?c=d "), do(client, req))
	})
}

func TestFailingInstanceOpensAloneAndComesBack(t *testing.T) {
	inEachWorld(t, func(w *world) {
		bad := answer(500, "X")
		w.serve("a", inTurn(bad, bad, bad, bad, bad, answer(200, "a")))
		w.serveNames("b")
		client := w.client(w.balance("a", "b"))
		assert.Equal(w, "XbXbXbXbXb"+strings.Repeat("b", 30), w.bodies(client, 40))
		assert.Equal(w, breaker.Open, w.reg.Breaker("service/a").State())
		assert.Equal(w, breaker.Closed, w.reg.Breaker("service").State())
		assert.Equal(w, counts{"failure": 5, "short_circuited": 1}, w.outcomes("service/a"))
		pass(5 * time.Second)
		assert.Equal(w, "abab", w.bodies(client, 4))
	})
}

func TestInstanceCanBeDrainedByAProperty(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("a", "b", "c")
		client := w.client(w.balance("a", "b", "c"))
		require.NoError(w, w.reg.Set("hystrix.command.service/a.circuitBreaker.forceOpen", "true"))
		assert.Equal(w, "bbcbcbc", w.bodies(client, 7))
		require.NoError(w, w.reg.Unset("hystrix.command.service/a.circuitBreaker.forceOpen"))
		assert.Equal(w, "abc", w.bodies(client, 3))
	})
}

func TestDefaultPropertiesDoNotMultiplyAttempts(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		require.NoError(w, w.reg.Load("file", map[string]string{
			"hystrix.command.default.retry.maxRetries":          "2",
			"hystrix.command.default.hedge.delayInMilliseconds": "900",
			"hystrix.command.default.execution.timeout.enabled": "false",
		}))
		hits := w.serve("a", answer(500, "X"))
		assert.Equal(w, "X", w.bodies(w.client(w.balance("a")), 1))
		assert.EqualValues(w, 3, hits.Load())
	})
}

func TestRetryGoesToAnotherInstanceWithoutTakingItsTurn(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", answer(500, "X"))
		w.serveNames("b")
		assert.Equal(w, "bbbb", w.bodies(w.client(w.balance("a", "b"), with(command.Retries(1))), 4))
		assert.EqualValues(w, 2, hits.Load())
	})
}

func TestRetryAvoidsItsInstanceWhoseTurnHasComeRound(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", answer(500, "X"))
		w.serveNames("b")
		client := w.client(w.balance("a", "b"), with(command.Retries(1)))
		time.AfterFunc(time.Millisecond, func() { w.get(client, "http://service") }) // during the backoff
		assert.Equal(w, "b", w.bodies(client, 1))
	})
}

func TestOvertakenAttemptIsATimeoutAndAnOutrunOneIsNothing(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", hang)
		w.serve("b", after(200*time.Millisecond, answer(200, "b")))
		client := w.client(w.balance("a", "b"), with(command.HedgeAfter(10*time.Millisecond)))
		assert.Equal(w, "b", w.bodies(client, 1))
		synctest.Wait()
		assert.Equal(w, counts{"timeout": 1}, w.outcomes("service/a"))
		assert.Equal(w, "b", w.bodies(client, 1))
		synctest.Wait()
		assert.Equal(w, counts{"timeout": 1, "cancelled": 1}, w.outcomes("service/a"))
		assert.Equal(w, counts{"success": 2}, w.outcomes("service"))
	})
}

func TestInstanceIsBlamedOnlyForTimeThatItWasGiven(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", after(900*time.Millisecond, answer(500, "")))
		w.serve("b", hang)
		client := w.client(w.balance("a", "b"), with(command.Retries(1)))
		for _, c := range []struct {
			deadline time.Duration
			a, b     counts
			blamed   int // the errors in b's health
		}{
			{0, counts{"failure": 1}, counts{"timeout": 1}, 0},
			{0, counts{"failure": 1}, counts{"timeout": 2}, 1},
			{100 * time.Millisecond, counts{"failure": 1, "cancelled": 1}, counts{"timeout": 2}, 1},
			{300 * time.Millisecond, counts{"failure": 1, "cancelled": 1}, counts{"timeout": 2, "cancelled": 1}, 1},
		} {
			client.Timeout = c.deadline
			require.Error(w, w.get(client, "http://service").err)
			synctest.Wait()
			assert.Equal(w, c.a, w.outcomes("service/a"))
			assert.Equal(w, c.b, w.outcomes("service/b"))
			assert.Equal(w, c.blamed, w.reg.Breaker("service/b").Health().Errors)
		}
	})
}

func TestStalledBodyCountsAgainstItsInstance(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", stall(200, "x"))
		assert.ErrorIs(w, w.get(w.client(w.balance("a")), "http://service").err, command.ErrTimeout)
		assert.Equal(w, counts{"timeout": 1}, w.outcomes("service/a"))
	})
}

func TestUnsentRequestFailsOverForFree(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("up", echo)
		once, start := track("pay"), time.Now()
		for _, body := range []io.Reader{strings.NewReader("pay"), once} {
			client := w.client(w.balance("dead", "gone", "up"), with(command.Retries(1), command.Budget(0, 0)))
			assert.Equal(w, ok("pay"), do(client, newRequest(w, http.MethodPost, "http://service", body)))
		}
		synctest.Wait()
		assert.EqualValues(w, 2, hits.Load())
		assert.EqualValues(w, 1, once.closes.Load())
		assert.Zero(w, time.Since(start))
		assert.Zero(w, w.total("service").Events[command.EventRetried]+w.total("service").Events[command.EventBudgetExhausted])
		assert.Equal(w, counts{"failure": 2}, w.outcomes("service/dead"))
	})
}

func TestSentPostDoesNotFailOver(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		hits, body := w.serve("b", echo), track("pay")
		require.Error(w, do(w.client(w.balance("a", "b"), eager), newRequest(w, http.MethodPost, "http://service", body)).err)
		synctest.Wait()
		assert.Zero(w, hits.Load())
		assert.EqualValues(w, 1, body.closes.Load())
	})
}

func TestErrorSaysWhyNoInstanceTookTheRequest(t *testing.T) {
	inEachWorld(t, func(w *world) {
		client := w.client(w.balance("a", "b"))
		for i := range 7 {
			if i == 6 {
				require.NoError(w, w.reg.Update("service/a", command.ForceOpen(true)))
				require.NoError(w, w.reg.Update("service/b", command.ForceOpen(true)))
			}
			body := track("pay")
			err := do(client, newRequest(w, http.MethodPost, "http://service", body)).err
			assert.ErrorContains(w, err, "no instance of service took the request")
			assert.Equal(w, i < 6, errors.Is(err, syscall.ECONNREFUSED))
			assert.Equal(w, i == 6, errors.Is(err, breaker.ErrOpen))
			assert.EqualValues(w, 1, body.closes.Load())
		}
		assert.ErrorIs(w, w.get(w.client(w.balance()), "http://service").err, hystrixhttp.ErrNoInstances)
	})
}

func TestFullInstanceIsPassedOver(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serve("a", stall(200, "a"))
		w.serveNames("b")
		client := w.client(hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed("a", "b"), hystrixhttp.InstanceOptions(command.MaxConcurrent(1)))))
		w.open(client, newRequest(w, http.MethodGet, "http://service", nil))
		assert.Equal(w, "bbb", w.bodies(client, 3))
	})
}

func TestRequestWaitsForTheFirstListWithinItsTimeout(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serveNames("a")
		client := w.client(hystrixhttp.Balance(w.balancer(hystrixhttp.Fixed("a").Delay(1500 * time.Millisecond))))
		assert.ErrorIs(w, w.get(client, "http://service").err, command.ErrTimeout)
		assert.Equal(w, "a", w.bodies(client, 1))
	})
}

func TestListChangesUnderLoad(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for i := range 5 {
			w.serve(strconv.Itoa(i), after(3*time.Millisecond, answer(200, "x")))
		}
		lists := observable.Map(observable.Interval(2*time.Millisecond), func(i int) []string {
			return []string{strconv.Itoa(i % 5), strconv.Itoa((i + 1) % 5)}
		}).Take(20)
		client := w.client(hystrixhttp.Balance(w.balancer(lists)))
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				for range 20 {
					assert.Equal(w, ok("x"), w.get(client, "http://service"))
				}
			})
		}
		callers.Wait()
		assert.Equal(w, []string{"service", "service/0", "service/4"}, w.reg.Commands())
	})
}

func TestInstancesKeepTheirBreakersAndLeaveWithTheContext(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("b", "c")
		lists := subject.NewBehavior([]string{"a", "b"})
		ctx, cancel := context.WithCancel(w.Context())
		b := hystrixhttp.InOrder(hystrixhttp.NewBalancer(ctx, w.reg, "service", lists.Observable()))
		synctest.Wait()
		before := w.reg.Breaker("service/b")
		lists.OnNext([]string{"b", "c"})
		synctest.Wait()
		assert.Same(w, before, w.reg.Breaker("service/b"))
		assert.Equal(w, []string{"service/b", "service/c"}, w.reg.Commands())
		cancel()
		synctest.Wait()
		assert.Empty(w, w.reg.Commands())
		assert.Equal(w, "bc", w.bodies(w.client(hystrixhttp.Balance(b)), 2))
	})
}

func TestBadListsLeaveWhatIsGood(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		log, lists, broken := captureLog(w.T), subject.NewPublish[[]string](), errors.New("the registry is down")
		b := w.balancer(lists.Observable())
		lists.OnNext([]string{"a:80", "http://user:secret@b", "c/path", "", "d:port", "[fe80::1%eth0]:80"})
		lists.OnNext([]string{"nothing good"})
		lists.OnError(broken)
		synctest.Wait()
		assert.Equal(w, []string{"a:80", "[fe80::1%eth0]:80"}, b.Instances())
		assert.Contains(w, log.String(), "entry 1: it is not a host")
		assert.Contains(w, log.String(), broken.Error())
		assert.NotContains(w, log.String(), "secret")

		err := w.get(w.client(hystrixhttp.Balance(w.balancer(lists.Observable()))), "http://service").err
		assert.ErrorIs(w, err, hystrixhttp.ErrNoInstances)
		assert.ErrorIs(w, err, broken)
	})
}

type resolver func(ctx context.Context) ([]netip.Addr, error)

func (r resolver) LookupNetIP(ctx context.Context, _, _ string) ([]netip.Addr, error) { return r(ctx) }

func TestDNSSendsChangesAndOutlastsFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := captureLog(t)
		replies := []string{"error", "::ffff:127.0.0.2 127.0.0.1 127.0.0.1", "127.0.0.1 127.0.0.2", "hang", "", "::1"}
		fake := resolver(func(ctx context.Context) (ips []netip.Addr, _ error) {
			reply := replies[0]
			switch replies = replies[1:]; reply {
			case "hang":
				<-ctx.Done()
				return nil, ctx.Err()
			case "error":
				return nil, errors.New("no such host")
			}
			for ip := range strings.FieldsSeq(reply) {
				ips = append(ips, netip.MustParseAddr(ip))
			}
			return ips, nil
		})
		start := time.Now()
		lists, err := hystrixhttp.DNS("service.test", 80, hystrixhttp.Resolver(fake)).Take(3).ToSlice(t.Context())
		require.NoError(t, err)
		assert.Equal(t, [][]string{nil, {"127.0.0.1:80", "127.0.0.2:80"}, {"[::1]:80"}}, lists)
		assert.Equal(t, (1+30+30+10+1+1)*time.Second, time.Since(start))
		assert.Equal(t, 2, strings.Count(log.String(), "look-up of instances failed"))
	})
}
