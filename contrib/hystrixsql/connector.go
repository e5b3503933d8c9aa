package hystrixsql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// NewConnector returns a connector for sql.OpenDB that makes each statement, ping or
// transaction of base a call of the command name. It panics if an option is invalid.
//
// The timeout bounds the wait for a statement's result, or for a transaction to begin, with
// any time that connecting takes. The idle timeout bounds each wait on the database after
// that: for a row, a statement in the transaction, or its commit. The caller's own time
// between those is not limited, and nor is a wait for room under sql.DB.SetMaxOpenConns.
//
// When time runs out, the driver's context ends. If the driver hasn't returned 50 milliseconds
// later, the caller leaves without it, and the connection is closed once it does return. The
// exception is a statement with an argument that can't be copied, such as a pointer, a struct
// or an sql.Out, which only some drivers accept. Its caller waits for the driver.
//
// If time runs out in connecting, another connection is made in the background for a later
// call to take, within a minute. There are at most two of those, beyond SetMaxOpenConns.
func NewConnector(reg *command.Registry, name string, base driver.Connector, options ...Option) driver.Connector {
	if base == nil {
		panic(fmt.Sprintf("hystrixsql: NewConnector %q needs a driver.Connector, got nil", name))
	}
	c := config{options: []command.Option{
		// These suit a client that was busy before it was wrapped. Any option or property overrides them.
		command.Defaults(command.ColdBurst(500), command.MaxConcurrentIfQueued(1000)),
		// No retry follows, so one that is meant for the registry's other commands would only cut statements short.
		command.AttemptTimeout(0),
	}}
	for _, option := range options {
		option.apply(&c)
	}
	run := func(ctx context.Context, k *call) (struct{}, error) { return struct{}{}, k.awaitVerdict(ctx) }
	commands := hystrix.NewCommand(reg, name, run, c.options...).
		WithKey(func(k *call) string { return k.key }, c.keyOptions...).
		WithRepeatable(func(*call) bool { return false }).
		WithInline(func(*call) bool { return true })
	return &connector{base: base, spares: newSpares(base), reg: reg, name: name, commands: commands}
}

type connector struct {
	base     driver.Connector
	spares   *spares
	reg      *command.Registry
	name     string
	commands *hystrix.Command[*call, struct{}]

	// incidents counts timeouts and lost connections. Each casts doubt on the connections
	// that were idle at the time, since a server that restarts or fails over drops them all.
	incidents atomic.Int64
	failing   atomic.Bool // the latest statement got no answer
}

func (p *connector) Connect(ctx context.Context) (driver.Conn, error) {
	c := &conn{connector: p}
	err := c.run(ctx, step{kind: connecting, do: func(ctx context.Context) error {
		base, err := p.spares.connect(ctx)
		if err == nil {
			c.base = base
		}
		return err
	}})
	if err != nil {
		_ = c.Close() // a connection may come late
		return nil, err
	}
	return c.withInterfaces(), nil
}

// Driver returns the base's own, since some libraries tell the database by its type.
func (p *connector) Driver() driver.Driver { return p.base.Driver() }

func (p *connector) Close() error {
	p.spares.close()
	if closer, ok := p.base.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (p *connector) commandName(key string) string {
	if key == "" {
		return p.name
	}
	return p.name + "/" + key
}

// isProbing reports whether a call that has been admitted is its circuit's probe.
func (p *connector) isProbing(key string) bool {
	circuit := p.reg.Breaker(p.commandName(key))
	return circuit != nil && circuit.State() == breaker.HalfOpen
}

// timeout returns a command's timeout, for waits that are part of no call. It is slow.
func (p *connector) timeout(key string) time.Duration {
	settings := p.reg.Settings(p.commandName(key))
	if settings == nil { // the key was evicted
		settings = p.reg.Settings(p.name)
	}
	timeout := command.Forever
	for _, s := range settings {
		if strings.HasSuffix(s.Property, ".execution.timeout.enabled") && s.Value == "false" {
			return command.Forever
		}
		if d, err := time.ParseDuration(s.Value + "ms"); err == nil && strings.HasSuffix(s.Property, ".thread.timeoutInMilliseconds") {
			timeout = d
		}
	}
	return timeout
}
