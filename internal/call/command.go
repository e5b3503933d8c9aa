package call

import (
	"context"
	"log/slog"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/fault"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// A Command is what a command adds to its protections.
type Command struct {
	Name      string
	Single    bool    // it has one result, so values aren't counted
	Instance  bool    // it stands for one instance of the service whose command calls it
	ColdBurst int     // see limit.Caller
	Limits    *Limits // nil if timeouts are off
	Alarm     *Alarm
	Running   Gauge
	// NewError makes a *command.Error, which this package can't name.
	NewError func(fault.Failure) error

	// The user's functions. Any may be nil.
	Answer, BadRequest func(error) bool
	Repeatable         func(frame any) bool
	Discard            func(Value)
}

// A Gauge counts the functions that are running.
type Gauge interface {
	Enter(now clock.Instant)
	Exit()
}

// Name returns the command's name, or "" outside a command.
func (c *Call) Name() string {
	if c.link.command == nil {
		return ""
	}
	return c.link.command.Name
}

// countsValues reports whether the call's events and errors tell of its values.
func (c *Call) countsValues() bool { return c.link.command == nil || !c.link.command.Single }

// IsBadRequest reports whether err goes straight to the caller: it is the caller's fault, or an answer.
func (c *Call) IsBadRequest(err error) bool {
	return fault.IsBadRequest(err) || c.isAnswer(err) || c.accepts(err, func(command *Command) func(error) bool { return command.BadRequest })
}

func (c *Call) isAnswer(err error) bool {
	return fault.IsAnswer(err) || c.accepts(err, func(command *Command) func(error) bool { return command.Answer })
}

// accepts asks one of the command's predicates, and for an instance its service's too.
func (c *Call) accepts(err error, predicate func(*Command) func(error) bool) (yes bool) {
	if err == ErrUnwound || err == fault.ErrInjected || c.Root().enclosedTimedOut(err) { //nolint:errorlint // never wrapped
		return false // these are ours, and a broad predicate must not excuse them
	}
	if command := c.link.command; command != nil && predicate(command) != nil {
		c.shielded(func() { yes = predicate(command)(err) })
	}
	service := c.top().relatives().service
	return yes || service != nil && service.accepts(err, predicate)
}

// Repeatable reports whether the function may run more than once.
func (c *Call) Repeatable() (yes bool) {
	command := c.link.command
	if command == nil || command.Repeatable == nil {
		return true
	}
	c.shielded(func() { yes = command.Repeatable(c.Frame) })
	return yes
}

// Discard is given a value that nobody will receive.
func (c *Call) Discard(v Value) {
	discard := c.link.discard
	if discard == nil && c.link.command != nil {
		discard = c.link.command.Discard
	}
	if discard != nil {
		c.shielded(func() { discard(v) })
	}
	if lease := c.lease(); lease != nil {
		lease.endContextOf(v)
	}
}

func (c *Call) shielded(f func()) { Shielded(c.Context, c.Name(), f) }

// Shielded calls a user's hook or predicate, whose panic must not disturb the call.
func Shielded(ctx context.Context, command string, f func()) {
	switch err := stream.Try(f); {
	case err == nil:
	case command == "":
		stream.LogLost(ctx, err)
	default:
		stream.LogLost(ctx, err, slog.String("command", command))
	}
}
