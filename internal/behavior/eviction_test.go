package behavior

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
)

func TestI2AbandonedFunctionKeepsItsSlotThoughItsKeyIsEvicted(t *testing.T) {
	eachWay(t, func(r *rig) {
		// Hedging is what lets a caller leave a function under a semaphore.
		c := r.guarded("c", command.MaxConcurrent(1), command.MaxQueue(0), command.Timeout(100*ms), command.HedgeAfter(time.Hour)).
			WithKey(func(script) string { return "k" }, command.EvictAfter(time.Second))
		assert.Equal(r, "fallback", r.value(c, deafFor(time.Minute, answer("late"))))
		time.Sleep(2 * time.Second)
		assert.Equal(r, []string{"c"}, r.reg.Commands())

		r.value(c, answer("v"))
		assert.Equal(r, command.OutcomeRejected, r.last().Outcome())
		time.Sleep(time.Minute)
		assert.Equal(r, "v", r.value(c, answer("v")))
	})
}
