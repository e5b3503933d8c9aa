// Package hystrixhttp protects calls that go through net/http.
//
// [NewTransport] wraps the client that a program already has, with one command for
// each host. A [Balancer] spreads a service's requests over its instances, each
// with a breaker of its own. [JSON] and [NDJSON] make a typed command of one
// endpoint. On the server's side, [Middleware] opens a request scope.
//
// Transport errors, 429, and 5xx other than 501 and 505 count against a dependency's
// health. The defaults differ from a command's in two ways, so that a busy client
// survives being wrapped: 1,000 calls may run at once, and the idle timeout is a
// minute. Any option or property overrides them.
package hystrixhttp
