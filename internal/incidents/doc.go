// Package incidents measures how well a protection keeps a service useful while a dependency is in trouble.
//
// Every run is seeded and in virtual time. Arrivals are open loop: callers don't slow down because calls do. All the
// random numbers are drawn before the run, so every contender meets exactly the same calls.
package incidents
