package hystrixsql_test

import (
	"context"
	"database/sql/driver"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

func TestH2TheCallersTimeIsItsOwn(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.on("Next", delay(900*time.Millisecond))
		w.on("Exec", delay(900*time.Millisecond))
		rows, tx := w.query(), w.begin()
		var got []int
		for pass(time.Hour); rows.Next(); pass(time.Hour) {
			got = append(got, 0)
			require.NoError(w, rows.Scan(&got[len(got)-1]))
			require.NoError(w, exec(tx))
			assert.Equal(w, 2, w.reg.Pool("db").Stats().InUse)
		}
		assert.NoError(w, rows.Err())
		assert.NoError(w, tx.Commit())
		assert.Equal(w, []int{1, 2, 3}, got)
		assert.Equal(w, counts{success: 2}, w.outcomes("db"))
	})
}

func TestNothingRefusesAnOpenTransaction(t *testing.T) {
	inWorld(t, func(w *world) {
		w.skips = true
		committed, rolledBack := w.begin(), w.begin()
		assert.ErrorIs(w, exec(w.db), command.ErrRejected)
		assert.NoError(w, exec(committed, 1))
		w.update(command.ForceOpen(true))
		assert.ErrorIs(w, exec(w.db), breaker.ErrOpen)
		assert.NoError(w, committed.QueryRow("", 1).Scan(new(int)))
		assert.NoError(w, committed.Commit())
		assert.NoError(w, rolledBack.Rollback())
		assert.Equal(w, []int{1, 1, 1}, []int{w.count("Exec"), w.count("Commit"), w.count("Rollback")})
	}, command.MaxConcurrent(2))
}

func TestATransactionMadeOfStatementsCanEnd(t *testing.T) {
	inWorld(t, func(w *world) {
		conn := w.pin()
		send := func(query string) error { _, err := conn.ExecContext(w.Context(), query); return err }
		require.NoError(w, send("BEGIN"))
		w.update(command.ForceOpen(true))
		assert.ErrorIs(w, send("UPDATE"), breaker.ErrOpen)
		assert.NoError(w, send("rollback;"))
		w.on("Exec", freeze)
		assert.ErrorIs(w, w.takes(time.Second, func() error { return send("COMMIT") }), hystrixsql.ErrResultUnknown)
		assert.NoError(w, conn.Close())
	})
}

func TestAPinnedConnectionThatWasRefusedHalfwayIsNotPooled(t *testing.T) {
	inWorld(t, func(w *world) {
		conn := w.pin()
		_, err := conn.ExecContext(w.Context(), "lock")
		require.NoError(w, err)
		w.update(command.ForceOpen(true))
		_, err = conn.ExecContext(w.Context(), "unlock")
		assert.ErrorIs(w, err, breaker.ErrOpen)
		assert.NoError(w, conn.Close())
		assert.Equal(w, 1, w.count("Close"))
	})
}

func TestATransactionDoesNotCommitAfterATimeout(t *testing.T) {
	for _, key := range []string{"", "report"} {
		inEachWorld(t, func(w *world) {
			tx := w.begin()
			w.on("Exec", freeze)
			_, err := tx.ExecContext(hystrixsql.WithCommand(w.Context(), key), "")
			assert.ErrorIs(w, err, command.ErrTimeout)
			assert.ErrorContains(w, exec(tx, 1), "will not commit")
			err = w.takes(0, tx.Commit)
			assert.ErrorContains(w, err, "will not commit")
			assert.NotErrorIs(w, err, hystrixsql.ErrResultUnknown)
			w.thaw()
			assert.Equal(w, []int{1, 0, 1}, []int{w.count("Exec"), w.count("Commit"), w.count("Rollback")})
			assert.Equal(w, map[string]counts{"": {timeout: 1}, "report": {badRequest: 1}}[key], w.outcomes("db"))
		})
	}
}

func TestACommitsErrorSaysWhatIsKnown(t *testing.T) {
	for _, test := range []struct {
		err     error
		outcome command.Outcome
	}{{stateError("40001"), badRequest}, {io.EOF, failure}, {driver.ErrBadConn, failure}, {stateError("53100"), failure}} {
		inWorld(t, func(w *world) {
			w.on("Commit", fail(test.err))
			err := w.begin().Commit()
			if assert.ErrorIs(w, err, test.err); test.outcome == failure {
				assert.ErrorIs(w, err, hystrixsql.ErrResultUnknown)
			} else {
				assert.Equal(w, test.err, err)
			}
			assert.Equal(w, 1, w.count("Commit"))
			assert.Equal(w, counts{test.outcome: 1}, w.outcomes("db"))
		}, command.Retries(3))
	}
}

func TestACommitIsAwaitedThoughItsCallerHasCancelled(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deaf = true
		w.on("Commit", delay(800*time.Millisecond))
		ctx, cancel := context.WithTimeout(w.Context(), 100*time.Millisecond)
		defer cancel()
		tx, err := w.db.BeginTx(ctx, nil)
		require.NoError(w, err)
		assert.NoError(w, tx.Commit())
	})
}

func TestACancelledTransactionIsRolledBackAndItsConnectionDropped(t *testing.T) {
	inEachWorld(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		_, err := w.db.BeginTx(ctx, nil)
		require.NoError(w, err)
		cancel()
		assert.Equal(w, counts{command.OutcomeCancelled: 1}, w.outcomes("db"))
		assert.Equal(w, []int{1, 1}, []int{w.count("Rollback"), w.count("Close")}, "as for any driver with no IsValid")
	})
}

func TestAStatementsOwnDeadlineIsNotTheDatabasesFault(t *testing.T) {
	inEachWorld(t, func(w *world) {
		tx := w.begin()
		w.on("Exec", delay(500*time.Millisecond))
		ctx, cancel := context.WithTimeout(w.Context(), time.Millisecond)
		defer cancel()
		_, err := tx.ExecContext(ctx, "")
		assert.ErrorIs(w, err, context.DeadlineExceeded)
		assert.Error(w, tx.Commit())
		assert.Equal(w, counts{badRequest: 1}, w.outcomes("db"))
	})
}

func TestAFailureInATransactionCountsAtOnceAndTheTimeoutStays(t *testing.T) {
	inEachWorld(t, func(w *world) {
		tx := w.begin()
		w.on("Exec", fail(stateError("23505")))
		assert.Error(w, exec(tx))
		assert.Empty(w, w.outcomes("db"))
		w.on("Exec", fail(stateError("53200")))
		assert.Error(w, exec(tx))
		assert.Equal(w, counts{failure: 1}, w.outcomes("db"))
		w.on("Rollback", freeze)
		assert.ErrorIs(w, w.takes(time.Second, tx.Rollback), command.ErrTimeout)
	})
}

func TestASlowQueryTakesAnotherCommand(t *testing.T) {
	inWorld(t, func(w *world) {
		w.skips = true
		w.on("Exec", delay(30*time.Second))
		w.on("Next", delay(30*time.Second))
		slow := hystrixsql.WithCommand(w.Context(), "report")
		assert.NoError(w, w.db.QueryRowContext(slow, "", 1).Scan(new(int)))

		tx := w.begin()
		_, err := tx.ExecContext(slow, "", 1)
		assert.NoError(w, err, "in a quick transaction")
		assert.NoError(w, tx.Commit())

		tx, err = w.db.BeginTx(slow, nil)
		require.NoError(w, err)
		assert.NoError(w, exec(tx), "in a slow transaction")
		assert.NoError(w, tx.Commit())
		assert.Equal(w, counts{success: 1}, w.outcomes("db"))
		assert.Equal(w, counts{success: 3}, w.outcomes("db/report"))
	}, command.MaxConcurrent(1))
}

func TestAPanicInATransactionIsNoTimeout(t *testing.T) {
	inWorld(t, func(w *world) {
		tx := w.begin()
		w.on("Exec", func(context.Context, *fakeConn) error { panic("in a Valuer") })
		assert.Panics(w, func() { _ = exec(tx, new(int)) })
		w.on("Exec", nil)
		assert.NoError(w, exec(tx), "as with the driver alone")
		assert.NoError(w, tx.Commit())
	})
}

func TestACommitByStatementIsNeitherRefusedNorMisreported(t *testing.T) {
	for _, query := range []string{"COMMIT", "commit work;", " COMMIT  TRANSACTION", "END", "ROLLBACK TRANSACTION", "abort"} {
		inWorld(t, func(w *world) {
			conn := w.pin()
			send := func(query string) error { _, err := conn.ExecContext(context.Background(), query); return err }
			require.NoError(w, send("BEGIN"))
			w.update(command.ForceOpen(true))
			assert.ErrorIs(w, send("COMMIT; DELETE FROM t"), breaker.ErrOpen)
			w.on("Exec", fail(stateError("40001")))
			assert.Equal(w, stateError("40001"), send(query), query)

			w.on("Exec", freeze)
			assert.ErrorIs(w, send(query), hystrixsql.ErrResultUnknown)
			assert.NoError(w, conn.Close())
			pass(time.Second)
			assert.Equal(w, 1, w.count("Close"), "the driver was told to give up")
		})
	}
}
