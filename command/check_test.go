package command_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
)

func TestCheckSaysWhatSetWouldAndChangesNothing(t *testing.T) {
	for _, c := range []struct {
		property, value string
		valid           bool
	}{
		{"hystrix.command.A.circuitBreaker.forceOpen", "true", true},
		{"hystrix.command.A.circuitBreaker.forceOpen", "yes", false},
		{"hystrix.command.A.circuitBreaker.forceOpn", "true", false},
		{"hystrix.command.A.fault.failurePercentage", "50", false},
	} {
		reg := command.NewRegistry()
		err := reg.Check(c.property, c.value)
		assert.Equal(t, c.valid, err == nil, c)
		assert.Empty(t, reg.Unmatched(), c)
		assert.Equal(t, reg.Set(c.property, c.value), err, c)
	}
}
