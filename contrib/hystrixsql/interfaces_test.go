package hystrixsql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

// A bareConn has no optional interface.
type bareConn struct{ driver.Conn }

// A legacyConn has an Exec without a context, and no Query.
type legacyConn struct{ driver.Conn }

func (c legacyConn) Exec(_ string, args []driver.Value) (driver.Result, error) {
	return fakeStmt{c.Conn.(*fakeConn)}.Exec(args)
}

// A richConn is never valid, and has statements and rows with every optional interface.
type richConn struct{ driver.Conn }

func (richConn) IsValid() bool { return false }

func (c richConn) Prepare(query string) (driver.Stmt, error) {
	s, err := c.Conn.Prepare(query)
	return richStmt{s}, err
}

type richStmt struct{ driver.Stmt }

func (richStmt) CheckNamedValue(v *driver.NamedValue) error {
	if v.Value == "option" {
		return driver.ErrRemoveArgument
	}
	return driver.ErrSkip
}

func (s richStmt) ColumnConverter(int) driver.ValueConverter { return s }

func (richStmt) ConvertValue(v any) (driver.Value, error) { return fmt.Sprint("converted ", v), nil }

func (s richStmt) Query(args []driver.Value) (driver.Rows, error) {
	r, err := s.Stmt.Query(args) //nolint:staticcheck // the fake has nothing newer
	return &richRows{fakeRows: r.(*fakeRows)}, err
}

type richRows struct {
	*fakeRows
	second bool
}

func (r *richRows) HasNextResultSet() bool { return !r.second }

func (r *richRows) NextResultSet() error {
	if r.second {
		return io.EOF
	}
	r.second, r.last = true, 1
	return nil
}

func (*richRows) ColumnTypeScanType(int) reflect.Type               { return reflect.TypeFor[int64]() }
func (*richRows) ColumnTypeDatabaseTypeName(int) string             { return "BIGINT" }
func (*richRows) ColumnTypeLength(int) (int64, bool)                { return 8, true }
func (*richRows) ColumnTypeNullable(int) (bool, bool)               { return true, true }
func (*richRows) ColumnTypePrecisionScale(int) (_, _ int64, _ bool) { return 19, 2, true }

// transcript uses db in many ways, and returns all that its caller and its driver saw.
func transcript(t *testing.T, db *sql.DB, s *server) (seen []any) {
	for _, args := range [][]any{nil, {1, "option"}, {[]int{1}}, {sql.Named("a", 1)}, {[]byte(nil)}} {
		result, err := db.Exec("", args...)
		if seen = append(seen, err == nil); err == nil {
			seen = append(seen, fmt.Sprint(result.RowsAffected()), fmt.Sprint(result.LastInsertId()))
		}
	}
	rows, err := db.Query("", 1)
	require.NoError(t, err)
	for more := true; more; more = rows.NextResultSet() {
		types, _ := rows.ColumnTypes()
		for seen = append(seen, types); rows.Next(); {
			var n int
			require.NoError(t, rows.Scan(&n))
			seen = append(seen, n)
		}
	}
	for _, options := range []*sql.TxOptions{nil, {ReadOnly: true}, {Isolation: sql.LevelSerializable}} {
		tx, err := db.BeginTx(t.Context(), options)
		if seen = append(seen, err == nil); err == nil {
			require.NoError(t, tx.Commit())
		}
	}
	return append(seen, rows.Err(), db.Ping(), db.Close(), s.seen, s.steps)
}

func TestADriverBehavesAsItDoesUnprotected(t *testing.T) {
	for name, wrap := range map[string]func(*fakeConn) driver.Conn{
		"modern": nil,
		"bare":   func(c *fakeConn) driver.Conn { return bareConn{c} },
		"legacy": func(c *fakeConn) driver.Conn { return legacyConn{c} },
		"rich":   func(c *fakeConn) driver.Conn { return richConn{c} },
	} {
		for _, skips := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", skips), func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.wrap, w.skips = wrap, skips
					plain := &server{errorf: w.Errorf, wrap: wrap, skips: skips}
					assert.Equal(w, transcript(w.T, sql.OpenDB(plain), plain), transcript(w.T, w.db, w.server))
				})
			})
		}
	}
}

func TestRawReachesTheDriversOwnConnection(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deaf = true
		w.fillPool(1)
		w.update(command.ForceOpen(true))
		conn := w.pin()
		var own driver.Conn
		reach := func(raw any) (err error) { own, err = hystrixsql.DriverConn(raw); return err }
		assert.ErrorIs(w, conn.Raw(reach), breaker.ErrOpen, "it hasn't been reset")

		w.update(command.ForceOpen(false))
		assert.NoError(w, conn.Raw(reach))
		assert.Same(w, w.conns[0], own)
		assert.Equal(w, 1, w.count("Reset"))
		assert.NoError(w, reach(own))
		assert.ErrorContains(w, reach(conn), "got *sql.Conn")

		w.on("Ping", freeze)
		assert.Error(w, conn.PingContext(w.Context()))
		assert.ErrorContains(w, conn.Raw(reach), "given up")
		assert.NoError(w, conn.Close())
	})
}

func TestAConnectionThatIsOnlyPinnedHoldsNoSlot(t *testing.T) {
	inWorld(t, func(w *world) {
		conn := w.pin()
		pass(time.Hour)
		assert.Equal(w, counts{success: 1}, w.outcomes("db"))
		assert.NoError(w, conn.Close())
	})
}

// An incomparable context panics under ==.
type incomparable struct {
	context.Context
	_ []int
}

func TestTheDriverGetsTheValuesOfTheStatementsContext(t *testing.T) {
	type key struct{}
	inWorld(t, func(w *world) {
		var got []any
		w.on("Exec", func(ctx context.Context, _ *fakeConn) error { got = append(got, ctx.Value(key{})); return nil })
		_, err := w.db.ExecContext(incomparable{Context: context.WithValue(w.Context(), key{}, 1)}, "")
		assert.NoError(w, err)
		tx := w.begin()
		_, err = tx.ExecContext(context.WithValue(w.Context(), key{}, 2), "")
		assert.NoError(w, err)
		assert.NoError(w, tx.Commit())
		assert.Equal(w, []any{1, 2}, got)
	})
}

func TestANilConnectorPanics(t *testing.T) {
	assert.PanicsWithValue(t, `hystrixsql: NewConnector "db" needs a driver.Connector, got nil`, func() {
		hystrixsql.NewConnector(command.NewRegistry(), "db", nil)
	})
}

func TestAnotherCommandInheritsTheOptions(t *testing.T) {
	reg := command.NewRegistry()
	db := sql.OpenDB(hystrixsql.NewConnector(reg, "db", &server{}, hystrixsql.Options(command.ForceOpen(true))))
	assert.Equal(t, []string{"db"}, reg.Commands(), "it is defined before its first call")
	assert.ErrorIs(t, db.Ping(), breaker.ErrOpen)
	assert.ErrorIs(t, db.PingContext(hystrixsql.WithCommand(t.Context(), "report")), breaker.ErrOpen)
	assert.NoError(t, db.Close())
}
