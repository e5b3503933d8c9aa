// Package scheduler decides where work runs, and how much of it at once.
//
// A [Pool], [Semaphore], [RateLimiter] or [Budget] holds state that many streams
// share. The operators apply them to any observable: [Bulkhead] and [Limit] cap
// concurrency, [RateLimit] caps the rate, and [Retry] and [Hedge] make further
// attempts. Commands are built from the same operators.
//
// [SubscribeOn] and [ObserveOn] run the two ends of any stream in a pool, which may
// be a command's. [Backpressure] chooses what a source does when its subscriber
// falls behind: wait, drop values or fail.
//
// None of these keeps a goroutine or a timer while it is idle, so there is
// nothing to close.
//
// Order matters when they are composed. A Timeout, [Limit] or [RateLimit] inside [Retry] or
// [Hedge] applies to each attempt, and one outside to all of them together. A policy with
// no [Budget] gets a new one, so if you build a stream for each call, give them all the
// same.
package scheduler
