package hystrixsql

import (
	"context"
	"database/sql/driver"
	"io"
	"reflect"
)

// rows have every optional method. Where the driver lacks one, they give what database/sql assumes.
type rows struct {
	*operation
	base     driver.Rows
	borrowed bool // the driver has the caller's arguments, and may fill in an sql.Out at any step
	prompt   bool // Next is known to return when its context ends
	columns  []string

	// A read has room of its own, since it may outlast its caller.
	values []driver.Value
	ended  bool // it gave io.EOF
	next   func(context.Context) error
}

func (c *conn) query(ctx context.Context, query queryFunc, args []driver.NamedValue) (_ driver.Rows, err error) {
	r := new(rows)
	args, r.borrowed = copyOf(args)
	r.operation, err = c.open(ctx, step{kind: executing, inline: r.borrowed, do: func(ctx context.Context) error {
		base, err := query(ctx, args)
		if err != nil {
			return err
		}
		// While its rows watch a context, this driver answers any other statement by closing the connection.
		// Those of a write are often left open in a transaction, which works if the caller gives no context.
		if r.base = base; isMySQL(base) && len(base.Columns()) == 0 {
			return base.Close()
		}
		return nil
	}}, r.closeBase)
	if err != nil {
		return nil, err
	}
	r.prompt = isPrompt(r.base)
	r.next = r.untilEOF(func() error { return r.base.Next(r.values) })
	return r, nil
}

// isPrompt knows the rows of pgx and go-sql-driver/mysql. A goroutine for each row would cost more than reading it.
func isPrompt(r driver.Rows) bool { return reflect.TypeOf(r).String() == "*stdlib.Rows" || isMySQL(r) }

func isMySQL(r driver.Rows) bool {
	name := reflect.TypeOf(r).String()
	return name == "*mysql.textRows" || name == "*mysql.binaryRows"
}

// untilEOF makes a step of read, in which io.EOF is the end of the rows and not of the connection.
func (r *rows) untilEOF(read func() error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := read()
		if r.ended = err == io.EOF; r.ended { //nolint:errorlint // as database/sql compares it
			return ctx.Err() // a driver may stop at that, and leave it to database/sql, which can't see this context
		}
		return err
	}
}

func (r *rows) read(s step) error {
	if err := r.take(s); err != nil {
		return err
	}
	if r.ended {
		return io.EOF
	}
	return nil
}

func (r *rows) Next(dest []driver.Value) error {
	if r.conn.abandoned == nil {
		r.values = append(r.values[:0], dest...)
	}
	err := r.read(step{kind: reading, inline: r.borrowed || r.prompt, do: r.next})
	if err == nil {
		copy(dest, r.values)
	}
	return err
}

func (r *rows) HasNextResultSet() bool {
	sets, ok := r.base.(driver.RowsNextResultSet)
	return ok && (r.conn.abandoned != nil || sets.HasNextResultSet())
}

func (r *rows) NextResultSet() error {
	if sets, ok := r.base.(driver.RowsNextResultSet); ok {
		return r.read(step{kind: reading, inline: r.borrowed, do: r.untilEOF(sets.NextResultSet)})
	}
	return io.EOF
}

// Close may wait on the database, since drivers read the rest of the result here.
func (r *rows) Close() error {
	defer r.finish(false)
	r.conn.discardLate(r.closeBase)
	return r.take(step{kind: closing, inline: r.borrowed, do: func(context.Context) error { return r.base.Close() }})
}

func (r *rows) closeBase() error {
	if r.base == nil {
		return nil
	}
	return r.base.Close()
}

func (r *rows) Columns() []string {
	if r.conn.abandoned == nil {
		r.columns = r.base.Columns()
	}
	return r.columns
}

// optional returns the driver's rows as an I, if they are one and may be touched.
func optional[I any](r *rows) (I, bool) {
	base, ok := r.base.(I)
	return base, ok && r.conn.abandoned == nil
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	if base, ok := optional[driver.RowsColumnTypeScanType](r); ok {
		return base.ColumnTypeScanType(i)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	if base, ok := optional[driver.RowsColumnTypeDatabaseTypeName](r); ok {
		return base.ColumnTypeDatabaseTypeName(i)
	}
	return ""
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	if base, ok := optional[driver.RowsColumnTypeLength](r); ok {
		return base.ColumnTypeLength(i)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	if base, ok := optional[driver.RowsColumnTypeNullable](r); ok {
		return base.ColumnTypeNullable(i)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if base, ok := optional[driver.RowsColumnTypePrecisionScale](r); ok {
		return base.ColumnTypePrecisionScale(i)
	}
	return 0, 0, false
}
