package subject

import (
	"context"
	"sync"

	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// buffer is how far a subscriber may fall behind, unless the history is longer.
const buffer = 256

// A Subject sends the values that it is given to all its subscribers, in the same order. It
// is safe for concurrent use, and has no goroutine of its own. It needs no closing.
type Subject[T any] struct {
	kind kind

	mu      sync.Mutex
	log     history[T]
	readers map[*reader[T]]struct{}
	moved   chan struct{} // made by a blocked producer; closed when it should look again
	ended   bool
	err     error
}

type kind uint8

const (
	plain    kind = iota
	behavior      // shows no history after the end
	async         // shows nothing but its history, and only after completion
)

// NewPublish returns a subject whose subscribers get the values sent after they
// subscribed. One that comes after the end gets only the end.
func NewPublish[T any]() *Subject[T] { return &Subject[T]{} }

// NewAsync returns a subject that sends nothing until it completes, and then its
// last value, if it had one, to present and later subscribers. If it fails they
// get only the error.
func NewAsync[T any]() *Subject[T] {
	return &Subject[T]{kind: async, log: history[T]{retention: retention{keep: 1}}}
}

// OnNext sends v. After the end it does nothing.
//
// It blocks while a subscriber's buffer is full, until that subscriber reads or leaves or
// the subject ends. So a subscriber that sends to its own subject must not outrun its
// buffer, or must send from another goroutine. [Subject.Feed] is the way to send under a
// context.
//
// While it blocks, the other subscribers wait too. To keep one from holding them up, give
// it a buffer that drops, with scheduler.Backpressure.
func (s *Subject[T]) OnNext(v T) { s.send(context.Background(), v) }

// OnError ends the subject with err, which subscribers get after the values sent
// before it. A nil err completes it. Only the first end counts. It never blocks.
func (s *Subject[T]) OnError(err error) {
	s.mu.Lock()
	late := s.ended
	if !late {
		s.ended, s.err = true, err
		s.wakeReadersLocked()
		s.wakeProducersLocked()
	}
	s.mu.Unlock()
	if late {
		stream.LogLost(context.Background(), err)
	}
}

// OnCompleted ends the subject without an error. It never blocks.
func (s *Subject[T]) OnCompleted() { s.OnError(nil) }

// Feed runs src on this goroutine, sends its values to the subject, and ends the
// subject as src ends. It returns src's error, which for a panic is a *PanicError.
//
// If ctx ends, even while a subscriber's buffer is full, Feed ends the subject
// with ctx's error. If another caller ends the subject, src stops at its next value.
func (s *Subject[T]) Feed(ctx context.Context, src observable.Observable[T]) (err error) {
	stream.Finally(func() error {
		var cut error
		ended := stream.Raw(src)(ctx, func(v T) bool {
			if s.send(ctx, v) {
				return true
			}
			cut = ctx.Err()
			return false
		})
		if cut != nil {
			return cut
		}
		return ended
	}, func(ended error) {
		err = ended
		s.OnError(ended)
	})
	return err
}

// Observable returns the subscribers' side of the subject.
func (s *Subject[T]) Observable() observable.Observable[T] {
	return observable.Observable[T](stream.Of(func(ctx context.Context, next func(T) bool) error {
		r, _, err := s.attach(ctx)
		if err != nil {
			return err
		}
		defer s.detach(r)
		return s.deliver(ctx, r, next)
	}))
}

// Subscribers returns how many subscribers are attached. One whose context has
// ended, or that has unsubscribed, no longer counts.
func (s *Subject[T]) Subscribers() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for r := range s.readers {
		if !r.left() {
			count++
		}
	}
	return count
}

// send reports whether v was taken: it isn't if the subject ends, or ctx ends
// while a buffer is full.
func (s *Subject[T]) send(ctx context.Context, v T) bool {
	for {
		s.mu.Lock()
		slow := s.slowReaderLocked()
		if s.ended || slow == nil {
			taken := s.addLocked(v)
			s.mu.Unlock()
			return taken
		}
		if s.moved == nil {
			s.moved = make(chan struct{})
		}
		moved := s.moved
		s.mu.Unlock()

		select {
		case <-moved:
		case <-slow.done:
		case <-ctx.Done():
			return false
		}
	}
}

func (s *Subject[T]) addLocked(v T) bool {
	if s.ended {
		return false
	}
	s.log.add(v)
	if s.kind != async {
		s.wakeReadersLocked()
	}
	return true
}

func (s *Subject[T]) wakeProducersLocked() {
	if s.moved != nil {
		close(s.moved)
		s.moved = nil
	}
}
