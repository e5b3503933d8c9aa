package hystrixgrpc_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

type jsonCodec struct{}

func (jsonCodec) Name() string                       { return "json" }
func (jsonCodec) Marshal(v any) ([]byte, error)      { return json.Marshal(v) }
func (jsonCodec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

var inJSON = setup{
	client: []grpc.DialOption{grpc.WithDefaultCallOptions(grpc.ForceCodec(jsonCodec{}))},
	server: []grpc.ServerOption{grpc.ForceServerCodec(jsonCodec{})},
}

type prices = map[string]int

// replyAnd sends a reply, and leaves its status to then.
func replyAnd(then handler) handler {
	return func(n int, ss grpc.ServerStream) error {
		_ = ss.SendMsg(prices{"server": n})
		return then(n, ss)
	}
}

var sparePrices = hystrixgrpc.Fallback(func(_ context.Context, _ string, _, reply any, _ error) error {
	return json.Unmarshal([]byte(`{"spare": 1}`), reply)
})

func TestAReplyIsNeverAMixOfTheServersAndTheFallbacks(t *testing.T) {
	for code, then := range map[codes.Code]handler{codes.DeadlineExceeded: hang, codes.DataLoss: failWith(codes.DataLoss)} {
		inJSON.run(t, replyAnd(then), func(r *rig) {
			reply := prices{}
			require.NoError(r, r.cc.Invoke(r.Context(), method, "hello", &reply))
			assert.Equal(r, prices{"spare": 1}, reply)

			// Nothing can stand in for these, so the server's reply is in them.
			for _, reply := range []any{&prices{"old": 1}, &struct{ Old, Server, Spare int }{Old: 1}, new(any(&prices{}))} {
				err := r.cc.Invoke(r.Context(), method, "hello", reply)
				assert.Equal(r, code, status.Code(err))
			}
		}, sparePrices)
	}
	for _, silent := range []handler{hang, failWith(codes.DataLoss)} {
		inJSON.run(t, silent, func(r *rig) {
			reply := prices{"old": 1}
			require.NoError(r, r.cc.Invoke(r.Context(), method, "hello", &reply))
			assert.Equal(r, prices{"old": 1, "spare": 1}, reply)
		}, sparePrices)
	}
}

type panickyCodec struct{ jsonCodec }

func (panickyCodec) Unmarshal(data []byte, v any) error {
	_ = json.Unmarshal(data, v)
	panic("oops")
}

func TestACodecsPanicLeavesNoMixEither(t *testing.T) {
	inJSON.run(t, replyAnd(hang), func(r *rig) {
		err := r.cc.Invoke(r.Context(), method, "hello", &prices{"old": 1}, grpc.ForceCodec(panickyCodec{}))
		assert.ErrorContains(r, err, "oops")
	}, sparePrices)
}

func TestAnEmptyMapGetsTheReplyOfOneAttempt(t *testing.T) {
	inJSON.run(t, replyAnd(func(n int, ss grpc.ServerStream) error {
		if n == 1 {
			return hang(n, ss)
		}
		return nil
	}), func(r *rig) {
		reply := prices{}
		alias := reply
		require.NoError(r, r.cc.Invoke(r.Context(), method, "hello", &reply))
		assert.Equal(r, prices{"server": 2}, alias)
	}, with(command.HedgeAfter(time.Millisecond)), repeatAll)
}
