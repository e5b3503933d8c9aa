package hystrixhttp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// A StatusError is a response whose status is not a success. Its text holds nothing that
// the server wrote. To count a failing status as an answer, give command.AnswerIf a
// function that looks for it.
type StatusError struct {
	Code   int
	Header http.Header
	Body   []byte // the first 4 KB, for a typed endpoint; a Transport leaves the body unread
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code)))
}

// RetryAfter returns the wait that the Retry-After header asks for, or zero.
func (e *StatusError) RetryAfter() time.Duration {
	value := e.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxUint32)) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

// isFailure reports whether a status counts against the server. With 501 and 505 it
// says only that it doesn't support the request.
func isFailure(code int) bool {
	return code/100 == 5 && code != http.StatusNotImplemented && code != http.StatusHTTPVersionNotSupported ||
		code == http.StatusTooManyRequests
}

// isUnsent reports whether err says that there was no connection to send on.
func isUnsent(err error) bool {
	err = ownCause(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return true
	}
	return errors.As(err, new(*tls.CertificateVerificationError))
}

// ownCause leaves out the error of a command's fallback.
func ownCause(err error) error {
	if failed, ok := errors.AsType[*command.Error](err); ok {
		return failed.Cause
	}
	return err
}

// A netError has the methods that url.Error looks for, which it does without unwrapping.
type netError struct{ error }

func (e netError) Unwrap() error { return e.error }

func (e netError) Timeout() bool {
	var timeout interface{ Timeout() bool }
	return errors.As(ownCause(e.error), &timeout) && timeout.Timeout()
}

func (e netError) Temporary() bool {
	var temporary interface{ Temporary() bool }
	return e.Timeout() || errors.As(e.error, &temporary) && temporary.Temporary()
}
