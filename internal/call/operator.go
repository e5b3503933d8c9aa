package call

import (
	"context"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// A Stage is a protection's place in the chain.
type Stage uint8

// The stages, from the outside in.
const (
	Cache Stage = iota
	Fallback
	Breaker
	RateLimit
	Timeout
	Isolation
	Hedge
	Retry
	Faults
	function
)

// A body is what a link's outermost stage does with a call. inner is the rest of the link.
type body = func(c *Call, inner *Link, next func(Value) bool) error

// A Protection is the body of an operator, and what the rest of its link must know of it.
type Protection struct {
	Stage Stage
	Run   body

	Limits   *Limits     // of a timeout
	Bulkhead Bulkhead    // of an isolation, where hedges get their slots
	Monitor  *Monitor    // of a breaker
	Discard  func(Value) // is given the values that nobody will get
}

// A Link is a function, or any stream, inside the protections that share its record.
type Link struct {
	outermost Stage
	run       body
	inner     *Link
	single    bool // its function has one result
	encloses  bool // its function is any stream, which may have protections of its own
	handsOver bool // its function is a user's operators, which are handed the rest of the chain
	limits    *Limits
	bulkhead  Bulkhead
	monitor   *Monitor
	discard   func(Value)

	command *Command // nil outside a command
	owner   *Call    // the command's call, if the link was handed to a user's operator
	alarm   *Alarm
}

// Operator applies p to src.
func Operator[O stream.Carrier[T], T any](src O, p Protection) O {
	return Stream[O](protect(LinkOf(src), p))
}

// LinkOf returns the link that src is, or else a new one with src as its function.
func LinkOf[O stream.Carrier[T], T any](src O) *Link {
	if link, ok := stream.LinkOf(src).(*Link); ok {
		return link
	}
	return enclose(Box(stream.Raw(src)))
}

// Stream returns link as an observable.
func Stream[O stream.Carrier[T], T any](link *Link) O {
	return O(stream.Linked(Unbox[T](link.subscribe), link))
}

func protect(inner *Link, p Protection) *Link {
	if inner.outermost <= p.Stage { // out of the chain's order, so they can't share a record
		inner = inner.apart()
	}
	link := *inner
	link.outermost, link.run, link.inner = p.Stage, p.Run, inner
	if p.Limits != nil {
		link.limits = p.Limits
	}
	if p.Bulkhead != nil {
		link.bulkhead = p.Bulkhead
	}
	if p.Monitor != nil {
		link.monitor = p.Monitor
	}
	if p.Discard != nil {
		link.discard = p.Discard
	}
	return &link
}

// apart returns a link whose function is l, with a record of its own.
func (l *Link) apart() *Link {
	outer := enclose(l.subscribe)
	outer.single = l.single && l.owner == nil
	return outer
}

func enclose(src stream.Func[Value]) *Link {
	return &Link{outermost: function, encloses: true, run: func(c *Call, _ *Link, next func(Value) bool) error {
		// In a command, only the command's own function counts as the dependency's work.
		if c.link.command != nil {
			return c.runStream(src, next)
		}
		if open, _ := c.begin(); !open {
			return errOver
		}
		defer c.exit()
		return c.runStream(src, next)
	}}
}

// Through returns a link that, for each call, hands inner to operators and runs what
// they make of it. inner finds the call whatever context they subscribe with.
func Through(inner *Link, operators func(frame any, inner *Link) *Link) *Link {
	return &Link{outermost: function, encloses: true, handsOver: true, run: func(c *Call, _ *Link, next func(Value) bool) error {
		return c.runStream(func(ctx context.Context, next func(Value) bool) error {
			owned := *inner
			owned.owner = c
			owned.outermost = Cache // so that no operator shares its record: a single link has no next to send to
			return operators(c.Frame, &owned).subscribe(ctx, next)
		}, next)
	}}
}

// In returns l as the whole chain of a command, whose calls [Call.Init] starts.
func (l Link) In(command *Command) *Link {
	l.command, l.alarm = command, command.Alarm
	return &l
}

// Single reports whether the link has one value, and takes a nil next.
func (l *Link) Single() bool { return l.single }

// Run runs the link for c. next is nil if the link is single: the one value then waits
// in c until the call is over.
func (l *Link) Run(c *Call, next func(Value) bool) error { return l.run(c, l.inner, next) }

// subscribe runs the link with a record of its own.
func (l *Link) subscribe(ctx context.Context, next func(Value) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := l.newCall(ctx)
	defer c.leave()
	defer c.Unwind()
	if l.single {
		err := c.Settle(c.link.Run(c, nil))
		if err == nil {
			result := c.result
			c.result = nil // the function's context may be kept
			next(result)
			if c.Held() && !c.enclosing.link.single { // a single one keeps it
				Clear(result) // it may come to refer to the lease's handle
			}
		}
		return err
	}
	_, err := stream.Guard(c, func(_ context.Context, next func(Value) bool) error {
		return c.Settle(c.link.Run(c, next))
	}, next)
	return err
}
