package hystrixhttp_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/subject"
)

func TestTheLowestPriorityIsPreferredAndTheNextTakesTurnsWhenItIsGone(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("a", "b", "c", "d", "e")
		client := w.client(w.balance("e priority=9", "c priority=2", "a priority=1", "d priority=2", "b priority=1"))
		drain := func(hosts ...string) {
			for _, host := range hosts {
				require.NoError(w, w.reg.Set("hystrix.command.service/"+host+".circuitBreaker.forceOpen", "true"))
			}
		}
		assert.Equal(w, "abab", w.bodies(client, 4))
		drain("a", "b")
		assert.Equal(w, "cdcd", w.bodies(client, 4))
		drain("c", "d")
		assert.Equal(w, "ee", w.bodies(client, 2))
		require.NoError(w, w.reg.Unset("hystrix.command.service/a.circuitBreaker.forceOpen"))
		assert.Equal(w, "aa", w.bodies(client, 2))
	})
}

func TestUnsentRequestsSpreadOverTheNextPriority(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("b", "c")
		assert.Equal(w, strings.Repeat("bc", 10), w.bodies(w.client(w.balance("dead", "b priority=1", "c priority=1")), 20))
	})
}

func TestRetryTriesItsOwnPriorityAndThenTheNext(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		a, b := w.serve("a", answer(500, "X")), w.serve("b", answer(500, "X"))
		w.serveNames("c")
		assert.Equal(w, "c", w.bodies(w.client(w.balance("c priority=1", "a", "b"), with(command.Retries(2))), 1))
		assert.Equal(w, []int32{1, 1}, []int32{a.Load(), b.Load()})
	})
}

func TestEntriesAreCheckedAndMayChangeRank(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		w.serveNames("a", "b")
		log, lists := captureLog(w.T), subject.NewPublish[[]string]()
		b := w.balancer(lists.Observable())
		client := w.client(hystrixhttp.Balance(b))
		lists.OnNext([]string{"c priority=-1", "d weight=65536", "e weight", "f secret=1", "a", "b  weight=3 priority=1", "a priority=2"})
		synctest.Wait()
		assert.Equal(w, []string{"a", "b"}, b.Instances())
		assert.Contains(w, log.String(), "entry 0: only priority=N and weight=N")
		assert.Equal(w, "aa", w.bodies(client, 2))
		lists.OnNext([]string{"a priority=1", "b"})
		synctest.Wait()
		assert.Equal(w, "bb", w.bodies(client, 2))
		assert.Equal(w, counts{"success": 2}, w.outcomes("service/a"))
		assert.Panics(w, func() { hystrixhttp.Fixed("a weight=heavy") })
	})
}

// A site is a service with instances "near0" and so on, and two "far" ones of a lower priority.
type site struct {
	*testing.T
	reg       *command.Registry
	client    *http.Client
	near, far atomic.Pointer[behaviour]
	patience  time.Duration // of callers; zero is endless
}

// A behaviour gives the status with which a host answers, and how long that takes.
type behaviour func(host string) (status int, takes time.Duration)

func always(status int, takes time.Duration) behaviour {
	return func(string) (int, time.Duration) { return status, takes }
}

var well, hung = always(200, 10*time.Millisecond), always(200, time.Hour)

func newSite(t *testing.T, near int, options ...command.Option) *site {
	entries := []string{"far0 priority=1", "far1 priority=1"}
	for n := range near {
		entries = append(entries, fmt.Sprint("near", n))
	}
	return newSiteOf(t, entries, nil, options...)
}

func newSiteOf(t *testing.T, entries []string, balancing []hystrixhttp.BalancerOption, options ...command.Option) *site {
	s := &site{T: t, reg: command.NewRegistry()}
	s.behave(well, well)
	b := hystrixhttp.NewBalancer(t.Context(), s.reg, "service", hystrixhttp.Fixed(entries...), balancing...)
	s.client = &http.Client{Transport: hystrixhttp.NewTransport(s.reg, s, hystrixhttp.Balance(b), with(options...))}
	return s
}

func (s *site) behave(near, far behaviour) { s.near.Store(&near); s.far.Store(&far) }

func (s *site) RoundTrip(req *http.Request) (*http.Response, error) {
	host, how := req.URL.Host, s.near.Load()
	if strings.HasPrefix(host, "far") {
		host, how = "far", s.far.Load()
	}
	status, takes := (*how)(req.URL.Host)
	select {
	case <-time.After(takes):
		return &http.Response{StatusCode: status, Header: http.Header{"From": {host}}, Body: io.NopCloser(strings.NewReader("."))}, nil
	case <-req.Context().Done():
		return nil, context.Cause(req.Context())
	}
}

// run makes n requests at a rate, and counts them by who answered: "far", "near" and its host, or "lost".
func (s *site) run(n, perSecond int) counts {
	var mu sync.Mutex
	var calls sync.WaitGroup
	got := counts{}
	for range n {
		calls.Go(func() {
			from := s.call()
			mu.Lock()
			defer mu.Unlock()
			if got[from]++; strings.HasPrefix(from, "near") {
				got["near"]++
			}
		})
		time.Sleep(time.Second / time.Duration(perSecond))
	}
	calls.Wait()
	return got
}

func (s *site) call() (from string) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	if s.patience > 0 {
		ctx, cancel = context.WithTimeout(ctx, s.patience)
		defer cancel()
	}
	resp, err := s.client.Do(newRequest(s, http.MethodGet, "http://service", nil).WithContext(ctx))
	if err != nil {
		return "lost"
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= 500 {
		return "lost"
	}
	return resp.Header.Get("From")
}

func TestADeadPriorityIsLeftWithinSecondsAndWonBack(t *testing.T) {
	for name, c := range map[string]struct {
		near, perSecond int
		how             behaviour
		patience        time.Duration
	}{
		"one hangs":                    {1, 20, hung, 0},
		"fifty hang":                   {50, 20, hung, 0},
		"fifty hang, with few calls":   {50, 2, hung, 0},
		"fifty hang, with many calls":  {50, 100, hung, 0},
		"fifty hang, and callers rush": {50, 20, hung, 100 * time.Millisecond},
		"fifty fail":                   {50, 20, always(503, time.Millisecond), 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, c.near)
				s.patience = c.patience
				assert.Equal(t, 20, s.run(20, c.perSecond)["near"])
				s.behave(c.how, well)
				assert.Less(t, s.run(max(40, 4*c.perSecond), c.perSecond)["lost"], 15+3*c.perSecond/2, "little more than the timeout's calls")
				assert.GreaterOrEqual(t, s.run(100, c.perSecond)["far"], 95)
				s.behave(well, well)
				time.Sleep(5 * time.Second)
				assert.Zero(t, s.run(700, c.perSecond)["lost"])
				assert.Equal(t, 20, s.run(20, c.perSecond)["near"])
			})
		})
	}
}

func TestAPriorityKeepsItsCallsThroughWhatIsNotItsTrouble(t *testing.T) {
	var calls atomic.Int64
	for name, c := range map[string]struct {
		near    behaviour
		options []command.Option
	}{
		"stray errors": {func(string) (int, time.Duration) { return []int{200, 500}[calls.Add(1)%12/11], time.Millisecond }, nil},
		"refusals":     {always(404, time.Millisecond), nil},
		"lost hedges":  {always(200, 30*time.Millisecond), []command.Option{command.HedgeAfter(20 * time.Millisecond)}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 5, c.options...)
				s.behave(c.near, always(200, time.Millisecond))
				assert.Zero(t, s.run(200, 20)["far"])
			})
		})
	}
}

func TestCallersWhoLeaveDoNotCountAgainstAPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 5)
		for range 15 {
			ctx, cancel := context.WithCancelCause(t.Context())
			time.AfterFunc(time.Millisecond, func() { cancel(io.ErrClosedPipe) })
			require.Error(t, do(s.client, newRequest(t, http.MethodGet, "http://service", nil).WithContext(ctx)).err)
		}
		assert.Zero(t, s.run(20, 20)["far"])
	})
}

func TestAPriorityThatIsOverloadedPassesOnTheExcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		var free atomic.Int64 // when it next has room, for it can take 20 a second
		s.behave(func(string) (int, time.Duration) {
			if now := time.Now().UnixNano(); free.Load() <= now {
				free.Store(now + int64(50*time.Millisecond))
				return 200, time.Millisecond
			}
			return 503, time.Millisecond
		}, well)
		got := s.run(1000, 100)
		assert.Less(t, got["lost"], 40)
		assert.Greater(t, got["near"], 80)
	})
}

func TestADeadStandbyIsLeftAloneWhileThePreferredLimp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 5)
		var calls atomic.Int64
		s.behave(func(string) (int, time.Duration) { return []int{200, 500}[calls.Add(1)%4/3], time.Millisecond }, hung)
		got := s.run(600, 20)
		assert.Greater(t, got["near"], 400)
	})
}

func TestWeightsShareOutAPriority(t *testing.T) {
	for _, balancing := range [][]hystrixhttp.BalancerOption{nil, {hystrixhttp.LeastLoaded()}} {
		synctest.Test(t, func(t *testing.T) {
			s := newSiteOf(t, []string{"near0 weight=0", "near1", "near3 weight=3", "near9 weight=900"}, balancing)
			s.behave(func(string) (int, time.Duration) { return 200, rand.N(200 * time.Millisecond) }, well)
			require.NoError(t, s.reg.Set("hystrix.command.service/near9.circuitBreaker.forceOpen", "true"))
			got := s.run(1000, 500)
			assert.InDelta(t, 250, got["near1"], 90) // over six standard deviations
			assert.InDelta(t, 750, got["near3"], 90)
			assert.Less(t, got["near0"], 40)
		})
	}
}
