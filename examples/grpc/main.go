// Command grpc protects a gRPC client, and then stops its server to show the
// fallback answer and the circuit open.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	pb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixgrpc"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(hystrixgrpc.UnaryServerInterceptor()),
		grpc.ChainStreamInterceptor(hystrixgrpc.StreamServerInterceptor()))
	pb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	reg := command.NewRegistry()
	conn, err := dial(reg, listener.Addr().String())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	client := pb.NewHealthClient(conn)

	check := func(service string) {
		reply, err := client.Check(ctx, &pb.HealthCheckRequest{Service: service})
		fmt.Printf("check: %v, code %v, circuit %v\n", reply.GetStatus(), status.Code(err), reg.Breaker("grpc.health.v1.Health/Check").State())
	}
	check("")
	check("no such service") // an answer: no fallback, and the server counts as healthy

	watch, err := client.Watch(ctx, &pb.HealthCheckRequest{})
	if err != nil {
		return err
	}
	update, err := watch.Recv()
	fmt.Println("watch:", update.GetStatus(), status.Code(err))

	server.Stop()
	_, err = watch.Recv()
	fmt.Println("watch:", status.Code(err))
	for range 3 {
		check("")
	}
	return nil
}

func dial(reg *command.Registry, address string) (*grpc.ClientConn, error) {
	options := []hystrixgrpc.Option{
		hystrixgrpc.Options(command.Timeout(30*time.Second), command.ConsecutiveFailures(3)),
		hystrixgrpc.FallbackFor(pb.Health_Check_FullMethodName, func(context.Context, *pb.HealthCheckRequest, error) (*pb.HealthCheckResponse, error) {
			return &pb.HealthCheckResponse{Status: pb.HealthCheckResponse_NOT_SERVING}, nil
		}),
	}
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithChainUnaryInterceptor(hystrixgrpc.UnaryClientInterceptor(reg, options...)),
		grpc.WithChainStreamInterceptor(hystrixgrpc.StreamClientInterceptor(reg, options...)))
}
