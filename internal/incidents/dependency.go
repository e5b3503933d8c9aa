package incidents

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errDependency = errors.New("the dependency failed")

// A dependency is some workers behind a first-in-first-out queue. It never learns that a caller has left.
type dependency struct {
	mu    sync.Mutex
	phase phase
	busy  int
	queue []job
}

type job struct {
	*call
	reply chan error
}

func (d *dependency) enter(p phase) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.phase = p
	d.dispatch()
}

// serve returns the dependency's answer, or the context's error if that comes first.
func (d *dependency) serve(ctx context.Context, c *call) error {
	j := job{c, make(chan error, 1)}
	time.AfterFunc(c.travel, func() { d.receive(j) })
	select {
	case err := <-j.reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *dependency) receive(j job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.phase.refusing || d.phase.maxQueue > 0 && len(d.queue) >= d.phase.maxQueue {
		j.reply <- errDependency
		return
	}
	d.queue = append(d.queue, j)
	d.dispatch()
}

// dispatch gives queued jobs to free workers. The lock is held.
func (d *dependency) dispatch() {
	for d.busy < d.phase.workers && len(d.queue) > 0 {
		j := d.queue[0]
		d.queue = d.queue[1:]
		d.busy++
		time.AfterFunc(time.Duration(float64(j.service)*d.phase.slowdown(d.busy)), func() { d.finish(j) })
	}
}

func (d *dependency) finish(j job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy--
	d.dispatch()
	if j.doomed {
		j.reply <- errDependency
	} else {
		j.reply <- nil
	}
}
