package hystrixgrpc

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"weak"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
)

// A flow is an attempt to open a stream, and then the stream.
type flow struct {
	grpc.ClientStream
	*streamCall
	run      context.Context // the function's, which ends with the call
	closed   context.Context // ends if the program closes its connection
	cancel   context.CancelFunc
	recorder recorder

	ended, filled, finished sync.Once
	err                     error // how the stream ended; set by end
}

// end says how the stream ended. The first to say so stands.
func (f *flow) end(err error) { f.ended.Do(func() { f.err = err }) }

// followCall ends the stream with its call. One that was dropped may still be uploading.
func (f *flow) followCall() {
	cause := context.Cause(f.run)
	if errors.Is(cause, command.ErrLeaseDropped) {
		f.end(withCode(codes.Canceled, cause))
		return
	}
	if gone := f.ctx.Err(); gone != nil { // the stream hears of that from its own context
		f.end(status.FromContextError(gone).Err())
		return
	}
	_, err := explain(cause)
	f.end(err)
	f.cancel()
}

// tellFinished calls the caller's OnFinish callbacks, once. It may be on no goroutine of the caller's.
func (f *flow) tellFinished() {
	f.finished.Do(func() {
		defer func() {
			if v := recover(); v != nil {
				slog.ErrorContext(f.ctx, "hystrixgrpc: an OnFinish callback panicked", "panic", v, "stack", string(debug.Stack()))
			}
		}()
		if isFailure(f.err) {
			_ = f.out.finish(f.err)
		} else {
			_ = f.out.finish(nil)
		}
	})
}

// handOver returns the stream for the caller.
func (f *flow) handOver(lease *command.Lease) grpc.ClientStream {
	held := weak.Make(lease) // gRPC keeps the flow, which must not keep the lease
	context.AfterFunc(f.run, func() {
		f.followCall()
		held.Value().Release(nil) // it has ended, so this only waits for its outcome
		f.tellFinished()
	})
	context.AfterFunc(f.closed, func() {
		err := context.Cause(f.closed)
		f.end(err)
		held.Value().Release(f.verdictOn(err))
	})
	lease.ExpectAnswer()
	return &clientStream{flow: f, lease: lease, sentAll: !f.desc.ClientStreams}
}

// A clientStream is the caller's hold on a flow. Nothing else points to it. It tells
// the lease when the caller waits on the server, which only its use of the stream shows.
type clientStream struct {
	*flow
	lease *command.Lease

	mu                 sync.Mutex
	sending, receiving int  // calls in progress
	sentAll            bool // the caller has no more to send
	waiting            bool
}

// change edits what the caller is doing.
func (s *clientStream) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	was := s.waiting
	if s.waiting = s.stalledLocked(); s.waiting {
		s.lease.BeginWait()
	}
	if was {
		s.lease.EndWait()
	}
}

// stalledLocked gives a healthy stream the benefit of the doubt, unless the user has
// chosen the idle timeout. A server may have nothing to say until it has heard more,
// and may stop reading because its replies aren't being read.
func (s *clientStream) stalledLocked() bool {
	switch {
	case s.lease.IdleTimeoutIsSet():
		return s.sending > 0 || s.receiving > 0
	case isWatch(s.method):
		return false
	case s.sending > 0:
		return s.receiving > 0 || !s.desc.ServerStreams
	}
	return s.receiving > 0 && s.sentAll
}

// during counts a call in progress, until the function that it returns is called.
func (s *clientStream) during(calls *int) (done func()) {
	s.change(func() { *calls++ })
	return func() { s.change(func() { *calls-- }) }
}

// finish is given the error with which the caller finds the stream over, and what that
// is to the command. It returns the error to show, once the call's outcome is recorded.
func (s *clientStream) finish(err, verdict error) error {
	s.end(err)
	s.lease.Release(verdict)
	s.cancel()
	s.tellFinished()
	if errors.Is(s.err, command.ErrTimeout) && isFailure(err) {
		return s.err
	}
	s.filled.Do(func() { s.out.fill(s.recorder.receipt()) })
	return err
}

func (f *flow) verdictOn(err error) error {
	if !isFailure(err) {
		return nil
	}
	return f.judge(err, f.recorder.receipt())
}

func (s *clientStream) Header() (metadata.MD, error) {
	defer s.during(&s.receiving)()
	header, err := s.ClientStream.Header()
	if isFailure(err) {
		err = s.finish(err, s.verdictOn(err))
	}
	return header, err
}

func (s *clientStream) SendMsg(m any) error {
	defer s.during(&s.sending)()
	switch err := s.ClientStream.SendMsg(m); {
	case !isFailure(err):
		return err
	case status.Code(err) == codes.Internal: // it can't be encoded, or follows CloseSend
		return s.finish(err, command.BadRequest(err))
	default:
		return s.finish(err, s.verdictOn(err))
	}
}

func (s *clientStream) CloseSend() error {
	s.change(func() { s.sentAll = true })
	return s.ClientStream.CloseSend()
}

func (s *clientStream) RecvMsg(m any) error {
	defer s.during(&s.receiving)()
	err := s.ClientStream.RecvMsg(m)
	if err == nil {
		s.lease.Progress()
	}
	if err != nil || !s.desc.ServerStreams {
		err = s.finish(err, s.verdictOn(err))
	}
	return err
}
