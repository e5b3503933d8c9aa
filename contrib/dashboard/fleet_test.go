package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

// A fleet holds what its members have published.
type fleet struct {
	mu         sync.Mutex
	instances  []dashboard.Instance
	err        error
	properties []dashboard.Property
	changes    []dashboard.Change
}

func (f *fleet) Instances() ([]dashboard.Instance, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.instances), f.err
}

func (f *fleet) Properties() ([]dashboard.Property, string) { return f.properties, "7" }

func (f *fleet) Change(_ *http.Request, change dashboard.Change) error {
	if change.Revision != "7" {
		return errors.New("someone else has changed it")
	}
	f.changes = append(f.changes, change)
	return nil
}

func (f *fleet) edit(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

// A member is a process of a fleet, with one command, A. Its clock is hours off.
type member struct {
	dependency
	fleet *fleet
	index int
	reg   *command.Registry
}

func (f *fleet) add(n int) (members []*member) {
	for range n {
		m := &member{fleet: f, index: len(f.instances)}
		f.edit(func() { f.instances = append(f.instances, dashboard.Instance{Name: fmt.Sprintf("web-%02d", m.index)}) })
		m.restart()
		m.publish()
		members = append(members, m)
	}
	return members
}

func (m *member) restart() {
	m.reg = command.NewRegistry()
	m.dependency = define(m.reg, "A")
}

func (m *member) publish() {
	s, skew := m.reg.Snapshot(), time.Duration(m.index-2)*time.Hour
	if c := &s.Commands[0]; !c.LastFailureAt.IsZero() {
		c.LastFailureAt = c.LastFailureAt.Add(skew)
	}
	s.Time = s.Time.Add(skew)
	m.fleet.edit(func() { m.fleet.instances[m.index].Snapshot, m.fleet.instances[m.index].Silent = s, false })
}

func (m *member) fallSilent() { m.fleet.edit(func() { m.fleet.instances[m.index].Silent = true }) }

// work has each member make calls and publish, each second.
func work(members []*member, seconds, calls int, b behaviour) {
	for range seconds {
		pass(300 * time.Millisecond)
		for _, m := range members {
			m.call(calls, b)
			m.publish()
		}
		pass(700 * time.Millisecond)
	}
}

func watchFleet(t testing.TB, f *fleet, options ...dashboard.Option) viewer {
	return viewer{dashboard.NewFleet(t.Context(), f, options...), t}
}

func TestFleetSaysWhereACircuitIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(40)
		page := watchFleet(t, f, dashboard.ShowErrors())
		work(all, 1, 5, succeed)
		a := page.circuit("A")
		assert.Equal(t, []any{"healthy", "closed", "on 40 instances", 200}, []any{a.Level, a.State, a.Scope, a.Counts["success"]})

		work(all[7:8], 1, 30, fail)
		work(all[8:9], 1, 30, fail)
		work(all[9:10], 1, 30, fail)
		a = page.circuit("A")
		assert.Equal(t, []string{"open", "open on 3 of 40", "for 2 s"}, []string{a.Level, a.State, a.Health})
		assert.Equal(t, []string{"web-07 open", "web-08 open", "web-09 open"}, states(a.Members))
		assert.Equal(t, "web-07: Calls failed, most recently 2 s ago. Only probes get through.", a.Why)
		assert.Equal(t, "2 s ago: "+errDown.Error(), a.LastError, "whatever the instance's clock says")
		assert.Len(t, page.detail("A").Members, 40)

		pass(4 * time.Second)
		work(all, 2, 5, succeed)
		assert.Equal(t, "recovered", page.circuit("A").Level)
		assert.Equal(t, []string{"closed: on every instance that reports", "open on 3 of 40: web-07 and 2 more", "open on 1 of 40: web-07"},
			lines(page.update("").Changes))
	})
}

func TestFleetPercentilesAreThoseOfAllItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(3)
		page := watchFleet(t, f)
		all[0].call(850, take(time.Millisecond))
		all[1].call(145, take(20*time.Millisecond))
		all[2].call(5, take(700*time.Millisecond))
		work(all, 1, 0, nil)
		assert.InEpsilonSlice(t, []float64{1, 20, 20, 700, 700}, page.circuit("A").RunTime, 0.05)
	})
}

func TestFleetChartHasNoFalseSpikeOrDip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, elsewhere := new(fleet), new(fleet)
		all, late := f.add(3), elsewhere.add(1)
		work(slices.Concat(all, late), 100, 10, succeed)
		page := watchFleet(t, f)
		expect := func(rate, marks float64, when string) {
			t.Helper()
			history := page.circuit("A").History
			assert.InDelta(t, rate, history[len(history)-1][0], 1, when)
			assert.InDelta(t, marks, history[len(history)-1][6], 0, when)
		}
		work(slices.Concat(all, late), 1, 10, succeed)
		expect(30, 0, "at first")

		all[0].restart()
		work(slices.Concat(all, late), 1, 10, succeed)
		expect(30, 0, "after a restart")

		all[1].call(10, succeed)
		work([]*member{all[0], all[2], late[0]}, 1, 10, succeed)
		expect(30, 0, "while a snapshot is late")
		work(slices.Concat(all, late), 1, 10, succeed)
		expect(30, 0, "once it has come")

		f.edit(func() { f.instances = append(f.instances, elsewhere.instances[0]); f.instances[3].Name = "web-03" })
		late[0].fleet, late[0].index = f, 3
		all = append(all, late[0])
		for range 2 {
			work(all, 1, 10, succeed)
			expect(40, 0, "with an instance that has a long past")
		}

		all[0].fallSilent()
		for range 30 {
			all[0].call(10, succeed)
			work(all[1:], 1, 10, succeed)
			expect(30, 2, "while one is silent, the sum is marked as partial")
		}
		work(all, 1, 10, succeed)
		expect(40, 0, "when it is back")
	})
}

func TestSilentInstanceCountsForNothingAndIsNoRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(3)
		page := watchFleet(t, f)
		work(all[:1], 1, 30, fail)
		all[0].fallSilent()
		work(all[1:], 4, 5, succeed)
		a := page.circuit("A")
		assert.Equal(t, map[string]int{"success": 40}, a.Counts)
		assert.Equal(t, []string{"unknown", "on 2 instances · 1 silent", "It was open on web-00, which has gone silent."}, []string{a.Level, a.Scope, a.Why})
		assert.Equal(t, []string{"web-00 silent"}, states(a.Members))
		assert.Equal(t, []struct{ Name, For string }{{"web-00", "4 s"}}, page.update("").Instances.Silent)

		pass(10 * time.Second) // and the fleet doesn't notice
		a = page.circuit("A")
		assert.Equal(t, []string{"unknown", "no data"}, []string{a.Level, a.State})
		assert.Empty(t, a.Counts)
		assert.Empty(t, page.update("").Limits)

		f.edit(func() { f.instances = nil })
		pass(time.Second)
		assert.Empty(t, page.update("").Circuits)
	})
}

func TestStrayErrorsOfQuietInstancesDoNotMakeAFleetFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(40)
		page := watchFleet(t, f)
		work(all, 5, 1, succeed)
		work(all[:2], 1, 1, fail)
		assert.Equal(t, "healthy", page.circuit("A").Level)
		work(all[:1], 2, 1, fail)
		assert.Equal(t, "failing", page.circuit("A").Level, "one instance whose calls all fail is no stray")
	})
}

func TestUnreachableFleetIsSaidToBe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(2)
		page := watchFleet(t, f)
		work(all, 2, 5, succeed)
		before := page.update("")
		assert.LessOrEqual(t, before.Wait, int64(250))
		f.edit(func() { f.err = errors.New("the store is away") })
		work(all, 3, 5, succeed)
		during := page.update(before.Cursor)
		assert.Equal(t, []any{"the store is away", before.Time}, []any{during.Problem, during.Time})
		assert.Equal(t, slices.Repeat([][]float64{{0, 0, 0, 0, 0, 0, 2}}, 3), during.Circuits[0].History)

		f.edit(func() { f.err = nil })
		work(all, 1, 5, succeed)
		after := page.update(during.Cursor)
		assert.Empty(t, after.Problem)
		assert.Equal(t, [][]float64{{10, 0, 0, 0, 0, 0, 0}}, after.Circuits[0].History)
	})
}

func TestFleetWithNonsenseInItsSnapshotsIsStillShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(2)
		work(all, 1, 5, succeed)
		c := &f.instances[0].Snapshot.Commands[0]
		c.Fading, c.RunTimeHistogram.Seconds, c.State, c.KeyOf = math.NaN(), math.Inf(1), 9, "A"
		c.RunTime.Bins[0].Value, c.Recent.Outcomes[command.OutcomeFailure], c.Running = -1, math.MinInt64, -4
		page := watchFleet(t, f)
		pass(5 * time.Second)
		assert.Equal(t, "open on 1 of 2", page.detail("A").State)
	})
}

func TestFleetIsForcedAndReleasedByItsProperties(t *testing.T) {
	const open, closed = "hystrix.command.A.circuitBreaker.forceOpen", "hystrix.command.A.circuitBreaker.forceClosed"
	synctest.Test(t, func(t *testing.T) {
		f := new(fleet)
		all := f.add(2)
		page := watchFleet(t, f, dashboard.Controls(anyone))
		post := func(query string) string { return ask(page, http.MethodPost, "/?"+query).Body.String() }
		for query, says := range map[string]string{
			"circuit=A&action=release&revision=7":            "isn't forced",
			"circuit=A&action=reset":                         "breakers are local",
			"circuit=B&action=force-open&revision=7":         "no such circuit",
			"circuit=A&action=force-open&revision=6":         "someone else",
			"circuit=A&action=force-open&revision=7&for=-1h": "positive duration",
		} {
			assert.Contains(t, post(query), says)
		}
		assert.Empty(t, post("circuit=A&action=force-open&revision=7&for=1h"))
		f.properties = []dashboard.Property{{Name: open, Value: "true", Author: "ops", Note: "skipped on 1 of 2"}}
		for i, want := range []string{"forced open on 1 of 2", "forced open"} {
			require.NoError(t, all[i].reg.Set(open, "true"))
			work(all, 1, 1, succeed)
			assert.Equal(t, want, page.circuit("A").State)
		}
		u := page.update("")
		assert.Equal(t, "7 [{"+open+" true ops skipped on 1 of 2}]", fmt.Sprint(u.Revision, " ", u.Properties))
		assert.Empty(t, post("circuit=A&action=release&revision=7"))
		assert.Equal(t, []dashboard.Change{
			{Set: map[string]string{open: "true"}, Unset: []string{closed}, For: time.Hour, Revision: "7"},
			{Unset: []string{closed, open}, Revision: "7"},
		}, f.changes)
	})
}

// BenchmarkFleet takes one sample of 1,000 instances of 50 commands, a quarter of which have published anew.
func BenchmarkFleet(b *testing.B) {
	reg := command.NewRegistry()
	for i := range 50 {
		define(reg, fmt.Sprint("Command", i)).call(100, succeed)
	}
	f := new(fleet)
	for i := range 1000 {
		s := reg.Snapshot()
		for j := range s.Commands {
			d := &s.Commands[j].RunTime
			d.Bins = slices.Repeat(d.Bins[:1], 40)
			for k := range d.Bins {
				d.Bins[k].Value = time.Duration(1e6 * math.Pow(1.09, float64(k)))
			}
		}
		f.instances = append(f.instances, dashboard.Instance{Name: fmt.Sprint(i), Snapshot: s})
	}
	stopped, stop := context.WithCancel(b.Context())
	stop()
	page := dashboard.NewFleet(stopped, f)
	b.ReportAllocs()
	for round := 0; b.Loop(); round++ {
		for i := round % 4; i < len(f.instances); i += 4 {
			f.instances[i].Snapshot.Time = time.Now()
		}
		dashboard.SampleLater(page, time.Second/4)
	}
}
