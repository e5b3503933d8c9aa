package call

// A Bulkhead has slots that can be had without waiting.
type Bulkhead interface {
	TryAcquire() bool
	Release()
}

// TakeSlot makes its caller responsible for the call's slot, and returns the bulkhead, if any.
func (c *Call) TakeSlot() Bulkhead {
	c.slotTaken = true
	return c.link.bulkhead
}

// ReleaseSlot returns the call's slot, unless a hedge has taken charge of it.
func (c *Call) ReleaseSlot(b Bulkhead) {
	if !c.slotTaken {
		c.Release(b)
	}
}

// Release returns a slot that the call or one of its hedges held, unless its lease needs it.
func (c *Call) Release(slot Bulkhead) {
	if lease := c.lease(); lease == nil || !lease.keepSlot(slot) {
		slot.Release()
	}
}
