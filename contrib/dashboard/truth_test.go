package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/observable"
)

var histories = flag.Uint64("histories", 40, "how many to generate")

// A witness knows what became of each call, without the dashboard's help.
type witness struct {
	mu      sync.Mutex
	ended   []metrics.Call
	hanging map[*time.Time]bool // by when each began
	slowest time.Duration
}

func (w *witness) hear(c metrics.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended, w.slowest = append(w.ended, c), max(w.slowest, c.RunTime)
}

// hang lasts until back is closed, or the call's context ends.
func (w *witness) hang(back <-chan struct{}) behaviour {
	return func(ctx context.Context) error {
		began := new(time.Now())
		w.mu.Lock()
		w.hanging[began] = true
		w.mu.Unlock()
		defer func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			delete(w.hanging, began)
		}()
		select {
		case <-back:
			return errDown
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *witness) count(within time.Duration, outcomes ...command.Outcome) (n int) {
	for _, c := range slices.Backward(w.ended) {
		if time.Since(c.Time) > within {
			break
		}
		if slices.Contains(outcomes, c.Outcome()) {
			n++
		}
	}
	return n
}

// A step is a stretch of a generated history: what the operator does, and then the dependency.
type step struct {
	Action, Mood       string
	Seconds, PerSecond int
	Deadline           time.Duration
}

func generate(r *rand.Rand) (steps []step) {
	for range 8 {
		steps = append(steps, step{
			Action:  pick(r, "", "", "", "", "force-open", "force-closed", "force-closed", "release", "release", "reset"),
			Mood:    pick(r, "well", "well", "dead", "flaky", "hung"),
			Seconds: pick(r, 1, 2, 5, 12, 15), PerSecond: pick(r, 0, 1, 1, 4, 25), Deadline: pick(r, time.Hour, time.Hour, 200*time.Millisecond),
		})
	}
	return steps
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func TestPageTellsTheTruthOverGeneratedHistories(t *testing.T) {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError))
	levels := map[string]bool{}
	for seed := range *histories {
		inScene(t, func(t *testing.T, s *scene) {
			r, w := rand.New(rand.NewPCG(seed, 0)), &witness{hanging: map[*time.Time]bool{}}
			s.reg.Calls().Subscribe(s.ctx, observable.Observer[metrics.Call]{OnNext: w.hear, OnError: func(error) {}})
			a := define(s.reg, "A", command.Timeout(pick(r, time.Second, 30*time.Second, command.Forever)),
				command.Isolation(pick(r, command.Goroutine, command.Semaphore)), command.BreakerEnabled(r.IntN(6) > 0),
				command.RollingWindow(pick(r, 10*time.Second, 10*time.Second, time.Hour), 10),
				pick(r, command.Group("A"), command.MaxConcurrent(5), command.ConsecutiveFailures(2), command.Probes(3), command.LastCalls(10)))
			if r.IntN(2) == 0 {
				a = a.fallingBack(nil)
			}
			steps := generate(r)
			for i, step := range steps {
				s.play(a, step, r, w, func(second int) {
					d := s.detail("A")
					levels[d.Level] = true
					require.Empty(t, w.objection(&d, s.reg.Breaker("A"), step, second),
						"seed %d, second %d of the last of %+v:\n%s / %s / %s / %s", seed, second, steps[:i+1], d.Level, d.State, d.Why, d.Callers)
				})
			}
		})
	}
	require.Len(t, levels, 6, "the histories reach every level of one process")
}

func (s *scene) play(a dependency, step step, r *rand.Rand, w *witness, check func(second int)) {
	back := make(chan struct{})
	defer close(back)
	s.act("A", step.Action) // it may be refused
	for second := range step.Seconds {
		for range step.PerSecond {
			pass(time.Second / time.Duration(2*step.PerSecond))
			b := map[string]behaviour{"well": take(time.Millisecond), "dead": fail, "flaky": pick[behaviour](r, fail, succeed, succeed), "hung": w.hang(back)}[step.Mood]
			s.callers.Go(func() {
				ctx, cancel := context.WithTimeout(s.ctx, step.Deadline)
				defer cancel()
				_, _ = a.Execute(ctx, b)
			})
			time.Sleep(time.Second / time.Duration(2*step.PerSecond))
		}
		pass(time.Duration(max(1-step.PerSecond, 0)) * time.Second)
		check(second + 1)
	}
}

// objection says what is false on the page, if anything is.
func (w *witness) objection(d *detail, circuit *breaker.Breaker, step step, second int) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	const success, failure, timeout, rejected, refused, cancelled = command.OutcomeSuccess, command.OutcomeFailure,
		command.OutcomeTimeout, command.OutcomeRejected, command.OutcomeShortCircuited, command.OutcomeCancelled
	says := func(text string) bool { return strings.Contains(d.Why+d.Callers, text) }
	well, closed := d.Level == "healthy" || d.Level == "recovered", circuit.State() == breaker.Closed
	var hung, longHung int
	for began := range w.hanging {
		if hung++; time.Since(*began) > 2*time.Second+max(3*time.Second, 3*w.slowest) {
			longHung++
		}
	}
	var lastAnswer, lastError time.Time
	for _, c := range w.ended {
		if c.Outcome() == success {
			lastAnswer = c.Time
		} else if c.Outcome() != cancelled {
			lastError = c.Time
		}
	}
	errors := w.count(time.Second, failure, timeout, rejected)
	for claim, isFalse := range map[string]bool{
		"its state":                       d.StateWord != circuit.State().String() || closed == (d.Level == "open"),
		"the list":                        len(d.Changes) > 0 && d.Changes[0].State != d.StateWord,
		"well, with no answer ever":       well && lastAnswer.IsZero(),
		"well, though calls fail":         well && errors > 0 && w.count(time.Second, success) == 0,
		"well, though the last all fail":  well && lastError.Sub(lastAnswer) >= time.Second,
		"well, though all give up":        well && w.count(time.Second, cancelled) >= 3 && w.count(time.Second, success) == 0,
		"well, though calls are stuck":    (well || d.Level == "idle") && longHung > 0,
		"sick, though all has gone well":  !well && closed && step.Mood == "well" && step.PerSecond > 0 && second > 11 && w.count(11*time.Second, refused) == 0,
		"more stuck than there are":       d.Stuck > hung,
		"calls fail":                      says("alls fail.") && w.count(3*time.Second, failure) == 0,
		"calls time out":                  says("alls time out") && w.count(3*time.Second, timeout) == 0,
		"calls are shed":                  says("alls are shed") && w.count(3*time.Second, rejected) == 0,
		"calls get no answer":             says("Calls get no answer") && step.Mood == "well" && w.count(time.Second, success) > 0 && w.count(time.Second, cancelled) == 0,
		"calls succeed again":             says("succeed again") && w.count(10*time.Second, success) == 0,
		"callers succeed while it's open": says("succeeded") && d.Forced == "forced open" && second > 1,
		"no recent errors":                says("No recent errors") && errors > 0,
		"nothing about why":               d.Why == "" || strings.HasSuffix(d.Why, ": ") || says("NaN"),
	} {
		if isFalse {
			return fmt.Sprint("false: ", claim)
		}
	}
	return ""
}

func TestFleetPageTellsTheTruthOverGeneratedHistories(t *testing.T) {
	for seed := range *histories {
		synctest.Test(t, func(t *testing.T) {
			r, f := rand.New(rand.NewPCG(seed, 1)), new(fleet)
			all := f.add(2 + r.IntN(4))
			pass(700 * time.Millisecond)
			page, moods := watchFleet(t, f), make([]string, len(all))
			for second := range 40 {
				var failing bool
				var successes, open, reporting int
				pass(300 * time.Millisecond)
				for i, m := range all {
					if second == 0 || r.IntN(8) == 0 {
						moods[i] = pick(r, "well", "well", "well", "stray", "quiet", "dead", "restarting", "silent")
					}
					if !m.behave(moods[i]) {
						continue
					}
					c := m.reg.Snapshot().Commands[0]
					failing, reporting = failing || moods[i] == "dead", reporting+1
					if successes += int(c.Recent.Outcomes[command.OutcomeSuccess]); c.State != breaker.Closed {
						open++
					}
				}
				pass(700 * time.Millisecond)
				d := page.detail("A")
				where := fmt.Sprintf("seed %d, second %d, %v: %s / %s", seed, second, moods, d.Level, d.Why)
				require.False(t, failing && slices.Contains([]string{"idle", "healthy", "recovered"}, d.Level), where)
				require.Equal(t, open > 0, d.State == fmt.Sprintf("open on %d of %d", open, reporting), where)
				require.Equal(t, successes, d.Counts["success"], where)
				require.LessOrEqual(t, d.History[len(d.History)-1][0], 4.5*float64(reporting), where)
				require.Regexp(t, map[bool]string{true: `fail.*\.$`, false: `\.$`}[d.Level == "failing"], d.Why, where)
				if reporting > 0 && len(d.Changes) > 0 {
					require.Equal(t, d.State, d.Changes[0].Label, where)
				}
			}
		})
	}
}

// behave spends a second in a mood, and reports whether it published.
func (m *member) behave(mood string) bool {
	switch mood {
	case "silent":
		m.fallSilent()
		return false
	case "restarting":
		m.restart()
	case "well":
		m.call(4, succeed)
	case "stray":
		if m.reg.Breaker("A").Health().Errors == 0 {
			m.call(1, fail)
		}
	case "dead":
		m.call(4, fail)
	}
	m.publish()
	return true
}
