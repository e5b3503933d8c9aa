package hystrix_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func newGetUser(reg *command.Registry) *hystrix.Command[int, string] {
	return hystrix.NewCommand(reg, "GetUser", fetchUser).
		WithFallback(func(context.Context, int, error) (string, error) { return "guest", nil })
}

func TestAGuestIsShownWhenGetUserFails(t *testing.T) {
	reg := command.NewRegistry(command.AllowFaults())
	require.NoError(t, reg.Set("hystrix.command.GetUser.fault.failurePercentage", "100"))

	name, _ := newGetUser(reg).Execute(t.Context(), 42)
	assert.Equal(t, "guest", name)
}

func TestAHostsCircuitIsOpenBeforeItsFirstCall(t *testing.T) {
	reg := command.NewRegistry()
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, http.NewFileTransportFS(nil))}

	require.NoError(t, reg.Set("hystrix.command.api.example.com.circuitBreaker.forceOpen", "true"))
	resp, err := client.Get("https://api.example.com/users/42")
	assert.ErrorIs(t, err, breaker.ErrOpen)
	if resp != nil {
		_ = resp.Body.Close()
	}
}
