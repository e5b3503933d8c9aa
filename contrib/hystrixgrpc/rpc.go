package hystrixgrpc

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/metadata"

	"github.com/rxhystrix/hystrix/command"
)

// An rpc is what unary and streaming calls have in common.
type rpc struct {
	*config
	ctx      context.Context // the caller's
	key      string          // the command's name
	method   string
	cc       *grpc.ClientConn
	options  []grpc.CallOption // for each attempt
	out      outputs
	attempts atomic.Int32
}

func (c *config) newRPC(ctx context.Context, cc *grpc.ClientConn, method string, options []grpc.CallOption) *rpc {
	r := &rpc{config: c, ctx: ctx, method: method, cc: cc}
	for _, option := range options {
		switch option.(type) {
		case grpc.HeaderCallOption, grpc.TrailerCallOption, grpc.PeerCallOption, grpc.OnFinishCallOption:
			r.out = append(r.out, option)
		default:
			r.options = append(r.options, option)
		}
	}
	return r
}

// commandName is asked once, before any attempt.
func (c *rpc) commandName() string {
	if c.name != nil {
		c.key = c.name(c.ctx, c.method)
	}
	c.key = cmp.Or(c.key, strings.TrimPrefix(c.method, "/"))
	return c.key
}

// countAttempt returns the context for another attempt, which tells the server how many came before.
func (c *rpc) countAttempt(ctx context.Context) context.Context {
	previous := c.attempts.Add(1) - 1
	if previous == 0 {
		return ctx
	}
	md, _ := metadata.FromOutgoingContext(ctx)
	md = md.Copy() // which is never nil
	md.Set("grpc-previous-rpc-attempts", strconv.Itoa(int(previous)))
	return metadata.NewOutgoingContext(ctx, md)
}

// awaitSending is for the time before an RPC is sent. If that drags on while the connection
// is ready, the cause is on this side, such as a token source. So the default timeout
// stops, for up to a minute, and done starts it anew.
func (c *rpc) awaitSending(run context.Context) (done func()) {
	ctx, cancel := context.WithCancel(context.Background())
	resumed := make(chan struct{})
	slow := time.AfterFunc(100*time.Millisecond, func() {
		defer close(resumed)
		defer func() { _ = recover() }() // a user's test may give the interceptor no real connection
		defer time.AfterFunc(time.Minute, cancel).Stop()
		for state := c.cc.GetState(); state != connectivity.Ready; state = c.cc.GetState() {
			if !c.cc.WaitForStateChange(ctx, state) {
				return
			}
		}
		if slices.ContainsFunc(c.reg.Settings(c.key), isDefaultTimeout) {
			defer command.AwaitCaller(run)()
			c.cc.WaitForStateChange(ctx, connectivity.Ready)
		}
	})
	return sync.OnceFunc(func() {
		if cancel(); !slow.Stop() {
			<-resumed
		}
	})
}

func isDefaultTimeout(s command.Setting) bool {
	return s.Level == command.BuiltIn && strings.HasSuffix(s.Property, ".timeoutInMilliseconds")
}
