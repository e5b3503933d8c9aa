package hystrixgrpc_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

func TestFallbackForTakesDynamicMessages(t *testing.T) {
	const check = grpc_health_v1.Health_Check_FullMethodName
	empty := func(m proto.Message) *dynamicpb.Message { return dynamicpb.NewMessage(m.ProtoReflect().Descriptor()) }
	want := &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}
	answer, reply := empty(want), empty(want)
	proto.Merge(answer, want)

	intercept := hystrixgrpc.UnaryClientInterceptor(command.NewRegistry(command.ForceOpen(true)),
		hystrixgrpc.FallbackFor(check, func(context.Context, *dynamicpb.Message, error) (*dynamicpb.Message, error) { return answer, nil }))
	require.NoError(t, intercept(t.Context(), check, empty(&grpc_health_v1.HealthCheckRequest{}), reply, nil, nil))
	assert.True(t, proto.Equal(want, reply))
}
