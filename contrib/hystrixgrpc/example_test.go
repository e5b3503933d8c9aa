package hystrixgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

func ann(context.Context) (string, error) { return "Ann", nil }

func busyOnce() func(context.Context) (string, error) {
	var asked atomic.Bool
	return func(ctx context.Context) (string, error) {
		if !asked.Swap(true) {
			return "", status.Error(codes.Unavailable, "busy")
		}
		return ann(ctx)
	}
}

func show(client pb.TestServiceClient) {
	reply, err := client.UnaryCall(context.Background(), &pb.SimpleRequest{})
	fmt.Printf("%q %v\n", reply.GetUsername(), status.Code(err))
}

func showStream(client pb.TestServiceClient) {
	s := must(client.StreamingOutputCall(context.Background(), &pb.StreamingOutputCallRequest{}))
	for {
		reply, err := s.Recv()
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%s\n", reply.GetPayload().GetBody())
	}
}

func ExampleUnaryClientInterceptor() {
	server, reg := grpc.NewServer(), newRegistry()
	address := serve(server, ann)
	defer server.Stop()

	conn, err := grpc.NewClient(address, plaintext,
		grpc.WithChainUnaryInterceptor(hystrixgrpc.UnaryClientInterceptor(reg)),
		grpc.WithChainStreamInterceptor(hystrixgrpc.StreamClientInterceptor(reg)))
	if err != nil {
		panic(err)
	}
	defer func() { _ = conn.Close() }()

	show(pb.NewTestServiceClient(conn))
	fmt.Println(reg.Commands())
	// Output:
	// "Ann" OK
	// [grpc.testing.TestService/UnaryCall]
}

func ExampleStreamClientInterceptor() {
	server, reg := grpc.NewServer(), newRegistry()
	defer server.Stop()
	conn := must(grpc.NewClient(serve(server, ann), plaintext,
		grpc.WithChainStreamInterceptor(hystrixgrpc.StreamClientInterceptor(reg))))
	defer func() { _ = conn.Close() }()

	showStream(pb.NewTestServiceClient(conn))
	fmt.Println(reg.Commands())
	// Output:
	// Ann
	// Ann
	// EOF
	// [grpc.testing.TestService/StreamingOutputCall]
}

func ExampleName() {
	byService := hystrixgrpc.Name(func(_ context.Context, method string) string { return path.Dir(method)[1:] })

	reg := newRegistry()
	client, stop := connect(grpc.NewServer(), ann, reg, byService)
	defer stop()
	show(client)
	fmt.Println(reg.Commands())
	// Output:
	// "Ann" OK
	// [grpc.testing.TestService]
}

func ExampleOptions() {
	client, stop := connect(grpc.NewServer(), ann, newRegistry(), hystrixgrpc.Options(command.ForceOpen(true)))
	defer stop()

	_, err := client.UnaryCall(context.Background(), &pb.SimpleRequest{})
	fmt.Println(status.Code(err), errors.Is(err, breaker.ErrOpen))
	// Output: Unavailable true
}

func ExampleOptionsFor() {
	limits := hystrixgrpc.OptionsFor(func(name string) []command.Option {
		if name == "grpc.testing.TestService/UnaryCall" {
			return []command.Option{command.RateLimit(1.0/3600, 1)}
		}
		return nil
	})

	client, stop := connect(grpc.NewServer(), ann, newRegistry(), limits)
	defer stop()
	show(client)
	show(client)
	// Output:
	// "Ann" OK
	// "" ResourceExhausted
}

func ExampleFallbackFor() {
	guest := hystrixgrpc.FallbackFor(pb.TestService_UnaryCall_FullMethodName,
		func(context.Context, *pb.SimpleRequest, error) (*pb.SimpleResponse, error) {
			return &pb.SimpleResponse{Username: "guest"}, nil
		})

	client, stop := connect(grpc.NewServer(), busyOnce(), newRegistry(), guest)
	defer stop()
	show(client)
	show(client)
	// Output:
	// "guest" OK
	// "Ann" OK
}

func ExampleRepeatable() {
	options := []hystrixgrpc.Option{
		hystrixgrpc.Options(command.Retries(2)),
		hystrixgrpc.Repeatable(func(_ context.Context, method string) bool {
			return method == pb.TestService_UnaryCall_FullMethodName
		}),
	}

	client, stop := connect(grpc.NewServer(), busyOnce(), newRegistry(), options...)
	defer stop()
	show(client)
	// Output: "Ann" OK
}

func ExampleMaxCommands() {
	reg := newRegistry()
	client, stop := connect(grpc.NewServer(), ann, reg, hystrixgrpc.MaxCommands(1))
	defer stop()

	must(client.EmptyCall(context.Background(), &pb.Empty{}))
	must(client.UnaryCall(context.Background(), &pb.SimpleRequest{}))
	fmt.Println(reg.Commands())
	// Output: [grpc.testing.TestService/UnaryCall]
}

func ExampleEvictAfter() {
	reg := newRegistry()
	client, stop := connect(grpc.NewServer(), ann, reg, hystrixgrpc.EvictAfter(time.Millisecond))
	defer stop()

	show(client)
	for len(reg.Commands()) > 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("evicted")
	// Output:
	// "Ann" OK
	// evicted
}

// cachedUser is a handler that asks for one user twice, and tells how many look-ups there have been.
func cachedUser() func(context.Context) (string, error) {
	var lookUps atomic.Int32
	user := hystrix.NewCommand(newRegistry(), "GetUser", func(context.Context, string) (string, error) {
		return fmt.Sprint("look-up ", lookUps.Add(1)), nil
	}).WithCacheKey(func(id string) string { return id })
	return func(ctx context.Context) (string, error) {
		_, _ = user.Execute(ctx, "ann")
		return user.Execute(ctx, "ann")
	}
}

func ExampleUnaryServerInterceptor() {
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(hystrixgrpc.UnaryServerInterceptor()))

	client, stop := connect(server, cachedUser(), newRegistry())
	defer stop()
	show(client)
	show(client)
	// Output:
	// "look-up 1" OK
	// "look-up 2" OK
}

func ExampleStreamServerInterceptor() {
	server := grpc.NewServer(grpc.ChainStreamInterceptor(hystrixgrpc.StreamServerInterceptor()))

	client, stop := connect(server, cachedUser(), newRegistry())
	defer stop()
	showStream(client)
	// Output:
	// look-up 1
	// look-up 1
	// EOF
}

func ExampleLogTo() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key != "method" { // the rest holds times
				a = slog.Attr{}
			}
			return a
		},
	}))

	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(hystrixgrpc.UnaryServerInterceptor(hystrixgrpc.LogTo(logger))),
		grpc.ChainStreamInterceptor(hystrixgrpc.StreamServerInterceptor(hystrixgrpc.LogTo(logger))))

	client, stop := connect(server, cachedUser(), newRegistry())
	defer stop()
	must(client.EmptyCall(context.Background(), &pb.Empty{})) // runs no command
	show(client)
	// Output:
	// method=/grpc.testing.TestService/UnaryCall
	// "look-up 1" OK
}

func ExampleShed() {
	reg := command.NewRegistry()

	shed := hystrixgrpc.Shed(reg, "shop")
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(hystrixgrpc.UnaryServerInterceptor(shed)),
		grpc.ChainStreamInterceptor(hystrixgrpc.StreamServerInterceptor(shed)))

	client, stop := connect(server, ann, newRegistry())
	defer stop()
	show(client)
	showStream(client)
	shop := reg.Snapshot().Commands[0]
	fmt.Println(shop.Name, "admitted", shop.Total.Outcomes[command.OutcomeSuccess])
	// Output:
	// "Ann" OK
	// Ann
	// Ann
	// EOF
	// shop admitted 2
}
