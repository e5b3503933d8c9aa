package hystrixgrpc_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/command"
)

// These are the rules of gRFC A6, "gRPC Retry Design".

func TestNoAttemptFollowsHeadersOrARefusalOfRetries(t *testing.T) {
	for _, forbid := range []func(grpc.ServerStream){
		func(ss grpc.ServerStream) { _ = ss.SendHeader(nil) },
		func(ss grpc.ServerStream) { ss.SetTrailer(metadata.Pairs("grpc-retry-pushback-ms", "-1")) },
		func(ss grpc.ServerStream) { ss.SetTrailer(metadata.Pairs("grpc-retry-pushback-ms", "2147483648")) },
	} {
		// The first attempt fails after 50 ms, and any other after the given time.
		server := func(others time.Duration) handler {
			return func(n int, ss grpc.ServerStream) error {
				if n == 1 {
					time.Sleep(50 * time.Millisecond)
					forbid(ss)
				} else {
					time.Sleep(others)
				}
				return status.Error(codes.Unavailable, "no")
			}
		}
		attempts := func(n int) func(*rig) {
			return func(r *rig) {
				_, err := r.call()
				assert.Equal(r, codes.Unavailable, status.Code(err))
				assert.EqualValues(r, n, r.served.Load())
				r.expect(command.OutcomeFailure)
			}
		}
		run(t, server(0), attempts(1), with(command.Retries(2), command.Timeout(command.Forever)), repeatAll)

		hedged := with(command.Retries(2), command.Backoff(100*time.Millisecond, time.Second), command.HedgeAfter(40*time.Millisecond), command.MaxHedges(3))
		run(t, server(200*time.Millisecond), attempts(2), hedged, repeatAll) // the hedge is under way by then
		run(t, server(0), attempts(2), hedged, repeatAll)                    // or waiting to retry
	}
}

const previousAttempts = "grpc-previous-rpc-attempts"

func tellAttempts(_ int, ss grpc.ServerStream) error {
	return ss.SendMsg(wrapperspb.String(fmt.Sprint(metadata.ValueFromIncomingContext(ss.Context(), previousAttempts))))
}

func TestTheServerIsToldHowManyAttemptsCameBefore(t *testing.T) {
	third := func(others handler) handler {
		return func(n int, ss grpc.ServerStream) error {
			if n%3 != 0 {
				return others(n, ss)
			}
			return tellAttempts(n, ss)
		}
	}
	expect := func(want string) func(*rig) {
		return func(r *rig) {
			told, _ := r.call()
			assert.Equal(r, want, told)
		}
	}
	run(t, tellAttempts, expect("[]"), with(command.Retries(2)), repeatAll)
	run(t, third(hang), expect("[2]"), with(command.HedgeAfter(time.Millisecond), command.MaxHedges(2)), repeatAll)
	run(t, third(failWith(codes.Unavailable)), func(r *rig) {
		expect("[2]")(r)
		forwarded := metadata.Pairs(previousAttempts, "7") // as by a proxy
		told, _ := r.callWith(metadata.NewOutgoingContext(r.Context(), forwarded), method)
		assert.Equal(r, "[2]", told)
		assert.Equal(r, []string{"7"}, forwarded[previousAttempts])
	}, with(command.Retries(2)), repeatAll)

	run(t, tellAttempts, func(r *rig) {
		r.down.Store(true)
		time.AfterFunc(time.Millisecond, func() {
			r.down.Store(false)
			r.cc.ResetConnectBackoff()
		})
		var told text
		require.NoError(r, r.open(r.Context(), unaryish, method).RecvMsg(&told))
		assert.Equal(r, "[1]", told.GetValue())
	}, with(command.Retries(1)))
}

func TestAHedgeNeverTurnsAWriteThatWorkedIntoAnError(t *testing.T) {
	hedged := with(command.HedgeAfter(40*time.Millisecond), command.MaxHedges(3), command.Retries(2))
	for _, code := range []codes.Code{codes.AlreadyExists, codes.Aborted, codes.FailedPrecondition, codes.NotFound} {
		// The server does the work for the given attempt, if any, and refuses the others sooner.
		server := func(working int) handler {
			return func(n int, ss grpc.ServerStream) error {
				if time.Sleep(50 * time.Millisecond); n != working {
					return status.Error(code, "no")
				}
				time.Sleep(500 * time.Millisecond)
				return ss.SendMsg(wrapperspb.String("done"))
			}
		}
		for working := 1; working <= 2; working++ {
			run(t, server(working), func(r *rig) {
				reply, err := r.call()
				require.NoError(r, err)
				assert.Equal(r, "done", reply)
			}, hedged, repeatAll)
		}
		run(t, server(0), func(r *rig) {
			_, err := r.call()
			assert.Equal(r, code, status.Code(err))
			r.expect(command.OutcomeBadRequest)
		}, hedged, repeatAll)
	}
}
