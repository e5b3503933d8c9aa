package subject

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// Share returns a stream whose subscribers share one run of src. The first starts
// it, later ones join it where it is, and the last to leave stops it and waits for
// it. After it has ended or been stopped, the next subscriber starts a new run.
//
// A run has the values of the context that started it, but not its deadline or
// cancellation. To have several subscribers see a run from its start, use [Publish].
func Share[T any](src observable.Observable[T]) observable.Observable[T] {
	s := &shared[T]{src: src}
	return observable.Observable[T](stream.Of(s.subscribe))
}

type shared[T any] struct {
	src observable.Observable[T]

	mu      sync.Mutex
	current *run[T]
}

// A run is one subscription to a shared source.
type run[T any] struct {
	subject  Subject[T]
	cancel   context.CancelCauseFunc
	blocking <-chan struct{} // closed if the source may be slow to attach
	attached chan struct{}
	done     chan struct{}
	err      error       // set before done is closed
	told     atomic.Bool // a subscriber got err
	members  int         // covered by the lock of shared
}

func (s *shared[T]) subscribe(ctx context.Context, next func(T) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	run, r := s.join(ctx)
	defer run.subject.detach(r)

	// A subscriber whose context ends has left, even if it is stuck in next.
	wasLast := make(chan bool, 1)
	stop := context.AfterFunc(ctx, func() { wasLast <- s.leave(run, context.Cause(ctx)) })
	var enough error
	defer func() {
		if stop() {
			wasLast <- s.leave(run, cmp.Or(context.Cause(ctx), enough))
		}
		if <-wasLast {
			<-run.done
			if !run.told.Load() {
				stream.LogLost(ctx, run.err)
			}
		}
	}()

	run.awaitSource(ctx)
	err := run.subject.deliver(ctx, r, next)
	if err != nil && ctx.Err() == nil {
		run.told.Store(true)
	}
	enough = stream.ErrEnough
	return err
}

// awaitSource returns once the source is attached, or ctx has ended.
func (r *run[T]) awaitSource(ctx context.Context) {
	for blocking := r.blocking; ; blocking = nil {
		select {
		case <-blocking:
			stream.MayBlock(ctx)
		case <-r.attached:
			return
		case <-ctx.Done():
			return
		}
	}
}

// join attaches to the current run, or to a new one that it then starts.
func (s *shared[T]) join(ctx context.Context) (*run[T], *reader[T]) {
	source, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	source, blocking := stream.WatchBlocking(source)
	fresh := &run[T]{cancel: cancel, blocking: blocking, attached: make(chan struct{}), done: make(chan struct{})}
	run, r := s.attach(ctx, fresh)
	if run == fresh {
		go s.feed(source, run)
	}
	return run, r
}

func (s *shared[T]) attach(ctx context.Context, fresh *run[T]) (*run[T], *reader[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		// A member whose context has ended may have yet to call leave.
		if run := s.current; run == fresh || run != nil && run.subject.hasSubscriber() {
			if r, live, _ := run.subject.attach(ctx); live { // only a replay can refuse
				run.members++
				return run, r
			}
		}
		s.current = fresh
	}
}

// feed starts the run. It has a goroutine of its own so that a subscriber can
// leave while the source is still attaching.
func (s *shared[T]) feed(ctx context.Context, run *run[T]) {
	over := make(chan error, 1)
	stream.Start(ctx, func(ctx context.Context) error { return run.subject.Feed(ctx, s.src) },
		func(err error) { over <- err })
	close(run.attached)
	run.err = <-over
	close(run.done)
}

// leave reports whether the caller was the run's last member, and if so stops it.
func (s *shared[T]) leave(run *run[T], cause error) bool {
	s.mu.Lock()
	run.members--
	last := run.members == 0
	if last && s.current == run {
		s.current = nil
	}
	s.mu.Unlock()
	if last {
		run.cancel(cause)
	}
	return last
}
