// Package hystrix keeps a slow or dead dependency from taking a service down with it.
//
// Wrap each call to a dependency in a [Command], or in an [ObservableCommand] if it
// gives many values. A command bounds how long the call may take and how many may
// run at once, stops calling a dependency that keeps failing, and answers from a
// fallback meanwhile. For closures, define a [Circuit] and call [Do].
//
// A command is defined once and called from any number of goroutines, in four ways:
//
//   - ToObservable is a cold stream, which makes one call for each subscriber.
//   - Observe starts the call now, and replays it to every subscriber.
//   - Queue starts the call now, and returns a future.
//   - Execute makes the call and waits for it.
//
// Package command has the options, the registry and the errors. Package observable
// has the operators that compose commands into pipelines.
package hystrix
