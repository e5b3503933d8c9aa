package batch

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// maxBacklog is how long the oldest batch may have waited for another to join the line.
// A burst is in line by then. What comes later is overload, for the bulkhead to shed.
const maxBacklog = time.Second

// A Line holds back the parts of a burst of keys while their command's bulkhead is full.
// They wait only for other batches of the command, and go in order, one at a time.
// The zero Line is ready, and safe for concurrent use.
type Line struct {
	mu       sync.Mutex
	running  int       // batches that have been let through, and aren't over
	starting bool      // one of them has yet to take its slot
	waiting  list.List // of *waiter
}

type waiter struct {
	since   clock.Instant
	hasRoom func() bool
	called  chan struct{}
}

// Run calls run, the batch's call, for a batch that doesn't wait.
func (l *Line) Run(run func()) {
	l.change(func() { l.running++ })
	defer l.change(func() { l.running-- })
	run()
}

// RunInTurn is Run once hasRoom says that a slot is free, no other batch is left to free
// one, or ctx has ended. run must attach its context once it has its slot.
func (l *Line) RunInTurn(ctx context.Context, hasRoom func() bool, run func(context.Context) error) (err error) {
	if !l.await(ctx, hasRoom) {
		l.Run(func() { err = run(ctx) })
		return err
	}
	defer l.change(func() { l.running-- })
	done := make(chan error, 1)
	stream.Start(ctx, run, func(err error) { done <- err })
	l.change(func() { l.starting = false })
	stream.Attached(ctx)
	return <-done
}

// await reports whether the batch was called from the line, and so is counted as starting.
func (l *Line) await(ctx context.Context, hasRoom func() bool) (called bool) {
	w := &waiter{clock.Now(), hasRoom, make(chan struct{})}
	var place *list.Element
	l.change(func() {
		if oldest := l.waiting.Front(); oldest == nil || w.since.Sub(oldest.Value.(*waiter).since) <= maxBacklog {
			place = l.waiting.PushBack(w)
		}
	})
	if place == nil || w.isCalled() {
		return place != nil
	}
	stream.Attached(ctx)
	select {
	case <-w.called:
	case <-ctx.Done():
		l.change(func() { l.waiting.Remove(place) })
	}
	return w.isCalled()
}

func (w *waiter) isCalled() bool {
	select {
	case <-w.called:
		return true
	default:
		return false
	}
}

// change calls edit under the lock, and then the next waiter if it may go.
func (l *Line) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	next := l.waiting.Front()
	if next == nil || l.starting || l.running > 0 && !next.Value.(*waiter).hasRoom() {
		return
	}
	l.running++
	l.starting = true
	close(l.waiting.Remove(next).(*waiter).called)
}
