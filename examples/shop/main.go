// Shop serves a product's page from a database, a Redis cache and another service, each
// behind a circuit. It needs no set-up: by default it uses embedded SQLite, and a Redis and a
// reviews service in its own process. To watch the cache fall back to the database:
//
//	HYSTRIX_COMMAND_CACHE_FAULT_FAILUREPERCENTAGE=100 go run ./examples/shop
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/config"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func main() {
	var where servers
	port := flag.Int("port", 0, "the port to listen on (default: a free one)")
	flag.StringVar(&where.postgres, "postgres", "", "the URL of a PostgreSQL database, in which it makes the table shop_products (default: embedded SQLite)")
	flag.StringVar(&where.redis, "redis", "", "the host:port of a Redis (default: one in this process)")
	flag.StringVar(&where.reviews, "reviews", "", "the URL of a service whose /reviews/ID is a JSON list of strings (default: one in this process)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, where, *port, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, where servers, port int, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reg := command.NewRegistry(command.AllowFaults()) // a demonstration may be broken on purpose
	if err := config.LoadEnv(reg); err != nil {
		return err
	}
	deps, err := where.open()
	if err != nil {
		return err
	}
	defer deps.close()
	s := newShop(reg, deps)
	defer s.close()
	if err := s.fillShelves(ctx); err != nil {
		return fmt.Errorf("setting up the database: %w", err)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /products/{id}", hystrixhttp.Middleware(s, hystrixhttp.Shed(reg, "shop")))
	mux.Handle("/circuits", dashboard.New(ctx, reg))
	reg.LogChanges(ctx, nil)
	return serve(ctx, mux, port, out)
}

func serve(ctx context.Context, handler http.Handler, port int, out io.Writer) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "Page:      http://%s/products/1\nDashboard: http://%[1]s/circuits\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // its error is only the listener's
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
