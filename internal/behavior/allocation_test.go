//go:build !race

package behavior

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
)

func TestAllocationsOfExecute(t *testing.T) {
	for _, c := range executeCases {
		t.Run(c.name, func(t *testing.T) {
			assert.LessOrEqual(t, testing.AllocsPerRun(1000, c.call(t)), c.allocations)
		})
	}
}

// Each run spans many of the limit's rounds, so that what only a round allocates isn't averaged away.
func TestAllocationsOfAnAdaptiveLimitAreThoseOfAFixedOne(t *testing.T) {
	for _, isolation := range []command.Strategy{command.Semaphore, command.Goroutine} {
		synctest.Test(t, func(t *testing.T) {
			allocations := func(fixed bool) float64 {
				call := executeCase{isolation: isolation, fixed: fixed}.call(t)
				return testing.AllocsPerRun(50, func() {
					for range 200 {
						call()
						time.Sleep(10 * time.Millisecond)
					}
				})
			}
			assert.LessOrEqual(t, allocations(false), allocations(true), isolation)
		})
	}
}
