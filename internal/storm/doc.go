// Package storm is only a test: many callers use every mode, isolation and policy
// at once, with leases, keys, priorities and operators of their own, while limits turn
// from fixed to adaptive and back, and everything that can go wrong does. For a long one:
//
//	go test ./internal/storm -v -timeout 1h -calls 10000000 -seed 7
//
// The seed fixes what each caller asks for, though not how the goroutines interleave.
// It runs in virtual time, where many things happen at the very same instant.
// With -realtime, timers also fire in the middle of other work.
package storm
