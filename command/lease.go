package command

import (
	"runtime"

	"github.com/rxhystrix/hystrix/internal/call"
)

// A Lease keeps a call going for a result that outlives its function, such as rows, a
// transaction or a response's body. A command's Hold gives one. Until the lease ends, the
// function's context lasts and the call keeps its slot. It is safe for concurrent use, and
// a nil Lease does nothing.
//
// It ends by [Lease.Release], or as a timeout at the idle timeout. It ends as cancelled
// with the caller's context, or within five seconds of its garbage collection. So keep it
// for as long as the result is in use; the result may refer to it, but if the call's input
// or context does, it is never collected.
type Lease call.Handle

// ErrLeaseDropped is the cause with which a function's context ends when its lease
// is garbage collected. The call's outcome is cancelled.
var ErrLeaseDropped = call.ErrDropped

func (l *Lease) with(f func(*call.Lease)) {
	if lease := call.LeaseOf((*call.Handle)(l)); lease != nil {
		f(lease)
	}
	runtime.KeepAlive(l)
}

// Release ends the function's context and returns the slot. The call's outcome is as
// if its function had returned err, but nothing is retried and no fallback runs. It
// returns once that outcome is recorded and hooks have heard, so it is not for the
// call's own hook. If the lease has ended already, err is ignored.
func (l *Lease) Release(err error) { l.with(func(l *call.Lease) { l.Release(err) }) }

// Settle gives the call its outcome and returns its slot, as Release does, but the
// function's context lasts until Release. It is for a result that needs its context,
// and no more of the dependency's work.
func (l *Lease) Settle(err error) { l.with(func(l *call.Lease) { l.Settle(err) }) }

// BeginWait says that the holder is about to wait on the dependency, until
// [Lease.EndWait]. Waits may overlap. While there is one, [IdleTimeout] runs: when it
// expires the call has timed out, and the function's context ends.
func (l *Lease) BeginWait() { l.with(func(l *call.Lease) { l.Wait(+1) }) }

// EndWait ends a wait. The idle timeout of any other starts anew.
func (l *Lease) EndWait() { l.with(func(l *call.Lease) { l.Wait(-1) }) }

// Progress says that the dependency has delivered something. That starts the idle timeout
// anew, and from then on a caller who leaves counts as answered.
func (l *Lease) Progress() { l.with(func(l *call.Lease) { l.Progress() }) }

// ExpectAnswer says that the result shows nothing of the dependency's health, as a stream
// that is only open on this side doesn't. The first [Lease.Progress] then does.
func (l *Lease) ExpectAnswer() { l.with((*call.Lease).ExpectAnswer) }

// Err returns what ended the lease before Release could, or nil: an [*Error] for the
// idle timeout, or else the cause with which the caller's context ended.
func (l *Lease) Err() (err error) {
	l.with(func(l *call.Lease) { err = l.Err() })
	return err
}

// IdleTimeoutIsSet reports whether an option or a property chose the idle timeout. If
// not, an adapter may spare waits that are often long and healthy, as for events.
func (l *Lease) IdleTimeoutIsSet() (set bool) {
	l.with(func(l *call.Lease) { set = l.IdleTimeoutIsSet() })
	return set
}
