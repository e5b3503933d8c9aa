// Package command holds what commands are made of: their options, the registry
// that keeps their state, and their errors, events and leases.
// Package hystrix is where commands are defined.
//
// From the outside in, the chain is: request cache, fallback, breaker, the user's
// operators, rate limit, timeout, bulkhead, hedge, retry, and the user's function.
//
// # Settings
//
// Each setting has a built-in default, which is overridden, from low to high, by the
// registry's defaults, a property under the key "default", an [Option] in code, and a property under the
// command's or pool's own key. [Registry.Set] and [Registry.Update] change them
// while the program runs, from the next call on.
package command
