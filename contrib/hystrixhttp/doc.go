// Package hystrixhttp protects calls that go through net/http.
//
// [NewTransport] wraps the client that a program already has, with one command for
// each host. A [Balancer] spreads a service's requests over its instances, each
// with a breaker of its own. [JSON] and [NDJSON] make a typed command of one
// endpoint. On the server's side, [Middleware] opens a request scope, and with
// [Shed] refuses the requests that the server has no room for.
//
// Transport errors, 429, and 5xx other than 501 and 505 count against a dependency's
// health. As for any command, the limit on calls at once follows the dependency. Two
// defaults differ, so that a busy client survives being wrapped: the idle timeout is
// a minute, and a pool that is given a queue and no size has 1,000 slots. Any option
// or property overrides them.
package hystrixhttp
