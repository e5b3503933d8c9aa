package hystrixgrpc

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// UnaryClientInterceptor makes each unary RPC a call of a command in reg. Each method
// gets one, named after it, at its first call. It panics if an option is invalid.
//
// The timeout bounds the whole call, with any wait for a connection, and the server is
// told it as the deadline. The default one leaves out a wait for a token source. The
// caller's reply, headers, trailers and peer all come from one attempt, and nothing
// touches them or the request after the call returns.
func UnaryClientInterceptor(reg *command.Registry, options ...Option) grpc.UnaryClientInterceptor {
	c := configure(reg, options)
	attempt := func(ctx context.Context, u *unaryCall) (*answer, error) { return u.attempt(ctx) }
	methods := hystrix.NewCommand(reg, OtherMethods, attempt, c.commandOptions()...).
		WithKey((*unaryCall).commandName, c.keyOptions...).
		WithRepeatable((*unaryCall).isRepeatable)
	withFallback := methods.WithFallback(func(ctx context.Context, u *unaryCall, cause error) (*answer, error) {
		if u.reclaim(); u.written {
			return nil, errors.New("the reply may hold part of the server's")
		}
		return nil, c.fallbackOf(u.method)(ctx, u.method, u.req, u.reply, withStatus(cause.(*command.Error))) //nolint:errorlint // a cause is always one
	})
	return func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoker grpc.UnaryInvoker, options ...grpc.CallOption) error {
		u := &unaryCall{rpc: c.newRPC(ctx, cc, method, options), req: req, reply: reply, invoker: invoker}
		u.copyRequest, u.newReply = messageCopier(req), replyMaker(reply)
		cmd := methods
		if c.fallbackOf(method) != nil {
			cmd = withFallback
		}
		a, err := cmd.Execute(ctx, u)
		u.reclaim()
		var r receipt
		if err != nil {
			r, err = explain(err)
		} else if a != nil { // or else the fallback has filled in the reply
			if r = a.receipt; u.newReply != nil {
				moveReply(reply, a.reply)
			}
		}
		u.out.fill(r)
		return u.out.finish(err)
	}
}

// A unaryCall is one RPC's call of its command. Attempts work on messages of their
// own where they can, so that the caller is free to walk away from them. Otherwise
// they borrow the caller's, who then waits for them.
type unaryCall struct {
	*rpc
	req, reply any
	invoker    grpc.UnaryInvoker

	copyRequest func() (any, error) // nil if attempts borrow the request
	newReply    func() any          // nil if they borrow the reply
	written     bool                // the borrowed reply may hold some of the server's

	begin   sync.Once
	sending func()                  // ends awaitSending
	final   atomic.Pointer[failure] // one that no attempt may follow
	hopeful atomic.Int32            // attempts that have begun and not failed

	mu        sync.Mutex
	reclaimed bool
	borrowers sync.WaitGroup
}

// An answer is the result of an attempt that succeeded.
type answer struct {
	reply   any
	receipt receipt
}

// attempt is the command's function.
func (u *unaryCall) attempt(ctx context.Context) (_ *answer, err error) {
	if f := u.final.Load(); f != nil { // another attempt's, while this one waited to retry
		return nil, f
	}
	if u.copyRequest == nil || u.newReply == nil {
		if !u.borrow() {
			return nil, context.Canceled
		}
		defer u.borrowers.Done()
	}
	req, reply := u.req, u.reply
	if u.copyRequest != nil {
		if req, err = u.copyRequest(); err != nil {
			return nil, command.BadRequest(&failure{err: withCode(codes.Internal, err)})
		}
	}
	var r recorder
	if u.newReply != nil {
		reply = u.newReply()
	} else {
		defer func() { u.written = err == nil || r.draft.header != nil }() // nil in a codec's panic too
	}
	u.begin.Do(func() { u.sending = u.awaitSending(ctx) })
	defer u.sending()
	u.hopeful.Add(1)
	err = u.invoker(sendingContext{u.countAttempt(ctx), u.sending}, u.method, req, reply, u.cc, r.options(u.options)...)
	// A unary attempt is over when its invoker returns, even one that stood in for gRPC.
	r.draft.finished = r.receipt().finished
	if err == nil {
		return &answer{reply, r.draft}, nil
	}
	f := &failure{err, r.draft}
	if u.hopeful.Add(-1) > 0 && u.mayConflict(err) {
		u.final.Store(f)
		return nil, f // not marked as an answer, which would end the call while the other attempt may succeed
	}
	if f.RetryAfter() == command.Forever {
		u.final.Store(f)
	}
	return nil, u.judge(err, r.draft)
}

// mayConflict reports whether the server could have refused a write just because it has another attempt of it.
func (u *unaryCall) mayConflict(err error) bool {
	conflicts := []codes.Code{codes.AlreadyExists, codes.Aborted, codes.FailedPrecondition, codes.NotFound}
	return slices.Contains(conflicts, status.Code(err)) && idempotency(u.method) != descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// A sendingContext learns that its RPC is being sent. gRPC asks for the deadline once it
// has the tokens, to tell the server, and a deadline that has been told can't move.
type sendingContext struct {
	context.Context
	sending func()
}

func (c sendingContext) Deadline() (time.Time, bool) {
	c.sending()
	return c.Context.Deadline()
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
	// Without stand-ins, two attempts would write to one reply.
	return u.newReply != nil && u.final.Load() == nil &&
		(idempotency(u.method) != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN || u.repeatable != nil && u.repeatable(u.ctx, u.method))
}
