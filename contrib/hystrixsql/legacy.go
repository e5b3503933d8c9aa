package hystrixsql

// This file does for a driver that lacks the methods with contexts what database/sql would do.

import (
	"context"
	"database/sql/driver"
	"errors"
)

func prepare(ctx context.Context, c driver.Conn, query string) (driver.Stmt, error) {
	if c, ok := c.(driver.ConnPrepareContext); ok {
		return c.PrepareContext(ctx, query)
	}
	return c.Prepare(query)
}

func begin(ctx context.Context, c driver.Conn, options driver.TxOptions) (driver.Tx, error) {
	if c, ok := c.(driver.ConnBeginTx); ok {
		return c.BeginTx(ctx, options)
	}
	if options != (driver.TxOptions{}) {
		return nil, errors.New("hystrixsql: the driver has no isolation levels or read-only transactions")
	}
	return c.Begin() //nolint:staticcheck // the driver has nothing newer
}

// execOf returns nil if c can only execute what it has prepared.
func execOf(c driver.Conn, query string) execFunc {
	switch c := c.(type) {
	case driver.ExecerContext:
		return func(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
			return c.ExecContext(ctx, query, args)
		}
	case driver.Execer: //nolint:staticcheck // the driver has nothing newer
		return positional(func(args []driver.Value) (driver.Result, error) { return c.Exec(query, args) })
	}
	return nil
}

// queryOf is execOf for a query.
func queryOf(c driver.Conn, query string) queryFunc {
	switch c := c.(type) {
	case driver.QueryerContext:
		return func(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
			return c.QueryContext(ctx, query, args)
		}
	case driver.Queryer: //nolint:staticcheck // the driver has nothing newer
		return positional(func(args []driver.Value) (driver.Rows, error) { return c.Query(query, args) })
	}
	return nil
}

func stmtExecOf(s driver.Stmt) execFunc {
	if s, ok := s.(driver.StmtExecContext); ok {
		return s.ExecContext
	}
	return positional(s.Exec) //nolint:staticcheck // the driver has nothing newer
}

func stmtQueryOf(s driver.Stmt) queryFunc {
	if s, ok := s.(driver.StmtQueryContext); ok {
		return s.QueryContext
	}
	return positional(s.Query) //nolint:staticcheck // the driver has nothing newer
}

func positional[T any](f func([]driver.Value) (T, error)) func(context.Context, []driver.NamedValue) (T, error) {
	return func(_ context.Context, args []driver.NamedValue) (none T, _ error) {
		values := make([]driver.Value, len(args))
		for i, arg := range args {
			if arg.Name != "" {
				return none, errors.New("hystrixsql: the driver has no named parameters")
			}
			values[i] = arg.Value
		}
		return f(values)
	}
}

func named(values []driver.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(values))
	for i, v := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: v}
	}
	return args
}
