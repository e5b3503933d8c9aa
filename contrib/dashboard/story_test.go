package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
)

// A scene is a page over a registry, in a bubble.
type scene struct {
	viewer
	reg     *command.Registry
	ctx     context.Context
	callers sync.WaitGroup
}

func inScene(t *testing.T, test func(*testing.T, *scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{reg: command.NewRegistry(command.AllowFaults()), ctx: t.Context()}
		s.viewer = watch(t, s.reg, dashboard.ShowErrors(), dashboard.Controls(anyone))
		t.Cleanup(s.callers.Wait)
		test(t, s)
	})
}

// start makes calls at once, and doesn't wait for them.
func (s *scene) start(d dependency, calls int, b behaviour) {
	for range calls {
		s.callers.Go(func() { _, _ = d.Execute(s.ctx, b) })
	}
	synctest.Wait()
}

// traffic spreads calls over each second, between its samples.
func (s *scene) traffic(d dependency, seconds, perSecond int, b behaviour) {
	for range seconds * perSecond {
		pass(time.Second / time.Duration(2*perSecond))
		s.start(d, 1, b)
		pass(time.Second / time.Duration(2*perSecond))
	}
}

func (s *scene) do(name, action string) {
	w := s.act(name, action)
	require.Equal(s.t, http.StatusNoContent, w.Code, w.Body.String())
}

func (s *scene) set(property, value string) { require.NoError(s.t, s.reg.Set(property, value)) }

func TestForcedClosedOverADeadDependencyIsFailing(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A")
		s.traffic(a, 4, 20, fail)
		s.do("A", "force-closed")
		assert.Equal(t, "failing", s.circuit("A").Level, "before any call")
		for range 12 {
			s.traffic(a, 1, 20, fail)
			c := s.circuit("A")
			assert.Equal(t, []string{"failing", "forced closed", "Calls fail. Forced closed, so the circuit can't open."}, []string{c.Level, c.State, c.Why})
			assert.Regexp(t, `, 100% got an error \(no fallback\)\.$`, c.Callers)
		}
		s.traffic(a, 10, 20, succeed)
		assert.Equal(t, "recovered", s.circuit("A").Level)
	})
}

func TestResetIsNoRecovery(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.traffic(define(s.reg, "A"), 3, 20, fail)
		s.do("A", "reset")
		pass(time.Second)
		d := s.detail("A")
		assert.Equal(t, []string{"idle", "Since it closed, no call has been counted."}, []string{d.Level, d.Callers})
	})
}

func TestRareCallsThatAllFailAreFailingThroughout(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A")
		for range 5 {
			s.traffic(a, 1, 1, fail)
			for range 13 {
				c := s.circuit("A")
				assert.Equal(t, []any{"failing", 1.0}, []any{c.Level, c.ErrorShare})
				pass(time.Second)
			}
		}
		c := s.circuit("A")
		assert.Equal(t, []string{"Calls failed, most recently 13 s ago.", "Until 13 s ago, 100% got an error (no fallback)."}, []string{c.Why, c.Callers})
		assert.Equal(t, "failing", watch(t, s.reg).circuit("A").Level, "for a page that starts now, too")
	})
}

func TestHungCallsAreStuck(t *testing.T) {
	for name, c := range map[string]struct {
		timeout time.Duration
		others  int
		why     string
	}{
		"with no timeout":        {command.Forever, 0, "70 calls are stuck, with no end after 4 s. The timeout is off."},
		"with a long one":        {time.Minute, 0, "70 calls are stuck, with no end after 4 s."},
		"among others that work": {command.Forever, 5, "At least 6. calls are stuck, with no end after 4 s. The timeout is off."},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				a, back := define(s.reg, "A", command.Timeout(c.timeout)), make(chan struct{})
				s.traffic(a, 3, 20, succeed)
				s.start(a, 70, func(context.Context) error { <-back; return nil })
				s.traffic(a, 5, c.others, succeed)
				pass(time.Duration(5-c.others) * time.Second)
				got := s.circuit("A")
				assert.Regexp(t, "^stuck: "+c.why+"$", got.Level+": "+got.Why)
				assert.Regexp(t, `^Some are still waiting\.`, got.Callers)
				close(back)
				pass(time.Second)
				assert.Equal(t, "recovered", s.circuit("A").Level)
			})
		})
	}
}

func TestCallsThatAreMeantToLastAreNotStuck(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		slow, bursts, held := define(s.reg, "Slow", command.Timeout(command.Forever)), define(s.reg, "Bursts", command.Timeout(command.Forever)), define(s.reg, "Held", command.Timeout(command.Forever))
		slow.call(1, take(8*time.Second))
		_, lease, err := held.Hold(s.ctx, succeed)
		require.NoError(t, err)
		defer lease.Release(nil)
		pass(990 * time.Millisecond)
		for second := range 40 {
			s.start(slow, 3, take(8*time.Second))
			s.start(bursts, 15, take(20*time.Millisecond)) // so each sample finds them running
			held.call(1, succeed)
			pass(time.Second)
			for _, c := range s.update("").Circuits {
				assert.NotEqual(t, "stuck", c.Level, "%s at %d s", c.Name, second)
			}
		}
		pass(8 * time.Second)
	})
}

func TestCallersLineHasNothingFromBeforeAChangeOfState(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A").fallingBack(nil)
		s.traffic(a, 10, 20, succeed)
		pass(500 * time.Millisecond)
		a.call(10, succeed)
		s.do("A", "force-open")
		assert.Equal(t, "Since it opened, no call has been counted.", s.circuit("A").Callers)
		a.call(10, succeed)
		pass(500 * time.Millisecond)
		c := s.circuit("A")
		assert.Equal(t, []string{"Forced open, so no call gets through.", "Since it opened, 100% got the fallback."}, []string{c.Why, c.Callers})

		s.do("A", "release")
		s.traffic(a, 10, 2, succeed)
		a.call(40, succeed).call(100, fail)
		pass(time.Second)
		assert.Equal(t, "Since it opened, 100% got the fallback.", s.circuit("A").Callers)

		a.call(30, succeed) // refused, until one is the probe
		pass(time.Second)
		c = s.circuit("A")
		assert.Equal(t, []any{"recovered", 0.0, "Calls succeed again.", "Since it closed, 100% succeeded."}, []any{c.Level, c.ErrorShare, c.Why, c.Callers})
	})
}

func TestErrorShownIsOfTheKindThatIsNamed(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A", command.Timeout(100*time.Millisecond), command.VolumeThreshold(1000))
		s.traffic(a, 1, 25, func(context.Context) error { return errors.New("no such host") })
		pass(3 * time.Second)
		c := s.circuit("A")
		assert.Equal(t, []string{"Calls failed, most recently 3 s ago.", "3 s ago: no such host"}, []string{c.Why, c.LastError})
		for range 12 {
			s.traffic(a, 1, 2, hang)
			c = s.circuit("A")
			assert.Equal(t, []string{"Calls time out (limit 100 ms).", "just now: " + command.ErrTimeout.Error()}, []string{c.Why, c.LastError})
		}
	})
}

func TestSilentDependencyIsNotBlamedOnThePool(t *testing.T) {
	for _, enabled := range []bool{true, false} {
		inScene(t, func(t *testing.T, s *scene) {
			a := define(s.reg, "A", command.BreakerEnabled(enabled))
			for range 25 {
				ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
				_, _ = a.Execute(ctx, hang)
				cancel()
			}
			pass(time.Second)
			assert.Regexp(t, map[bool]string{
				true:  `^The last calls got no answer\. Opened on 20 errors in 20 calls \(20 with no answer\)\.$`,
				false: `^Calls get no answer\. The breaker is off\.$`,
			}[enabled], s.circuit("A").Why)
		})
	}
}

func TestAnswersThatAreErrorsCountForTheDependency(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		define(s.reg, "A").call(97, func(context.Context) error { return command.Answer(errDown) }).call(1, succeed).call(2, fail)
		pass(time.Second)
		c := s.circuit("A")
		assert.Equal(t, []any{"healthy", 0.02, "A few calls fail."}, []any{c.Level, c.ErrorShare, c.Why})
	})
}

func TestSheddingIsExplainedAndTheLimitCharted(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		fixed, capped := define(s.reg, "Fixed", command.MaxConcurrent(6)), define(s.reg, "Capped", command.ConcurrencyCeiling(4))
		s.start(fixed, 9, take(900*time.Millisecond))
		s.start(capped, 200, take(300*time.Millisecond))
		pass(time.Second)
		assert.Equal(t, "Calls are shed: pool “Fixed” is too small for them, with a limit of 6.", s.circuit("Fixed").Why)
		assert.Equal(t, "Calls are shed: the adaptive limit has reached its ceiling of 4.", s.circuit("Capped").Why)

		// It serves 200 calls a second, and gets 400.
		workers := make(chan struct{}, 10)
		s.traffic(define(s.reg, "Busy"), 15, 400, func(context.Context) error {
			workers <- struct{}{}
			time.Sleep(50 * time.Millisecond)
			<-workers
			return nil
		})
		d, slots := s.detail("Busy"), s.reg.Snapshot().Commands[0].Slots
		assert.Equal(t, fmt.Sprintf("Calls are shed: more at once only made the dependency slower, so the adaptive limit holds them to %d.", slots.Limit), d.Why)
		assert.Contains(t, d.LimitNote, "follows what the dependency can serve")
		limits := each(d.History, func(point []float64) float64 { return point[8] })
		assert.InDeltaSlice(t, []int{slots.Limit, slots.InUse}, d.History[len(d.History)-1][8:], 2)
		assert.NotEqual(t, limits[0], limits[len(limits)-1])
		pass(2 * time.Second)
	})
}

func TestInjectedFaultsAreToldFromRealOnes(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A", command.VolumeThreshold(1000))
		s.set("hystrix.command.A.fault.failurePercentage", "50")
		pass(time.Second)
		assert.Equal(t, "On purpose, 50% of attempts fail.", s.circuit("A").Faults, "before any call")
		s.traffic(a, 2, 50, succeed)
		assert.Equal(t, "On purpose, 50% of attempts fail.", s.circuit("A").Faults)
		s.set("hystrix.command.A.fault.failurePercentage", "0")
		s.traffic(a, 1, 50, succeed)
		assert.Equal(t, "Until lately, faults were injected on purpose.", s.circuit("A").Faults)
		s.traffic(a, 1, 50, fail)
		assert.Equal(t, "Until lately, faults were injected on purpose. Some recent errors were not injected.", s.circuit("A").Faults)
		s.traffic(a, 10, 50, fail)
		assert.Empty(t, s.circuit("A").Faults)
		assert.Equal(t, []string{"closed: faults are no longer injected", "closed: faults are injected: 50% of attempts fail"}, lines(s.update("").Changes))
	})
}

func TestKeysAreOneCardThatLeadsWithTheSick(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		tenant := ""
		a := dependency{define(s.reg, "A").WithKey(func(behaviour) string { return tenant })}
		for i := range 40 {
			tenant = fmt.Sprint("t", i)
			if a.call(10, succeed); i > 34 {
				a.call(i-28, fail)
			}
		}
		pass(time.Second)
		require.Len(t, s.update("").Circuits, 1)
		c := s.circuit("A")
		assert.Equal(t, []any{"open", "2 of 40 keys open", "40 keys", 400, 2}, []any{c.Level, c.State, c.Scope, c.Counts["success"], c.MoreSick})
		assert.Equal(t, []string{"t39 open", "t38 open", "t35 closed"}, states(c.Members))
		assert.Regexp(t, `^t39: Calls failed.* Opened on 10 errors in 20 calls\.$`, c.Why)
		assert.Len(t, s.detail("A").Members, 40)
		assert.Equal(t, "open", s.detail("A/t38").State)

		s.do("A", "reset")
		assert.Equal(t, "closed", s.detail("A/t38").State)
		before := len(s.update("").Changes)
		s.do("A", "force-open")
		assert.Equal(t, "forced open", s.detail("A/t1").State)
		assert.Len(t, s.update("").Changes, before+1, "one line, not one for each key")
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestInstancesAreOneCardWithTheirService(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		balancer := hystrixhttp.NewBalancer(s.ctx, s.reg, "USERS", observable.Just([]string{"a:1", "b:1", "c:1"}))
		pass(time.Second)
		assert.Equal(t, "3 instances", s.circuit("USERS").Scope, "before the service has a command")
		assert.False(t, s.detail("USERS").Controls)

		base := roundTripper(func(r *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: map[bool]int{true: 500, false: 200}[r.URL.Host == "b:1"], Body: http.NoBody}, nil
		})
		client := http.Client{Transport: hystrixhttp.NewTransport(s.reg, base, hystrixhttp.Balance(balancer))}
		for range 30 {
			if response, err := client.Get("http://users/"); err == nil {
				require.NoError(t, response.Body.Close())
			}
		}
		pass(time.Second)
		assert.Equal(t, []string{"users 1 of 3 instances open"}, states(s.update("").Circuits))
		assert.Equal(t, []string{"b:1 open"}, states(s.circuit("users").Members))
		assert.Equal(t, map[string]int{"success": 25, "failure": 5, "unanswered": 5}, s.circuit("users").Counts, "no call is counted twice")
	})
}

func TestStreamThatDeliversIsNeitherStuckNorFailing(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ticks := hystrix.NewObservableCommand(s.reg, "A", func(int) observable.Observable[int] {
			return observable.Interval(100 * time.Millisecond)
		}, command.Timeout(command.Forever))
		read := func(d time.Duration) {
			ctx, cancel := context.WithTimeout(s.ctx, d)
			defer cancel()
			_ = ticks.ToObservable(0).Run(ctx, func(int) bool { return true })
		}
		s.callers.Go(func() { read(time.Hour) })
		for range 20 {
			read(250 * time.Millisecond)
		}
		pass(5 * time.Second)
		assert.Equal(t, "healthy", s.circuit("A").Level)
	})
}
