package hystrixgrpc_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

// A guarded server has both interceptors, with one door. It runs in virtual time.
type guarded struct {
	*testing.T
	reg    *command.Registry
	unary  grpc.UnaryServerInterceptor
	stream grpc.StreamServerInterceptor
}

func behindDoor(t *testing.T, limits []command.Option, test func(*guarded), options ...hystrixgrpc.ServerOption) {
	synctest.Test(t, func(t *testing.T) { test(guard(t, command.NewRegistry(), limits, options...)) })
}

func guard(t *testing.T, reg *command.Registry, limits []command.Option, options ...hystrixgrpc.ServerOption) *guarded {
	options = append(options, hystrixgrpc.Shed(reg, "door", limits...))
	return &guarded{t, reg, hystrixgrpc.UnaryServerInterceptor(options...), hystrixgrpc.StreamServerInterceptor(options...)}
}

var oneSlot = []command.Option{command.MaxConcurrent(1)}

// A work is a handler of either kind.
type work func(context.Context) error

func (g *guarded) callUnary(ctx context.Context, method string, w work) error {
	_, err := g.unary(ctx, nil, &grpc.UnaryServerInfo{FullMethod: method}, func(ctx context.Context, _ any) (any, error) { return nil, w(ctx) })
	return err
}

type bareStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s bareStream) Context() context.Context { return s.ctx }

func (g *guarded) callStream(ctx context.Context, method string, w work) error {
	return g.stream(nil, bareStream{ctx: ctx}, &grpc.StreamServerInfo{FullMethod: method}, func(_ any, ss grpc.ServerStream) error { return w(ss.Context()) })
}

func (g *guarded) kinds() []func(context.Context, string, work) error {
	return []func(context.Context, string, work) error{g.callUnary, g.callStream}
}

// occupy takes a slot for d, or until the test ends.
func (g *guarded) occupy(d time.Duration) {
	go func() { _ = g.callUnary(g.Context(), method, taking(d)) }()
	synctest.Wait()
}

func taking(d time.Duration) work {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return nil
	}
}

func (g *guarded) door() metrics.Command {
	for _, c := range g.reg.Snapshot().Commands {
		if c.Name == "door" {
			return c
		}
	}
	g.Fatal("there is no door")
	return metrics.Command{}
}

func (g *guarded) count(outcome command.Outcome) int { return int(g.door().Total.Outcomes[outcome]) }

type workService struct {
	pb.UnimplementedTestServiceServer
	work work
}

func (s workService) EmptyCall(ctx context.Context, _ *pb.Empty) (*pb.Empty, error) {
	return &pb.Empty{}, s.work(ctx)
}

func (s workService) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, ss grpc.ServerStreamingServer[pb.StreamingOutputCallResponse]) error {
	if err := s.work(ss.Context()); err != nil {
		return err
	}
	return ss.Send(&pb.StreamingOutputCallResponse{})
}

// dial starts a real server behind the door, and connects to it.
func (g *guarded) dial(w work, options ...grpc.DialOption) *grpc.ClientConn {
	listener := bufconn.Listen(1 << 16)
	server := grpc.NewServer(grpc.UnaryInterceptor(g.unary), grpc.StreamInterceptor(g.stream), grpc.WaitForHandlers(true))
	pb.RegisterTestServiceServer(server, workService{work: w})
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	g.Cleanup(server.Stop)
	cc, err := grpc.NewClient("passthrough:///shop", append(options, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))...)
	require.NoError(g, err)
	g.Cleanup(func() { _ = cc.Close() })
	return cc
}

// askers make an RPC of each kind, and wait for its first message.
var askers = map[string]func(context.Context, *grpc.ClientConn, ...grpc.CallOption) error{
	"unary": func(ctx context.Context, cc *grpc.ClientConn, options ...grpc.CallOption) error {
		_, err := pb.NewTestServiceClient(cc).EmptyCall(ctx, &pb.Empty{}, options...)
		return err
	},
	"stream": func(ctx context.Context, cc *grpc.ClientConn, options ...grpc.CallOption) error {
		s, err := pb.NewTestServiceClient(cc).StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{}, options...)
		if err == nil {
			_, err = s.Recv()
		}
		return err
	},
}

// limited serves 200 RPCs a second, ten at a time, and queues the rest.
func limited() work {
	workers := make(chan struct{}, 10)
	return func(context.Context) error {
		workers <- struct{}{}
		time.Sleep(50 * time.Millisecond)
		<-workers
		return nil
	}
}

// overload sends three times what limited serves for 20 seconds, with deadlines of a
// second. It returns the share of those 4,000 RPCs that went well in time.
func (g *guarded) overload(send func(ctx context.Context, i int) (well bool)) float64 {
	var callers sync.WaitGroup
	var served atomic.Int32
	for i := range 12_000 {
		callers.Go(func() {
			ctx, cancel := context.WithTimeout(g.Context(), time.Second)
			defer cancel()
			if send(ctx, i) && ctx.Err() == nil {
				served.Add(1)
			}
		})
		time.Sleep(time.Second / 600)
	}
	callers.Wait()
	return float64(served.Load()) / 4000
}

func TestA3AnOverloadedServerStaysBusyWithRPCsThatFinishInTime(t *testing.T) {
	behindDoor(t, nil, func(g *guarded) {
		w := limited()
		assert.Less(g, g.overload(func(ctx context.Context, _ int) bool { return w(ctx) == nil }), 0.1)
		assert.Greater(g, g.overload(func(ctx context.Context, _ int) bool { return g.callUnary(ctx, method, w) == nil }), 0.9)
		assert.Greater(g, g.count(command.OutcomeRejected), 7000)
		assert.Zero(g, g.door().Slots.InUse)
	})
}

func TestA3StreamsThatOpenQuicklyHideNoOverload(t *testing.T) {
	behindDoor(t, nil, func(g *guarded) {
		w := limited()
		assert.Greater(g, g.overload(func(ctx context.Context, i int) bool {
			if i%2 == 0 {
				go func() { _ = g.callStream(g.Context(), method, taking(3*time.Second)) }()
			}
			return g.callUnary(ctx, method, w) == nil
		}), 0.9)
	})
}

func TestA3PriorityHoldsAtTheDoorAndInTheHandlersCommands(t *testing.T) {
	byMethod := hystrixgrpc.Prioritize(func(_ context.Context, method string) command.Priority {
		if method == "/test.Shop/Pay" {
			return command.High
		}
		return command.Normal
	})
	shareOfHighServed := func(g *guarded, w work) float64 {
		return g.overload(func(ctx context.Context, i int) bool {
			if i%5 == 0 {
				return g.callUnary(ctx, "/test.Shop/Pay", w) == nil
			}
			_ = g.callUnary(ctx, method, w)
			return false
		}) * 5 / 3
	}
	behindDoor(t, nil, func(g *guarded) { assert.GreaterOrEqual(g, shareOfHighServed(g, limited()), 0.99) }, byMethod)
	behindDoor(t, []command.Option{command.MaxConcurrent(10_000)}, func(g *guarded) {
		backend := hystrix.NewCommand(g.reg, "Backend", func(ctx context.Context, w work) (int, error) { return 0, w(ctx) })
		w := limited()
		assert.Greater(g, shareOfHighServed(g, func(ctx context.Context) error {
			_, err := backend.Execute(ctx, w)
			return err
		}), 0.9)
	}, byMethod)
}

func TestARefusalIsUnavailableWithAPushbackThatVaries(t *testing.T) {
	for kind, ask := range askers {
		behindDoor(t, oneSlot, func(g *guarded) {
			cc, pushbacks := g.dial(taking(0)), map[int]bool{}
			g.occupy(time.Hour)
			for range 20 {
				var trailer metadata.MD
				s := status.Convert(ask(g.Context(), cc, grpc.Trailer(&trailer)))
				assert.Equal(g, "Unavailable: the server is overloaded", s.Code().String()+": "+s.Message(), kind)
				require.Len(g, trailer["grpc-retry-pushback-ms"], 1, kind)
				ms, err := strconv.Atoi(trailer["grpc-retry-pushback-ms"][0])
				require.NoError(g, err)
				assert.InDelta(g, 1000, ms, 500)
				pushbacks[ms] = true
			}
			assert.Greater(g, len(pushbacks), 1)
		})
	}
}

// Each client's own backoff would spend all its attempts while the slot is still taken.
func TestClientsThatRetryObeyThePushback(t *testing.T) {
	grpcs := func() grpc.DialOption {
		return grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3,
			"initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`)
	}
	ours := func() grpc.DialOption {
		return grpc.WithUnaryInterceptor(hystrixgrpc.UnaryClientInterceptor(command.NewRegistry(), repeatAll,
			with(command.Retries(2), command.Timeout(5*time.Second))))
	}
	for _, c := range []struct {
		kind   string
		client func() grpc.DialOption
	}{{"unary", grpcs}, {"stream", grpcs}, {"unary", ours}} {
		behindDoor(t, oneSlot, func(g *guarded) {
			cc, start := g.dial(taking(0), c.client()), time.Now()
			g.occupy(400 * time.Millisecond)
			require.NoError(g, askers[c.kind](g.Context(), cc))
			assert.InDelta(g, time.Second, time.Since(start), float64(500*time.Millisecond))
			assert.Equal(g, 1, g.count(command.OutcomeRejected))
		})
	}
}

func TestHealthChecksAndExemptRPCsPassAFullDoor(t *testing.T) {
	polls := hystrixgrpc.Exempt(func(_ context.Context, method string) bool { return method == "/test.Shop/Poll" })
	behindDoor(t, oneSlot, func(g *guarded) {
		client := healthpb.NewHealthClient(g.dial(taking(0)))
		g.occupy(time.Hour)
		_, err := client.Check(g.Context(), &healthpb.HealthCheckRequest{})
		assert.NoError(g, err)
		_, err = must(client.Watch(g.Context(), &healthpb.HealthCheckRequest{})).Recv()
		assert.NoError(g, err)
		for _, call := range g.kinds() {
			assert.NoError(g, call(g.Context(), "/test.Shop/Poll", taking(0)))
			assert.Equal(g, codes.Unavailable, status.Code(call(g.Context(), method, taking(0))))
		}
	}, polls)
}

func TestA2QuietStreamsAreNeitherRefusedNorSlowness(t *testing.T) {
	behindDoor(t, nil, func(g *guarded) {
		var callers sync.WaitGroup
		open := func() { assert.NoError(g, g.callStream(g.Context(), method, taking(time.Hour))) }
		for range 1000 {
			callers.Go(open)
		}
		time.Sleep(time.Second)
		for range 1000 {
			callers.Go(open)
			callers.Go(func() {
				start := time.Now()
				assert.NoError(g, g.callUnary(g.Context(), method, taking(20*time.Millisecond)))
				assert.Equal(g, 20*time.Millisecond, time.Since(start))
			})
			time.Sleep(10 * time.Millisecond)
		}
		callers.Wait()
		assert.Equal(g, 3000, g.count(command.OutcomeSuccess))
	})
}

func TestAHandlersErrorReachesTheClientUnchanged(t *testing.T) {
	detailed := must(status.New(codes.ResourceExhausted, "quota").WithDetails(&errdetails.ErrorInfo{Reason: "QUOTA"}))
	for kind, ask := range askers {
		behindDoor(t, nil, func(g *guarded) {
			var trailer metadata.MD
			err := ask(g.Context(), g.dial(func(context.Context) error { return detailed.Err() }), grpc.Trailer(&trailer))
			assert.True(g, proto.Equal(detailed.Proto(), status.Convert(err).Proto()), kind)
			assert.Empty(g, trailer["grpc-retry-pushback-ms"])
		})
	}
}

func TestAServersErrorsAreFailuresAndRaiseNoLimit(t *testing.T) {
	const coldBurst = 250 // is admitted before any call has ended
	for err, outcome := range map[error]command.Outcome{
		nil:                                    command.OutcomeSuccess,
		status.Error(codes.NotFound, "no"):     command.OutcomeBadRequest,
		status.Error(codes.Internal, "no"):     command.OutcomeFailure,
		command.Answer(errors.New("a nested")): command.OutcomeFailure,
		command.Reject(errors.New("a nested")): command.OutcomeFailure,
	} {
		for kind := range 2 {
			behindDoor(t, nil, func(g *guarded) {
				var callers sync.WaitGroup
				for range 500 {
					callers.Go(func() {
						assert.Equal(g, err, g.kinds()[kind](g.Context(), method, func(context.Context) error {
							time.Sleep(time.Millisecond)
							return err
						}))
					})
				}
				callers.Wait()
				assert.Equal(g, 500, g.count(outcome), err)
				assert.Equal(g, outcome != command.OutcomeFailure, g.door().Slots.Limit > coldBurst, err)
			})
		}
	}
}

func blowUp(context.Context) error { panic("oops") }

func TestAHandlersPanicPassesTheDoorWithItsStack(t *testing.T) {
	for kind := range 2 {
		behindDoor(t, nil, func(g *guarded) {
			defer func() {
				assert.Equal(g, "oops", recover())
				assert.Contains(g, string(debug.Stack()), "blowUp")
				assert.Equal(g, 1, g.count(command.OutcomeFailure))
				assert.Zero(g, g.door().Slots.InUse)
			}()
			_ = g.kinds()[kind](g.Context(), method, blowUp)
		})
	}
}

func TestTheDoorLeavesAHandlersContextAndScopeAlone(t *testing.T) {
	var log strings.Builder
	behindDoor(t, nil, func(g *guarded) {
		user := cachedUser()
		for i, call := range g.kinds() {
			var seen context.Context
			require.NoError(g, call(g.Context(), method, func(ctx context.Context) error {
				seen = ctx
				assert.Equal(g, "look-up "+strconv.Itoa(i+1), must(user(ctx)))
				return nil
			}))
			assert.NoError(g, seen.Err())
		}
	}, hystrixgrpc.LogTo(slog.New(slog.NewTextHandler(&log, nil))), hystrixgrpc.ServerOption{})
	assert.Equal(t, 2, strings.Count(log.String(), "hystrix: request"))
	assert.NotContains(t, log.String(), "door")
}

func TestAnRPCWhoseClientLeavesAsItWaitsIsNeverHandled(t *testing.T) {
	behindDoor(t, []command.Option{command.ConcurrencyCeiling(1)}, func(g *guarded) {
		g.occupy(time.Hour)
		for _, call := range g.kinds() {
			ctx, cancel := context.WithCancel(g.Context())
			time.AfterFunc(100*time.Millisecond, cancel)
			assert.Equal(g, codes.Canceled, status.Code(call(ctx, method, blowUp)))
		}
	})
}

func TestSettingsMeantForClientsLeaveTheDoorAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard(t, command.NewRegistry(command.Timeout(time.Millisecond), command.IdleTimeout(time.Millisecond), command.Retries(3),
			command.HedgeAfter(time.Millisecond), command.RateLimit(1, 1), command.ForceOpen(true), command.ConcurrencyCeiling(1),
			command.AttemptTimeout(time.Millisecond), command.AllowFaults()), nil)
		require.NoError(g, g.reg.Set("hystrix.command.default.fault.failurePercentage", "100"))
		g.occupy(time.Hour)
		for _, call := range g.kinds() {
			assert.NoError(g, call(g.Context(), method, taking(time.Minute)))
			assert.Equal(g, codes.Internal, status.Code(call(g.Context(), method, func(context.Context) error { return status.Error(codes.Internal, "no") })))
		}
		assert.Equal(g, [2]int{2, 2}, [2]int{g.count(command.OutcomeSuccess), g.count(command.OutcomeFailure)})
	})
}

func TestALimitMeantForClientsDoesNotReachTheDoor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard(t, command.NewRegistry(command.Classic()), nil)
		require.NoError(g, g.reg.Set("hystrix.command.default.execution.isolation.semaphore.maxConcurrentRequests", "1"))
		g.occupy(time.Hour)
		for _, call := range g.kinds() {
			assert.NoError(g, call(g.Context(), method, taking(0)))
		}
		assert.True(g, g.door().Slots.Adaptive)
	})
}

func TestSheddingOptionsRefuseBadArguments(t *testing.T) {
	assert.Panics(t, func() { hystrixgrpc.Shed(nil, "door") })
	assert.Panics(t, func() { hystrixgrpc.Exempt(nil) })
	assert.Panics(t, func() { hystrixgrpc.Prioritize(nil) })
}
