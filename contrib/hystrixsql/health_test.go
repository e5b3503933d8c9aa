package hystrixsql_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

// A stateError is like those of pgx and lib/pq. Its first five bytes are the state.
type stateError string

func (e stateError) Error() string { return "secret " + string(e) }

func (e stateError) SQLState() string { return string(e[:5]) }

func texts(texts ...string) (list []error) {
	for _, text := range texts {
		list = append(list, errors.New(text))
	}
	return list
}

// meets has twenty statements get err, and returns the last caller's error.
func (w *world) meets(err error) (got error) {
	w.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
		return nil, func(r command.Report) { assert.NotContains(w, fmt.Sprintf("%+v", r), "secret") }
	})
	w.on("Exec", fail(err))
	for range 20 {
		_, got = w.db.Exec("secret", "secret")
	}
	pass(time.Second)
	assert.NotContains(w, fmt.Sprintf("%+v", w.reg.Snapshot()), "secret")
	assert.Equal(w, 20, w.count("Exec"), "nothing is repeated")
	return got
}

var eager = []command.Option{command.Retries(3), command.HedgeAfter(time.Nanosecond)}

func TestH1AnswersReachTheCallerAsTheyAre(t *testing.T) {
	for _, err := range append(texts(
		"Error 1062 (23000): Duplicate entry 'secret Error 1040: '", "Error 1064 (42000): secret", "Error 1213 (40001): secret",
		"Error 1205 (HY000): secret", "Error 1153 (08S01): secret", "Error 1146: secret",
		"UNIQUE constraint failed: secret", "database is locked (5) (SQLITE_BUSY)", "SQL logic error: no such table: secret out of memory (1)",
		"unable to encode secret: Error 1040: invalid connection",
	), &fs.PathError{Op: "open", Path: "secret", Err: syscall.ENOENT}, stateError("23505"), stateError("42601"), stateError("40001"), stateError("40P01"), stateError("55P03"), stateError("22P02"),
		stateError("XX000"), stateError("08P01 bind message supplies 2 parameters"),
		stateError("08P01 invalid message format"), stateError("08P01 insufficient data left in message"),
	) {
		t.Run(err.Error(), func(t *testing.T) {
			inWorld(t, func(w *world) {
				assert.True(w, err == w.meets(err)) //nolint:errorlint // GORM asserts its type
				assert.Equal(w, counts{badRequest: 20}, w.outcomes("db"))
				assert.Equal(w, breaker.Closed, w.state())
				assert.Len(w, w.conns, 1)
			}, eager...)
		})
	}
}

func TestH4AServerInTroubleOpensTheCircuit(t *testing.T) {
	for _, err := range append(texts(
		"Error 1040: secret", "Error 1040 (08004): secret", "Error 1114 (HY000): secret", "Error 1969 (70100): secret",
		"database or disk is full (13)", "sqlite3: disk I/O error: secret", "out of memory",
	), stateError("53300"), stateError("53100"), stateError("57014"), stateError("58030"), stateError("XX001"),
		fmt.Errorf("secret: %w", errors.New("Error 1041 (HY000): secret")), command.Unsent(stateError("53200")),
	) {
		t.Run(err.Error(), func(t *testing.T) {
			inWorld(t, func(w *world) {
				assert.Equal(w, err, w.meets(err))
				assert.Equal(w, counts{failure: 20}, w.outcomes("db"))
				assert.ErrorIs(w, w.reg.Snapshot().Commands[0].LastFailure, err)
				assert.ErrorIs(w, exec(w.db), breaker.ErrOpen)
			}, eager...)
		})
	}
}

func TestALostConnectionFailsAndItsResultIsUnknown(t *testing.T) {
	for _, err := range append(texts("invalid connection", "conn closed", "Error 1053 (08S01): secret", "Error 1927 (70100): secret"),
		io.EOF, fmt.Errorf("secret: %w", io.ErrUnexpectedEOF), &net.OpError{Op: "read", Err: syscall.ECONNRESET},
		&net.DNSError{Err: "no such host"}, context.DeadlineExceeded, stateError("57P01"), stateError("08006"), stateError("08P01 query_timeout"), stateError("40003"),
	) {
		t.Run(err.Error(), func(t *testing.T) {
			inWorld(t, func(w *world) {
				got := w.meets(err)
				assert.ErrorIs(w, got, err)
				assert.ErrorIs(w, got, hystrixsql.ErrResultUnknown)
				assert.Equal(w, counts{failure: 20}, w.outcomes("db"))
				assert.Len(w, w.conns, 20)
			}, eager...)
		})
	}
}

func TestPredicatesSeeTheDriversError(t *testing.T) {
	inWorld(t, func(w *world) {
		_ = w.meets(stateError("57014"))
		assert.Equal(w, counts{badRequest: 20}, w.outcomes("db"))
	}, command.AnswerIf(func(err error) bool { _, ok := errors.AsType[stateError](err); return ok }))
}

func TestAnOpenCircuitSendsNothingAndClosesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.on("Connect", fail(stateError("28P01")))
		for range 20 {
			require.Equal(w, stateError("28P01"), exec(w.db))
		}
		pass(time.Second)
		assert.EqualError(w, w.reg.Snapshot().Commands[0].LastFailure, "connecting: SQLSTATE 28P01")
		err := exec(w.db)
		assert.IsType(w, &command.Error{}, err)
		assert.ErrorIs(w, err, breaker.ErrOpen)
		assert.Equal(w, 20, w.count("Connect"))

		w.on("Connect", nil)
		pass(5 * time.Second)
		assert.NoError(w, exec(w.db))
		assert.Equal(w, breaker.Closed, w.state())
	})
}

func TestARefusalCountsOnceAndKeepsThePool(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fillPool(1)
		w.update(command.ForceOpen(true))
		assert.ErrorIs(w, exec(w.db), breaker.ErrOpen)
		assert.Equal(w, counts{success: 1, command.OutcomeShortCircuited: 1}, w.outcomes("db"))

		conn := w.pin()
		w.update(command.ForceOpen(false))
		pass(time.Second)
		assert.NoError(w, conn.PingContext(w.Context()))
		assert.NoError(w, conn.Close())
		assert.Equal(w, []string{"Connect", "Begin", "Commit", "Reset", "Ping"}, w.steps, "the reset was put off, not skipped")
	})
}

func TestStalePooledConnectionsOpenNothing(t *testing.T) {
	stale := func(err error) rule {
		return func(_ context.Context, c *fakeConn) error {
			if time.Sleep(time.Millisecond); c.id < 50 {
				return err
			}
			return nil
		}
	}
	for _, test := range []struct {
		name, step string
		err        error
		atOnce     bool
		mayFail    int
	}{
		{"found by the reset", "Reset", driver.ErrBadConn, false, 0},
		{"found before sending", "Exec", driver.ErrBadConn, true, 0},
		{"found after sending", "Exec", io.EOF, false, 1},
		{"found by all at once", "Exec", io.EOF, true, 50},
	} {
		t.Run(test.name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.fillPool(50)
				pass(time.Minute)
				w.on(test.step, stale(test.err))
				w.on("Ping", stale(test.err))
				var callers sync.WaitGroup
				failed := make(chan error, 50)
				for range 50 {
					callers.Go(func() {
						if err := exec(w.db); err != nil {
							failed <- err
						}
					})
					if !test.atOnce {
						callers.Wait()
					}
				}
				callers.Wait()
				assert.Len(w, failed, test.mayFail)
				assert.Equal(w, min(1, test.mayFail), w.outcomes("db")[failure])
				assert.Equal(w, breaker.Closed, w.state())
			})
		})
	}
}

func TestErrBadConnFromANewConnectionIsAFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		w.on("Exec", fail(driver.ErrBadConn))
		assert.Equal(w, driver.ErrBadConn, exec(w.db))
		assert.Equal(w, counts{failure: 3}, w.outcomes("db"), "database/sql tries three times")
	})
}

func TestA2AHealthyDatabaseLosesNoCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		w.skips = true
		w.on("Connect", delay(30*time.Millisecond))
		w.on("Exec", delay(50*time.Millisecond))
		var callers sync.WaitGroup
		for range 500 {
			callers.Go(func() {
				assert.NoError(w, exec(w.db, 1))
				tx := w.begin()
				assert.NoError(w, exec(w.db, 1), "beside its own transaction")
				assert.NoError(w, tx.Commit())
			})
		}
		callers.Wait()
		assert.Equal(w, counts{success: 1500}, w.outcomes("db"))
	})
}

func TestH5CallersWhoPrepareEachStatementCloseTheCircuit(t *testing.T) {
	inWorld(t, func(w *world) {
		_ = w.meets(stateError("53200"))
		require.Equal(w, breaker.Open, w.state())
		w.on("Prepare", delay(5*time.Millisecond))
		w.on("Exec", delay(5*time.Millisecond))
		var callers sync.WaitGroup
		for range 500 {
			callers.Go(func() {
				// It is left to db.Close. Stmt.Close waits on a lock of database/sql's, and virtual time can't pass then.
				if stmt, err := w.db.Prepare(""); err == nil {
					_, _ = stmt.Exec()
				}
			})
			time.Sleep(time.Millisecond)
		}
		callers.Wait()
		assert.Equal(w, breaker.Closed, w.state())
	})
}
