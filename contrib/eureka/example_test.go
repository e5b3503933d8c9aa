package eureka_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/eureka"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

const servers = "http://one.test:8761/eureka,http://two.test:8761/eureka"

func ExampleInstances() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	reg := command.NewRegistry()

	balancer := hystrixhttp.NewBalancer(ctx, reg, "orders", eureka.Instances(servers, "orders"))
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, nil, hystrixhttp.Balance(balancer))}

	resp, err := client.Get("http://orders/recent")
	if err != nil {
		log.Print(err)
		return
	}
	_ = resp.Body.Close()
}

func ExampleRegister() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// The service is already listening on port 8080.
	err := eureka.Register(ctx, servers, "orders", ":8080", eureka.Zone("east"))
	if err != nil {
		log.Print(err)
	}
	// It is now off the list. Serve those who still have the old one, and then shut down.
}
