package hystrixsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

// A conn is a protected connection. database/sql holds a lock whenever it uses a connection or
// its statements, rows or transaction, and that lock guards these fields. Tasks touch only base.
type conn struct {
	connector *connector
	base      driver.Conn
	tx        *tx    // that is open
	paused    pause  // the call that waits for its next step
	key       string // of the latest call

	// abandoned is the latest of the tasks that nobody waits for. Once there is one, base belongs to them.
	abandoned *task

	incidentsSeen int64 // the connector's count when this connection last worked
	needsReset    bool
	used          bool // since it left the pool, for a statement outside a transaction
	doubted       bool // a step was interrupted, so the driver may have closed it
	spoiled       bool // it must not go back to the pool
}

// DriverConn returns the driver's own connection, given the one that sql.Conn.Raw passes to its
// function. It is for that function's use only, and what is done with it is not protected. It
// fails if the driver is still busy with an abandoned statement, or if the connection has yet
// to be reset and that fails or is refused. Any other connection is returned as it is.
func DriverConn(raw any) (driver.Conn, error) {
	switch raw := raw.(type) {
	case interface{ unwrap() (driver.Conn, error) }:
		return raw.unwrap()
	case driver.Conn:
		return raw, nil
	}
	return nil, fmt.Errorf("hystrixsql: DriverConn needs a driver.Conn, got %T", raw)
}

func (c *conn) unwrap() (driver.Conn, error) {
	if c.endPause(); c.needsReset {
		if err := c.run(context.Background(), step{kind: asking}); err != nil {
			return nil, err
		}
	}
	if err := c.unusable(); err != nil {
		return nil, err
	}
	return c.base, nil
}

// unusable returns why no more statements may be sent, or nil.
func (c *conn) unusable() error {
	switch {
	case c.tx != nil && c.tx.doom() != nil:
		return c.tx.doom()
	case c.abandoned != nil:
		return errGivenUp
	}
	return nil
}

func (c *conn) Ping(ctx context.Context) error {
	return c.run(ctx, step{kind: asking, do: func(ctx context.Context) error { return ping(ctx, c.base) }})
}

func ping(ctx context.Context, base driver.Conn) error {
	if pinger, ok := base.(driver.Pinger); ok {
		return pinger.Ping(ctx)
	}
	return nil
}

// ResetSession is the first step on a pooled connection. database/sql ignores any error but
// ErrBadConn and goes on to the statement, so a call that is over waits to give its error there.
func (c *conn) ResetSession(ctx context.Context) error {
	if c.abandoned != nil { // while it was idle, in closing a statement
		return driver.ErrBadConn
	}
	c.endPause()
	c.needsReset = true
	o, err := c.enter(ctx)
	if err != nil {
		c.pause(o.call)
		return nil
	}
	err = o.reset()
	stale := errors.Is(err, driver.ErrBadConn)
	if o.finish(!stale); stale {
		return err
	}
	return nil
}

// reset readies a pooled connection. If there has been an incident since
// it last worked, it is pinged first, so that a stale one costs nobody a statement. A probe takes
// a new one instead, or a pool of silent connections would keep the circuit open, one probe each.
func (o *operation) reset() error {
	c := o.conn
	inDoubt := c.incidentsSeen != c.connector.incidents.Load()
	replace := inDoubt && c.connector.isProbing(o.call.key)
	err := o.take(step{kind: preparing, do: func(ctx context.Context) error {
		if replace || errors.Is(c.reset(ctx), driver.ErrBadConn) || inDoubt && ping(ctx, c.base) != nil {
			return driver.ErrBadConn
		}
		return ctx.Err()
	}})
	c.needsReset = err != nil
	return err
}

func (c *conn) reset(ctx context.Context) error {
	if resetter, ok := c.base.(driver.SessionResetter); ok {
		return resetter.ResetSession(ctx)
	}
	return nil
}

// IsValid is called as the connection goes back to the pool.
func (c *conn) IsValid() bool {
	c.endPause()
	doubted := c.doubted
	c.used, c.doubted = false, false
	if c.abandoned != nil || c.spoiled {
		return false
	}
	if validator, ok := c.base.(driver.Validator); ok {
		return validator.IsValid()
	}
	if !doubted || c.needsReset { // a reset that was cut short isn't tried again
		return !doubted
	}
	// pgx has no other way of saying that it has closed the connection.
	err := c.tidy(func() error { return c.reset(context.Background()) })
	return c.abandoned == nil && !errors.Is(err, driver.ErrBadConn)
}

func (c *conn) Close() error {
	c.endPause()
	err := c.tidy(func() error {
		if c.base == nil {
			return nil
		}
		return c.base.Close()
	})
	if c.abandoned != nil {
		detach(c.abandoned)
	}
	return err
}

func (c *conn) CheckNamedValue(v *driver.NamedValue) error {
	if c.abandoned != nil {
		return nil // the statement is about to fail
	}
	if checker, ok := c.base.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(v)
	}
	return driver.ErrSkip
}
