package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

const (
	defaultBufferSize = 256
	maxBufferSize     = 1 << 20 // each subscription allocates its buffer whole
)

// ErrOverflow matches the error of a stream whose [Buffer] was full under [Fail].
var ErrOverflow = errors.New("scheduler: the subscriber is too slow")

// An Overflow is what becomes of a value that finds its [Buffer] full.
type Overflow int

// The choices for a full buffer.
const (
	Block      Overflow = iota // the source waits for room
	DropOldest                 // the value that has waited longest makes room
	DropNewest                 // the new value is dropped
	Fail                       // the source is stopped, and ErrOverflow follows the buffered values
)

// A Buffer holds values between a source and a slower subscriber.
type Buffer struct {
	Size   int      // default 256, and at most 1,048,576
	OnFull Overflow // default Block
}

// Backpressure runs src on a goroutine of its own, ahead of the subscriber by up to the
// buffer's size. Each subscription allocates its buffer whole. The end of src, even an
// error, follows the buffered values; the end of the context doesn't wait for them. It
// panics if buffer is invalid.
func Backpressure[T any](src observable.Observable[T], buffer Buffer) observable.Observable[T] {
	need(buffer.Size >= 0 && buffer.Size <= maxBufferSize, "Buffer.Size must be from 0 to 1,048,576", buffer.Size)
	need(buffer.OnFull >= Block && buffer.OnFull <= Fail, "Buffer.OnFull must be Block, DropOldest, DropNewest or Fail", buffer.OnFull)
	return decouple(stream.Raw(src), cmp.Or(buffer.Size, defaultBufferSize), buffer.OnFull)
}

// decouple puts a goroutine and a channel between src and the subscriber.
func decouple[T any](src stream.Func[T], size int, onFull Overflow) observable.Observable[T] {
	return observable.Observable[T](stream.Of(func(ctx context.Context, next func(T) bool) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		h := &handover[T]{values: make(chan T, size), onFull: onFull}
		defer func() { stream.LogLost(ctx, h.err) }()
		return stream.WithGroup(ctx, func(g *stream.Group) error {
			g.Go(g.Context(), func(ctx context.Context) error {
				return src(ctx, func(v T) bool { return h.put(ctx, v) })
			}, h.end)
			stream.Attached(ctx)
			return h.deliver(ctx, next)
		})
	}))
}

// A handover is one subscription's buffer, with one sender and one receiver.
type handover[T any] struct {
	values chan T
	onFull Overflow
	err    error // the sender's until values is closed; nil again once delivered
}

func (h *handover[T]) put(ctx context.Context, v T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case h.values <- v:
		return true
	default:
	}
	switch h.onFull {
	case DropNewest:
		return true
	case Fail:
		h.err = fmt.Errorf("%w: the buffer of %d values is full; raise Buffer.Size", ErrOverflow, cap(h.values))
		return false
	case DropOldest:
		select {
		case <-h.values:
		default: // the subscriber has emptied it meanwhile
		}
	}
	select {
	case h.values <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

func (h *handover[T]) end(err error) {
	if h.err == nil {
		h.err = err
	} else if err != nil {
		h.err = errors.Join(h.err, err) // a panic as the source stopped
	}
	close(h.values)
}

func (h *handover[T]) deliver(ctx context.Context, next func(T) bool) (err error) {
	for {
		select {
		case v, open := <-h.values:
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case !open:
				err, h.err = h.err, nil
				return err
			case !next(v):
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
