// Package observable is a typed reactive stream, with its sources and operators.
//
// A subscription is a function call. The source calls next for each value and
// then returns: nil is onCompleted, an error is onError. When next returns false,
// or the context ends, the subscriber has left. So a slow subscriber slows its
// source, and a source cleans up by defer.
//
// Streams are cold: nothing runs before a subscription, and each subscription
// runs the source anew. Package subject has the hot ones.
//
// Operators that keep the type of the values are methods, and those that change
// it are functions. [Observable.Run], [Observable.Values], [Observable.ToSlice]
// and [Observable.Single] subscribe and block. [Observable.Subscribe] and
// [Observable.ToFuture] subscribe on a new goroutine.
//
// A panic in a source or in an operator's function ends the stream with a
// [*PanicError]. All time comes from package time, so pipelines can be tested
// under testing/synctest.
//
// # What holds for every operator
//
// Unless its own comment says otherwise:
//
//   - The first error ends the stream and cancels its other inputs. Values that the
//     operator is still holding are not sent.
//   - Inputs that run at once have a goroutine each, so their events at the same instant
//     come in no fixed order. The subscriber is always called on one goroutine.
//   - A subscriber that leaves, also by the end of its context, is no error. It starts no
//     retry or recovery, and of the callbacks for side effects only [Observable.Finally]
//     runs.
//   - An invalid argument, such as a negative count or a nil function, panics when the
//     pipeline is built.
//
// # Attaching
//
// Subscribe returns once the stream is attached to its sources. An operator such as [Merge]
// or [FlatMap] attaches its inputs in order, but doesn't wait for [Defer]'s factory,
// [Using]'s acquire or the function of a stream command: those run at once. Subscribe does
// wait for them, unless the input starts later.
package observable
