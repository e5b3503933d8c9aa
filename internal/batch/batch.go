package batch

import (
	"context"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/cancel"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/scope"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A batch is the keys of one shard in one window.
type batch[K comparable, V any] struct {
	queue  *Queue[K, V]
	work   *scope.Work
	wanted int           // places that still have callers
	nested bool          // one of its requests was
	until  clock.Instant // the latest of theirs

	part, mayWait bool // set when it is sent

	// These are set when it is sent, and let go when it is over.
	ctx    context.Context
	stop   cancel.Func
	places []*Place[K, V]
	guests []*scope.Scope

	done chan struct{}
	over bool  // done is closed
	err  error // set before that
}

// send runs batches side by side. Each asks for its slot before the next does,
// and the last uses this goroutine.
func send[K comparable, V any](batches []*batch[K, V]) {
	for i, b := range batches {
		if i < len(batches)-1 {
			stream.Start(b.ctx, b.run, b.finish)
		} else {
			stream.Finally(func() error { return b.run(b.ctx) }, b.finish)
		}
	}
}

func (b *batch[K, V]) run(ctx context.Context) error {
	keys := make([]K, len(b.places))
	for i, p := range b.places {
		keys[i] = p.id.key
	}
	answers, err := b.queue.runner.Run(ctx, keys, b.guests, b.mayWait)
	for _, p := range b.places {
		p.value, p.found = answers[p.id.key]
	}
	return err
}

func (b *batch[K, V]) finish(err error) {
	b.work.Finish()
	var unclaimed map[K]V
	b.queue.mu.Lock()
	for _, p := range b.places {
		if p.callers > 0 || !p.found {
			continue
		}
		if unclaimed == nil {
			unclaimed = map[K]V{}
		}
		unclaimed[p.id.key] = p.value
	}
	if b.part {
		b.queue.parts--
	}
	ctx := b.ctx
	b.ctx, b.stop, b.places, b.guests = nil, nil, nil, nil
	b.over, b.err = true, err
	close(b.done)
	b.queue.mu.Unlock()

	stream.LogLost(ctx, err)
	if unclaimed != nil {
		b.queue.runner.Discard(ctx, unclaimed)
	}
}

// A Place is one key in a batch. The callers who ask for that key share it.
type Place[K comparable, V any] struct {
	id      placeKey[K]
	batch   *batch[K, V]
	callers int

	// These are kept until the batch is sent.
	ctx    context.Context
	guests []*scope.Scope

	value V
	found bool
}

// Done is closed when the batch is over.
func (p *Place[K, V]) Done() <-chan struct{} { return p.batch.done }

// Answer returns the key and its value, if it has one, or the batch's error. It
// comes after Done.
func (p *Place[K, V]) Answer() (key K, value V, found bool, err error) {
	return p.id.key, p.value, p.found, p.batch.err
}

// Leave takes a caller away, unless the answer is there already. A key with no
// callers is dropped if it isn't sent. A running batch with none ends with err and cause.
func (p *Place[K, V]) Leave(err, cause error) (left bool) {
	b := p.batch
	b.queue.mu.Lock()
	defer b.queue.mu.Unlock()
	if b.over {
		return false
	}
	if p.callers--; p.callers > 0 {
		return true
	}
	b.wanted--
	switch {
	case b.places == nil:
		b.queue.dropLocked(p)
	case b.wanted == 0:
		b.stop(err, cause)
	}
	return true
}

type keysKey struct{}

// WithKeys returns ctx with a batch's keys, which it holds until release is called.
func WithKeys(ctx context.Context, keys any) (_ context.Context, release func()) {
	held := new(atomic.Pointer[any])
	held.Store(&keys)
	return context.WithValue(ctx, keysKey{}, held), func() { held.Store(nil) }
}

// Keys returns the keys of the running batch that ctx belongs to, or nil.
func Keys(ctx context.Context) any {
	if held, ok := ctx.Value(keysKey{}).(*atomic.Pointer[any]); ok {
		if keys := held.Load(); keys != nil {
			return *keys
		}
	}
	return nil
}
