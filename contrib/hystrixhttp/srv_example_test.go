package hystrixhttp_test

import (
	"context"
	"net"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// This asks a Consul agent directly, for a machine whose own resolver doesn't know its names.
func ExampleSRV() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	consul := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:8600") // over UDP, a long answer is cut short
	}}

	lists := hystrixhttp.SRV("orders.service.consul", hystrixhttp.Resolver(consul))
	hystrixhttp.NewBalancer(ctx, command.NewRegistry(), "orders", lists)
}
