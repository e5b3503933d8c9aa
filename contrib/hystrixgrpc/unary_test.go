package hystrixgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

func TestEachCodeHasItsOutcomeAndReachesTheCallerUnchanged(t *testing.T) {
	const bad, failure = command.OutcomeBadRequest, command.OutcomeFailure
	for code, outcome := range map[codes.Code]command.Outcome{
		codes.Canceled: failure, codes.Unknown: failure, codes.InvalidArgument: bad, codes.DeadlineExceeded: failure,
		codes.NotFound: bad, codes.AlreadyExists: bad, codes.PermissionDenied: bad, codes.ResourceExhausted: failure,
		codes.FailedPrecondition: bad, codes.Aborted: bad, codes.OutOfRange: bad, codes.Unimplemented: bad,
		codes.Internal: failure, codes.Unavailable: failure, codes.DataLoss: failure, codes.Unauthenticated: bad,
	} {
		sent, err := status.New(code, "no").WithDetails(&errdetails.ErrorInfo{Reason: "why"})
		require.NoError(t, err)
		run(t, func(_ int, ss grpc.ServerStream) error {
			ss.SetTrailer(metadata.Pairs("k", "v"))
			return sent.Err()
		}, func(r *rig) {
			var trailer metadata.MD
			_, err := r.call(grpc.Trailer(&trailer))
			assert.True(r, proto.Equal(sent.Proto(), status.Convert(err).Proto()), err)
			assert.IsType(r, sent.Err(), err)
			assert.Equal(r, []string{"v"}, trailer["k"])

			err = r.open(r.Context(), download, method).RecvMsg(new(text))
			assert.True(r, proto.Equal(sent.Proto(), status.Convert(err).Proto()), err)
			r.expect(outcome, outcome)
			r.expectHealth(2, map[command.Outcome]int{failure: 2}[outcome])
		})
	}
}

func TestNotFoundLeavesTheCircuitClosedAndUnavailableOpensIt(t *testing.T) {
	run(t, failWith(codes.NotFound), func(r *rig) {
		for range 100 {
			_, err := r.call()
			require.Equal(r, codes.NotFound, status.Code(err))
		}
		assert.Equal(r, breaker.Closed, r.reg.Breaker(name).State())
	}, spare)
	run(t, failWith(codes.Unavailable), func(r *rig) {
		for range 100 {
			reply, _ := r.call()
			require.Equal(r, "spare", reply)
		}
		assert.Equal(r, breaker.Open, r.reg.Breaker(name).State())
		assert.EqualValues(r, 20, r.served.Load())
	}, spare)
}

func TestRefusalsAreStatusesThatErrorsIsRecognises(t *testing.T) {
	for _, c := range []struct {
		option command.Option
		code   codes.Code
		kind   error
	}{
		{command.Timeout(time.Second), codes.DeadlineExceeded, command.ErrTimeout},
		{command.MaxConcurrent(1), codes.ResourceExhausted, command.ErrRejected},
		{command.RateLimit(0.01, 1), codes.ResourceExhausted, command.ErrRateLimited},
		{command.ForceOpen(true), codes.Unavailable, breaker.ErrOpen},
	} {
		check := func(err error) {
			s, ok := status.FromError(err)
			assert.True(t, ok)
			assert.Equal(t, c.code, s.Code())
			assert.Contains(t, s.Message(), name)
			assert.ErrorIs(t, err, c.kind)
			assert.ErrorAs(t, err, new(*command.Error))
		}
		run(t, hang, func(r *rig) {
			var first sync.WaitGroup
			defer first.Wait()
			first.Go(func() { _, _ = r.call() })
			synctest.Wait()
			var finished []error
			_, err := r.call(grpc.OnFinish(func(err error) { finished = append(finished, err) }))
			check(err)
			assert.Equal(r, []error{err}, finished)
		}, with(c.option), hystrixgrpc.Fallback(func(_ context.Context, _ string, _, _ any, cause error) error {
			if errors.Is(cause, c.kind) {
				check(cause)
			}
			return cause
		}))
	}
}

func TestAFailedFallbackLeavesTheServersStatus(t *testing.T) {
	own := status.Error(codes.NotFound, "nothing cached")
	run(t, failWith(codes.DataLoss), func(r *rig) {
		_, err := r.call()
		require.EqualError(r, err, "rpc error: code = DataLoss desc = no")
		assert.Equal(r, "no", status.Convert(err).Message())
		assert.ErrorIs(r, err, own)
		assert.ErrorIs(r, err, status.Error(codes.DataLoss, "no"))
	}, hystrixgrpc.Fallback(func(context.Context, string, any, any, error) error { return own }))
}

func TestTheCallersOwnEndingLooksAsItDoesWithoutUs(t *testing.T) {
	run(t, hang, func(r *rig) {
		ctx, cancel := context.WithCancelCause(r.Context())
		time.AfterFunc(time.Millisecond, func() { cancel(errors.New("bored")) })
		_, err := r.callWith(ctx, method)
		assert.Equal(r, status.Error(codes.Canceled, "context canceled").Error(), err.Error())

		ctx, stop := context.WithTimeout(r.Context(), time.Millisecond)
		defer stop()
		_, err = r.callWith(ctx, method)
		assert.Equal(r, status.Error(codes.DeadlineExceeded, "context deadline exceeded").Error(), err.Error())
		assert.NotErrorIs(r, err, command.ErrTimeout)
		r.expect(command.OutcomeCancelled, command.OutcomeCancelled)
	}, spare)
}

func TestCancellingOneCallLeavesAnotherItsOwnMetadata(t *testing.T) {
	run(t, func(_ int, ss grpc.ServerStream) error {
		time.Sleep(100 * time.Millisecond)
		return ss.SendMsg(wrapperspb.String(fmt.Sprint(metadata.ValueFromIncomingContext(ss.Context(), "who"))))
	}, func(r *rig) {
		ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(r.Context(), "who", "ann"))
		time.AfterFunc(time.Millisecond, cancel)
		go func() { _, _ = r.callWith(ctx, method) }()
		reply, err := r.callWith(metadata.AppendToOutgoingContext(r.Context(), "who", "bob"), method)
		require.NoError(r, err)
		assert.Equal(r, "[bob]", reply)
		r.expect(command.OutcomeCancelled, command.OutcomeSuccess)
		time.Sleep(time.Second)
	})
}

func tellDeadline(_ int, ss grpc.ServerStream) error {
	if deadline, ok := ss.Context().Deadline(); ok {
		return ss.SendMsg(wrapperspb.String(time.Until(deadline).String()))
	}
	return ss.SendMsg(wrapperspb.String("none"))
}

func TestTheServerIsToldTheEarlierDeadline(t *testing.T) {
	for _, hedge := range []time.Duration{0, time.Millisecond} {
		run(t, tellDeadline, func(r *rig) {
			told, _ := r.call()
			assert.Equal(r, "1s", told)
			ctx, cancel := context.WithTimeout(r.Context(), 300*time.Millisecond)
			defer cancel()
			told, _ = r.callWith(ctx, method)
			assert.Equal(r, "300ms", told)
		}, with(command.HedgeAfter(hedge)), repeatAll)
	}
}

func TestWaitForReadyWaitsWithinTheTimeout(t *testing.T) {
	run(t, echo, func(r *rig) {
		r.down.Store(true)
		_, err := r.call(grpc.WaitForReady(true))
		require.ErrorIs(r, err, command.ErrTimeout)
		_, err = r.cc.NewStream(r.Context(), download, method, grpc.WaitForReady(true))
		require.ErrorIs(r, err, command.ErrTimeout)
		assert.Equal(r, codes.DeadlineExceeded, status.Code(err))

		time.AfterFunc(time.Second/2, func() {
			r.down.Store(false)
			r.cc.ResetConnectBackoff()
		})
		_, err = r.call(grpc.WaitForReady(true))
		assert.NoError(r, err)
	})
}

// numbered answers with n in its header, reply and trailer, and ends after a while.
func numbered(after ...time.Duration) handler {
	return func(n int, ss grpc.ServerStream) error {
		md := metadata.Pairs("n", strconv.Itoa(n))
		_ = ss.SetHeader(md)
		ss.SetTrailer(md)
		_ = ss.SendMsg(wrapperspb.String(strconv.Itoa(n)))
		select {
		case <-time.After(after[n-1]):
			return nil
		case <-ss.Context().Done():
			return ss.Context().Err()
		}
	}
}

func TestEverythingComesFromTheHedgeThatWon(t *testing.T) {
	for winner, after := range map[string][]time.Duration{"1": {20 * time.Millisecond, time.Hour}, "2": {time.Hour, time.Millisecond}} {
		run(t, numbered(after...), func(r *rig) {
			var header, trailer metadata.MD
			var from peer.Peer
			finished := 0
			reply, err := r.call(grpc.Header(&header), grpc.Trailer(&trailer), grpc.Peer(&from), grpc.OnFinish(func(error) { finished++ }))
			require.NoError(r, err)
			for range 2 {
				assert.Equal(r, []string{winner, winner, winner}, []string{reply, header["n"][0], trailer["n"][0]})
				assert.NotNil(r, from.Addr)
				assert.Equal(r, 1, finished)
				time.Sleep(time.Minute)
			}
			assert.EqualValues(r, 2, r.served.Load())
		}, with(command.HedgeAfter(10*time.Millisecond)), repeatAll)
	}
}

func TestAnAttemptThatTimedOutTouchesNothingOfTheCallers(t *testing.T) {
	run(t, numbered(time.Hour), func(r *rig) {
		seen := make(chan string, 1)
		r.inner = func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoker grpc.UnaryInvoker, options ...grpc.CallOption) error {
			_ = invoker(ctx, method, req, reply, cc, options...)
			time.Sleep(time.Minute)
			seen <- req.(*text).GetValue()
			reply.(*text).Value = "late"
			return nil
		}
		var header, trailer metadata.MD
		var from peer.Peer
		req, reply, start := wrapperspb.String("hello"), new(text), time.Now()
		require.NoError(r, r.cc.Invoke(r.Context(), method, req, reply, grpc.Header(&header), grpc.Trailer(&trailer), grpc.Peer(&from)))
		assert.Equal(r, time.Second, time.Since(start))
		req.Value = "reused"

		assert.Equal(r, "hello", <-seen)
		synctest.Wait()
		assert.Equal(r, "spare", reply.GetValue())
		assert.Empty(r, header)
		assert.Empty(r, trailer)
		assert.Zero(r, from)
	}, spare)
}

// plain is a codec for messages that aren't protobuf's.
type plain struct{ encoding time.Duration }

type sink struct{ into *string }

func (plain) Name() string { return "proto" }

func (p plain) Marshal(v any) ([]byte, error) {
	time.Sleep(p.encoding)
	return proto.Marshal(wrapperspb.String(*v.(*string)))
}

func (plain) Unmarshal(data []byte, v any) error {
	var m text
	err := proto.Unmarshal(data, &m)
	if s, ok := v.(*sink); ok {
		v = s.into
	}
	*v.(*string) = m.GetValue()
	return err
}

func TestOtherCodecsAreSafe(t *testing.T) {
	t.Run("the request is not read after the call", func(t *testing.T) {
		run(t, echo, func(r *rig) {
			req, reply, start := "hello", "", time.Now()
			err := r.cc.Invoke(r.Context(), method, &req, &reply, grpc.ForceCodec(plain{time.Minute}))
			require.ErrorIs(r, err, command.ErrTimeout)
			assert.Equal(r, time.Minute, time.Since(start))
		})
	})
	t.Run("a timeout leaves the reply alone, and a hedge has its own", func(t *testing.T) {
		run(t, numbered(time.Hour, time.Hour, 20*time.Millisecond, time.Hour), func(r *rig) {
			req, reply := "hello", ""
			require.ErrorIs(r, r.cc.Invoke(r.Context(), method, &req, &reply, grpc.ForceCodec(plain{})), command.ErrTimeout)
			assert.Empty(r, reply)
			require.NoError(r, r.cc.Invoke(r.Context(), method, &req, &reply, grpc.ForceCodec(plain{})))
			assert.Equal(r, "3", reply)
		}, with(command.HedgeAfter(10*time.Millisecond)), repeatAll)
	})
	t.Run("a reply that guides its codec is used once, as it is", func(t *testing.T) {
		run(t, numbered(time.Second/2), func(r *rig) {
			req, reply := "hello", ""
			require.NoError(r, r.cc.Invoke(r.Context(), method, &req, &sink{&reply}, grpc.ForceCodec(plain{})))
			assert.Equal(r, "1", reply)
			assert.EqualValues(r, 1, r.served.Load())
		}, with(command.HedgeAfter(10*time.Millisecond)), repeatAll)
	})
}

// legacy is a message of protobuf's first API.
type legacy struct {
	Value string `protobuf:"bytes,1,opt,name=value,proto3"`
}

func (l *legacy) Reset()         { *l = legacy{} }
func (l *legacy) String() string { return l.Value }
func (*legacy) ProtoMessage()    {}

func TestMessagesSurviveTheirCopies(t *testing.T) {
	run(t, echo, func(r *rig) { // which returns fields that it doesn't know
		reply := wrapperspb.Double(7)
		require.NoError(r, r.cc.Invoke(r.Context(), method, wrapperspb.Double(math.Copysign(0, -1)), reply))
		assert.True(r, math.Signbit(reply.GetValue()))
		require.NoError(r, r.cc.Invoke(r.Context(), method, (*text)(nil), reply))
		assert.False(r, math.Signbit(reply.GetValue()))

		rich, back := &errdetails.ErrorInfo{Reason: "a", Metadata: map[string]string{"k": "v"}}, new(errdetails.ErrorInfo)
		unknown := new(text)
		require.NoError(r, r.cc.Invoke(r.Context(), method, rich, unknown))
		require.NoError(r, r.cc.Invoke(r.Context(), method, unknown, back))
		assert.True(r, proto.Equal(rich, back))

		old := new(legacy)
		require.NoError(r, r.cc.Invoke(r.Context(), method, wrapperspb.String("a"), protoadapt.MessageV2Of(old)))
		assert.Equal(r, "a", old.Value)
		require.NoError(r, r.cc.Invoke(r.Context(), method, wrapperspb.String("b"), old))
		assert.Equal(r, "b", old.Value)

		dynamic := dynamicpb.NewMessage(new(text).ProtoReflect().Descriptor())
		require.NoError(r, r.cc.Invoke(r.Context(), method, wrapperspb.String("a"), dynamic))
		embedding := &struct{ *text }{new(text)}
		require.NoError(r, r.cc.Invoke(r.Context(), method, dynamic, embedding))
		assert.Equal(r, "a", embedding.GetValue())
	})
}

func TestWhatGRPCRefusesToCarryIsABadRequest(t *testing.T) {
	setup{server: []grpc.ServerOption{grpc.MaxHeaderListSize(1000)}}.run(t, echo, func(r *rig) {
		assert.Equal(r, codes.Internal, status.Code(r.cc.Invoke(r.Context(), method, wrapperspb.String("\xff"), new(text))))
		_, err := r.callWith(metadata.AppendToOutgoingContext(r.Context(), "k", "\n"), method)
		assert.Equal(r, codes.Internal, status.Code(err))
		_, err = r.callWith(metadata.AppendToOutgoingContext(r.Context(), "", "v"), method)
		assert.Equal(r, codes.Internal, status.Code(err))
		_, err = r.call(grpc.CallContentSubtype("none"))
		assert.Equal(r, codes.Internal, status.Code(err))
		_, err = r.call(grpc.UseCompressor("none"))
		assert.Equal(r, codes.Internal, status.Code(err))
		_, err = r.callWith(metadata.AppendToOutgoingContext(r.Context(), "k", strings.Repeat("v", 1000)), method)
		assert.Equal(r, codes.Internal, status.Code(err))
		_, err = r.call(grpc.MaxCallSendMsgSize(1))
		assert.Equal(r, codes.ResourceExhausted, status.Code(err))
		_, err = r.call(grpc.MaxCallRecvMsgSize(1))
		assert.Equal(r, codes.ResourceExhausted, status.Code(err))
		assert.Equal(r, codes.Internal, status.Code(r.open(r.Context(), upload, method).SendMsg(wrapperspb.String("\xff"))))
		require.NoError(r, r.cc.Close())
		_, err = r.call()
		assert.Equal(r, codes.Canceled, status.Code(err))
		const bad = command.OutcomeBadRequest
		r.expect(slices.Repeat([]command.Outcome{bad}, 10)...)
		r.expectHealth(1, 0) // only the reply that was too large came from the server
	}, spare)
}

var declareShop = sync.OnceValue(func() error {
	declare := func(name string, level descriptorpb.MethodOptions_IdempotencyLevel) *descriptorpb.MethodDescriptorProto {
		message := new(".google.protobuf.StringValue")
		return &descriptorpb.MethodDescriptorProto{
			Name: &name, InputType: message, OutputType: message, Options: &descriptorpb.MethodOptions{IdempotencyLevel: &level},
		}
	}
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("shop.proto"), Package: new("test"), Dependency: []string{"google/protobuf/wrappers.proto"},
		Service: []*descriptorpb.ServiceDescriptorProto{{Name: new("Shop"), Method: []*descriptorpb.MethodDescriptorProto{
			declare("Get", descriptorpb.MethodOptions_NO_SIDE_EFFECTS),
			declare("Put", descriptorpb.MethodOptions_IDEMPOTENT),
			declare("Buy", descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN),
		}}},
	}, protoregistry.GlobalFiles)
	if err != nil {
		return err
	}
	return protoregistry.GlobalFiles.RegisterFile(file)
})

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	require.NoError(t, declareShop())
	slowFailure := func(int, grpc.ServerStream) error {
		time.Sleep(100 * time.Millisecond)
		return status.Error(codes.Unavailable, "no")
	}
	for method, attempts := range map[string]int32{"Get": 3, "Put": 3, "Buy": 1, "Undeclared": 1, "Vouched": 3} {
		run(t, slowFailure, func(r *rig) {
			_, err := r.callWith(r.Context(), "/test.Shop/"+method)
			assert.Equal(r, codes.Unavailable, status.Code(err))
			assert.Equal(r, attempts, r.served.Load(), method)
		}, with(command.Retries(1), command.HedgeAfter(10*time.Millisecond)),
			hystrixgrpc.Repeatable(func(_ context.Context, method string) bool { return method == "/test.Shop/Vouched" }))
	}
}

func TestWhatWasNeverSentIsRetried(t *testing.T) {
	for _, try := range []func(*rig) error{
		func(r *rig) error { _, err := r.call(); return err },
		func(r *rig) error { return r.open(r.Context(), unaryish, method).RecvMsg(new(text)) },
	} {
		run(t, echo, func(r *rig) {
			r.down.Store(true)
			time.AfterFunc(time.Millisecond, func() {
				r.down.Store(false)
				r.cc.ResetConnectBackoff()
			})
			require.NoError(r, try(r))
			assert.EqualValues(r, 1, r.served.Load())
		}, with(command.Retries(1)))
	}
}

func TestAnInterceptorThatDropsOptionsCannotMakeACallLookUnsent(t *testing.T) {
	run(t, failWith(codes.Unavailable), func(r *rig) {
		r.inner = func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoker grpc.UnaryInvoker, _ ...grpc.CallOption) error {
			return invoker(ctx, method, req, reply, cc)
		}
		_, _ = r.call()
		assert.EqualValues(r, 1, r.served.Load())
	}, with(command.Retries(1)))
}

func TestPushbackIsHonoured(t *testing.T) {
	const never = 0
	for pushback, wait := range map[string]time.Duration{
		"700": 700 * time.Millisecond, "detail": 400 * time.Millisecond, "5000": never, "-1": never, "soon": never,
	} {
		run(t, func(n int, ss grpc.ServerStream) error {
			s := status.New(codes.Unavailable, "busy")
			switch {
			case n > 1:
				return echo(n, ss)
			case pushback == "detail":
				s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
			default:
				ss.SetTrailer(metadata.Pairs("grpc-retry-pushback-ms", pushback))
			}
			return s.Err()
		}, func(r *rig) {
			start := time.Now()
			_, err := r.call()
			assert.Equal(r, wait, time.Since(start), pushback)
			assert.Equal(r, wait == never, err != nil, pushback)
		}, with(command.Retries(1), command.HedgeAfter(10*time.Millisecond)), repeatAll)
	}
}

func TestAPanicFurtherInIsInternal(t *testing.T) {
	run(t, echo, func(r *rig) {
		r.inner = func(context.Context, string, any, any, *grpc.ClientConn, grpc.UnaryInvoker, ...grpc.CallOption) error {
			panic("oops")
		}
		_, err := r.call()
		assert.Equal(r, codes.Internal, status.Code(err))
		assert.ErrorContains(r, err, "oops")
	})
}

func TestCommandsAreCappedAndEvicted(t *testing.T) {
	run(t, echo, func(r *rig) {
		for i := range 5 {
			_, err := r.callWith(r.Context(), fmt.Sprint("/test.Shop/M", i))
			require.NoError(r, err)
			time.Sleep(time.Second)
		}
		assert.Equal(r, []string{"test.Shop/M3", "test.Shop/M4"}, r.reg.Commands(), "idle ones make room")
		time.Sleep(2 * time.Minute)
		assert.Empty(r, r.reg.Commands())
	}, hystrixgrpc.MaxCommands(2), hystrixgrpc.EvictAfter(time.Minute))
}

func TestBadOptionsSayWhy(t *testing.T) {
	assert.Panics(t, func() { hystrixgrpc.UnaryClientInterceptor(command.NewRegistry(), with(command.Timeout(-1))) })
	assert.Panics(t, func() { hystrixgrpc.StreamClientInterceptor(nil) })
	assert.PanicsWithValue(t, "hystrixgrpc: MaxCommands must be at least 1, got 0", func() { hystrixgrpc.MaxCommands(0) })
	run(t, echo, func(r *rig) {
		_, unary := r.call()
		_, streaming := r.cc.NewStream(r.Context(), download, method)
		for _, err := range []error{unary, streaming} {
			assert.Equal(r, codes.Internal, status.Code(err))
			assert.ErrorContains(r, err, "Timeout")
		}
	}, hystrixgrpc.OptionsFor(func(string) []command.Option { return []command.Option{command.Timeout(-1)} }))
}

func TestWhoeverCannotEncodeAMessageIsToBlame(t *testing.T) {
	run(t, func(n int, ss grpc.ServerStream) error {
		if err := ss.RecvMsg(new(text)); err != nil {
			return err
		}
		if md, _ := metadata.FromIncomingContext(ss.Context()); len(md.Get("early")) > 0 {
			_ = ss.SendHeader(nil)
		}
		return ss.SendMsg(n)
	}, func(r *rig) {
		req, reply := "hello", ""
		require.ErrorContains(r, r.cc.Invoke(r.Context(), method, &req, &reply), "marshaling")
		for _, ctx := range []context.Context{r.Context(), metadata.AppendToOutgoingContext(r.Context(), "early", "yes")} {
			require.ErrorContains(r, r.cc.Invoke(ctx, method, &req, &reply, grpc.ForceCodec(plain{})), "marshaling")
		}
		r.expect(command.OutcomeBadRequest, command.OutcomeFailure, command.OutcomeFailure)
	})
}
