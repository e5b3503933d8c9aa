package observable

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/stream"
)

func flatten[T any](limit int, streams stream.Func[Observable[T]]) Observable[T] {
	return FlatMap(of(streams), func(o Observable[T]) Observable[T] { return o }, MaxConcurrent(limit))
}

var errPartMisused = errors.New("observable: a group or window takes one subscription, from within the stream made of it")

// A part is a group or a window: a handover from the source's goroutine to one subscriber.
type part[T any] struct {
	values chan piece[T] // one with no value only asks whether the subscriber is still there
	err    error         // set before values is closed
	taken  atomic.Bool
	left   chan struct{}
	leave  func() // closes left
}

// newPart returns a part and the stream that each makes of it. leaving is called
// when either has ended, before the source can find that out.
func newPart[T, R any](each func(Observable[T]) Observable[R], leaving func()) (*part[T], Observable[R]) {
	p := &part[T]{values: make(chan piece[T]), left: make(chan struct{})}
	p.leave = sync.OnceFunc(func() {
		leaving()
		close(p.left)
	})
	results := each(of(p.run))
	return p, of(func(ctx context.Context, next func(R) bool) error {
		defer p.leave()
		return results.run(context.WithValue(ctx, p, true), next)
	})
}

func (p *part[T]) run(ctx context.Context, next func(T) bool) error {
	if ctx.Value(p) == nil || p.taken.Swap(true) {
		return errPartMisused
	}
	defer p.leave()
	more, err := stream.Guard(ctx, FromChannel(p.values).run, func(v piece[T]) bool { return !v.has || next(v.value) })
	if !more || err != nil {
		return err
	}
	return p.err
}

// offer reports whether v was taken before the part or ctx ended.
func (p *part[T]) offer(ctx context.Context, v piece[T]) bool {
	select {
	case p.values <- v:
		return true
	case <-p.left:
	case <-ctx.Done():
	}
	return false
}

func (p *part[T]) end(err error) {
	p.err = err
	close(p.values)
}
