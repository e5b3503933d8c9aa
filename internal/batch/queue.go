// Package batch gathers single keys into batches, and hands each key its answer.
//
// A caller takes a [Place] and waits on its own goroutine. The only timer is that
// of an open window, and the only goroutines are those of batches that are running.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Runner is what a queue sends its batches to. It is never called under a lock.
type Runner[K comparable, V any] interface {
	// Run answers keys. If the batch belongs to no scope, guests lists those of its
	// callers, some perhaps more than once. A part of a burst may wait in a [Line].
	Run(ctx context.Context, keys []K, guests []*scope.Scope, mayWait bool) (map[K]V, error)
	// Discard is given the answers whose callers had all left.
	Discard(ctx context.Context, answers map[K]V)
}

// A Queue batches the keys that it is given. It is safe for concurrent use.
type Queue[K comparable, V any] struct {
	runner Runner[K, V]
	scope  *scope.Scope

	mu    sync.Mutex // also guards the queue's windows, batches and places
	open  *window[K, V]
	parts int // batches of windows that were full or had shards, and that aren't over
}

// NewQueue returns a queue for the calls of one scope, whose batches have the
// context values of their first caller. If s is nil it is for everyone, and they have none.
func NewQueue[K comparable, V any](runner Runner[K, V], s *scope.Scope) *Queue[K, V] {
	return &Queue[K, V]{runner: runner, scope: s}
}

// A Request is one caller's wish for a key.
type Request[K comparable] struct {
	Key    K // must equal itself
	Shard  string
	Scope  *scope.Scope  // the caller's, or nil
	Inside *scope.Work   // the work of that scope that the caller is a part of, or nil
	Nested bool          // the caller is a batch of the same command, which may hold the slot that this key needs
	Due    clock.Instant // when its window must close at the latest
	Until  clock.Instant // when the caller is due to leave
	Max    int           // how many keys fill its window
}

// A window holds the keys that are yet to be sent.
type window[K comparable, V any] struct {
	timer  *time.Timer
	due    clock.Instant
	places map[placeKey[K]]*Place[K, V]
	order  []*Place[K, V] // by arrival, with some that were dropped
	shards map[string]*batch[K, V]
}

type placeKey[K comparable] struct {
	shard string
	key   K
}

// Add gives a caller a place, which it must see done or leave.
func (q *Queue[K, V]) Add(ctx context.Context, r *Request[K]) *Place[K, V] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open != nil && len(q.open.places) >= r.Max { // the limit was lowered
		go send(q.closeLocked(true))
	}
	if q.open == nil {
		q.open = &window[K, V]{due: clock.Never, places: map[placeKey[K]]*Place[K, V]{}, shards: map[string]*batch[K, V]{}}
	}
	w := q.open
	p := q.placeLocked(ctx, placeKey[K]{r.Shard, r.Key})
	p.callers++
	p.batch.nested, p.batch.until = p.batch.nested || r.Nested, max(p.batch.until, r.Until)
	if q.scope == nil && r.Scope != nil {
		p.guests = append(p.guests, r.Scope)
	}
	r.Inside.Await(p.batch.work) // a batch that isn't sent waits for nothing
	switch {
	case len(w.places) >= r.Max:
		go send(q.closeLocked(true))
	case r.Due < w.due:
		q.armLocked(w, r.Due)
	}
	return p
}

func (q *Queue[K, V]) placeLocked(ctx context.Context, id placeKey[K]) *Place[K, V] {
	w := q.open
	if p := w.places[id]; p != nil {
		return p
	}
	b := w.shards[id.shard]
	if b == nil {
		b = &batch[K, V]{queue: q, work: q.scope.NewWork(), done: make(chan struct{})}
		w.shards[id.shard] = b
	}
	if q.scope == nil {
		ctx = context.Background()
	}
	p := &Place[K, V]{id: id, batch: b, ctx: ctx}
	b.wanted++
	w.places[id], w.order = p, append(w.order, p)
	return p
}

func (q *Queue[K, V]) armLocked(w *window[K, V], due clock.Instant) {
	w.stop()
	w.due = due
	w.timer = time.AfterFunc(max(1, due.Sub(clock.Now())), func() {
		var batches []*batch[K, V]
		q.mu.Lock()
		if q.open == w {
			batches = q.closeLocked(false)
		}
		q.mu.Unlock()
		send(batches)
	})
}

func (w *window[K, V]) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// closeLocked closes the open window, and returns its batches in the order of their first keys.
func (q *Queue[K, V]) closeLocked(full bool) (batches []*batch[K, V]) {
	w := q.open
	q.open = nil
	w.stop()
	for _, p := range w.order {
		if p.callers == 0 {
			continue
		}
		b := p.batch
		if b.places == nil {
			b.ctx, b.stop = b.work.Context(p.ctx, &b.until)
			b.places = make([]*Place[K, V], 0, b.wanted)
			if b.part = full || len(w.shards) > 1; b.part {
				q.parts++
			}
			b.mayWait = q.parts > 0 && !b.nested // the rest of a burst may not fill its window
			batches = append(batches, b)
		}
		b.places, b.guests = append(b.places, p), append(b.guests, p.guests...)
		p.ctx, p.guests = nil, nil
	}
	return batches
}

// dropLocked takes a place with no callers out of the open window.
func (q *Queue[K, V]) dropLocked(p *Place[K, V]) {
	w := q.open
	delete(w.places, p.id)
	if p.batch.wanted == 0 {
		delete(w.shards, p.id.shard)
	}
	switch {
	case len(w.places) == 0:
		w.stop()
		q.open = nil
	case len(w.order) > 2*len(w.places):
		w.order = slices.DeleteFunc(w.order, func(p *Place[K, V]) bool { return p.callers == 0 })
	}
}
