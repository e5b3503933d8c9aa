package breaker_test

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

// A model is a breaker written for plainness: it keeps every result, and counts
// them afresh for each question. It leaves out H3, whose limits come from what the
// dependency has done before, so a pair takes no step that could count as silence.
type model struct {
	breaker.Settings
	state   breaker.State // beneath any forcing
	changes []breaker.Change

	results []result
	shaped  time.Time // when the window got its shape
	inARow  int
	runFrom time.Time // the first of the errors in a row
	left    int       // calls that were cancelled since the last answer

	cause                   breaker.OpenError
	opened                  time.Time
	refused, failed, passed int
	flights                 []*modelFlight // oldest first
}

// A result is a counted call. Its slot is its bucket's number, or with LastCalls its own.
type result struct {
	slot int
	breaker.Health
}

type modelFlight struct {
	*flight
	start         time.Time
	slowCall      time.Duration
	counts, probe bool
	overdue       time.Time // for a probe
}

// window returns the results that count now, and the slot that a new one would get.
func (m *model) window() (recent []result, next int) {
	oldest := 0
	if m.LastCalls == 0 {
		next = int(time.Since(m.shaped) / (m.Window / time.Duration(m.Buckets)))
		oldest = next - m.Buckets + 1
	} else if n := len(m.results); n > 0 {
		next = m.results[n-1].slot + 1
		oldest = next - m.LastCalls
	}
	return slices.DeleteFunc(slices.Clone(m.results), func(r result) bool { return r.slot < oldest }), next
}

func (m *model) health() breaker.Health {
	h := breaker.Health{ErrorsInARow: m.inARow}
	recent, _ := m.window()
	for _, r := range recent {
		h.Calls += r.Calls
		h.Errors += r.Errors
		h.Slow += r.Slow
		h.Abandoned += r.Abandoned
	}
	return h
}

func (m *model) shown() breaker.State {
	switch {
	case m.Disabled:
		return breaker.Closed
	case m.ForceOpen:
		return breaker.Open
	case m.ForceClosed:
		return breaker.Closed
	}
	return m.state
}

func (m *model) note(from breaker.State, why breaker.Reason, health breaker.Health) {
	if to := m.shown(); to != from {
		m.changes = append(m.changes, breaker.Change{From: from, To: to, At: time.Now(), Reason: why, Health: health, FailedProbes: m.failed})
	}
}

func (m *model) move(to breaker.State, why breaker.Reason, health breaker.Health) {
	from := m.shown()
	if m.state == breaker.Closed {
		m.cause = breaker.OpenError{Reason: why, Health: health}
	}
	m.state, m.refused, m.passed, m.opened = to, 0, 0, time.Now()
	for _, f := range m.flights {
		f.counts, f.probe = false, false
	}
	m.note(from, why, health)
	if to == breaker.Closed {
		m.results, m.inARow, m.left, m.failed = nil, 0, 0, 0
	}
}

func (m *model) configure(s breaker.Settings) {
	from := m.shown()
	if s.LastCalls != m.LastCalls || s.LastCalls == 0 && (s.Window != m.Window || s.Buckets != m.Buckets) {
		m.results, _ = m.window()
		m.shaped = time.Now()
		places := map[int]int{} // each bucket takes the place of one call
		for i, r := range m.results {
			if _, seen := places[r.slot]; !seen && s.LastCalls > 0 {
				places[r.slot] = len(places)
			}
			m.results[i].slot = places[r.slot]
		}
	}
	m.Settings, m.refused = s, 0
	m.note(from, breaker.Forced, m.health())
}

func (m *model) refuse(nextProbe time.Time) error {
	m.refused++
	return &breaker.OpenError{Reason: m.cause.Reason, Health: m.cause.Health, NextProbe: nextProbe}
}

// admit returns a flight, or else the refusal.
func (m *model) admit() (*modelFlight, error) {
	f := &modelFlight{start: time.Now(), slowCall: m.SlowCall}
	switch {
	case m.shown() == breaker.Closed:
		f.counts = m.state == breaker.Closed
		return f, nil
	case m.ForceOpen:
		return nil, &breaker.OpenError{Reason: breaker.Forced}
	case m.state == breaker.Open:
		sleep := m.SleepWindow
		for range m.failed {
			sleep = max(sleep, min(2*sleep, m.MaxSleepWindow))
		}
		early := m.ProbeEarly && m.SleepWindow == sleepWindow && m.MaxSleepWindow == 0 && m.refused >= 50
		if slept := time.Since(m.opened); slept < sleep && (!early || slept < earlySleep) {
			return nil, m.refuse(m.opened.Add(sleep))
		}
		m.move(breaker.HalfOpen, breaker.ProbeDue, m.health())
	}
	var due []time.Time
	for _, other := range m.flights {
		if other.probe && time.Now().Before(other.overdue) {
			due = append(due, other.overdue)
		}
	}
	if len(due) > 0 && len(due)+m.passed >= m.Probes {
		return nil, m.refuse(slices.MinFunc(due, time.Time.Compare))
	}
	f.probe, f.overdue = true, f.start.Add(max(m.SleepWindow, time.Millisecond))
	return f, nil
}

// replaced reports whether a probe is overdue, and a later one is in flight.
func (m *model) replaced(f *modelFlight) bool {
	later := m.flights[slices.Index(m.flights, f)+1:]
	return !time.Now().Before(f.overdue) && slices.ContainsFunc(later, func(other *modelFlight) bool { return other.probe })
}

// mayCancel reports whether cancelling f can't be taken for silence, as a probe that has
// waited can, or the third call in a row that goes unanswered.
func (m *model) mayCancel(f *modelFlight) bool {
	return time.Since(f.start) == 0 || !f.probe && m.left < 2
}

func (m *model) end(f *modelFlight, how string) {
	var h breaker.Health
	if f.slowCall > 0 && time.Since(f.start) >= f.slowCall {
		h.Slow = 1
	}
	switch how {
	case "success":
		h.Calls = 1
	case "error":
		h.Calls, h.Errors, h.ErrorsInARow = 1, 1, 1
	case "cancel":
		h.Abandoned = h.Slow
		m.left++
	default:
		return
	}
	switch {
	case h == breaker.Health{}:
	case f.probe && h.Errors+h.Slow > 0 && m.replaced(f):
	case f.probe && h.Errors+h.Slow > 0:
		m.failed++
		h.Calls += m.passed
		m.move(breaker.Open, breaker.ProbeFailed, h)
	case f.probe:
		if m.passed++; m.passed >= m.Probes {
			m.move(breaker.Closed, breaker.ProbeSucceeded, breaker.Health{Calls: m.passed})
		}
	case f.counts:
		m.count(h)
	}
}

func (m *model) count(one breaker.Health) {
	_, slot := m.window()
	m.results = append(m.results, result{slot, one})
	if one.Errors > 0 {
		if m.inARow++; m.inARow == 1 {
			m.runFrom = time.Now()
		}
	} else if one.Calls > 0 {
		m.inARow, m.left = 0, 0
	}
	longRun := m.inARow > 0 && m.inARow >= m.VolumeThreshold && time.Since(m.runFrom) >= time.Second
	h := m.health()
	all := h.Calls + h.Abandoned
	enough := func(n int) bool { return n > 0 && (n >= m.VolumeThreshold || m.LastCalls > 0 && all >= m.LastCalls) }
	switch {
	case m.Disabled:
	case enough(h.Calls) && 100*h.Errors/h.Calls >= m.ErrorPercent:
		m.move(breaker.Open, breaker.TooManyErrors, h)
	case m.ConsecutiveFailures > 0 && m.inARow >= m.ConsecutiveFailures,
		m.ConsecutiveFailures == 0 && m.OpenOnRun && m.ErrorPercent <= 100 && longRun:
		m.move(breaker.Open, breaker.TooManyInARow, h)
	case m.SlowCall > 0 && enough(all) && 100*h.Slow/all >= m.SlowPercent:
		m.move(breaker.Open, breaker.TooManySlowCalls, h)
	}
}

func drawSettings(t *rapid.T) breaker.Settings {
	pick := func(name string, from ...int) int { return rapid.SampledFrom(from).Draw(t, name) }
	seconds := func(name string, from ...int) time.Duration { return time.Duration(pick(name, from...)) * time.Second }
	forcing := pick("forcing", 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5)
	return breaker.Settings{
		VolumeThreshold: pick("volume", 3, 0, 2, 6), ErrorPercent: pick("percent", 50, 34, 100, 101),
		Window: seconds("window", 12, 60), Buckets: pick("buckets", 4, 1), LastCalls: pick("last", 0, 0, 2, 5),
		ConsecutiveFailures: pick("in a row", 0, 0, 2, 3), OpenOnRun: pick("run", 1, 1, 0) == 1, ProbeEarly: pick("early", 1, 1, 0) == 1,
		SlowCall: seconds("slow", 0, 1, 3), SlowPercent: pick("slow percent", 50, 20, 100),
		SleepWindow: seconds("sleep", 2, 5, 0, 1), MaxSleepWindow: seconds("max sleep", 0, 0, 1, 7), Probes: pick("probes", 1, 2, 3),
		ForceOpen: forcing&1 != 0, ForceClosed: forcing&2 != 0, Disabled: forcing&4 != 0,
	}
}

// A pair is a breaker and its model, which are given the same steps.
type pair struct {
	t *rapid.T
	b *breaker.Breaker
	m *model
}

func (p pair) start() (admitted bool) {
	want, refusal := p.m.admit()
	got, err := launch(p.t.Context(), p.b)
	require.Equal(p.t, refusal, err)
	if err == nil {
		want.flight = got
		p.m.flights = append(p.m.flights, want)
	}
	return err == nil
}

func (p pair) end(i int) {
	f := p.m.flights[i]
	how := rapid.SampledFrom([]string{"error", "success", "success", "error", "cancel", "bad"}).Draw(p.t, "how")
	if how == "cancel" && !p.m.mayCancel(f) {
		how = "bad"
	}
	p.m.end(f, how)
	p.m.flights = slices.Delete(p.m.flights, i, i+1)
	if how == "cancel" {
		f.cancel()
	} else {
		f.end(map[string]error{"error": errDown, "bad": errBad}[how])
	}
}

// sleep passes time, but first ends the flights that would then be taken for hung.
func (p pair) sleep(d time.Duration) {
	for len(p.m.flights) > 0 && time.Since(p.m.flights[0].start)+d > 10*time.Second {
		p.end(0)
	}
	time.Sleep(d)
}

func (p pair) step() {
	switch n := rapid.IntRange(0, 23).Draw(p.t, "step"); {
	case n == 23:
		p.m.move(breaker.Closed, breaker.WasReset, p.m.health())
		p.b.Reset()
	case n == 22:
		s := drawSettings(p.t)
		p.m.configure(s)
		require.NoError(p.t, p.b.Configure(s))
	case n == 20: // a crowd, up to the first that is admitted
		for range 30 {
			if p.start() {
				break
			}
		}
	case n%4 == 0:
		if p.start() {
			p.end(len(p.m.flights) - 1)
		}
	case n%4 == 1:
		p.sleep(time.Duration(rapid.IntRange(1, 8).Draw(p.t, "half seconds")) * time.Second / 2)
	case n%4 == 2 || len(p.m.flights) == 0:
		p.start()
	default:
		p.end(rapid.IntRange(0, len(p.m.flights)-1).Draw(p.t, "which"))
	}
}

func TestTheBreakerAgreesWithASimpleModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	reasons := map[breaker.Reason]bool{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := drawSettings(t)
			p := pair{t, breaker.New(s), &model{Settings: s, shaped: time.Now()}}
			changes := observabletest.Record(t.Context(), p.b.Changes())
			for range 250 {
				p.step()
				require.Equal(t, p.m.shown(), p.b.State())
				require.Equal(t, p.m.health(), p.b.Health())
			}
			synctest.Wait()
			require.Equal(t, p.m.changes, changes.Values())
			for _, change := range p.m.changes {
				reasons[change.Reason] = true
			}
		})
	})
	require.Len(t, slices.Collect(maps.Keys(reasons)), 8, "the sequences reach every reason but LateAnswer")
}
