package chain

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/stream"
)

const (
	// maxCachedValues is the longest stream that later calls can still share, and how far
	// the run goes ahead of a subscriber while no other is waiting for a value.
	maxCachedValues = 1 << 16
	// maxLag is how far it goes ahead while another is waiting. The one that is behind may
	// be waiting for that one, as when it has asked for the same key in its callback.
	maxLag = 1 << 20
	// maxStall is how long a subscriber that is maxLag behind may hold up another.
	maxStall = 10 * time.Second
)

var errFellBehind = fmt.Errorf("the subscriber was %d values behind another of the same cached stream, and took none for %v", maxLag, maxStall)

// A tape holds the values of a cached stream. It has one writer, and any number of
// readers, who each get all the values.
type tape struct {
	mu      sync.Mutex
	first   *cell // nil once it is too long for new readers
	last    *cell // empty, for the next value
	written int
	readers map[*tapeReader]struct{}
	moved   chan struct{} // tells the writer to look at the readers again
	ended   bool
	err     error
}

type cell struct {
	value call.Value
	next  *cell
}

type tapeReader struct {
	tape *tape
	gone <-chan struct{} // of the subscriber's context
	wake chan struct{}

	// The tape's mutex guards the rest.
	at      *cell // nil if the writer has given up on it
	taken   int
	waiting bool // for a value that is yet to be written
}

func newTape() *tape {
	start := new(cell)
	return &tape{first: start, last: start, readers: map[*tapeReader]struct{}{}, moved: make(chan struct{}, 1)}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// newReader returns a reader, which must then read.
func (t *tape) newReader(gone <-chan struct{}) *tapeReader {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &tapeReader{tape: t, gone: gone, wake: make(chan struct{}, 1), at: t.first}
	t.readers[r] = struct{}{}
	return r
}

// write adds v once the readers have room. It calls tooLong before it lets go of the
// first value, and no reader may be added after that.
func (t *tape) write(ctx context.Context, v call.Value, tooLong func()) {
	if t.written == maxCachedValues {
		tooLong()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written == maxCachedValues {
		t.first = nil
	}
	for slow, blocks := t.slowReaderLocked(); slow != nil; slow, blocks = t.slowReaderLocked() {
		t.mu.Unlock()
		giveUp := t.waitFor(ctx, slow, blocks)
		t.mu.Lock()
		if giveUp {
			slow.at = nil
			delete(t.readers, slow)
		}
	}
	*t.last = cell{v, new(cell)}
	t.last = t.last.next
	t.written++
	for r := range t.readers {
		r.waiting = false
		nudge(r.wake)
	}
}

// slowReaderLocked returns a reader that has no room, if any, and whether another waits for it.
func (t *tape) slowReaderLocked() (slow *tapeReader, blocks bool) {
	for r := range t.readers {
		blocks = blocks || r.waiting
		if slow == nil || r.taken < slow.taken {
			slow = r
		}
	}
	if slow == nil || t.written-slow.taken < maxCachedValues || blocks && t.written-slow.taken < maxLag {
		return nil, false
	}
	return slow, blocks
}

func (t *tape) waitFor(ctx context.Context, slow *tapeReader, blocks bool) (giveUp bool) {
	var stalled <-chan time.Time
	if blocks {
		stalled = time.After(maxStall)
	}
	select {
	case <-t.moved:
		return false
	case <-slow.gone:
	case <-stalled:
	case <-ctx.Done():
	}
	return true
}

func (t *tape) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended, t.err = true, err
	for r := range t.readers {
		nudge(r.wake)
	}
}

// read is the reader's subscription.
func (r *tapeReader) read(ctx context.Context, next func(call.Value) bool) error {
	defer r.leave()
	stream.Attached(ctx)
	for {
		item, ok := r.take()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !ok:
			select {
			case <-r.wake:
			case <-r.gone:
			}
		case item.End:
			return item.Err
		case !next(item.Value):
			return nil
		}
	}
}

// take returns the next value, or the end, if either is there.
func (r *tapeReader) take() (item stream.Item[call.Value], ok bool) {
	t := r.tape
	t.mu.Lock()
	defer t.mu.Unlock()
	nudge(t.moved)
	switch r.at {
	case nil:
		return stream.Item[call.Value]{End: true, Err: errFellBehind}, true
	case t.last:
		r.waiting = true
		return stream.Item[call.Value]{End: true, Err: t.err}, t.ended
	}
	item.Value, r.at = r.at.value, r.at.next
	r.taken++
	return item, true
}

func (r *tapeReader) leave() {
	t := r.tape
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.readers, r)
	nudge(t.moved)
}
