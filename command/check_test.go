package command_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestLoadedShowsWhatOverridesASource(t *testing.T) {
	const a, b, all = "hystrix.command.A.retry.maxRetries", "hystrix.command.B.retry.maxRetries", "hystrix.command.default.retry.maxRetries"
	reg := command.NewRegistry()
	assert.Nil(t, reg.Loaded("file"))
	require.NoError(t, reg.Load("earlier", map[string]string{all: "9"}))
	require.NoError(t, reg.Load("file", map[string]string{a: "1", b: "2", all: "3"}))
	require.NoError(t, reg.Load("env", map[string]string{"HYSTRIX_COMMAND_B_RETRY_MAXRETRIES": "4"}))
	require.NoError(t, reg.Set(a, "5"))
	assert.Equal(t, []command.Setting{
		{Property: a, Value: "5", Origin: command.Origin{Level: command.FromKeyProperty}},
		{Property: b, Value: "4", Origin: command.Origin{Level: command.FromKeyProperty, Source: "env"}},
		{Property: all, Value: "3", Origin: command.Origin{Level: command.FromDefaultProperty, Source: "file"}},
	}, reg.Loaded("file"))
}
