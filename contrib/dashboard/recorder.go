package dashboard

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
)

// A recorder keeps the recent past of a registry or a fleet. Pages read only this, so
// the number of viewers makes no difference to the commands.
type recorder struct {
	read     func() ([]Instance, error)
	fleet    bool
	interval time.Duration
	run      string // tells this recorder's cursors from those of another process
	started  time.Time

	pendingMu sync.Mutex
	pending   []breaker.Change // listed with the next sample

	mu        sync.Mutex
	tick      int       // seconds from started to the last sample
	sampled   time.Time // the last time that the source could be read
	problem   error     // why it can't be now
	due       time.Time // when the next sample begins; a page that asks then waits for mu, and gets it at once
	processes []*process
	circuits  map[string]*circuit
	cards     []*circuit // sickest first
	limits    []limitView
	log       changeLog
	merger    merger
}

func newRecorder(read func() ([]Instance, error), fleet bool) *recorder {
	return &recorder{
		read: read, fleet: fleet, run: rand.Text() + ".", started: time.Now(), circuits: map[string]*circuit{},
		// A fleet's snapshots are up to a second old already.
		interval: choose(fleet, time.Second/4, time.Second),
	}
}

// start takes a sample now, and then one at each interval until ctx ends.
func (r *recorder) start(ctx context.Context) {
	ticker := time.NewTicker(r.interval)
	r.sample()
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.sample()
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (r *recorder) note(c breaker.Change) {
	r.pendingMu.Lock()
	defer r.pendingMu.Unlock()
	r.pending = append(r.pending, c)
}

func (r *recorder) takePending() (changes []breaker.Change) {
	r.pendingMu.Lock()
	defer r.pendingMu.Unlock()
	changes, r.pending = r.pending, nil
	return changes
}

func (r *recorder) sample() {
	r.mu.Lock()
	defer r.mu.Unlock()
	began := time.Now()
	now := moment{began, int(began.Sub(r.started) / time.Second)}
	seconds := now.tick - r.tick
	changes := r.takePending() // before the read, so that it shows each of them
	var instances []Instance
	if instances, r.problem = r.read(); r.problem == nil {
		r.readProcesses(instances, now)
		r.gather()
		r.listChanges(changes, now.Time)
		r.judge(now.Time)
		r.sampled = now.Time
	}
	for _, c := range r.circuits {
		if seconds > 0 || c.view.RunTime == nil { // they span a minute, and cost the most to add up
			c.view.RunTime = r.merger.percentiles(c.counted, runTime)
		}
		if r.problem != nil {
			c.history.extend(point{marksAt: markIncomplete, runTimeAt: -1}, seconds)
		} else if seconds > 0 {
			c.history.extend(c.point(), seconds)
		}
	}
	r.tick, r.due = now.tick, began.Add(r.interval-began.Sub(r.started)%r.interval)
}

func (r *recorder) readProcesses(instances []Instance, now moment) {
	known := make(map[string]*process, len(r.processes))
	for _, p := range r.processes {
		known[p.name] = p
	}
	r.processes = make([]*process, len(instances))
	for i := range instances {
		p := known[instances[i].Name]
		if delete(known, instances[i].Name); p == nil {
			p = new(process)
		}
		p.read(&instances[i], now)
		r.processes[i] = p
	}
}

// gather sorts the gauges into circuits, and the circuits into cards.
func (r *recorder) gather() {
	for _, c := range r.circuits {
		c.forgetGauges()
	}
	for _, p := range r.processes {
		for _, g := range p.gauges {
			if g.circuit == nil {
				g.circuit = r.circuit(g.Name)
			}
			g.circuit.gather(g)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.circuits)) {
		if c := r.circuits[name]; c.isCommand() {
			r.fold(c)
		}
	}
	maps.DeleteFunc(r.circuits, func(_ string, c *circuit) bool { return !c.isCommand() && len(c.members) == 0 })
	r.cards = slices.DeleteFunc(slices.Collect(maps.Values(r.circuits)), func(c *circuit) bool { return c.parent != nil })
}

func (r *recorder) circuit(name string) *circuit {
	c := r.circuits[name]
	if c == nil {
		c = &circuit{name: name, log: circuitLog{fleet: r.fleet, all: &r.log}}
		r.circuits[name] = c
	}
	return c
}

// fold makes a key or an instance a member of its parent, which needn't be a command itself.
func (r *recorder) fold(c *circuit) {
	name := c.parentName()
	if name == "" {
		return
	}
	if host := r.circuits[strings.ToLower(name)]; c.command().InstanceOf != "" && host != nil && host.isCommand() {
		name = host.name // a transport names its commands in lower case
	}
	if parent := r.circuit(name); !parent.isCommand() || parent.parentName() == "" {
		parent.adopt(c)
	}
}

func (r *recorder) listChanges(changes []breaker.Change, now time.Time) {
	for i := range changes {
		if c := r.circuits[changes[i].Name]; c != nil {
			c.listChange(&changes[i])
		}
	}
	for _, card := range r.cards {
		for _, c := range append([]*circuit{card}, card.members...) {
			if len(c.own) > 0 {
				c.listSettings(now)
				c.listState(now)
			}
		}
	}
}

func (r *recorder) judge(now time.Time) {
	for _, c := range r.cards {
		for _, member := range c.members {
			member.judge(now)
			member.describe(now)
		}
		slices.SortFunc(c.members, sickestFirst)
		c.judge(now)
		c.describe(now)
	}
	slices.SortFunc(r.cards, sickestFirst)
	r.limits = viewLimits(r.processes)
}
