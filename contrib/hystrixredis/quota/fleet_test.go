package quota

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

// A fakeStore is Redis and the script, in virtual time. TestTheScriptAgreesWithTheFake holds it to that.
type fakeStore struct {
	mu        sync.Mutex
	random    *rand.Rand    // for delays on the network; nil for none
	skew      time.Duration // of its clock
	down      bool
	cutOff    string    // a process that can't reach it
	frozen    time.Time // until when
	since     time.Duration
	records   map[string]string
	exchanges int
}

func (s *fakeStore) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *fakeStore) flush() { s.locked(func() { s.since, s.records = 0, map[string]string{} }) }

func (s *fakeStore) travel() {
	var delay time.Duration
	s.locked(func() {
		if s.random != nil {
			delay = max(0, time.Until(s.frozen)) + time.Duration(s.random.Int64N(int64(3*time.Millisecond)))
		}
	})
	time.Sleep(delay)
}

func (s *fakeStore) exchange(_ context.Context, u update) (view, error) {
	s.travel()
	defer s.travel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.exchanges++; s.down || u.id == s.cutOff {
		return view{}, errors.New("down")
	}
	return s.apply(u, (time.Duration(time.Now().UnixNano()) + s.skew).Truncate(time.Microsecond)), nil
}

func (s *fakeStore) apply(u update, now time.Duration) view {
	stored, _ := parseRecord(s.records[u.id])
	if stored.serial < u.confirmed || s.since == 0 || s.since > now {
		s.since = now
	}
	if stored.serial < u.record.serial {
		s.records[u.id] = u.record.String()
	}
	maps.DeleteFunc(s.records, func(id, text string) bool { evict, ok := u.evict[id]; return ok && evict == text })
	return view{now, s.since, maps.Clone(s.records)}
}

func (s *fakeStore) remove(_ context.Context, id string) error {
	s.locked(func() {
		if !s.down {
			delete(s.records, id)
		}
	})
	return nil
}

// A fleet is processes whose calls come at random. Its methods are for the test's goroutine.
type fleet struct {
	t         *testing.T
	config    Config
	random    *rand.Rand
	store     *fakeStore
	processes []*process
	started   int
	excess    float64   // the most by which any span that ends now has been over the rate
	checked   time.Time // when that was; stopping a process takes time too
}

type process struct {
	*Quota
	id     string
	demand float64 // calls a second
	taken  int
	stop   func()

	mu     sync.Mutex
	frozen time.Time // until when
}

func (p *process) frozenFor() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.frozen)
}

func (p *process) freeze(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = time.Now().Add(d)
}

func quiet(c Config) Config {
	c.Service, c.Name = "shop", "geocoder"
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	return c.withDefaults()
}

// newFleet starts a process for each demand.
func newFleet(t *testing.T, seed uint64, config Config, demands ...float64) *fleet {
	f := &fleet{t: t, config: quiet(config), random: rand.New(rand.NewPCG(seed, 1))}
	f.store = &fakeStore{random: rand.New(rand.NewPCG(seed, 2)), skew: time.Duration(f.random.Int64N(int64(time.Hour))), records: map[string]string{}}
	for _, demand := range demands {
		f.start(demand)
	}
	t.Cleanup(func() {
		for _, p := range f.processes {
			p.stop()
		}
		time.Sleep(time.Minute) // for exchanges that were left
	})
	return f
}

// start runs a member's rounds as its run does, but can stand still.
func (f *fleet) start(demand float64) *process {
	f.started++
	m := newMember(f.config, f.store, fmt.Sprint("p", f.started))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	p := &process{Quota: newQuota(m, m.leave), id: m.id, demand: demand, stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		for ctx.Err() == nil {
			wait := p.frozenFor()
			if wait <= 0 {
				m.round(ctx)
				wait = interval
			}
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
	})
	f.processes = append(f.processes, p)
	return p
}

func (f *fleet) kill(i int) *process {
	p := f.processes[i]
	p.stop()
	f.processes = append(f.processes[:i], f.processes[i+1:]...)
	return p
}

// run makes calls for d, and returns how many a second got through. It fails the test if, in
// any span of time, they are over the rate by more than the burst.
func (f *fleet) run(d time.Duration) (perSecond float64) {
	f.t.Helper()
	const step = 20 * time.Millisecond
	total := 0
	for _, p := range f.processes {
		p.taken = 0
	}
	for range d / step {
		time.Sleep(step)
		f.excess, f.checked = max(0, f.excess-f.config.PerSecond*time.Since(f.checked).Seconds()), time.Now()
		for _, p := range f.processes {
			for t := f.random.ExpFloat64(); t < p.demand*step.Seconds() && p.frozenFor() <= 0; t += f.random.ExpFloat64() {
				if p.Take(context.Background()) == nil {
					p.taken++
					total++
					f.excess++
				}
			}
		}
		if f.excess > float64(f.config.Burst)+1e-6 {
			require.Failf(f.t, "over the quota", "by %v, at %v", f.excess, time.Now())
		}
	}
	return float64(total) / d.Seconds()
}
