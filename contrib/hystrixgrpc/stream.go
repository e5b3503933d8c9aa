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

// StreamClientInterceptor is [UnaryClientInterceptor] for streams. A stream holds its
// slot until it ends, is cancelled or is garbage collected, and counts once, by its status.
//
// The timeout bounds the opening of the stream, and is no deadline for the server. The
// default one also leaves out a wait for room on the connection.
// The idle timeout bounds each time that the caller then waits on the server. Unless
// an option or property sets it, it spares a method whose name starts with Watch,
// Subscribe or Listen, and a wait for replies before CloseSend.
//
// A stream has no fallback and no hedge, and is retried only if it failed to open.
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
