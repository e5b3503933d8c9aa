//go:build !race

package behavior

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAllocationsOfExecute(t *testing.T) {
	for _, c := range executeCases {
		t.Run(c.name, func(t *testing.T) {
			assert.LessOrEqual(t, testing.AllocsPerRun(1000, c.call(t)), c.allocations)
		})
	}
}
