package dashboard_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func TestOutageKeepsItsOpeningAndItsProbesCanBeFollowed(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		began := time.Now().UnixMilli()
		a := define(s.reg, "A", command.Timeout(time.Minute)).call(20, fail)
		for range 200 {
			pass(5 * time.Second)
			a.call(1, fail)
		}
		pass(5 * time.Second)
		outage := []change{
			{"A", "open", "still open", "200 failed probes", began + 5000, began + 1000_000},
			{"A", "open", "open", "20 errors in 20 calls", began, 0},
		}
		assert.Equal(t, outage, s.update("").Changes)
		assert.Equal(t, "for 16 min", s.circuit("A").Health)

		s.start(a, 1, take(1500*time.Millisecond))
		pass(time.Second)
		outage = append([]change{{"A", "half-open", "half-open", "a probe was let through", began + 1005_000, 0}}, outage...)
		assert.Equal(t, outage, s.update("").Changes)
		pass(time.Second)
		outage = append([]change{{"A", "closed", "closed", "probe succeeded", began + 1006_500, 0}}, outage...)
		assert.Equal(t, outage, s.update("").Changes)
		assert.Equal(t, outage, s.detail("A").Changes)
	})
}

func TestCircuitKeepsItsOwnChangesAmongThoseOfOthers(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for i := range 150 {
			define(s.reg, fmt.Sprint(i), command.ConsecutiveFailures(1)).call(1, fail)
		}
		pass(time.Second)
		changes := s.update("").Changes
		require.Len(t, changes, 100)
		assert.Equal(t, []string{"149", "50"}, []string{changes[0].Name, changes[99].Name})
		assert.Equal(t, []string{"open: 1 error in a row"}, lines(s.detail("0").Changes))
		assert.Contains(t, s.circuit("0").Why, "Opened on 1 error in a row.")
	})
}

func TestEachActionIsNamed(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		a := define(s.reg, "A").call(3, fail)
		for _, action := range []string{"reset", "force-closed", "release", "force-open", "release"} {
			s.do("A", action)
		}
		a.call(20, fail)
		pass(time.Second)
		s.do("A", "reset")
		assert.Equal(t, "closed: reset", lines(s.update("").Changes)[0], "at once")
		pass(time.Second)
		s.set("hystrix.command.A.circuitBreaker.enabled", "false")
		pass(time.Second)
		assert.Equal(t, []string{
			"breaker off: every call is let through", "closed: reset", "open: 20 errors in 20 calls", "closed: released",
			"forced open: every call is refused", "closed: released", "forced closed: every call is let through", "closed: reset",
		}, lines(s.update("").Changes))
	})
}

func TestCircuitThatWasOpenBeforeThePageBeganIsNotSaidToHaveJustOpened(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		define(s.reg, "A").call(20, fail)
		define(s.reg, "B", command.ForceOpen(true))
		pass(time.Minute)
		late := watch(t, s.reg)
		pass(time.Second)
		assert.Equal(t, []string{"", ""}, each(late.update("").Circuits, func(c circuit) string { return c.Health }))
		assert.Equal(t, []string{"open: when first seen"}, lines(late.detail("A").Changes))
	})
}

// This runs in real time, so that changes race with samples.
func TestCardAndListAgreeInEveryUpdate(t *testing.T) {
	reg := command.NewRegistry()
	a := define(reg, "A", command.ConsecutiveFailures(1), command.SleepWindow(0)).call(1, fail)
	page := watch(t, reg)
	var flapping sync.WaitGroup
	for range 300 {
		flapping.Go(func() { a.call(1, succeed).call(2, fail).call(1, succeed) })
		dashboard.SampleLater(page.Handler, 0)
		if u := page.update(""); len(u.Changes) > 0 || u.Circuits[0].State != "closed" {
			require.NotEmpty(t, u.Changes)
			require.Equal(t, u.Circuits[0].State, u.Changes[0].State)
		}
		flapping.Wait()
	}
}
