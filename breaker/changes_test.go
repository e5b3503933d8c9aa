package breaker_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

func TestChangesComeInOrderWithTheRuleAndCountsThatCausedThem(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		start := time.Now()
		changes := observabletest.Record(t.Context(), c.Changes())
		c.calls(5, nil)
		c.calls(15, errDown)
		time.Sleep(sleepWindow)
		c.calls(1, errDown)
		time.Sleep(sleepWindow)
		c.calls(1, nil)
		c.Reset() // no change
		c.calls(2, nil)
		c.change(func(s *breaker.Settings) { s.ForceOpen = true })
		c.change(func(s *breaker.Settings) { s.ForceOpen, s.ConsecutiveFailures = false, 1 })
		c.calls(1, errDown)
		c.Reset()
		synctest.Wait()

		const closed, open, half = breaker.Closed, breaker.Open, breaker.HalfOpen
		change := func(windows time.Duration, from, to breaker.State, why breaker.Reason, calls, errors, inARow, failedProbes int) breaker.Change {
			health := breaker.Health{Calls: calls, Errors: errors, ErrorsInARow: inARow}
			return breaker.Change{From: from, To: to, At: start.Add(windows * sleepWindow), Reason: why, Health: health, FailedProbes: failedProbes}
		}
		assert.Equal(t, []breaker.Change{
			change(0, closed, open, breaker.TooManyErrors, 20, 15, 15, 0),
			change(1, open, half, breaker.ProbeDue, 20, 15, 15, 0),
			change(1, half, open, breaker.ProbeFailed, 1, 1, 1, 1),
			change(2, open, half, breaker.ProbeDue, 0, 0, 15, 1),
			change(2, half, closed, breaker.ProbeSucceeded, 1, 0, 0, 1),
			change(2, closed, open, breaker.Forced, 2, 0, 0, 0),
			change(2, open, closed, breaker.Forced, 2, 0, 0, 0),
			change(2, closed, open, breaker.TooManyInARow, 3, 1, 1, 0),
			change(2, open, closed, breaker.WasReset, 3, 1, 1, 0),
		}, changes.Values())
	})
}

func TestAnOpeningAndItsRefusalsNameTheRuleAndTheCounts(t *testing.T) {
	for _, tc := range []struct {
		text   string
		edit   func(*breaker.Settings)
		sicken func(circuit)
		reason breaker.Reason
		health breaker.Health
	}{
		{"too many errors: 15 errors in 20 calls", nil,
			func(c circuit) { c.calls(15, errDown); c.calls(5, nil) },
			breaker.TooManyErrors, breaker.Health{Calls: 20, Errors: 15}},
		{"too many errors in a row: 3 errors in 13 calls, 3 in a row", func(s *breaker.Settings) { s.ConsecutiveFailures = 3 },
			func(c circuit) { c.calls(10, nil); c.calls(3, errDown) },
			breaker.TooManyInARow, breaker.Health{Calls: 13, Errors: 3, ErrorsInARow: 3}},
		{"too many errors in a row: 20 errors in 120 calls, 20 in a row", nil,
			func(c circuit) { c.calls(100, nil); c.failEvery(100*time.Millisecond, 20) },
			breaker.TooManyInARow, breaker.Health{Calls: 120, Errors: 20, ErrorsInARow: 20}},
		{"too many slow calls: 0 errors in 4 calls, 2 slow", slowAtASecond,
			func(c circuit) { c.calls(2, nil); _, _ = c.take(time.Second, nil), c.take(time.Second, nil) },
			breaker.TooManySlowCalls, breaker.Health{Calls: 4, Slow: 2}},
		{"too many errors: 19 errors in 20 calls, 19 in a row, 19 unanswered", nil,
			func(c circuit) { c.calls(1, nil); c.leaveAfter(time.Second, 19) },
			breaker.TooManyErrors, breaker.Health{Calls: 20, Errors: 19, Unanswered: 19, ErrorsInARow: 19}},
	} {
		t.Run(tc.text, func(t *testing.T) {
			inBubble(t, tc.edit, func(t *testing.T, c circuit) {
				changes := observabletest.Record(t.Context(), c.Changes())
				tc.sicken(c)
				synctest.Wait()
				require.Equal(t, []breaker.Change{
					{From: breaker.Closed, To: breaker.Open, At: time.Now(), Reason: tc.reason, Health: tc.health},
				}, changes.Values())

				refusal := &breaker.OpenError{Reason: tc.reason, Health: tc.health}
				refusesAlike := func() {
					t.Helper()
					refusal.NextProbe = time.Now().Add(sleepWindow)
					assert.Equal(t, refusal, c.take(0, nil))
				}
				refusesAlike()
				assert.ErrorContains(t, refusal, "the circuit is open ("+tc.text+")")
				time.Sleep(time.Minute) // the window has forgotten it all
				probe := c.hold()
				refusesAlike()
				probe.end(errDown)
				refusesAlike()
			})
		})
	}
}

func flapping(s *breaker.Settings) { s.ConsecutiveFailures, s.SleepWindow = 1, 0 }

func requireUnbroken(t *testing.T, changes []breaker.Change, end breaker.State) {
	t.Helper()
	state := breaker.Closed
	for i, change := range changes {
		require.Equal(t, state, change.From, "change %d", i)
		state = change.To
	}
	require.Equal(t, end, state)
}

func TestAListenerMayUseTheBreakerWhileItFlaps(t *testing.T) {
	inBubble(t, flapping, func(t *testing.T, c circuit) {
		changes := observabletest.Record(t.Context(), c.Changes().DoOnNext(func(breaker.Change) {
			c.State()
			c.Health()
			_ = c.take(0, errBad)
		}))
		var crowd sync.WaitGroup
		for range 50 {
			crowd.Go(func() {
				for range 20 {
					_, _ = c.take(0, errDown), c.take(0, nil)
				}
			})
		}
		crowd.Wait()
		synctest.Wait()
		require.NotEmpty(t, changes.Values())
		requireUnbroken(t, changes.Values(), c.State())
	})
}

func TestASlowListenerHoldsUpNothingAndLearnsWhatItMissed(t *testing.T) {
	inBubble(t, flapping, func(t *testing.T, c circuit) {
		release := make(chan struct{})
		changes := observabletest.Record(t.Context(), c.Changes().DoOnNext(func(breaker.Change) { <-release }))
		for range 1000 {
			c.calls(1, errDown)
			synctest.Wait()
			c.calls(1, nil)
		}
		close(release)
		synctest.Wait()
		got := changes.Values()
		require.Len(t, got, 1+1024)
		assert.Equal(t, 3000-len(got), got[1].Missed)
		requireUnbroken(t, got, breaker.Closed)
	})
}

func TestAListenersPanicEndsOnlyItsOwnSubscription(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, c circuit) {
		broken := observabletest.Record(t.Context(), c.Changes().DoOnNext(func(breaker.Change) { panic("broken") }))
		sound := observabletest.Record(t.Context(), c.Changes().Take(2))
		c.trip()
		c.Reset()
		var panicked *observable.PanicError
		require.ErrorAs(t, broken.Wait(), &panicked)
		require.NoError(t, sound.Wait())
	})
}

func TestABoardNamesTheChangesOfItsBreakers(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, stranger circuit) {
		var board breaker.Board
		users := circuit{board.New("users", breaker.Defaults()), t}
		changes := observabletest.Record(t.Context(), observable.Map(board.Changes(), func(c breaker.Change) string {
			return c.Name + " " + c.To.String()
		}))
		films := circuit{board.New("films", breaker.Defaults()), t}
		films.trip()
		stranger.trip()
		users.trip()
		films.Reset()
		synctest.Wait()
		assert.Equal(t, []string{"films open", "users open", "films closed"}, changes.Values())
	})
}

func TestABoardDoesNotKeepItsBreakers(t *testing.T) {
	board := new(breaker.Board)
	gone := weak.Make(board.New("users", breaker.Defaults()))
	runtime.GC()
	assert.Nil(t, gone.Value())
	runtime.KeepAlive(board)
}
