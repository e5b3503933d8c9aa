// Command hystrixfleet lists a service's instances, changes its properties, and serves its
// dashboard. The instances must have called fleet.Join. Run it with -h for its usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

const usage = `Usage: hystrixfleet COMMAND [flags]

  instances            list the instances, and the properties that each has skipped
  get [PROPERTY]       list the properties in force, or print the value of one
  set PROPERTY VALUE   set a property for every instance
  unset PROPERTY       take it back
  history [PROPERTY]   list the last 1,000 changes, oldest first
  serve                serve the dashboard of the whole service

Every command needs:
  -redis URL           or $HYSTRIXFLEET_REDIS, which keeps a password out of the list of processes:
                       redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss:// for TLS, or unix:///PATH;
                       for Sentinel add ?master_name=NAME, and for Redis Cluster give -cluster
  -service NAME        or $HYSTRIXFLEET_SERVICE

set and unset take:
  -for DURATION        set alone: how long the value lasts, such as 30m (default: for good)
  -author NAME         or $HYSTRIXFLEET_AUTHOR (default: USER@HOST)
  -replace ID          the change to replace, which is needed if another author made it

serve takes:
  -listen ADDRESS      default 127.0.0.1:7979
  -host NAME           a name that browsers may reach it by, besides localhost and IP addresses; can be repeated
  -controls            let the page force and release circuits; beyond loopback, or with -host, it needs a password
  -author NAME         the author of those changes, if there is no password
With $HYSTRIXFLEET_PASSWORD set, the page asks for it, and the user name given is the author.
`

func main() {
	logging.Disable() // go-redis would log each try, and the last one's error is reported anyway
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// An invocation is one run of the program.
type invocation struct {
	flags
	service *fleet.Service
	out     io.Writer
}

// A subcommand has a range of arguments, and the flags that it takes besides the common ones.
type subcommand struct {
	run         func(*invocation, context.Context, []string) error
	least, most int
	flags       []string
}

var subcommands = map[string]subcommand{
	"instances": {(*invocation).instances, 0, 0, nil},
	"get":       {(*invocation).get, 0, 1, nil},
	"set":       {(*invocation).set, 2, 2, []string{"for", "author", "replace"}},
	"unset":     {(*invocation).unset, 1, 1, []string{"author", "replace"}},
	"history":   {(*invocation).history, 0, 1, nil},
	"serve":     {(*invocation).serve, 0, 0, []string{"listen", "host", "controls", "author"}},
}

// run returns the exit status: 0, 1 for a failure, or 2 for a mistake in the usage.
func run(ctx context.Context, arguments []string, getenv func(string) string, stdout, stderr io.Writer) int {
	in := &invocation{out: stdout}
	words, err := in.parse(arguments, getenv)
	switch {
	case errors.Is(err, flag.ErrHelp), slices.Equal(words, []string{"help"}):
		_, _ = io.WriteString(stdout, usage)
		return 0
	case err != nil:
		_, _ = fmt.Fprintf(stderr, "hystrixfleet: %s\nRun hystrixfleet -h for the usage.\n", errorText(err))
		return 2
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(stderr, nil)))
	if err := in.execute(ctx, words[0], words[1:]); err != nil {
		_, _ = fmt.Fprintf(stderr, "hystrixfleet: %s\n", errorText(err))
		return 1
	}
	return 0
}

func (in *invocation) execute(ctx context.Context, name string, arguments []string) error {
	client, err := connect(in.redis, in.cluster)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	if in.service, err = fleet.Open(client, in.serviceName); err != nil {
		return err
	}
	if name != "serve" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
	}
	return subcommands[name].run(in, ctx, arguments)
}
