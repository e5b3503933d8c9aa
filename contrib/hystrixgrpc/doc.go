// Package hystrixgrpc protects gRPC clients and servers.
//
// [UnaryClientInterceptor] and [StreamClientInterceptor] make each RPC a call of a command,
// by default one for each method. Connections that share a registry share those commands,
// so use [Name] to tell apart two deployments of one service. Interceptors that come
// earlier in the chain see each call once, and later ones see each attempt.
//
// [UnaryServerInterceptor] and [StreamServerInterceptor] open a request scope for each RPC
// that a server handles. With [Shed] they refuse those that it has no room for.
//
// # Errors
//
// A server's status reaches the caller unchanged. It counts as an answer if its code blames
// the caller, and else as a failure.
//
// Errors that arise in the client reach the caller unchanged too, and leave health alone.
// Invalid metadata, a request that is too large or can't be encoded, and an answer's code
// from a later interceptor are bad requests. A per-RPC token source that fails, or any
// other refusal to send while the connection is ready, is a rejection, so the fallback
// runs.
//
// The command's own errors are statuses that wrap a *command.Error, and work with
// status.Code and status.FromError:
//
//   - The timeout or the idle timeout is DeadlineExceeded, and matches command.ErrTimeout.
//   - A full pool or a rate limit is ResourceExhausted, and matches command.ErrRejected.
//   - An open circuit is Unavailable, and matches breaker.ErrOpen.
//   - A panic in a later interceptor or a codec, during an attempt, is Internal.
//
// The caller's own cancellation or deadline gives a plain Canceled or DeadlineExceeded, and
// the outcome cancelled.
//
// # Token sources
//
// If a call or a stream can't be sent for over 100 ms though the connection is ready, as
// with a slow token source, the default timeout stops for up to a minute, and then starts
// anew. It also starts once a token source or a later interceptor reads the context's
// deadline. A timeout that an option or a property sets never stops.
package hystrixgrpc
