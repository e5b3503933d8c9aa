// Dashboard serves the page at / and hystrix.stream, on loopback, for a made-up shop
// whose dependencies fail and recover.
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
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func main() {
	port := flag.Int("port", 0, "the port to listen on (default: a free one)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *port, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, port int, out io.Writer) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	var work sync.WaitGroup
	defer work.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	reg := command.NewRegistry(command.AllowFaults())
	if err := reg.Set("hystrix.command.ShippingQuote.fault.failurePercentage", "15"); err != nil {
		return errors.Join(err, listener.Close())
	}
	for _, d := range shop() {
		d.start(ctx, reg, &work)
	}

	// Nothing here is real, so whoever has the printed address may use the controls.
	local := func(r *http.Request) bool { return r.Host == listener.Addr().String() }
	mux := http.NewServeMux()
	mux.Handle("/{$}", dashboard.New(ctx, reg, dashboard.Title("Shop"), dashboard.ShowErrors(), dashboard.Controls(local)))
	mux.Handle("/hystrix.stream", dashboard.NewStream(ctx, reg))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	work.Go(func() {
		<-ctx.Done()
		_ = server.Close() // its error is only the listener's
	})

	if _, err := fmt.Fprintf(out, "Dashboard: http://%s/\nStream:    http://%[1]s/hystrix.stream\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
