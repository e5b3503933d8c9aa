package call

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/limit"
	"github.com/rxhystrix/hystrix/internal/scope"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A Call is the record of one subscription to a [Link]. As a context it is the
// caller's; the function runs under [Call.Run].
//
// One goroutine, the caller's, settles the call. The function may be on another,
// and may outlive it.
type Call struct {
	context.Context
	// Frame is the typed struct in which a command keeps the call's input.
	Frame Frame

	link  *Link
	start clock.Instant
	watch atomic.Pointer[watch]

	mu        sync.Mutex
	deadline  clock.Instant
	end       clock.Instant // zero until the call is settled
	cause     error
	result    Value // of a single link
	*detail         // to change it, use detailLocked
	functions uint8 // that are running: more than one if it is hedged
	began     bool  // the function has started
	sending   bool  // the subscriber has a value, or the function waits on its caller, so the clock is stopped
	satisfied bool  // the subscriber has had enough
	timedOut  bool
	left      bool       // the caller's context ended first
	answered  bool       // the dependency did, though the outcome is no success
	monitored bool       // the link's monitor counts it as waiting
	plain     bool       // it had no detail when it was settled
	mark      limit.Mark // of its slot's ticket
	leased    bool       // the caller has the result, and its lease will give the outcome

	// These need no lock.
	related   bool // it has relations, which are set before the call starts
	slotTaken bool // by a hedge; only the function's goroutine looks
	// Inline says that the function returns when its context ends, so it needs no goroutine.
	Inline bool
	// Awaited says that the caller is no subscriber, so nobody waits for it to attach.
	Awaited bool
	// Unseen says that the call is over, and that nothing else ever had its record.
	Unseen   bool
	events   atomic.Uint32
	retained atomic.Int32 // goroutines that have yet to Drop the call, less one
}

// detail is what a plain call of a single value has no use for. It is allocated apart
// to keep the record small, since allocating that is a call's greatest cost.
type detail struct {
	relations
	waited             time.Duration // for its turn, from the start
	sent, fallbackSent int
	ownRetries         int // made by this record's link, and not by one that it encloses
	retries, hedges    int32
	retriedAt          scope.Moment  // when the latest of ownRetries began
	instances          int32         // that its attempts have called
	pauses             int32         // waits on the caller, in progress
	gap                time.Duration // the longest wait for a later value
	parked             bool          // its slot is, during those
	overdue            bool          // the caller left by its deadline
	keys               int32         // in a collapser's batch
	queued             bool          // for a slot, while the timeout ran
	monitoredFrom      clock.Instant // when its latest wait began, if after the start
	firstValue         clock.Instant
	resumed            clock.Instant // when the subscriber was done with the last value
	quietUntil         clock.Instant // no hedge starts before this
	shared             *Call         // the run that this call started and is following
	partials           []partial
	enclosed           *enclosed
	nested             *nestedTurns
}

// relations are the other parts of a call that is more than one record. Any may be nil.
type relations struct {
	hedged     *Call // the call that this is one attempt of
	enclosing  *Call // the link further out, beyond some other operator
	commandTop *Call // the command's own record, which is the one that is reported
	service    *Call // the attempt that this call of an instance serves
	holder     *Lease
}

var noDetail detail // never changed

func (c *Call) detailLocked() *detail {
	if c.detail == &noDetail {
		c.detail = new(detail)
	}
	return c.detail
}

// relate returns the relations, to be set before anything else has the record.
func (c *Call) relate() *relations {
	c.related = true
	return &c.detailLocked().relations
}

func (c *Call) relatives() *relations {
	if c.related {
		return &c.relations
	}
	return &noDetail.relations
}

// Init starts the call's clock.
func (c *Call) Init(ctx context.Context, link *Link) {
	c.Context, c.link, c.detail = ctx, link, &noDetail
	c.start, c.deadline = clock.Now(), clock.Never
	if link.command != nil && link.command.Instance {
		c.serve(recordIn(ctx))
	}
}

func (c *Call) serve(service *Call) {
	for c.relate().service = service; service != nil; service = service.attemptOf() {
		service = service.Root()
		service.mu.Lock()
		service.detailLocked().instances++
		service.mu.Unlock()
	}
}

// Start returns when the call began.
func (c *Call) Start() clock.Instant { return c.start }

// Brief reports whether the call ends with its one value, unlike a stream or a held call.
func (c *Call) Brief() bool { return c.link.single && !c.Held() }

// Waited tells the call that it has been waiting for its turn until now.
func (c *Call) Waited() {
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detailLocked().waited, c.queued = now.Sub(c.start), c.deadline != clock.Never
}

// readyLocked returns when the call last stopped waiting for its turn.
func (c *Call) readyLocked() clock.Instant { return c.start + clock.Instant(c.waited) }

// Attached is stream.Attached for the call.
func (c *Call) Attached() {
	if !c.Awaited {
		stream.Attached(c.Context)
	}
}

// Note records an event.
func (c *Call) Note(e event.Event) { c.events.Or(uint32(event.SetOf(e))) }

// NoteBatch records that the call is a collapser's batch of so many keys.
func (c *Call) NoteBatch(keys int) {
	c.Note(event.Collapsed)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detailLocked().keys = int32(keys)
}

// Events returns what has been noted so far.
func (c *Call) Events() event.Set { return event.Set(c.events.Load()) }
