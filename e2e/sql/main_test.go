package sql_test

import (
	"database/sql"
	"database/sql/driver"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

// patience bounds a wait for something that must happen, however busy the machine is.
const patience = time.Minute

// A target is a real server and one driver for it.
type target struct {
	*server.Process
	driver    string // as sqlx names it
	connector driver.Connector
	sleep     string // a statement that takes a second and a half
	sessions  string // counts the other clients' connections
	limited   string // runs into the server's own time limit
}

func TestPostgreSQL(t *testing.T) {
	postgres := server.StartPostgres(t, "max_connections=60")
	config, err := pgx.ParseConfig(postgres.URL)
	require.NoError(t, err)
	libpq, err := pq.NewConnector(postgres.URL)
	require.NoError(t, err)
	on := target{
		Process: postgres.Process, sleep: "SELECT pg_sleep(1.5)",
		sessions: "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'",
		limited:  "SET LOCAL statement_timeout = 10; SELECT pg_sleep(5)",
	}
	on.driver, on.connector = "pgx", stdlib.GetConnector(*config)
	t.Run("pgx", on.testAll)
	on.driver, on.connector = "postgres", libpq // which ignores its context while the server is frozen
	t.Run("pq", on.testAll)

	simple := config.Copy() // as is usual behind PgBouncer
	simple.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	on.driver, on.connector = "pgx", stdlib.GetConnector(*simple)
	t.Run("NUL", func(t *testing.T) { aNULInAnArgumentIsAnswered(on.newClient(t)) })
	t.Run("second host", func(t *testing.T) { theSecondHostIsReached(t, config) })
}

func TestMariaDB(t *testing.T) {
	mariadb := server.StartMariaDB(t, "--max-connections=60")
	config, err := mysql.ParseDSN(mariadb.DSN)
	require.NoError(t, err)
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	require.NoError(t, err)
	target{
		Process: mariadb.Process, driver: "mysql", connector: connector, sleep: "SELECT sleep(1.5)",
		sessions: "SELECT count(*) - 1 FROM information_schema.processlist WHERE user = 'root'",
		limited:  "SET STATEMENT max_statement_time = 0.01 FOR SELECT sleep(5)",
	}.testAll(t)
}

func (on target) testAll(t *testing.T) {
	for _, test := range []struct {
		name string
		run  func(*client)
	}{
		{"answers", answersLeaveTheCircuitClosed},
		{"overload", anOverloadedServerFails},
		{"slow", aSlowQueryTakesAnotherCommand},
		{"sqlx", sqlxWorksUnchanged},
		{"GORM", gormWorksUnchanged},
		{"raw", rawReachesTheDriver},
		{"write by Query", aWriteByQueryNeedNotBeClosed},
		{"restart", stalePooledConnectionsOpenNothing},
		{"frozen transaction", aFrozenServerFreesATransaction},
		{"kill", func(c *client) { survives(c, c.Kill, c.Restart) }},
		{"freeze", func(c *client) { survives(c, c.Freeze, c.Thaw) }},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(on.newClient(t)) })
	}
}

// A client has a protected database on default settings, with an empty table.
type client struct {
	*testing.T
	target
	reg   *command.Registry
	db    *sql.DB
	plain *sql.DB // unprotected, to see what is true
}

func (on target) newClient(t *testing.T) *client {
	before := goleak.IgnoreCurrent()
	c := &client{T: t, target: on, reg: command.NewRegistry(), plain: sql.OpenDB(on.connector)}
	c.plain.SetMaxIdleConns(0)
	c.db = sql.OpenDB(hystrixsql.NewConnector(c.reg, "db", on.connector, hystrixsql.OptionsFor(func(string) []command.Option {
		return []command.Option{command.Timeout(patience)}
	})))
	for _, statement := range []string{"DROP TABLE IF EXISTS items", "CREATE TABLE items (id bigint PRIMARY KEY, name varchar(50))"} {
		_, err := c.plain.Exec(statement)
		require.NoError(t, err)
	}
	t.Cleanup(func() { c.leavesNothing(before) })
	return c
}

// leavesNothing checks for slots, connections at either end, and goroutines.
func (c *client) leavesNothing(before goleak.Option) {
	c.Thaw()
	c.eventually(func(t *assert.CollectT) {
		assert.Zero(t, c.db.Stats().InUse, "connections")
		for _, figures := range c.reg.Snapshot().Commands {
			assert.Zero(t, figures.Slots.InUse+figures.Running, "slots")
		}
	})
	require.NoError(c, c.db.Close())
	c.eventually(func(t *assert.CollectT) {
		var sessions int
		assert.NoError(t, c.plain.QueryRow(c.sessions).Scan(&sessions))
		assert.Zero(t, sessions, "sessions on the server")
	})
	require.NoError(c, c.plain.Close())
	for deadline := time.Now().Add(patience); goleak.Find(before) != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	goleak.VerifyNone(c, before)
}

func (c *client) eventually(check func(*assert.CollectT)) {
	c.Helper()
	require.EventuallyWithT(c, check, patience, 10*time.Millisecond)
}

// bind writes a query's placeholders as the driver wants them.
func (c *client) bind(query string) string { return sqlx.Rebind(sqlx.BindType(c.driver), query) }

func (c *client) figures() metrics.Command { return c.reg.Snapshot().Commands[0] }

func (c *client) count(outcome command.Outcome) int { return int(c.figures().Total.Outcomes[outcome]) }
