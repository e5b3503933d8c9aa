package hystrixsql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"regexp"
	"slices"
	"time"
)

type (
	execFunc  func(context.Context, []driver.NamedValue) (driver.Result, error)
	queryFunc func(context.Context, []driver.NamedValue) (driver.Rows, error)
)

// withInterfaces returns c with ExecContext and QueryContext only if its driver has their like.
// Otherwise database/sql would convert the arguments without the prepared statement's help.
func (c *conn) withInterfaces() driver.Conn {
	switch e, q := (execer{c}), (queryer{c}); {
	case execOf(c.base, "") != nil && queryOf(c.base, "") != nil:
		return struct {
			*conn
			execer
			queryer
		}{c, e, q}
	case execOf(c.base, "") != nil:
		return e
	case queryOf(c.base, "") != nil:
		return q
	}
	return c
}

type (
	execer  struct{ *conn }
	queryer struct{ *conn }
)

func (c execer) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.used && c.unusable() == nil && c.tx == nil && len(args) == 0 && endsTransaction.MatchString(query) {
		return c.endByStatement(ctx, query)
	}
	return c.exec(ctx, execOf(c.base, query), args)
}

func (c queryer) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, queryOf(c.base, query), args)
}

func (c *conn) exec(ctx context.Context, exec execFunc, args []driver.NamedValue) (driver.Result, error) {
	args, borrowed := copyOf(args)
	r := new(result)
	err := c.run(ctx, step{kind: executing, inline: borrowed, do: func(ctx context.Context) error {
		return r.read(exec(ctx, args))
	}})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// endsTransaction matches how a program ends a transaction that it began by a statement on an sql.Conn.
var endsTransaction = regexp.MustCompile(`(?i)^\s*(COMMIT|END|ROLLBACK|ABORT)(\s+(WORK|TRANSACTION))?[\s;]*$`)

// endByStatement commits or rolls back outside any call, so that nothing refuses it.
func (c *conn) endByStatement(ctx context.Context, query string) (driver.Result, error) {
	c.endPause()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which frees a driver that is left behind
	r := new(result)
	err := c.tidy(func() error { return r.read(execOf(c.base, query)(ctx, nil)) })
	if err != nil {
		unknown := c.abandoned != nil || ctx.Err() != nil || classify(err).class != answer
		c.spoiled = c.spoiled || unknown
		return nil, unknownIf(unknown, err)
	}
	return r, nil
}

// copyOf returns arguments that the driver may go on reading after the caller has left. If
// some can't be copied, it reports that they are borrowed.
func copyOf(args []driver.NamedValue) (_ []driver.NamedValue, borrowed bool) {
	copied := slices.Clone(args)
	for i, arg := range copied {
		switch v := arg.Value.(type) {
		case nil, bool, string, time.Time, float32, float64, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		case []byte:
			copied[i].Value = bytes.Clone(v)
		default:
			return args, true
		}
	}
	return copied, false
}

// A result is read at once. By the time that the caller asks, an abandoned task may have the connection.
type result struct {
	id, affected       int64
	idErr, affectedErr error
}

func (r *result) read(base driver.Result, err error) error {
	if err == nil && base != nil {
		r.id, r.idErr = base.LastInsertId()
		r.affected, r.affectedErr = base.RowsAffected()
	}
	return err
}

func (r *result) LastInsertId() (int64, error) { return r.id, r.idErr }

func (r *result) RowsAffected() (int64, error) { return r.affected, r.affectedErr }
