package hystrixhttp

var Complaints = complaints

// InOrder makes b begin with the first instance of its list.
func InOrder(b *Balancer) *Balancer {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.start = 0
	for _, t := range b.tiers {
		t.cursor = 0
	}
	return b
}
