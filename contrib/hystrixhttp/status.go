package hystrixhttp

import (
	"context"
	"errors"
	"net/http"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// statusClientLeft is the status that nginx and others log for a request whose client has gone.
const statusClientLeft = 499

// Status returns the status with which a handler should answer when a command has given it err:
//
//	200  nil
//	503  the call was rejected, or its circuit was open
//	504  it timed out, or the request's deadline has passed
//	502  the dependency failed
//	499  the request was cancelled, so nobody will read the answer
//	500  anything else
//
// An answer such as sql.ErrNoRows or a dependency's 404 means what your program says it does,
// so test for those first. So does a gRPC server's status, which no command's error wraps.
// Don't send err's text to clients: it names commands and hosts.
func Status(err error) int {
	failed, ofCommand := errors.AsType[*command.Error](err)
	if ofCommand {
		err = failed.Cause // and not its fallback's error
	}
	switch {
	case err == nil:
		return http.StatusOK
	case ofCommand && errors.As(err, new(*command.Error)):
		return Status(err) // a nested command knows best what went wrong
	case errors.Is(err, command.ErrRejected), errors.Is(err, breaker.ErrOpen):
		return http.StatusServiceUnavailable
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case errors.As(err, new(*observable.PanicError)):
		return http.StatusInternalServerError
	case ofCommand:
		return http.StatusBadGateway
	case errors.Is(err, context.Canceled):
		return statusClientLeft
	}
	return http.StatusInternalServerError
}
