package hystrixgrpc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
)

// streamOpening is how long a stream is timed. Its first message can't be waited for, since nothing
// tells a quiet stream from a slow one. Nor may its opening count as a quick answer, which would hide
// the slowness of unary RPCs.
const streamOpening = 10 * time.Millisecond

// Shed refuses the RPCs that the server has no room for, with Unavailable and a
// grpc-retry-pushback-ms trailer that asks for a wait of 0.5 to 1.5 seconds. The default is
// to refuse none. It panics if an option is invalid.
//
// RPCs are calls of a command in reg. Unless options say otherwise, it has no timeout,
// breaker or rate limit, and a ceiling of a million, whatever is set for reg's other
// commands. Interceptors that use one name share its limit, so give one Shed to both.
//
// The limit follows the time that unary handlers take, so [Exempt] a long poll. A stream
// needs room to open. After 10 ms it counts only against the ceiling or a fixed limit,
// however long or quiet it is. A panic, or a code that is a failure for a client, never
// raises the limit. A handler's errors and panics pass through unchanged.
func Shed(reg *command.Registry, name string, options ...command.Option) ServerOption {
	d := newDoor(reg, name, options)
	return ServerOption{func(s *server) { s.door = d }}
}

// Exempt lets the RPCs that exempt accepts go past [Shed], neither counted nor timed. It is for
// long polls and for health checks. It adds to any other Exempt, and to the service
// grpc.health.v1.Health, which is always exempt.
func Exempt(exempt func(ctx context.Context, method string) bool) ServerOption {
	if exempt == nil {
		panic("hystrixgrpc: Exempt needs a function, got <nil>")
	}
	return ServerOption{func(s *server) { s.exempt = append(s.exempt, exempt) }}
}

// Prioritize gives each RPC a priority, for [Shed] and for the commands that its handler
// calls. The default is that of the RPC's context. No metadata is read, since clients would
// then choose their own.
func Prioritize(priority func(ctx context.Context, method string) command.Priority) ServerOption {
	if priority == nil {
		panic("hystrixgrpc: Prioritize needs a function, got <nil>")
	}
	return ServerOption{func(s *server) { s.priority = priority }}
}

func isHealthCheck(_ context.Context, method string) bool {
	return strings.HasPrefix(method, "/grpc.health.v1.Health/")
}

// serve returns the handler's own error, or a refusal if the door doesn't admit the RPC.
func (d *door) serve(ctx context.Context, stream bool, handler func() error) error {
	a := d.enter(ctx)
	if a == nil {
		return refuse(ctx)
	}
	if stream {
		defer a.parkAfter(streamOpening)() // after the end, or that would be timed from here
	}
	outcome := errPanicked
	defer func() { a.end(outcome) }()
	err := handler()
	outcome = outcomeOf(err)
	return err
}

// refuse sends no headers, after which gRPC would not retry. A client adds no jitter
// to a pushback, so it varies here, or those refused together would come back together.
func refuse(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	_ = grpc.SetTrailer(ctx, metadata.Pairs(pushbackKey, strconv.Itoa(500+rand.IntN(1000))))
	return status.Error(codes.Unavailable, "the server is overloaded")
}

// outcomeOf keeps only the code of a handler's error. The rest may be marked by
// the handler's own commands, which say nothing of this one.
func outcomeOf(err error) error {
	if err == nil {
		return nil
	}
	code := status.Code(err)
	outcome := fmt.Errorf("the server answered %v", code)
	if slices.Contains(callersFault, code) {
		return command.Answer(outcome)
	}
	return outcome
}
