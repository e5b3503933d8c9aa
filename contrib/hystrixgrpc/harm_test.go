package hystrixgrpc_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

// A tokenSource takes a while, and then gives a token or its error.
type tokenSource struct {
	takes time.Duration
	err   error
}

func (tokenSource) RequireTransportSecurity() bool { return false }

func (s tokenSource) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	select {
	case <-time.After(s.takes):
		return map[string]string{"authorization": "token"}, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// run tests the source as the connection's, and as each call's.
func (s tokenSource) run(t *testing.T, h handler, test func(*rig), options ...hystrixgrpc.Option) {
	for _, option := range []grpc.DialOption{grpc.WithPerRPCCredentials(s), grpc.WithDefaultCallOptions(grpc.PerRPCCredentials(s))} {
		setup{client: []grpc.DialOption{option}}.run(t, h, test, options...)
	}
}

func TestATokenSourceThatFailsStartsTheFallbackAndLeavesHealthAlone(t *testing.T) {
	for _, err := range []error{
		errors.New("header missing"), status.Error(codes.Unauthenticated, "no"), status.Error(codes.PermissionDenied, "no"),
		status.Error(codes.Unavailable, "no"), status.Error(codes.Internal, "no"), status.Error(codes.NotFound, "no"),
	} {
		tokenSource{err: err}.run(t, echo, func(r *rig) {
			reply, _ := r.call()
			assert.Equal(r, "spare", reply, err)
			assert.ErrorContains(r, ways["stream"](r), status.Convert(err).Message())
			r.expect(command.OutcomeRejected, command.OutcomeRejected)
			r.expectHealth(0, 0)
			assert.EqualValues(r, 2, r.reg.Snapshot().Commands[0].Total.Events[command.EventRetried])
		}, spare, with(command.Retries(1)))
	}
}

func TestAServerThatCannotBeReachedCountsAgainstHealth(t *testing.T) {
	for _, call := range ways {
		tokenSource{}.run(t, echo, func(r *rig) {
			r.down.Store(true)
			assert.Equal(r, codes.Unavailable, status.Code(call(r)))
			r.expectHealth(1, 1)
		})
	}
}

func TestTheDefaultTimeoutLeavesOutASlowTokenSource(t *testing.T) {
	slow := tokenSource{takes: 3 * time.Second}
	slow.run(t, tellDeadline, func(r *rig) {
		r.down.Store(true) // so the connection isn't ready at first
		time.AfterFunc(time.Second/2, func() {
			r.down.Store(false)
			r.cc.ResetConnectBackoff()
		})
		for range 2 {
			told, err := r.call(grpc.WaitForReady(true))
			require.NoError(r, err)
			assert.Equal(r, "1s", told)
		}
		require.NoError(r, ways["stream"](r))
		r.expectHealth(3, 0)
	})
	slow.run(t, echo, func(r *rig) {
		require.NoError(r, ways["unary"](r))
	}, with(command.HedgeAfter(time.Second/2)), repeatAll)

	timesOut := func(after time.Duration, call func(*rig, ...grpc.CallOption) error) func(*rig) {
		return func(r *rig) {
			start := time.Now()
			require.ErrorIs(r, call(r), command.ErrTimeout)
			assert.Equal(r, after, time.Since(start).Truncate(time.Second))
		}
	}
	slow.run(t, hang, timesOut(4*time.Second, ways["unary"]))
	for _, call := range ways {
		slow.run(t, echo, timesOut(time.Second, call), with(command.Timeout(time.Second)))
		tokenSource{takes: time.Hour}.run(t, echo, timesOut(61*time.Second, call))
	}
}

func TestStreamsMayWaitForRoomOnTheConnection(t *testing.T) {
	setup{server: []grpc.ServerOption{grpc.MaxConcurrentStreams(100)}}.run(t, drip(time.Second/2, time.Second/2, time.Second/2), func(r *rig) {
		var all sync.WaitGroup
		for range 500 {
			all.Go(func() { assert.NoError(r, ways["stream"](r)) })
		}
		all.Wait()
		r.expectHealth(500, 0)
	})
}

func TestAnInterceptorWorksWithNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		intercept := hystrixgrpc.UnaryClientInterceptor(command.NewRegistry())
		assert.NoError(t, intercept(t.Context(), method, new(text), new(text), nil,
			func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
				time.Sleep(time.Second / 2)
				return nil
			}))
	})
}

// A lossyConn loses all that it carries once it is dead, and reports no error.
type lossyConn struct {
	net.Conn
	dead *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestKeepaliveReplacesADeadConnectionWhileTheCircuitIsOpen(t *testing.T) {
	for _, pings := range []keepalive.ClientParameters{
		{Time: 10 * time.Second, PermitWithoutStream: true}, {Time: 20 * time.Second},
	} {
		var dead *atomic.Bool
		setup{
			client: []grpc.DialOption{grpc.WithKeepaliveParams(pings)},
			wrap: func(conn net.Conn) net.Conn {
				dead = new(atomic.Bool)
				return lossyConn{conn, dead}
			},
		}.run(t, echo, func(r *rig) {
			require.NoError(r, ways["unary"](r))
			synctest.Wait()
			dead.Store(true)
			var calls sync.WaitGroup
			var back atomic.Bool
			start := time.Now()
			for !back.Load() && time.Since(start) < time.Minute {
				calls.Go(func() { back.CompareAndSwap(false, ways["unary"](r) == nil) })
				time.Sleep(100 * time.Millisecond)
			}
			// A bare client is out for Time and the 20 seconds that a ping may take. The sleep window follows.
			limit := pings.Time + 20*time.Second + 5*time.Second
			if !pings.PermitWithoutStream {
				limit += 5 * time.Second // gRPC puts off the ping until there is a call, which is the next probe
			}
			assert.LessOrEqual(r, time.Since(start), limit)
			calls.Wait()
		})
	}
}
