package health

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

type condition string

const (
	healthy condition = "healthy"
	dead    condition = "dead"    // fails at once
	hung    condition = "hung"    // a call that comes now is never answered
	deaf    condition = "deaf"    // the same, and it ignores its context until the dependency heals
	stalls  condition = "stalled" // sends one value, and hangs
)

var (
	errDown = errors.New("down")
	errMiss = errors.New("no such record")
)

// A dependency stands behind every way in.
type dependency struct {
	latency time.Duration // the mean
	spread  float64       // as a share of that, either way
	healed  chan struct{}
	reset   chan struct{} // ends the calls that hang; nil if nothing does

	mu        sync.Mutex
	condition condition
	random    *rand.Rand
	answered  time.Time // last
}

func (d *dependency) become(c condition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.condition = c
}

func (d *dependency) noteAnswer() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answered = time.Now()
}

func (d *dependency) unansweredFor() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Since(d.answered)
}

func (d *dependency) slowest() time.Duration {
	return time.Duration(float64(d.latency) * (1 + d.spread))
}

func (d *dependency) draw() (condition, time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.condition, time.Duration(float64(d.latency) * (1 + d.spread*(2*d.random.Float64()-1)))
}

// serve answers with so many values, each after the latency.
func (d *dependency) serve(ctx context.Context, values int, miss bool, next func() bool) error {
	for sent := range values {
		now, latency := d.draw()
		switch {
		case now == dead:
			return errDown
		case now == deaf:
			<-d.healed
			return errDown
		case now == hung, now == stalls && sent > 0:
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-d.reset:
				return errDown
			}
		}
		if err := sleep(ctx, latency); err != nil {
			return err
		}
		if d.noteAnswer(); miss {
			return errMiss
		}
		if !next() {
			return nil
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
