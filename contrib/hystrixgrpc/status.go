package hystrixgrpc

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
)

// pushbackKey is the trailer in which a server says how many milliseconds to wait before a retry (gRFC A6).
const pushbackKey = "grpc-retry-pushback-ms"

// A failure is an attempt's error on its way through the command.
type failure struct {
	err     error
	receipt receipt
}

func (f *failure) Error() string { return f.err.Error() }

func (f *failure) Unwrap() error { return f.err }

// RetryAfter returns the wait that the server asked for. As in gRPC's own retries,
// none may follow the response's headers, or a pushback that is negative or malformed.
func (f *failure) RetryAfter() time.Duration {
	if f.receipt.header != nil {
		return command.Forever
	}
	if values := f.receipt.trailer.Get(pushbackKey); len(values) > 0 {
		ms, err := strconv.ParseInt(values[0], 10, 32)
		if err != nil || ms < 0 || len(values) > 1 {
			return command.Forever
		}
		return time.Duration(ms) * time.Millisecond
	}
	for _, detail := range status.Convert(f.err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info.GetRetryDelay().AsDuration()
		}
	}
	return 0
}

// judge marks an attempt's error for the command.
func (c *rpc) judge(err error, r receipt) error {
	f, s := &failure{err, r}, status.Convert(err)
	refused := slices.Contains(callersFault, s.Code())
	// These can happen before the server has seen anything, or after it has answered.
	cutOff := isClosed(err) || s.Code() == codes.ResourceExhausted && overSize.MatchString(s.Message())
	switch {
	case refused && r.sent(), cutOff && r.heard():
		return command.Answer(f)
	case s.Code() == codes.Internal && r.finished && !r.heard() && malformed.MatchString(s.Message()):
		return command.BadRequest(f)
	case r.unsent() && (refused || c.cc.GetState() == connectivity.Ready): // refused on this side, as by a token source
		return command.Reject(command.Unsent(f))
	case refused, cutOff:
		return command.BadRequest(f)
	case r.unsent():
		return command.Unsent(f)
	}
	return f
}

// Only its text tells these from other errors with the same code.
var (
	// overSize is a limit on size, as the servers for Go, C++, Connect, Java, .NET and Swift put it.
	overSize = regexp.MustCompile(`larger than (configured )?max|message too large|metadata size exceeds|` +
		`message exceeds (the )?maximum|Frame size \d+ exceeds|Payload length exceeds`)
	// malformed is a client's refusal of metadata, a codec, a compressor or a message.
	malformed = regexp.MustCompile(`^(header (key|list)|there is an empty key|no codec|grpc: (Compressor|error while (marshal|compress)))`)
)

// callersFault has the codes that blame the request.
var callersFault = []codes.Code{
	codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied, codes.FailedPrecondition,
	codes.Aborted, codes.OutOfRange, codes.Unimplemented, codes.Unauthenticated,
}

// isClosed reports whether err says that the program has closed its own connection.
func isClosed(err error) bool {
	return errors.Is(err, grpc.ErrClientConnClosing) //nolint:staticcheck // its code alone doesn't tell it from a server's Canceled
}

// A statusError is a status with more behind it, for errors.Is and errors.As.
type statusError struct {
	status *status.Status
	cause  error
}

func (e *statusError) Error() string { return e.status.String() }

func (e *statusError) GRPCStatus() *status.Status { return e.status }

func (e *statusError) Unwrap() error { return e.cause }

func withCode(code codes.Code, cause error) error {
	return &statusError{status.New(code, cause.Error()), cause}
}

// explain turns a command's error into the caller's, and gives the receipt of the
// attempt that it came from, if any.
func explain(err error) (receipt, error) {
	failed, wrapped := err.(*command.Error) //nolint:errorlint // one further in is another command's
	cause := err
	if wrapped {
		cause = failed.Cause
	}
	f, answered := errors.AsType[*failure](cause)
	switch {
	case answered && wrapped && failed.FallbackErr != nil:
		return f.receipt, withStatus(failed)
	case answered:
		return f.receipt, f.err
	case wrapped:
		return receipt{}, withStatus(failed)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return receipt{}, status.FromContextError(err).Err()
	}
	return receipt{}, withCode(codes.Internal, err) // the method's options are invalid
}

// withStatus gives failed the status of its attempt, or else one for its outcome.
func withStatus(failed *command.Error) error {
	if f, ok := errors.AsType[*failure](failed.Cause); ok {
		return &statusError{status.Convert(f.err), failed}
	}
	switch failed.Outcome() {
	case command.OutcomeTimeout:
		return withCode(codes.DeadlineExceeded, failed)
	case command.OutcomeRejected:
		return withCode(codes.ResourceExhausted, failed)
	case command.OutcomeShortCircuited:
		return withCode(codes.Unavailable, failed)
	}
	if errors.Is(failed.Cause, command.ErrInjected) {
		return withCode(codes.Unavailable, failed)
	}
	return withCode(codes.Internal, failed) // a panic
}
