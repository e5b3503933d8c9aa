package sql_test

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

const (
	callers   = 24
	turnsEach = 10_000          // at most
	onTime    = 3 * time.Second // the timeout of one second, and room for a busy machine
)

// A load is callers who write and read, and note what they were told.
type load struct {
	*client
	page                *hystrix.Command[struct{}, error]
	lastID              atomic.Int64
	answered, fallbacks [callers]atomic.Int64
	writes              sync.Map // of the error, by id
}

// survives has the server break and mend under load.
func survives(c *client, breakIt, mend func()) {
	c.db.SetMaxIdleConns(callers)
	l := &load{client: c}
	// The page protects nothing itself, so that its fallback shows what the connector did.
	read := func(ctx context.Context, _ struct{}) (cause, err error) { return nil, l.read(ctx) }
	l.page = hystrix.NewCommand(c.reg, "page", read, command.Timeout(command.Forever), command.BreakerEnabled(false)).
		WithFallback(func(_ context.Context, _ struct{}, cause error) (_, err error) { return cause, nil })
	ctx, cancel := context.WithTimeout(c.Context(), 3*patience)
	var running sync.WaitGroup
	stop := func() { cancel(); running.Wait() }
	defer stop()
	for caller := range callers {
		running.Go(func() { l.run(ctx, caller) })
	}
	l.awaitEach(&l.answered, 10)
	breakIt()
	func() {
		defer mend()
		c.eventually(func(t *assert.CollectT) { assert.NotZero(t, c.count(command.OutcomeShortCircuited)) })
		l.awaitEach(&l.fallbacks, 10)
	}()
	c.eventually(func(t *assert.CollectT) { assert.Equal(t, breaker.Closed, c.figures().State) })
	l.awaitEach(&l.answered, 10)
	stop()
	l.checkWrites()
}

// awaitEach waits until every caller's count has grown by n.
func (l *load) awaitEach(counts *[callers]atomic.Int64, n int64) {
	var want [callers]int64
	for i := range counts {
		want[i] = counts[i].Load() + n
	}
	l.eventually(func(t *assert.CollectT) {
		for i := range counts {
			assert.GreaterOrEqual(t, counts[i].Load(), want[i])
		}
	})
}

// run gives its statements no deadline, so only the command can free it.
func (l *load) run(ctx context.Context, caller int) {
	for turn := 0; turn < turnsEach && ctx.Err() == nil; turn++ {
		id := l.lastID.Add(1)
		var err error
		switch kind := (caller + turn) % 3; {
		case kind == 0:
			err = l.timed(l.readOrFallBack)
		// lib/pq says ErrBadConn of a statement that it has sent, so database/sql repeats it, with or without us.
		case kind == 1 && l.driver != "postgres":
			err = l.timed(func() error { _, err := l.db.Exec(l.bind(insert), id, "alone"); return err })
			l.writes.Store(id, err)
		default:
			err = l.transact(id)
			l.writes.Store(id, err)
		}
		if err == nil {
			l.answered[caller].Add(1)
		} else {
			l.fallbacks[caller].Add(1)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (l *load) timed(f func() error) error {
	start := time.Now()
	err := f()
	assert.Less(l, time.Since(start), onTime, "the caller waited for %v", err)
	return err
}

// readOrFallBack returns the cause that the page's fallback got, if any.
func (l *load) readOrFallBack() error {
	cause, err := l.page.Execute(context.Background(), struct{}{})
	assert.NoError(l, err)
	return cause
}

func (l *load) read(ctx context.Context) error {
	rows, err := l.db.QueryContext(ctx, l.bind("SELECT id FROM items WHERE id > ? LIMIT 20"), 0)
	if err != nil {
		return err
	}
	for rows.Next() {
		err = errors.Join(err, rows.Scan(new(int64)))
	}
	return errors.Join(err, rows.Err())
}

// transact returns ErrResultUnknown only from the commit, since the write is known to be lost otherwise.
func (l *load) transact(id int64) error {
	var tx *sql.Tx
	if err := l.timed(func() (err error) { tx, err = l.db.Begin(); return err }); err != nil {
		return err
	}
	if err := l.timed(func() error { _, err := tx.Exec(l.bind(insert), id, "in a transaction"); return err }); err != nil {
		assert.False(l, isRefusal(err), "a transaction was refused halfway: %v", err)
		assert.False(l, isRefusal(l.timed(tx.Rollback)))
		return errors.New("rolled back")
	}
	err := l.timed(tx.Commit)
	assert.False(l, isRefusal(err), "a commit was refused: %v", err)
	return err
}

func isRefusal(err error) bool {
	return errors.Is(err, breaker.ErrOpen) || errors.Is(err, command.ErrRejected)
}

// checkWrites compares what the callers were told with the table.
func (l *load) checkWrites() {
	stored := l.storedIDs()
	var succeeded, refused, unknown, unknownStored, failed int
	for id, told := range l.writes.Range {
		err, _ := told.(error)
		switch isStored := stored[id.(int64)]; {
		case err == nil:
			succeeded++
			assert.True(l, isStored, "write %d succeeded, and is lost", id)
		case isRefusal(err):
			refused++
			assert.False(l, isStored, "write %d is stored, and was refused: %v", id, err)
		case errors.Is(err, hystrixsql.ErrResultUnknown):
			if unknown++; isStored {
				unknownStored++
			}
		default:
			failed++
			assert.False(l, isStored, "write %d is stored, and failed: %v", id, err)
		}
	}
	assert.NotZero(l, refused)
	l.Logf("writes: %d succeeded, %d refused, %d failed, %d unknown, of which %d are stored", succeeded, refused, failed, unknown, unknownStored)
}

func (c *client) storedIDs() map[int64]bool {
	rows, err := c.plain.Query("SELECT id FROM items")
	require.NoError(c, err)
	stored := map[int64]bool{}
	for rows.Next() {
		var id int64
		require.NoError(c, rows.Scan(&id))
		stored[id] = true
	}
	require.NoError(c, rows.Err())
	return stored
}

func stalePooledConnectionsOpenNothing(c *client) {
	const pooled = 40
	c.db.SetMaxIdleConns(pooled)
	var open []*sql.Tx
	for range pooled {
		tx, err := c.db.BeginTx(hystrixsql.WithCommand(c.Context(), "setup"), nil)
		require.NoError(c, err)
		open = append(open, tx)
	}
	for _, tx := range open {
		require.NoError(c, tx.Commit())
	}
	c.Restart()
	lost := 0
	for range pooled {
		if c.db.QueryRow("SELECT 1").Scan(new(int)) != nil {
			lost++
		}
	}
	assert.LessOrEqual(c, lost, 1)
	assert.LessOrEqual(c, c.count(command.OutcomeFailure), 1)
	assert.Equal(c, breaker.Closed, c.figures().State)
}

// aFrozenServerFreesATransaction freezes the server under a commit, a rollback, and rows that have more to come.
func aFrozenServerFreesATransaction(c *client) {
	l := &load{client: c}
	write := func(id int) *sql.Tx {
		tx, err := c.db.Begin()
		require.NoError(c, err)
		_, err = tx.Exec(c.bind(insert), id, "")
		require.NoError(c, err)
		return tx
	}
	// The result is larger than the sockets can hold.
	many := func() *sql.Rows {
		query := "SELECT repeat('x', 1000), generate_series(1, 50000)"
		if c.driver == "mysql" {
			query = "SELECT repeat('x', 1000), seq FROM seq_1_to_50000"
		}
		rows, err := c.db.Query(query)
		require.NoError(c, err)
		return rows
	}
	committed, rolledBack, read, closed := write(1), write(2), many(), many()
	c.Freeze()
	var waits sync.WaitGroup
	waits.Go(func() { assert.ErrorIs(c, l.timed(committed.Commit), hystrixsql.ErrResultUnknown) })
	waits.Go(func() { assert.ErrorIs(c, l.timed(rolledBack.Rollback), command.ErrTimeout) })
	waits.Go(func() { assert.ErrorIs(c, l.timed(closed.Close), command.ErrTimeout) })
	waits.Go(func() {
		for more := true; more; {
			_ = l.timed(func() error { more = read.Next(); return nil })
		}
		assert.ErrorIs(c, read.Err(), command.ErrTimeout)
	})
	waits.Wait()
	c.Thaw()
	assert.Equal(c, 4, c.count(command.OutcomeTimeout))
	assert.False(c, c.storedIDs()[2])
}

// theSecondHostIsReached puts a silent host first, on which pgx waits longer than the command's timeout.
func theSecondHostIsReached(t *testing.T, working *pgx.ConnConfig) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	config := working.Copy()
	config.Fallbacks = []*pgconn.FallbackConfig{{Host: working.Host, Port: working.Port}}
	config.Port, config.ConnectTimeout = silent.Addr().(*net.TCPAddr).AddrPort().Port(), 2*time.Second

	db := sql.OpenDB(hystrixsql.NewConnector(command.NewRegistry(), "db", stdlib.GetConnector(*config)))
	defer func() { _ = db.Close() }()
	require.ErrorIs(t, db.Ping(), command.ErrTimeout)
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, db.Ping()) }, patience, 10*time.Millisecond)
}
