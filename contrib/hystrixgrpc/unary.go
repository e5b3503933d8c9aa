package hystrixgrpc

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// UnaryClientInterceptor makes each unary RPC a call of a command in reg. Each method
// gets one, named after it, at its first call. It panics if an option is invalid.
//
// The timeout bounds the whole call, with any wait for a connection, and the server
// is told it as the deadline. The caller's reply, headers, trailers and peer all come
// from one attempt, and nothing touches them or the request after the call returns.
func UnaryClientInterceptor(reg *command.Registry, options ...Option) grpc.UnaryClientInterceptor {
	c := configure(options)
	attempt := func(ctx context.Context, u *unaryCall) (*answer, error) { return u.attempt(ctx) }
	methods := hystrix.NewCommand(reg, OtherMethods, attempt, c.commandOptions()...).
		WithKey(func(u *unaryCall) string { return c.commandName(u.ctx, u.method) }, c.keyOptions...).
		WithRepeatable((*unaryCall).isRepeatable)
	if c.fallback != nil {
		methods = methods.WithFallback(func(ctx context.Context, u *unaryCall, cause error) (*answer, error) {
			u.reclaim()
			return nil, c.fallback(ctx, u.method, u.req, u.reply, withStatus(cause.(*command.Error))) //nolint:errorlint // a cause is always one
		})
	}
	return func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoker grpc.UnaryInvoker, options ...grpc.CallOption) error {
		pass, out := splitOptions(options)
		u := &unaryCall{config: c, ctx: ctx, method: method, req: req, reply: reply, cc: cc, invoker: invoker, options: pass}
		r, err := u.do(methods)
		out.fill(r)
		return out.finish(err)
	}
}

// A unaryCall is one RPC's call of its command. Attempts work on messages of their
// own where they can, so that the caller is free to walk away from them. Otherwise
// they borrow the caller's, who then waits for them.
type unaryCall struct {
	config     *config
	ctx        context.Context
	method     string
	req, reply any
	cc         *grpc.ClientConn
	invoker    grpc.UnaryInvoker
	options    []grpc.CallOption

	copyRequest func() (any, error) // nil if attempts borrow the request
	newReply    func() any          // nil if they borrow the reply

	mu        sync.Mutex
	reclaimed bool
	borrowers sync.WaitGroup
}

// An answer is the result of an attempt that succeeded.
type answer struct {
	reply   any
	receipt receipt
}

func (u *unaryCall) do(methods *hystrix.Command[*unaryCall, *answer]) (receipt, error) {
	u.copyRequest, u.newReply = requestCopier(u.req), replyMaker(u.reply)
	a, err := methods.Execute(u.ctx, u)
	u.reclaim()
	switch {
	case err != nil:
		return explain(err)
	case a == nil: // the fallback has filled in the reply
		return receipt{}, nil
	case u.newReply != nil:
		moveReply(u.reply, a.reply)
	}
	return a.receipt, nil
}

// attempt is the command's function.
func (u *unaryCall) attempt(ctx context.Context) (*answer, error) {
	if u.copyRequest == nil || u.newReply == nil {
		if !u.borrow() {
			return nil, context.Canceled
		}
		defer u.borrowers.Done()
	}
	req, reply, err := u.messages()
	if err != nil {
		return nil, command.BadRequest(&failure{err: withCode(codes.Internal, err)})
	}
	var r recorder
	err = u.invoker(ctx, u.method, req, reply, u.cc, r.options(u.options)...)
	// A unary attempt is over when its invoker returns, even one that stood in for gRPC.
	r.draft.finished = r.receipt().finished
	if err == nil {
		return &answer{reply, r.draft}, nil
	}
	return nil, judge(err, r.draft)
}

func (u *unaryCall) messages() (req, reply any, err error) {
	req, reply = u.req, u.reply
	if u.newReply != nil {
		reply = u.newReply()
	}
	if u.copyRequest != nil {
		req, err = u.copyRequest()
	}
	return req, reply, err
}

func (u *unaryCall) borrow() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.reclaimed {
		u.borrowers.Add(1)
	}
	return !u.reclaimed
}

// reclaim waits for the attempts that borrowed a message, whose contexts have ended
// by now, and lets no more begin.
func (u *unaryCall) reclaim() {
	u.mu.Lock()
	u.reclaimed = true
	u.mu.Unlock()
	u.borrowers.Wait()
}

func (u *unaryCall) isRepeatable() bool {
	if u.newReply == nil { // two attempts would write to one reply
		return false
	}
	return isIdempotent(u.method) || u.config.repeatable != nil && u.config.repeatable(u.ctx, u.method)
}
