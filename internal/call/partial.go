package call

import (
	"errors"
	"reflect"
	"slices"

	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/fault"
)

// A partial is a value that the function gave beside an error. The caller gets it if
// that error turns out to be the call's. Any other is discarded.
type partial struct {
	value Value
	err   error
	from  *Call
}

func (c *Call) keepPartial(p partial) {
	c.mu.Lock()
	wanted := c.end == 0
	if wanted {
		d := c.detailLocked()
		d.partials = append(d.partials, p)
	}
	c.mu.Unlock()
	if !wanted {
		c.Discard(p.value)
	}
}

// takePartials removes and returns those that which accepts.
func (c *Call) takePartials(which func(partial) bool) (taken []partial) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.partials == nil {
		return nil
	}
	c.partials = slices.DeleteFunc(c.partials, func(p partial) bool {
		take := which(p)
		if take {
			taken = append(taken, p)
		}
		return take
	})
	return taken
}

// discardSuperseded is called as the function starts again, for next. It may need what
// an earlier attempt's value holds, such as the only connection. The values of other
// hedges stay, since any of those may yet be the call's last.
func (c *Call) discardSuperseded(next *Call) {
	for _, p := range c.takePartials(func(p partial) bool {
		return p.from == next || p.from.Root().Events().Outcome() != event.OutcomePending
	}) {
		c.Discard(p.value)
	}
}

// ResolvePartials is called when a command's chain has returned. If wanted, the value
// that came with the call's cause becomes its result. The rest are discarded.
func (c *Call) ResolvePartials(wanted bool) {
	events := c.Events()
	wanted = wanted && !events.Has(event.Cancelled) && !events.Has(event.Timeout)
	for _, p := range slices.Backward(c.takePartials(func(partial) bool { return true })) {
		if wanted && wraps(c.cause, p.err) {
			c.SetResult(p.value)
			wanted = false
		} else {
			c.Discard(p.value)
		}
	}
}

// wraps is errors.Is, for a target that == can't compare too.
func wraps(err, target error) bool {
	if reflect.ValueOf(target).Comparable() {
		return errors.Is(err, target)
	}
	return fault.CarriesLike(err, target)
}
