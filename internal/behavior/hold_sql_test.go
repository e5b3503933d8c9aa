package behavior

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// A txCounter is a database driver that only counts how its transactions end.
type txCounter struct{ commits, rollbacks atomic.Int32 }

func (d *txCounter) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d *txCounter) Open(string) (driver.Conn, error)             { return d, nil }
func (d *txCounter) Driver() driver.Driver                        { return d }
func (d *txCounter) Prepare(string) (driver.Stmt, error)          { return nil, errors.ErrUnsupported }
func (d *txCounter) Close() error                                 { return nil }
func (d *txCounter) Begin() (driver.Tx, error)                    { return d, nil }
func (d *txCounter) Commit() error                                { d.commits.Add(1); return nil }
func (d *txCounter) Rollback() error                              { d.rollbacks.Add(1); return nil }

// A txRig has a command that begins a transaction, on a database of one connection.
type txRig struct {
	*rig
	txCounter
	db    *sql.DB
	begin *hystrix.Command[struct{}, *sql.Tx]
	run   context.Context // the function's
}

func eachTxRig(t *testing.T, test func(*txRig)) {
	eachIsolation(t, func(base *rig) {
		r := &txRig{rig: base}
		r.db = sql.OpenDB(&r.txCounter)
		defer func() { assert.NoError(r, r.db.Close()) }()
		r.db.SetMaxOpenConns(1)
		r.begin = hystrix.NewCommand(r.reg, "begin", func(ctx context.Context, _ struct{}) (*sql.Tx, error) {
			r.run = ctx
			return r.db.BeginTx(ctx, nil)
		}, r.options(nil)...)
		test(r)
		synctest.Wait()
		assert.Zero(r, r.db.Stats().InUse, "connections in use")
	})
}

func TestO4ATransactionCommitsAfterHold(t *testing.T) {
	eachTxRig(t, func(r *txRig) {
		tx, lease, err := r.begin.Hold(r.Context(), struct{}{})
		require.NoError(r, err)
		time.Sleep(time.Minute)
		require.NoError(r, tx.Commit())
		lease.Release(nil)
		synctest.Wait()
		assert.EqualValues(r, 1, r.commits.Load())
		assert.Zero(r, r.rollbacks.Load())
		assert.Equal(r, command.OutcomeSuccess, r.onlyReport().Outcome())
	})
}

func TestO4ATransactionFromExecuteIsOverAndItsContextNamesHold(t *testing.T) {
	eachTxRig(t, func(r *txRig) {
		tx, err := r.begin.Execute(r.Context(), struct{}{})
		require.NoError(r, err)
		synctest.Wait()
		assert.Error(r, tx.Commit())
		assert.EqualValues(r, 1, r.rollbacks.Load())
		assert.Equal(r, context.Canceled, r.run.Err())
		assert.ErrorIs(r, context.Cause(r.run), context.Canceled)
		assert.ErrorContains(r, context.Cause(r.run), "use Hold")
	})
}

func TestO4ATransactionRollsBackWithItsLease(t *testing.T) {
	for name, end := range map[string]func(*command.Lease){
		"released": func(l *command.Lease) { l.Release(errBoom) },
		"stalled":  func(l *command.Lease) { l.BeginWait(); sleepAndSettle(time.Second); l.EndWait() },
		"dropped":  func(*command.Lease) { collectLeases() },
	} {
		t.Run(name, func(t *testing.T) {
			eachTxRig(t, func(r *txRig) {
				tx, lease, err := r.begin.Hold(r.Context(), struct{}{})
				require.NoError(r, err)
				end(lease)
				synctest.Wait()
				assert.EqualValues(r, 1, r.rollbacks.Load())
				assert.Error(r, tx.Commit())
			})
		})
	}
}
