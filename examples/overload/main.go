// Overload sends a server on loopback three times what it can serve, first unprotected
// and then behind hystrixhttp.Shed, and prints both side by side. It takes 16 seconds.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func main() {
	if err := run(os.Stdout, 7, onLoopback); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, seconds int, host host) error {
	if _, err := fmt.Fprintf(out, "The server can answer %d requests a second. It gets %d, whose clients wait for %v.\n\n",
		capacity, rate, patience); err != nil {
		return err
	}
	unprotected := overload(host, newServer(), seconds)

	reg := command.NewRegistry()
	protected := overload(host, protect(reg, newServer()), seconds)

	slots := reg.Snapshot().Commands[0].Slots
	_, err := fmt.Fprintf(out, "%s\nNo limit was set. The one that was found is %d at once (%s).\n",
		compare(unprotected, protected), slots.Limit, slots.Reason)
	return err
}

// protect is all that differs between the two runs.
func protect(reg *command.Registry, server http.Handler) http.Handler {
	return hystrixhttp.Middleware(server, hystrixhttp.Shed(reg, "server"))
}
