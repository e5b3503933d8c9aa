package hystrixgrpc

import (
	"context"
	"log/slog"

	"google.golang.org/grpc"

	"github.com/rxhystrix/hystrix/command/request"
)

// A ServerOption adjusts [UnaryServerInterceptor] or [StreamServerInterceptor].
type ServerOption struct{ logger *slog.Logger }

// LogTo writes a line at level Info for each RPC that ran a command, with its method
// and its request log. Messages and metadata are left out. The default is no line.
func LogTo(logger *slog.Logger) ServerOption {
	if logger == nil {
		panic("hystrixgrpc: LogTo needs a logger, got <nil>")
	}
	return ServerOption{logger}
}

// UnaryServerInterceptor opens a request scope for each unary RPC, so that the
// commands which run under its context share a cache, batches and a log.
func UnaryServerInterceptor(options ...ServerOption) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		ctx = request.NewScope(ctx)
		defer logCommands(ctx, options, info.FullMethod)
		return handler(ctx, req)
	}
}

// StreamServerInterceptor is [UnaryServerInterceptor] for streams. One scope lasts
// for the whole stream, and so does what it caches.
func StreamServerInterceptor(options ...ServerOption) grpc.StreamServerInterceptor {
	return func(server any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		ctx := request.NewScope(ss.Context())
		defer logCommands(ctx, options, info.FullMethod)
		return handler(server, scopedStream{ss, ctx})
	}
}

type scopedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s scopedStream) Context() context.Context { return s.ctx }

func logCommands(ctx context.Context, options []ServerOption, method string) {
	var logger *slog.Logger
	for _, option := range options {
		logger = option.logger
	}
	if logger == nil || !logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	if log := request.LogOf(ctx); len(log.Calls) > 0 {
		logger.InfoContext(ctx, "hystrix: request", "method", method, "commands", log)
	}
}
