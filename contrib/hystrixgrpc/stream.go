package hystrixgrpc

import (
	"context"
	"io"
	"path"
	"strings"

	"google.golang.org/grpc"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// StreamClientInterceptor is [UnaryClientInterceptor] for streams. A stream has no fallback
// and no hedge, and is retried only if it failed to open.
//
// A stream counts once, by its final status, and its latency runs to its end. One that is
// left after a message counts as answered, unless a deadline ended a pause far longer than
// normal. One that is a circuit's probe closes the circuit by delivering, or by staying
// open in a wait that the idle timeout skips.
//
// # Timeouts
//
// The timeout bounds the opening of the stream, and the server is told the caller's
// deadline alone. The default one leaves out a wait for a token source, or for room under
// the server's limit on streams.
//
// From then on the idle timeout bounds each wait on the server. Time between the caller's
// calls doesn't count, and a message in either direction starts the wait anew. When it
// expires the stream is cancelled: Send returns io.EOF, and Recv gives the error. Many
// healthy streams are quiet, so unless an option or a property sets it, it skips:
//
//   - Recv and Header while there may be more to send, since the server may be waiting for
//     that;
//   - Send on a bidirectional stream, unless Recv waits too, since unread replies may be
//     the cause;
//   - every wait of a method whose name starts with Watch, Subscribe or Listen.
//
// # The slot
//
// A stream keeps its slot until Recv gives its end or its only reply, its context ends, or
// the connection is closed. If it is dropped before that, its slot comes back within five
// seconds of its garbage collection, and the call is cancelled. The stream isn't, since it
// may still be uploading, so it leaks in gRPC as it would unprotected.
func StreamClientInterceptor(reg *command.Registry, options ...Option) grpc.StreamClientInterceptor {
	c := configure(reg, options)
	attempt := func(ctx context.Context, s *streamCall) (*flow, error) { return s.attempt(ctx) }
	methods := hystrix.NewCommand(reg, OtherMethods, attempt, c.commandOptions()...).
		WithKey((*streamCall).commandName, c.keyOptions...).
		WithRepeatable(func(*streamCall) bool { return false })
	return func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, streamer grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		s := &streamCall{c.newRPC(ctx, cc, method, options), desc, streamer}
		f, lease, err := methods.Hold(ctx, s)
		if err != nil {
			_, err = explain(err)
			return nil, s.out.finish(err)
		}
		return f.handOver(lease), nil
	}
}

// A streamCall is one stream's call of its command. The call holds the open stream until it ends.
type streamCall struct {
	*rpc
	desc     *grpc.StreamDesc
	streamer grpc.Streamer
}

// attempt is the command's function.
func (s *streamCall) attempt(run context.Context) (_ *flow, err error) {
	defer s.awaitSending(run)()
	// The stream's context isn't made from run, so that a stream which is dropped can finish its upload.
	ctx, cancel := context.WithCancel(s.ctx)
	ctx = withValues{ctx, run}
	closed, noteClosed := context.WithCancelCause(context.Background())
	f := &flow{streamCall: s, run: run, closed: closed, cancel: cancel}
	context.AfterFunc(run, f.followCall)

	closing := grpc.OnFinish(func(err error) {
		if isClosed(err) {
			noteClosed(err)
		}
	})
	f.ClientStream, err = s.streamer(s.countAttempt(ctx), s.desc, s.cc, s.method, append(f.recorder.options(s.options), closing)...)
	if err != nil {
		return nil, s.judge(err, f.recorder.receipt())
	}
	return f, nil
}

// withValues is a context that has the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any {
	// Package context asks for the context that ends this one, to link and unlink its children.
	if v := c.Context.Value(key); v == any(c.Context) {
		return v
	}
	return c.values.Value(key)
}

// isWatch reports whether a method's name says that it waits for events.
func isWatch(method string) bool {
	name := path.Base(method)
	return strings.HasPrefix(name, "Watch") || strings.HasPrefix(name, "Subscribe") || strings.HasPrefix(name, "Listen")
}

// isFailure reports whether a stream's error is more than its end.
func isFailure(err error) bool { return err != nil && err != io.EOF } //nolint:errorlint // gRPC never wraps it
