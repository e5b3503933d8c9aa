// Package limit counts the slots of a pool or a semaphore, and finds how many there should be.
//
// A [Gate] gives out slots and keeps the calls that wait for one. If its size isn't fixed
// it times a sample of its calls, a round at a time, and a controller sets the limit from
// each round. All of it runs on the goroutines of the calls themselves.
package limit
