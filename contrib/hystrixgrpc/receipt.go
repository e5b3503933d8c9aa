package hystrixgrpc

import (
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
)

// A receipt is what gRPC tells of one attempt through call options.
type receipt struct {
	header, trailer metadata.MD
	peer            peer.Peer
	finished        bool
}

// sent reports whether gRPC created a stream for the attempt, and so named its peer.
func (r receipt) sent() bool { return r.peer.Addr != nil }

// unsent reports whether the attempt provably never left. gRPC's saying that it has
// finished shows that no other interceptor dropped the options.
func (r receipt) unsent() bool { return r.finished && !r.sent() }

// heard reports whether headers or trailers came. Even a bare status has a content type.
func (r receipt) heard() bool { return len(r.header)+len(r.trailer) > 0 }

// A recorder takes an attempt's receipt, which gRPC may write from any goroutine.
type recorder struct {
	draft receipt
	final atomic.Pointer[receipt]
}

// options returns pass, followed by the options that fill in the receipt.
func (r *recorder) options(pass []grpc.CallOption) []grpc.CallOption {
	return append(slices.Clip(pass),
		grpc.Header(&r.draft.header), grpc.Trailer(&r.draft.trailer), grpc.Peer(&r.draft.peer),
		grpc.OnFinish(func(error) { r.final.Store(&receipt{r.draft.header, r.draft.trailer, r.draft.peer, true}) }))
}

// receipt is empty until gRPC has finished with the attempt.
func (r *recorder) receipt() receipt {
	if final := r.final.Load(); final != nil {
		return *final
	}
	return receipt{}
}

// outputs are the call options through which gRPC would write to the caller. No
// attempt is given them.
type outputs []grpc.CallOption

// fill writes nothing for an attempt that never left, as gRPC doesn't.
func (out outputs) fill(r receipt) {
	if !r.sent() && !r.heard() {
		return
	}
	for _, option := range out {
		switch o := option.(type) {
		case grpc.HeaderCallOption:
			*o.HeaderAddr = r.header
		case grpc.TrailerCallOption:
			*o.TrailerAddr = r.trailer
		case grpc.PeerCallOption:
			*o.PeerAddr = r.peer
		}
	}
}

// finish tells the caller's OnFinish callbacks how the call ended, and returns err.
func (out outputs) finish(err error) error {
	for _, option := range out {
		if o, ok := option.(grpc.OnFinishCallOption); ok {
			o.OnFinish(err)
		}
	}
	return err
}
