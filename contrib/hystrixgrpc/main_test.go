package hystrixgrpc_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const method, name = "/test.Shop/Do", "test.Shop/Do"

type text = wrapperspb.StringValue

// A handler serves any method. n counts the server's RPCs from 1.
type handler func(n int, ss grpc.ServerStream) error

func echo(_ int, ss grpc.ServerStream) error {
	var m text
	if err := ss.RecvMsg(&m); err != nil {
		return err
	}
	return ss.SendMsg(&m)
}

func hang(_ int, ss grpc.ServerStream) error {
	<-ss.Context().Done()
	return status.FromContextError(ss.Context().Err()).Err()
}

func failWith(code codes.Code) handler {
	return func(int, grpc.ServerStream) error { return status.Error(code, "no") }
}

// A rig is a real server and a protected client in virtual time.
type rig struct {
	*testing.T
	reg      *command.Registry
	cc       *grpc.ClientConn
	served   atomic.Int32
	down     atomic.Bool // dialling fails
	inner    grpc.UnaryClientInterceptor
	mu       sync.Mutex
	outcomes []command.Outcome
}

// A setup has gRPC's own options for a rig.
type setup struct {
	client []grpc.DialOption
	server []grpc.ServerOption
	wrap   func(net.Conn) net.Conn // for each of the client's connections
}

func run(t *testing.T, h handler, test func(*rig), options ...hystrixgrpc.Option) {
	setup{}.run(t, h, test, options...)
}

// run also checks that every slot comes back, before the connection is closed.
func (s setup) run(t *testing.T, h handler, test func(*rig), options ...hystrixgrpc.Option) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, reg: command.NewRegistry()}
		r.reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
			return ctx, func(report command.Report) {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.outcomes = append(r.outcomes, report.Events.Outcome())
			}
		})
		listener := bufconn.Listen(1 << 16)
		server := grpc.NewServer(append(s.server, grpc.WaitForHandlers(true), grpc.StaticStreamWindowSize(1<<16),
			grpc.UnknownServiceHandler(func(_ any, ss grpc.ServerStream) error { return h(int(r.served.Add(1)), ss) }))...)
		go func() { _ = server.Serve(listener) }()
		defer server.Stop()

		var err error
		r.cc, err = grpc.NewClient("passthrough:///shop", append(s.client,
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
				if r.down.Load() {
					return nil, net.ErrClosed
				}
				conn, err := listener.DialContext(ctx)
				if err == nil && s.wrap != nil {
					conn = s.wrap(conn)
				}
				return conn, err
			}),
			grpc.WithChainUnaryInterceptor(hystrixgrpc.UnaryClientInterceptor(r.reg, options...), r.intercept),
			grpc.WithChainStreamInterceptor(hystrixgrpc.StreamClientInterceptor(r.reg, options...)))...)
		require.NoError(t, err)
		defer func() { _ = r.cc.Close() }()

		test(r)
		synctest.Wait()
		assert.Zero(t, inUse(r.reg), "slots still taken")
	})
}

func (r *rig) intercept(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoker grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if r.inner != nil {
		return r.inner(ctx, method, req, reply, cc, invoker, options...)
	}
	return invoker(ctx, method, req, reply, cc, options...)
}

func inUse(reg *command.Registry) (n int) {
	for _, pool := range reg.Snapshot().Pools {
		n += pool.InUse
	}
	return n
}

func (r *rig) call(options ...grpc.CallOption) (string, error) {
	return r.callWith(r.Context(), method, options...)
}

func (r *rig) callWith(ctx context.Context, method string, options ...grpc.CallOption) (string, error) {
	var reply text
	err := r.cc.Invoke(ctx, method, wrapperspb.String("hello"), &reply, options...)
	return reply.GetValue(), err
}

func (r *rig) expect(outcomes ...command.Outcome) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.Equal(r, outcomes, r.outcomes)
}

// expectHealth is given the number of calls that count, and of the errors among them.
func (r *rig) expectHealth(calls, errors int) {
	r.Helper()
	synctest.Wait()
	health := r.reg.Breaker(name).Health()
	assert.Equal(r, [2]int{calls, errors}, [2]int{health.Calls, health.Errors}, "calls and errors")
}

func with(options ...command.Option) hystrixgrpc.Option { return hystrixgrpc.Options(options...) }

var (
	repeatAll = hystrixgrpc.Repeatable(func(context.Context, string) bool { return true })
	spare     = hystrixgrpc.Fallback(func(_ context.Context, _ string, _, reply any, _ error) error {
		reply.(*text).Value += "spare"
		return nil
	})
)
