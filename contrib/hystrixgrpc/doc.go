// Package hystrixgrpc protects gRPC clients and servers.
//
// [UnaryClientInterceptor] and [StreamClientInterceptor] make each RPC a call of a
// command, by default one for each method. A server's status reaches the caller
// unchanged. It counts as an answer if its code blames the caller, and else as a failure.
// A timeout, rejection or short circuit is a status too, in which errors.Is finds
// command.ErrTimeout, command.ErrRejected or breaker.ErrOpen.
//
// [UnaryServerInterceptor] and [StreamServerInterceptor] open a request scope for
// each RPC that a server handles. With [Shed] they refuse those that it has no room for.
package hystrixgrpc
