package hystrixsql

import (
	"context"
	"database/sql/driver"
)

// A stmt is a prepared statement.
type stmt struct {
	conn   *conn
	base   driver.Stmt
	inputs int
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	s := &stmt{conn: c}
	err := c.run(ctx, step{kind: preparing, do: func(ctx context.Context) error {
		base, err := prepare(ctx, c.base, query)
		if err == nil {
			s.base, s.inputs = base, base.NumInput()
		}
		return err
	}})
	if err != nil {
		c.discardLate(s.closeBase)
		return nil, err
	}
	if _, ok := s.base.(driver.ColumnConverter); ok { //nolint:staticcheck // database/sql still uses it
		return convertingStmt{s}, nil
	}
	return s, nil
}

func (s *stmt) NumInput() int { return s.inputs }

func (s *stmt) Close() error { return s.conn.tidy(s.closeBase) }

func (s *stmt) closeBase() error {
	if s.base == nil {
		return nil
	}
	return s.base.Close()
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.exec(ctx, stmtExecOf(s.base), args)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, stmtQueryOf(s.base), args)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), named(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), named(args))
}

// CheckNamedValue asks the connection if the statement can't say, as database/sql would.
func (s *stmt) CheckNamedValue(v *driver.NamedValue) error {
	if checker, ok := s.base.(driver.NamedValueChecker); ok && s.conn.abandoned == nil {
		return checker.CheckNamedValue(v)
	}
	return s.conn.CheckNamedValue(v)
}

// A convertingStmt has a ColumnConverter, whose mere presence changes how arguments are converted.
type convertingStmt struct{ *stmt }

func (s convertingStmt) ColumnConverter(i int) driver.ValueConverter {
	return s.base.(driver.ColumnConverter).ColumnConverter(i) //nolint:staticcheck // database/sql still uses it
}
