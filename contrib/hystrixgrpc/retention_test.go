package hystrixgrpc_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command/request"
)

func TestTheLastFailureAndTheLogKeepNoRequest(t *testing.T) {
	type note struct{}
	run(t, failWith(codes.Unavailable), func(r *rig) {
		scope := request.NewScope(r.Context())
		for kind, call := range map[string]func(context.Context, *text) error{
			"unary":  func(ctx context.Context, m *text) error { return r.cc.Invoke(ctx, method, m, new(text)) },
			"stream": func(ctx context.Context, m *text) error { return r.open(ctx, download, method).RecvMsg(m) },
		} {
			message := &text{Value: "large"}
			sent := weak.Make(message)
			err := call(context.WithValue(scope, note{}, message), message)
			time.Sleep(time.Second) // the runtime keeps a stopped timer until it would have fired
			synctest.Wait()
			runtime.GC()
			assert.True(r, sent.Value() == nil, "the %s call's message or context is alive", kind)
			assert.Equal(r, codes.Unavailable, status.Code(err))
		}
		require.Len(r, request.LogOf(scope).Calls, 2)
		require.Error(r, r.reg.Snapshot().Commands[0].LastFailure)
	})
}
