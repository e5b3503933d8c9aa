package hystrixgrpc_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

var typedSpare = hystrixgrpc.FallbackFor(method, func(_ context.Context, req *text, cause error) (*text, error) {
	return wrapperspb.String(req.GetValue() + " " + status.Code(cause).String()), nil
})

func TestATypedFallbackServesItsMethodAlone(t *testing.T) {
	run(t, failWith(codes.Unavailable), func(r *rig) {
		got, err := r.call()
		require.NoError(r, err)
		assert.Equal(r, "hello Unavailable", got)

		_, err = r.callWith(r.Context(), "/test.Shop/Other")
		assert.Equal(r, codes.Unavailable, status.Code(err))
		assert.EqualValues(r, 1, r.reg.Snapshot().Commands[1].Total.Events[command.EventFallbackMissing])
	}, typedSpare)
}

func TestATypedFallbackBeatsTheGeneralOne(t *testing.T) {
	run(t, hang, func(r *rig) {
		own, _ := r.call()
		other, _ := r.callWith(r.Context(), "/test.Shop/Other")
		assert.Equal(r, []string{"hello DeadlineExceeded", "spare"}, []string{own, other})
	}, typedSpare, spare)
}

func TestCallersGetCopiesOfATypedFallbacksReply(t *testing.T) {
	shared := &pb.SimpleResponse{Payload: &pb.Payload{Body: []byte("shared")}}
	run(t, failWith(codes.Unavailable), func(r *rig) {
		reply := &pb.SimpleResponse{Username: "stale"}
		require.NoError(r, r.cc.Invoke(r.Context(), method, new(text), reply))
		assert.Empty(r, reply.GetUsername())
		reply.Payload.Body[0] = 'X'
		assert.Equal(r, "shared", string(shared.GetPayload().GetBody()))
	}, hystrixgrpc.FallbackFor(method, func(context.Context, *text, error) (*pb.SimpleResponse, error) { return shared, nil }))
}

func TestATypedFallbackOfOtherTypesLeavesTheServersStatus(t *testing.T) {
	run(t, failWith(codes.DataLoss), func(r *rig) {
		err := r.cc.Invoke(r.Context(), method, new(text), new(pb.Empty))
		assert.Equal(r, codes.DataLoss, status.Code(err))
		var failed *command.Error
		require.ErrorAs(r, err, &failed)
		assert.ErrorContains(r, failed.FallbackErr, "the call has *wrapperspb.StringValue and *grpc_testing.Empty")
	}, typedSpare)
}

func TestATypedFallbacksMistakesShowAtDefinition(t *testing.T) {
	for method, problem := range map[string]string{
		"test.Shop/Do":                               `a method is written "/package.Service/Method"`,
		"/grpc.testing.TestService/Unary":            "its service has no such method",
		pb.TestService_FullDuplexCall_FullMethodName: "streams have no fallback",
		pb.TestService_EmptyCall_FullMethodName:      "it takes grpc.testing.Empty and gives grpc.testing.Empty, got *grpc_testing.Empty and *wrapperspb.StringValue",
	} {
		assert.PanicsWithValue(t, `hystrixgrpc: FallbackFor("`+method+`"): `+problem, func() {
			hystrixgrpc.FallbackFor(method, func(context.Context, *pb.Empty, error) (*text, error) { return nil, nil })
		})
	}
}

func TestAHungAttemptIsRetried(t *testing.T) {
	hangOnce := func(n int, ss grpc.ServerStream) error {
		if n == 1 {
			return hang(n, ss)
		}
		return echo(n, ss)
	}
	run(t, hangOnce, func(r *rig) {
		got, err := r.call()
		require.NoError(r, err)
		assert.Equal(r, "hello", got)
		r.expectHealth(1, 0)
	}, repeatAll, with(command.AttemptTimeout(200*time.Millisecond), command.Retries(1)))
}

func TestAnInjectedFailureIsUnavailable(t *testing.T) {
	reg := command.NewRegistry(command.AllowFaults())
	require.NoError(t, reg.Set("hystrix.command."+name+".fault.failurePercentage", "100"))
	err := hystrixgrpc.UnaryClientInterceptor(reg)(t.Context(), method, new(text), new(text), nil, nil)
	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorIs(t, err, command.ErrInjected)
}
