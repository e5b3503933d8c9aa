package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// These are real servers and clients, on connections in memory.

var adapterWays = []way{
	{"HTTP", "shop", traits{streams: true, holds: true, uploads: true}, func(w *world) caller {
		return w.get(hystrixhttp.NewTransport(w.reg, w.serveHTTP(), hystrixhttp.Options(w.options...)))
	}},
	{"HTTP instance", "shop/10.0.0.1", traits{streams: true, holds: true, uploads: true}, func(w *world) caller {
		balancer := hystrixhttp.NewBalancer(w.Context(), w.reg, "shop", hystrixhttp.Fixed("10.0.0.1"))
		return w.get(hystrixhttp.NewTransport(w.reg, w.serveHTTP(), hystrixhttp.Balance(balancer), hystrixhttp.Options(w.withoutBreaker()...)))
	}},
	{"JSON", "K", traits{}, func(w *world) caller {
		shop := hystrixhttp.Service{URL: "http://shop", Client: &http.Client{Transport: w.serveHTTP()}}
		c := hystrixhttp.JSON[bool, int](w.reg, "K", shop, "GET /?values=1&miss={miss}", w.options...)
		return func(ctx context.Context, a ask) error {
			_, err := c.Execute(ctx, a.miss)
			return err
		}
	}},
	{"gRPC", "shop/Get", traits{}, func(w *world) caller {
		conn := w.serveGRPC()
		return func(ctx context.Context, a ask) error {
			return conn.Invoke(ctx, "/shop/Get", encode(1, a.miss), new(wrapperspb.Int64Value))
		}
	}},
	{"gRPC stream", "shop/List", traits{streams: true, holds: true, uploads: true}, func(w *world) caller {
		conn := w.serveGRPC()
		return func(ctx context.Context, a ask) error { return list(ctx, conn, a) }
	}},
}

// A pipeListener stands in for bufconn under net/http. A deadline of bufconn's can fire after
// it was cleared, and the server then cancels every later request on that connection.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (w *world) serveHTTP() http.RoundTripper {
	listener := pipeListener{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		values, _ := strconv.Atoi(r.FormValue("values"))
		sent := false
		err := w.serve(r.Context(), values, r.FormValue("miss") == "true", func() bool {
			sent = true
			_, _ = io.WriteString(rw, "1")
			return http.NewResponseController(rw).Flush() == nil
		})
		switch {
		case errors.Is(err, errMiss):
			http.NotFound(rw, r)
		case err != nil && sent:
			panic(http.ErrAbortHandler)
		case err != nil:
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	base := &http.Transport{MaxIdleConnsPerHost: 100, DialContext: listener.dial}
	w.Cleanup(func() {
		base.CloseIdleConnections()
		_ = server.Close()
		time.Sleep(time.Second) // it lingers on closing a connection
	})
	return base
}

// A pause is a part of an upload that its caller is slow to give.
type pause struct {
	ctx context.Context
	d   time.Duration
}

func (p pause) Read([]byte) (int, error) { return 0, cmp.Or(sleep(p.ctx, p.d), io.EOF) }

func (w *world) get(transport http.RoundTripper) caller {
	return func(ctx context.Context, a ask) error {
		ctx, cancel := context.WithCancel(ctx)
		method, body := http.MethodGet, io.Reader(nil)
		if a.upload > 0 {
			method, body = http.MethodPost, io.MultiReader(strings.NewReader("a"), pause{ctx, a.upload}, strings.NewReader("b"))
		}
		req, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://shop/?values=%d&miss=%t", a.values, a.miss), body)
		require.NoError(w, err)
		resp, err := transport.RoundTrip(req)
		if err == nil && a.unread {
			context.AfterFunc(ctx, func() { cancel(); _ = resp.Body.Close() })
			return nil
		}
		if err != nil {
			cancel()
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		defer cancel() // before Close
		_, err = io.CopyN(io.Discard, resp.Body, int64(cmp.Or(a.leave, 1<<10)))
		return err
	}
}

func encode(values int, miss bool) *wrapperspb.Int64Value {
	if miss {
		return wrapperspb.Int64(-1)
	}
	return wrapperspb.Int64(int64(values))
}

func (w *world) serveGRPC() *grpc.ClientConn {
	listener := bufconn.Listen(1 << 20)
	server := grpc.NewServer(grpc.WaitForHandlers(true), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var asked wrapperspb.Int64Value
		if err := stream.RecvMsg(&asked); err != nil {
			return err
		}
		switch err := w.serve(stream.Context(), max(1, int(asked.GetValue())), asked.GetValue() < 0, func() bool { return stream.SendMsg(&asked) == nil }); {
		case errors.Is(err, errMiss):
			return status.Error(codes.NotFound, err.Error())
		case errors.Is(err, errDown):
			return status.Error(codes.Unavailable, err.Error())
		default:
			return err
		}
	}))
	go func() { _ = server.Serve(listener) }()
	options := hystrixgrpc.Options(w.options...)
	conn, err := grpc.NewClient("passthrough:///shop", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
		grpc.WithUnaryInterceptor(hystrixgrpc.UnaryClientInterceptor(w.reg, options)),
		grpc.WithStreamInterceptor(hystrixgrpc.StreamClientInterceptor(w.reg, options)))
	require.NoError(w, err)
	w.Cleanup(func() {
		_ = conn.Close()
		server.Stop()
	})
	return conn
}

func list(ctx context.Context, conn *grpc.ClientConn, a ask) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/shop/List")
	if err != nil {
		return err
	}
	if a.upload > 0 {
		_ = sleep(ctx, a.upload)
	}
	_, _ = stream.SendMsg(encode(a.values, a.miss)), stream.CloseSend()
	for err == nil {
		if err = stream.RecvMsg(new(wrapperspb.Int64Value)); err == nil && a.unread {
			<-ctx.Done()
		}
		if a.leave--; a.leave == 0 {
			break
		}
	}
	return err
}
