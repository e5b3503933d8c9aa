package hystrixsql_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

func TestAFrozenServerFreesTheCallerAtTheTimeout(t *testing.T) {
	statement := func(w *world) error { return exec(w.db) }
	row := func(w *world) error { return w.db.QueryRow("").Scan(new(int)) }
	for step, test := range map[string]struct {
		use     func(*world) error
		unknown bool
	}{
		"Connect":    {use: func(w *world) error { w.db.SetMaxIdleConns(0); return exec(w.db) }},
		"Reset":      {use: statement},
		"Ping":       {use: func(w *world) error { return w.db.Ping() }},
		"Prepare":    {use: func(w *world) error { _, err := w.db.Prepare(""); return err }},
		"Begin":      {use: func(w *world) error { _, err := w.db.Begin(); return err }},
		"Rollback":   {use: func(w *world) error { return w.begin().Rollback() }},
		"Exec":       {statement, true},
		"Query":      {row, true},
		"Next":       {row, true},
		"Rows.Close": {row, true},
		"Commit":     {func(w *world) error { return w.begin().Commit() }, true},
	} {
		t.Run(step, func(t *testing.T) {
			inEachWorld(t, func(w *world) {
				w.fillPool(3)
				before := w.count(step)
				w.on(step, freeze)
				err := w.takes(time.Second, func() error { return test.use(w) })
				assert.ErrorIs(w, err, command.ErrTimeout)
				assert.NotErrorIs(w, err, driver.ErrBadConn)
				assert.Equal(w, test.unknown, errors.Is(err, hystrixsql.ErrResultUnknown), err)
				assert.Equal(w, counts{success: 3, timeout: 1}, w.outcomes("db"))
				if step == "Connect" {
					before++ // for a spare
				}
				assert.Equal(w, before+1, w.count(step), "it isn't repeated")

				w.on(step, nil)
				assert.NoError(w, exec(w.db), "the next caller gets another connection")
				assert.Equal(w, counts{success: 4, timeout: 1}, w.outcomes("db"))
			})
		})
	}
}

func TestClosingIsBoundedByTheTimeout(t *testing.T) {
	for _, limit := range []time.Duration{300500 * time.Microsecond, time.Minute} {
		inWorld(t, func(w *world) {
			stmt, err := w.db.Prepare("")
			require.NoError(w, err)
			w.on("Stmt.Close", freeze)
			assert.NoError(w, w.takes(limit, stmt.Close))
			assert.NoError(w, exec(w.db), "the connection went bad in the pool")

			w.on("Close", freeze)
			assert.ErrorIs(w, w.takes(limit, w.db.Close), command.ErrTimeout)
		}, command.Timeout(limit))
	}
}

func TestWithTimeoutsOffClosingTakesItsTime(t *testing.T) {
	for property, value := range map[string]string{"timeout.enabled": "false", "isolation.thread.timeoutInMilliseconds": "forever"} {
		inWorld(t, func(w *world) {
			require.NoError(w, w.reg.Set("hystrix.command.db.execution."+property, value))
			require.NoError(w, w.db.Ping())
			w.on("Close", delay(time.Hour))
			assert.NoError(w, w.takes(time.Hour, w.db.Close))
		})
	}
}

func TestOneTimeoutCoversAllOfAStatementsSteps(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.skips = true
		for _, step := range []string{"Connect", "Prepare", "Exec"} {
			w.on(step, delay(400*time.Millisecond))
		}
		assert.ErrorIs(w, w.takes(time.Second, func() error { return exec(w.db, 1) }), hystrixsql.ErrResultUnknown)
		assert.Equal(w, counts{timeout: 1}, w.outcomes("db"))
	})
}

func TestAWriteThatEndsJustTooLateIsReportedAsDone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deaf = true
		w.on("Exec", delay(1010*time.Millisecond))
		w.on("Commit", delay(1010*time.Millisecond))
		assert.NoError(w, exec(w.db))
		assert.NoError(w, w.begin().Commit())
		assert.Len(w, w.conns, 1, "a driver that returns keeps its connection")
	})
}

func TestRowsThatComeJustTooLateAreClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deaf = true
		w.on("Query", delay(1010*time.Millisecond))
		assert.ErrorIs(w, w.db.QueryRow("").Err(), hystrixsql.ErrResultUnknown)
		assert.Equal(w, 1, w.count("Rows.Close"))
	})
}

func TestACallerWhoLeavesIsFreed(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.on("Exec", freeze)
		ctx, cancel := context.WithCancel(w.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		err := w.takes(100*time.Millisecond, func() error { _, err := w.db.ExecContext(ctx, ""); return err })
		assert.ErrorIs(w, err, context.Canceled)
		assert.ErrorIs(w, err, hystrixsql.ErrResultUnknown)
		assert.Equal(w, counts{command.OutcomeCancelled: 1}, w.outcomes("db"))
	})
}

func TestArgumentsAreNotReadAfterTheCallReturns(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deaf = true
		w.on("Exec", delay(5*time.Second))
		buffer, numbers := []byte{1}, []int{1}
		assert.Error(w, w.takes(time.Second, func() error { return exec(w.db, buffer) }))
		buffer[0] = 2
		assert.NoError(w, w.takes(5*time.Second, func() error { return exec(w.db, numbers) }), "what can't be copied is waited for")
		numbers[0] = 2
		w.thaw()
		assert.Equal(w, []string{"[1]", "[1]"}, w.seen)
	})
}

func TestH3ConnectingAndPreparingDoNotHideAnOverload(t *testing.T) {
	for name, maxOpen := range map[string]int{"by the caller": 0, "in the background": 2} {
		t.Run(name, func(t *testing.T) {
			inEachWorld(t, func(w *world) {
				w.skips = true
				w.db.SetMaxOpenConns(maxOpen)
				w.on("Exec", freeze)
				var callers sync.WaitGroup
				for range 30 {
					callers.Go(func() { assert.Error(w, exec(w.db, 1)) })
				}
				callers.Wait()
				assert.Equal(w, breaker.Open, w.state())
				assert.Zero(w, w.outcomes("db")[success])

				pass(10 * time.Second)
				assert.ErrorIs(w, exec(w.db, 1), command.ErrTimeout)
				assert.Equal(w, breaker.Open, w.state(), "the probe's connecting closed nothing")
			})
		})
	}
}

func TestH5AProbeDoesNotUseAConnectionThatMayBeSilent(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.fillPool(60)
		pass(time.Minute)
		w.on("Reset", func(ctx context.Context, c *fakeConn) error {
			if c.id < 60 {
				return freeze(ctx, c)
			}
			return nil
		})
		for range 20 {
			require.ErrorIs(w, exec(w.db), command.ErrTimeout)
		}
		require.ErrorIs(w, exec(w.db), breaker.ErrOpen)
		pass(10 * time.Second)
		assert.NoError(w, exec(w.db))
		assert.Equal(w, breaker.Closed, w.state())
	})
}

func TestADriversPanicReachesTheCallerAndFreesTheSlot(t *testing.T) {
	inWorld(t, func(w *world) {
		w.on("Exec", func(context.Context, *fakeConn) error { panic("bug") })
		assert.PanicsWithValue(w, "bug", func() { _ = exec(w.db) })
		assert.Equal(w, counts{badRequest: 1}, w.outcomes("db"))
		assert.Equal(w, 1, w.count("Close"))
	})
}

func TestAnAbandonedPanicIsLoggedWithoutItsValue(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	inWorld(t, func(w *world) {
		w.on("Exec", func(context.Context, *fakeConn) error { time.Sleep(1500 * time.Millisecond); panic("secret") })
		assert.ErrorIs(w, exec(w.db), command.ErrTimeout)
	})
	assert.Contains(t, logged.String(), "the driver panicked")
	assert.NotContains(t, logged.String(), "secret")
}

// Each step of each caller takes a random time around the timeout. The fake and the world's end do the checking of connections.
func TestRandomStallsLeaveNothingAndMisreportNothing(t *testing.T) {
	for seed := range uint64(10) {
		inEachWorld(t, func(w *world) {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(n int) int { mu.Lock(); defer mu.Unlock(); return random.IntN(n) }
			w.skips = seed%2 == 0
			w.db.SetMaxOpenConns(int(seed % 3 * 4))
			for step := range strings.FieldsSeq("Connect Reset Ping Prepare Begin Exec Query Next Rows.Close Stmt.Close Commit Rollback Close") {
				w.on(step, func(ctx context.Context, c *fakeConn) error {
					// database/sql holds its own lock while it closes some statements, and virtual time can't pass then.
					if step == "Stmt.Close" || pick(15) > 0 {
						return nil
					}
					return delay([]time.Duration{20, 500, 1000, 1050, 3000}[pick(5)]*time.Millisecond)(ctx, c)
				})
			}
			var refused sync.Map
			var callers sync.WaitGroup
			for caller := range 10 {
				callers.Go(func() {
					for turn := range 20 {
						id := fmt.Sprint(caller, "/", turn)
						if err := exec(w.db, id); err != nil && !errors.Is(err, hystrixsql.ErrResultUnknown) {
							refused.Store(id, err)
						}
						if tx, err := w.db.Begin(); err == nil {
							_ = tx.QueryRow("", 1).Scan(new(int))
							_ = tx.Commit()
						}
					}
				})
			}
			callers.Wait()
			w.thaw()
			require.NotEmpty(w, w.seen)
			for _, id := range w.seen {
				err, _ := refused.Load(id)
				assert.Nil(w, err, "%s was sent", id)
			}
		})
	}
}

func TestH1APanicSaysNothingOfTheDatabase(t *testing.T) {
	inWorld(t, func(w *world) {
		w.on("Exec", func(context.Context, *fakeConn) error { panic("in a Valuer, which pgx calls itself") })
		for range 30 {
			assert.Panics(w, func() { _ = exec(w.db, new(int)) })
		}
		assert.Equal(w, breaker.Closed, w.state())
	})
}

func TestRowsThatEndBecauseOfTheTimeoutAreNotComplete(t *testing.T) {
	inWorld(t, func(w *world) {
		rows := w.query()
		require.True(w, rows.Next())
		w.on("Next", func(ctx context.Context, _ *fakeConn) error { <-ctx.Done(); return io.EOF })
		assert.False(w, rows.Next())
		assert.ErrorIs(w, rows.Err(), command.ErrTimeout)
	})
}

func TestH3AStepWithNoStatementIsNoProbe(t *testing.T) {
	for name, ready := range map[string]func(*world){
		"Prepare": func(w *world) {
			if stmt, err := w.db.Prepare(""); err == nil {
				assert.NoError(w, stmt.Close())
			}
		},
		"Conn": func(w *world) {
			if conn, err := w.db.Conn(w.Context()); err == nil {
				pass(100 * time.Millisecond)
				assert.NoError(w, conn.Close())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.on("Exec", freeze)
				for range 30 {
					ready(w)
					require.Error(w, exec(w.db))
				}
				assert.Equal(w, breaker.Open, w.state())

				w.on("Exec", nil)
				pass(10 * time.Second)
				ready(w)
				assert.NotEqual(w, breaker.Closed, w.state())
				assert.NoError(w, exec(w.db))
				assert.Equal(w, breaker.Closed, w.state())
			})
		})
	}
}
