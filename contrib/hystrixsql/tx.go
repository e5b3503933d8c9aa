package hystrixsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/rxhystrix/hystrix/command"
)

// A tx is an open transaction. Its statements are waits within its call, so nothing refuses them.
type tx struct {
	*operation
	base    driver.Tx
	timeout error // of one of its statements
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (_ driver.Tx, err error) {
	t := new(tx)
	t.operation, err = c.open(ctx, step{kind: asking, do: func(ctx context.Context) error {
		base, err := begin(ctx, c.base, options)
		if err == nil {
			t.base = base
		}
		return err
	}}, t.rollBackBase)
	if err != nil {
		return nil, err
	}
	if t.owner {
		c.tx = t
	}
	return t, nil
}

// interrupt is told why one of the transaction's statements was cut short. If the driver has
// closed the connection over that, the errors which follow are not the database's fault.
func (t *tx) interrupt(why error) {
	t.call.held.Settle(command.BadRequest(errCallerLeft))
	if t.timeout == nil && errors.Is(why, command.ErrTimeout) {
		t.timeout = why
	}
}

// doom returns why the transaction can't go on, or nil. After a timeout nobody knows what is in it.
func (t *tx) doom() error {
	why := t.timeout
	switch {
	case why != nil:
	case t.call.hasTimedOut():
		why = t.call.why()
	case t.conn.abandoned != nil:
		why = errGivenUp
	default:
		return nil
	}
	return fmt.Errorf("hystrixsql: the transaction will not commit, since a statement in it was cut short: %w", why)
}

func (t *tx) Commit() error {
	if doom := t.doom(); doom != nil {
		_ = t.Rollback()
		return doom
	}
	return t.end(t.base.Commit)
}

func (t *tx) Rollback() error {
	c := t.conn
	c.discardLate(t.base.Rollback)
	// database/sql would discard the connection now, if it saw what the driver lacks.
	_, resets := c.base.(driver.SessionResetter)
	_, validates := c.base.(driver.Validator)
	c.spoiled = c.spoiled || t.call.isOver() && !t.call.hasTimedOut() && (!resets || !validates)

	err := t.end(t.base.Rollback)
	if unknown, ok := err.(*unknownResult); ok { //nolint:errorlint // it is outermost
		c.spoiled = true // closing the connection rolls back, so the result is known
		return unknown.cause
	}
	return err
}

func (t *tx) end(commitOrRollBack func() error) error {
	c := t.conn
	c.endPause()
	defer t.finish(false)
	if c.tx == t {
		c.tx = nil
	}
	if c.abandoned != nil {
		t.note(errGivenUp)
	}
	return t.take(step{kind: closing, do: func(context.Context) error { return commitOrRollBack() }})
}

func (t *tx) rollBackBase() error {
	if t.base == nil {
		return nil
	}
	return t.base.Rollback()
}
