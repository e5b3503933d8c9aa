package sql_test

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

const insert = "INSERT INTO items (id, name) VALUES (?, ?)"

type item struct {
	ID   int64
	Name string
}

func answersLeaveTheCircuitClosed(c *client) {
	c.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
		return nil, func(r command.Report) { assert.NotContains(c, fmt.Sprintf("%+v", r), "secret") }
	})
	_, err := c.db.Exec(c.bind(insert), 1, "secret")
	require.NoError(c, err)
	for range 20 {
		require.Equal(c, sql.ErrNoRows, c.db.QueryRow(c.bind("SELECT name FROM items WHERE id = ?"), 2).Scan(new(string)))
	}
	for query, args := range map[string][]any{
		insert:                        {1, "secret"},
		insert + " ":                  {"secret", "of the wrong type"},
		insert + "  ":                 {3, struct{ secret chan int }{}},
		"SELECT secret secret secret": nil,
		"SELECT * FROM secret":        nil,
	} {
		_, want := c.plain.Exec(c.bind(query), args...)
		require.Error(c, want)
		for range 20 {
			_, err := c.db.Exec(c.bind(query), args...)
			require.IsType(c, want, err)
			require.EqualError(c, err, want.Error())
		}
	}
	assert.Equal(c, breaker.Closed, c.figures().State)
	assert.Zero(c, c.count(command.OutcomeFailure))
	assert.GreaterOrEqual(c, c.count(command.OutcomeBadRequest), 80)
}

func anOverloadedServerFails(c *client) {
	_, err := c.db.Exec(c.limited)
	require.Error(c, err)
	assert.NotErrorIs(c, err, hystrixsql.ErrResultUnknown)
	assert.Regexp(c, "^(SQLSTATE 57014|error 1969)$", c.figures().LastFailure, err)

	for range 100 {
		conn, err := c.db.Conn(c.Context())
		if err != nil {
			break
		}
		defer func() { _ = conn.Close() }()
	}
	assert.Regexp(c, "^connecting: (SQLSTATE 53300|error 1040)$", c.figures().LastFailure)
}

func aSlowQueryTakesAnotherCommand(c *client) {
	slow := make(chan error)
	go func() {
		_, err := c.db.ExecContext(hystrixsql.WithCommand(c.Context(), "report"), c.sleep)
		slow <- err
	}()
	_, err := c.db.Exec(c.sleep)
	assert.ErrorIs(c, err, command.ErrTimeout)
	assert.ErrorIs(c, err, hystrixsql.ErrResultUnknown)
	assert.NoError(c, <-slow)
	assert.Equal(c, []string{"db", "db/report"}, c.reg.Commands())
}

func sqlxWorksUnchanged(c *client) {
	db, want := sqlx.NewDb(c.db, c.driver), []item{{1, "a"}, {2, "b"}}
	tx := db.MustBegin()
	result, err := tx.NamedExec("INSERT INTO items (id, name) VALUES (:id, :name)", want)
	require.NoError(c, err)
	require.NoError(c, tx.Commit())
	affected, _ := result.RowsAffected()
	assert.EqualValues(c, 2, affected)

	var got []item
	stmt, err := db.Preparex(db.Rebind("SELECT * FROM items WHERE id > ? ORDER BY id"))
	require.NoError(c, err)
	defer func() { _ = stmt.Close() }()
	require.NoError(c, stmt.Select(&got, 0))
	assert.Equal(c, want, got)
	assert.Equal(c, sql.ErrNoRows, stmt.Get(new(item), 2))
	assert.Equal(c, columnTypes(c, c.plain), columnTypes(c, c.db))
}

func columnTypes(c *client, db *sql.DB) []*sql.ColumnType {
	rows, err := db.Query("SELECT * FROM items")
	require.NoError(c, err)
	defer func() { _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	require.NoError(c, err)
	return types
}

func gormWorksUnchanged(c *client) {
	dialect := gormpostgres.New(gormpostgres.Config{Conn: c.db})
	if c.driver == "mysql" {
		dialect = gormmysql.New(gormmysql.Config{Conn: c.db})
	}
	db, err := gorm.Open(dialect, &gorm.Config{TranslateError: true, Logger: logger.Discard})
	require.NoError(c, err)
	type product struct {
		ID   uint
		Code string `gorm:"size:20;unique"`
	}
	schema := db.WithContext(hystrixsql.WithCommand(c.Context(), "migration")).Migrator()
	require.NoError(c, schema.DropTable(&product{}))
	require.NoError(c, schema.AutoMigrate(&product{}))

	first, found := product{Code: "a"}, product{}
	require.NoError(c, db.Create(&first).Error)
	assert.ErrorIs(c, db.Create(&product{Code: "a"}).Error, gorm.ErrDuplicatedKey)
	undo := errors.New("undo")
	assert.Equal(c, undo, db.Transaction(func(tx *gorm.DB) error { return cmp.Or(tx.Create(&product{Code: "b"}).Error, undo) }))
	assert.Equal(c, gorm.ErrRecordNotFound, db.First(&found, "code = ?", "b").Error)
	require.NoError(c, db.First(&found, first.ID).Error)
	assert.Equal(c, product{1, "a"}, found)
}

func rawReachesTheDriver(c *client) {
	conn, err := c.db.Conn(c.Context())
	require.NoError(c, err)
	defer func() { _ = conn.Close() }()
	require.NoError(c, conn.Raw(func(raw any) error {
		own, err := hystrixsql.DriverConn(raw)
		assert.Regexp(c, `^\*(stdlib.Conn|pq.conn|mysql.mysqlConn)$`, fmt.Sprintf("%T", own))
		if own, ok := own.(*stdlib.Conn); ok {
			return own.Conn().Ping(c.Context())
		}
		return err
	}))
	assert.IsType(c, c.plain.Driver(), c.db.Driver())
}

func aNULInAnArgumentIsAnswered(c *client) {
	for range 30 {
		_, err := c.db.Exec(c.bind(insert), 1, "a\x00b")
		require.ErrorContains(c, err, "08P01")
		require.NotErrorIs(c, err, hystrixsql.ErrResultUnknown)
	}
	assert.Zero(c, c.count(command.OutcomeFailure))
}

// aWriteByQueryNeedNotBeClosed is careless, but it works with each driver alone.
func aWriteByQueryNeedNotBeClosed(c *client) {
	for first, db := range map[int]*sql.DB{10: c.plain, 20: c.db} {
		tx, err := db.Begin()
		require.NoError(c, err)
		defer func() { _ = tx.Rollback() }()
		for id := first; id < first+2; id++ {
			_, err := tx.Query(fmt.Sprintf("INSERT INTO items (id) VALUES (%d)", id))
			require.NoError(c, err, "row %d", id)
		}
		require.NoError(c, tx.Commit())
	}
	assert.Len(c, c.storedIDs(), 4)
}
