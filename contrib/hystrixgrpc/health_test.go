package hystrixgrpc_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// ways makes one call of each kind, to its end.
var ways = map[string]func(*rig, ...grpc.CallOption) error{
	"unary": func(r *rig, options ...grpc.CallOption) error {
		_, err := r.call(options...)
		return err
	},
	"stream": func(r *rig, options ...grpc.CallOption) error {
		s, err := r.cc.NewStream(r.Context(), download, method, options...)
		if err == nil {
			_ = s.SendMsg(new(text))
			_, err = drain(s)
		}
		return err
	},
}

func ticker(_ int, ss grpc.ServerStream) error {
	for ss.SendMsg(new(text)) == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// readThree starts 100 callers a second, who each read three messages and cancel.
// With waiting, they do that during the wait for a fourth.
func (r *rig) readThree(callers int, waiting bool) (refused int) {
	var all sync.WaitGroup
	defer all.Wait()
	for range callers {
		ctx, cancel := context.WithCancel(r.Context())
		s, err := r.cc.NewStream(ctx, download, method)
		if errors.Is(err, breaker.ErrOpen) {
			refused++
		}
		all.Go(func() {
			defer cancel()
			if err == nil {
				_ = s.SendMsg(new(text))
			}
			for i := 0; i < 3 && err == nil; i++ {
				err = s.RecvMsg(new(text))
			}
			if waiting && err == nil {
				time.AfterFunc(time.Millisecond, cancel)
				_ = s.RecvMsg(new(text))
			}
		})
		time.Sleep(10 * time.Millisecond)
	}
	return refused
}

func TestCallersWhoReadThreeMessagesAndCancel(t *testing.T) { testReadThree(t, false) }

func TestCallersWhoReadThreeMessagesAndCancelAWait(t *testing.T) { testReadThree(t, true) }

func testReadThree(t *testing.T, waiting bool) {
	t.Run("close the circuit at the first probe", func(t *testing.T) {
		var healed atomic.Bool
		run(t, func(n int, ss grpc.ServerStream) error {
			if healed.Load() {
				return ticker(n, ss)
			}
			return status.Error(codes.Unavailable, "no")
		}, func(r *rig) {
			r.readThree(20, waiting)
			require.Equal(r, breaker.Open, r.reg.Breaker(name).State())
			healed.Store(true)
			for r.readThree(1, waiting) == 1 {
				continue
			}
			synctest.Wait()
			assert.Equal(r, breaker.Closed, r.reg.Breaker(name).State())
			assert.Zero(r, r.readThree(100, waiting))
		})
	})
	t.Run("outweigh the 3% of streams that fail", func(t *testing.T) {
		run(t, func(n int, ss grpc.ServerStream) error {
			if n%100 < 3 {
				return status.Error(codes.Unavailable, "no")
			}
			return ticker(n, ss)
		}, func(r *rig) {
			assert.Zero(r, r.readThree(3000, waiting))
			assert.Equal(r, breaker.Closed, r.reg.Breaker(name).State())
		})
	})
}

func TestClosingTheConnectionAfterAMessageCountsAsAnswered(t *testing.T) {
	run(t, ticker, func(r *rig) {
		s := r.open(r.Context(), download, method)
		require.NoError(r, s.RecvMsg(new(text)))
		require.NoError(r, r.cc.Close())
		r.expectHealth(1, 0)
		runtime.KeepAlive(s)
	})
}

func TestAFewFailuresAmongManyMissesOpenNothing(t *testing.T) {
	for _, call := range ways {
		run(t, func(n int, ss grpc.ServerStream) error {
			switch n % 100 {
			case 0:
				return echo(n, ss)
			case 1, 2:
				return status.Error(codes.Internal, "no")
			}
			return status.Error(codes.NotFound, "no")
		}, func(r *rig) {
			for range 1500 {
				require.NotErrorIs(r, call(r), breaker.ErrOpen)
			}
		})
	}
}

func TestARefusalForSizeIsAnAnswerInAnyServersWords(t *testing.T) {
	for message, state := range map[string]breaker.State{
		"gRPC message exceeds maximum size 4194304: 5118829":                 breaker.Closed, // Java
		"Decompressed gRPC message exceeds maximum size 4194304":             breaker.Closed,
		"Frame size 10869161 exceeds maximum: 4194304.":                      breaker.Closed,
		"Received message larger than max (5308389 vs. 4194304)":             breaker.Closed, // C++, Python, Node
		"received metadata size exceeds hard limit (18013 vs. 16384)":        breaker.Closed,
		"Received message exceeds the maximum configured message size.":      breaker.Closed, // .NET
		"message size 4194305 is larger than configured max 4194304":         breaker.Closed, // Connect
		"Payload length exceeds limit (4327988 > 4194304)":                   breaker.Closed, // Swift
		"grpc: received message after decompression larger than max 4194304": breaker.Closed, // Go
		"grpc: message too large (4294967296 bytes)":                         breaker.Closed,
		"the queue exceeds maximum size 100":                                 breaker.Open,
		"message rate exceeds the quota":                                     breaker.Open,
	} {
		for _, call := range ways {
			run(t, func(int, grpc.ServerStream) error { return status.Error(codes.ResourceExhausted, message) }, func(r *rig) {
				for range 20 {
					assert.Equal(r, message, status.Convert(call(r)).Message())
				}
				assert.Equal(r, state, r.reg.Breaker(name).State(), message)
				if state == breaker.Closed {
					r.expectHealth(20, 0)
				}
			})
		}
	}
}

func TestALaterInterceptorsRefusalIsNoAnswer(t *testing.T) {
	run(t, echo, func(r *rig) {
		r.inner = func(context.Context, string, any, any, *grpc.ClientConn, grpc.UnaryInvoker, ...grpc.CallOption) error {
			return status.Error(codes.InvalidArgument, "no")
		}
		_, _ = r.call()
		r.expect(command.OutcomeBadRequest)
		r.expectHealth(0, 0)
	})
}
