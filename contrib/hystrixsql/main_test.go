package hystrixsql_test

import (
	"database/sql"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is a protected database in virtual time. At its end, nothing may be left open.
type world struct {
	*testing.T
	*server
	reg *command.Registry
	db  *sql.DB
}

func inWorld(t *testing.T, test func(*world), options ...command.Option) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, reg: command.NewRegistry(options...)}
		w.server = &server{errorf: t.Errorf, thawed: make(chan struct{}), rules: map[string]rule{}}
		w.db = sql.OpenDB(hystrixsql.NewConnector(w.reg, "db", w.server, hystrixsql.OptionsFor(func(string) []command.Option {
			return []command.Option{command.Timeout(time.Minute)}
		})))
		defer w.leavesNothing()
		test(w)
	})
}

// inEachWorld runs test with a driver that honours its contexts, and with one that doesn't.
func inEachWorld(t *testing.T, test func(*world), options ...command.Option) {
	for name, deaf := range map[string]bool{"prompt": false, "deaf": true} {
		t.Run(name, func(t *testing.T) { inWorld(t, func(w *world) { w.deaf = deaf; test(w) }, options...) })
	}
}

func (w *world) thaw() {
	select {
	case <-w.thawed:
	default:
		close(w.thawed)
	}
	pass(time.Second)
}

func (w *world) leavesNothing() {
	w.thaw()
	assert.Zero(w, w.db.Stats().InUse, "connections in use")
	assert.NoError(w, w.db.Close())
	synctest.Wait()
	for _, c := range w.reg.Snapshot().Commands {
		assert.Zero(w, c.Slots.InUse+c.Running, "slots of %s", c.Name)
	}
	for _, c := range w.conns {
		assert.True(w, c.gone.Load(), "connection %d is closed", c.id)
		assert.Zero(w, c.open.Load(), "left open on connection %d", c.id)
	}
	assert.True(w, w.closed, "the connector is closed")
}

type counts = map[command.Outcome]int

const (
	success    = command.OutcomeSuccess
	failure    = command.OutcomeFailure
	timeout    = command.OutcomeTimeout
	badRequest = command.OutcomeBadRequest
)

func (w *world) outcomes(name string) counts {
	synctest.Wait()
	found := counts{}
	for _, c := range w.reg.Snapshot().Commands {
		for outcome, n := range c.Total.Outcomes {
			if n > 0 && c.Name == name {
				found[command.Outcome(outcome)] = int(n)
			}
		}
	}
	return found
}

func (w *world) state() breaker.State { return w.reg.Breaker("db").State() }

func (w *world) update(options ...command.Option) { require.NoError(w, w.reg.Update("db", options...)) }

type execer interface {
	Exec(string, ...any) (sql.Result, error)
}

func exec(on execer, args ...any) error {
	_, err := on.Exec("statement", args...)
	return err
}

func (w *world) begin() *sql.Tx {
	tx, err := w.db.Begin()
	require.NoError(w, err)
	return tx
}

func (w *world) query() *sql.Rows {
	rows, err := w.db.Query("query")
	require.NoError(w, err)
	return rows
}

func (w *world) pin() *sql.Conn {
	conn, err := w.db.Conn(w.Context())
	require.NoError(w, err)
	return conn
}

// fillPool leaves n connections idle.
func (w *world) fillPool(n int) {
	w.db.SetMaxIdleConns(n)
	for range n {
		defer func(tx *sql.Tx) { require.NoError(w, tx.Commit()) }(w.begin())
	}
}

// takes checks that f returns at d, or within the driver's grace after it.
func (w *world) takes(d time.Duration, f func() error) error {
	w.Helper()
	start := time.Now()
	err := f()
	assert.WithinRange(w, time.Now(), start.Add(d), start.Add(d+50*time.Millisecond))
	return err
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
