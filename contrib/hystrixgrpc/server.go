package hystrixgrpc

import (
	"context"
	"log/slog"
	"slices"

	"google.golang.org/grpc"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

// A ServerOption adjusts [UnaryServerInterceptor] or [StreamServerInterceptor]. One list
// can serve both. Functions get a method as gRPC writes it: "/package.Service/Method".
type ServerOption struct{ apply func(*server) }

type server struct {
	logger   *slog.Logger
	door     *door // nil unless it sheds
	exempt   []func(ctx context.Context, method string) bool
	priority func(ctx context.Context, method string) command.Priority
}

// LogTo writes a line at level Info for each RPC that ran a command, with its method
// and its request log. Messages and metadata are left out. The default is no line.
func LogTo(logger *slog.Logger) ServerOption {
	if logger == nil {
		panic("hystrixgrpc: LogTo needs a logger, got <nil>")
	}
	return ServerOption{func(s *server) { s.logger = logger }}
}

// UnaryServerInterceptor opens a request scope for each unary RPC, so that the
// commands which run under its context share a cache, batches and a log. With [Shed]
// it also protects the handlers from overload.
func UnaryServerInterceptor(options ...ServerOption) grpc.UnaryServerInterceptor {
	s := newServer(options)
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
		ctx = s.newContext(ctx, info.FullMethod)
		defer s.logCommands(ctx, info.FullMethod)
		if !s.guards(ctx, info.FullMethod) {
			return handler(ctx, req)
		}
		err = s.door.serve(ctx, false, func() (err error) {
			reply, err = handler(ctx, req)
			return err
		})
		return reply, err
	}
}

// StreamServerInterceptor is [UnaryServerInterceptor] for streams. One scope lasts for the
// whole stream, and so does what it caches. For fresh results on a long stream, call
// request.NewScope for each message.
func StreamServerInterceptor(options ...ServerOption) grpc.StreamServerInterceptor {
	s := newServer(options)
	return func(service any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		ctx := s.newContext(ss.Context(), info.FullMethod)
		defer s.logCommands(ctx, info.FullMethod)
		run := func() error { return handler(service, scopedStream{ss, ctx}) }
		if !s.guards(ctx, info.FullMethod) {
			return run()
		}
		return s.door.serve(ctx, true, run)
	}
}

type scopedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s scopedStream) Context() context.Context { return s.ctx }

func newServer(options []ServerOption) *server {
	s := &server{exempt: []func(context.Context, string) bool{isHealthCheck}}
	for _, option := range options {
		if option.apply != nil {
			option.apply(s)
		}
	}
	return s
}

func (s *server) newContext(ctx context.Context, method string) context.Context {
	if s.priority != nil {
		ctx = command.WithPriority(ctx, s.priority(ctx, method))
	}
	return request.NewScope(ctx)
}

// guards reports whether the RPC must pass the door.
func (s *server) guards(ctx context.Context, method string) bool {
	return s.door != nil && !slices.ContainsFunc(s.exempt, func(exempt func(context.Context, string) bool) bool { return exempt(ctx, method) })
}

func (s *server) logCommands(ctx context.Context, method string) {
	if s.logger == nil || !s.logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	if log := request.LogOf(ctx); len(log.Calls) > 0 {
		s.logger.InfoContext(ctx, "hystrix: request", "method", method, "commands", log)
	}
}
