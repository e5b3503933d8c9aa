package breaker

import "github.com/rxhystrix/hystrix/internal/fault"

// mustExist explains a nil breaker, which a registry gives for an unknown command.
func (b *Breaker) mustExist() {
	if b == nil {
		fault.BreakerLookup.Panic()
	}
}
