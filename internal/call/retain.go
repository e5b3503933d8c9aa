package call

// A command's record is one allocation with its input and result, and is also the
// function's context. Others may keep that context for long, as a request cache or a
// connection does. So the last goroutine that is done with the call empties the frame.

// A Frame holds a call's input and result.
type Frame interface {
	// Empty zeroes the result, and the input unless keepInput is set.
	Empty(keepInput bool)
}

// Retain comes before another goroutine is started for the call. That one must Drop it.
func (c *Call) Retain() { c.Root().retained.Add(1) }

// RetainCommand is Retain for the command's own record, by a goroutine of an enclosed call.
func (c *Call) RetainCommand() (drop func()) {
	top := c.top()
	top.Retain()
	return top.Drop
}

// Drop says that this goroutine is done with the call's input and result. The caller of
// a command has one Drop to make, once it has copied the result.
func (c *Call) Drop() {
	if c = c.Root(); c.retained.Load() > 0 && c.retained.Add(-1) >= 0 {
		return
	}
	c.result = nil
	// A user's operator may still subscribe to the rest of the chain, as one that refreshes a cache does.
	c.Frame.Empty(c.link != nil && c.link.handsOver)
}
