package call

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
)

// ErrDropped is the cause with which a lease ends when it is garbage collected.
var ErrDropped = errors.New("hystrix: the lease was dropped without Release")

// A Lease is the part of a held call that goes on after its chain has returned: the
// function's context, its slot, and the wait for its outcome. It has no goroutine.
type Lease struct {
	call      *Call
	limits    *Limits       // nil if timeouts are off
	idleSet   bool          // by an option or a property
	deadline  clock.Instant // the caller's
	handle    weak.Pointer[Handle]
	then      []func(error) // what the stages do once there is an outcome
	recorded  sync.WaitGroup
	following atomic.Bool

	mu sync.Mutex
	appointment
	contexts   []*heldContext
	slots      []Bulkhead
	unfollow   func() bool
	waits      int           // on the dependency, in progress
	since      clock.Instant // their last sign of progress
	delivered  bool          // there has been such a sign
	first, gap time.Duration // the longest wait before it, and since
	unanswered bool          // see ExpectAnswer
	timedOut   bool
	opened     clock.Instant // zero until the caller has the lease
	forfeited  bool          // the call went wrong before that
	settled    bool
	ended      bool
	err        error // why it ended, unless by Release

	// Room for the usual call, to save allocations.
	thenRoom    [2]func(error)
	contextRoom [1]*heldContext
	slotRoom    [1]Bulkhead
	detailRoom  detail
}

// A Handle is the caller's hold on a lease. Nothing else refers to it, so it is
// collected when the caller drops it. The zero Handle holds nothing.
type Handle struct{ lease *Lease }

// LeaseOf returns h's lease, or nil.
func LeaseOf(h *Handle) *Lease {
	if h == nil {
		return nil
	}
	return h.lease
}

// Hold makes c a held call. It comes straight after [Call.Init].
func (c *Call) Hold(limits *Limits, idleSet bool) *Lease {
	l := &Lease{call: c, limits: limits, idleSet: idleSet, deadline: clock.Never}
	l.owner, l.then, l.contexts, l.slots = l, l.thenRoom[:0], l.contextRoom[:0], l.slotRoom[:0]
	l.detailRoom, c.detail = *c.detail, &l.detailRoom
	c.relate().holder = l
	return l
}

func (c *Call) lease() *Lease { return c.relatives().holder }

func (c *Call) ownsLease() bool { return c.related && c.holder != nil && c.holder.call == c }

// Held reports whether the call was made by Hold.
func (c *Call) Held() bool { return c.lease() != nil }

// Leased reports whether the call has given its result, and has yet to get its outcome.
func (c *Call) Leased() bool { return c.leased }

// AfterLease postpones what a stage does with a call that is [Call.Leased]. f is given
// what [Call.Settle] would have returned.
func (c *Call) AfterLease(f func(error)) { c.holder.then = append(c.holder.then, f) }

// keepSlot takes over one slot of each bulkhead, once the function has succeeded.
func (l *Lease) keepSlot(slot Bulkhead) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	keep := !l.settled && !l.forfeited && !slices.Contains(l.slots, slot) && slices.ContainsFunc(l.contexts, succeeded)
	if keep {
		l.slots = append(l.slots, slot)
		slot.Park(1)
	}
	return keep
}

func succeeded(h *heldContext) bool { return !h.partial }

func (l *Lease) releaseSlots() {
	l.mu.Lock()
	slots := l.slots
	l.slots = nil
	l.mu.Unlock()
	for _, slot := range slots {
		slot.Park(-1)
		slot.Release()
	}
}

// forfeit gives up what a call has kept that then went wrong, before its fallback runs.
func (l *Lease) forfeit() {
	l.mu.Lock()
	l.forfeited = true
	l.mu.Unlock()
	l.endContexts(released, succeeded)
	l.releaseSlots()
}

// Open is called when the chain has returned. It returns the caller's handle, or nil
// if the call has left nothing to release.
func (l *Lease) Open() *Handle {
	c, now := l.call, clock.Now()
	if d, ok := c.Deadline(); ok {
		l.deadline = clock.At(d)
	}
	l.mu.Lock()
	if l.settled = !c.leased; l.settled && len(l.contexts) == 0 {
		l.ended = true
		rest := aftermath{unfollow: l.unfollow}
		l.mu.Unlock()
		rest.run()
		return nil
	}
	if !l.settled {
		l.recorded.Add(1)
	}
	h := &Handle{l}
	l.handle, l.opened = weak.Make(h), now
	l.armLocked(now)
	l.mu.Unlock()

	if l.followCaller(); c.Err() != nil {
		l.Release(nil)
	}
	return h
}

// followCaller makes sure, once, that the end of the caller's context is heard.
func (l *Lease) followCaller() {
	if l.call.Done() == nil || l.following.Swap(true) {
		return
	}
	unfollow := context.AfterFunc(l.call.Context, l.callerLeft)
	l.mu.Lock()
	l.unfollow = unfollow
	ended := l.ended
	l.mu.Unlock()
	if ended {
		unfollow()
	}
}

func (l *Lease) callerLeft() {
	l.mu.Lock()
	open := l.opened != 0
	l.mu.Unlock()
	if open {
		l.Release(nil)
		return
	}
	if w := l.call.watch.Load(); w != nil {
		w.follow()
	}
	left := l.call.leaving(true)
	l.mu.Lock()
	contexts := slices.Clone(l.contexts)
	l.mu.Unlock()
	for _, h := range contexts {
		h.end(left)
	}
}

// Release ends the lease. It returns once the call's outcome is recorded.
func (l *Lease) Release(err error) { l.end(err, nil) }

// Settle gives the call its outcome and returns its slot, but lets the context live on.
func (l *Lease) Settle(err error) {
	l.mu.Lock()
	first := !l.settled
	l.settled = true
	l.mu.Unlock()
	if first {
		now := clock.Now()
		l.record(now, l.call.departure(now, err != nil), err, nil)
	}
	l.recorded.Wait()
}

// end is given the holder's error, or else the lease's own reason: its idle timeout or ErrDropped.
func (l *Lease) end(err, reason error) {
	defer l.recorded.Wait()
	if l.hasEnded() {
		return // and the caller's context, which may be recycled, is left alone
	}
	c, now := l.call, clock.Now()
	var gone departure
	if reason == nil {
		gone = c.departure(now, err != nil)
	}
	how := l.endingFor(gone, reason)

	l.mu.Lock()
	if l.ended {
		l.mu.Unlock()
		return
	}
	first, unfollow := !l.settled, l.unfollow
	l.settled, l.ended, l.timedOut = true, true, reason != nil && reason != ErrDropped //nolint:errorlint // never wrapped
	if gone.err != nil || reason != nil {
		l.err = how.cause
	}
	c.link.alarm.cancel(&l.appointment)
	c.link.monitor.leaseWaits(l.waits, 0)
	l.mu.Unlock()

	if unfollow != nil {
		unfollow()
	}
	l.endContexts(how, func(*heldContext) bool { return true })
	if first {
		l.record(now, gone, err, reason)
	}
}

func (l *Lease) hasEnded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended
}

func (l *Lease) endingFor(gone departure, reason error) ending {
	switch c := l.call; {
	case gone.err != nil:
		return c.leaving(c.Err() != nil)
	case reason == nil:
		return released
	case reason == ErrDropped: //nolint:errorlint // never wrapped
		return ending{context.Canceled, reason}
	default:
		timeout := fault.Failure{Command: c.Name(), Events: event.SetOf(event.Timeout), Cause: reason}
		return ending{context.DeadlineExceeded, c.link.command.NewError(timeout)}
	}
}

func (l *Lease) record(now clock.Instant, gone departure, err, reason error) {
	defer l.recorded.Done()
	l.releaseSlots()
	c, e, left, answered := l.call, event.Success, false, false
	switch {
	case reason == ErrDropped: //nolint:errorlint // never wrapped
		e, err, left = event.Cancelled, reason, true
	case reason != nil:
		e, err = event.Timeout, reason
	case gone.err != nil:
		e, err = gone.verdict(true)
		left = e != event.Success
	case err != nil:
		e, answered = c.classify(err)
	}
	c.mu.Lock()
	c.end, c.cause, c.left, c.leased = now, err, left, false
	c.answered, c.detailLocked().overdue = answered, gone.overdue
	c.Note(e)
	c.mu.Unlock()
	if left && gone.err != nil {
		err = gone.err
	}
	for _, f := range l.then {
		f(err)
	}
}

// Err returns why the lease has ended, unless that was by Release.
func (l *Lease) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// IdleTimeoutIsSet reports whether an option or a property chose the idle timeout.
func (l *Lease) IdleTimeoutIsSet() bool { return l.idleSet }

func (l *Lease) idle() time.Duration {
	if l.limits == nil {
		return Forever
	}
	return l.limits.idle
}
