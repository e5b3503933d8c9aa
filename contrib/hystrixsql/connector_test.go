package hystrixsql_test

import (
	"database/sql/driver"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// So it is when the first of several hosts, or of several name servers, is down.
func TestADatabaseThatIsSlowToConnectToIsReached(t *testing.T) {
	for name, maxOpen := range map[string]int{"by the caller": 0, "in the background": 4} {
		t.Run(name, func(t *testing.T) {
			inEachWorld(t, func(w *world) {
				w.db.SetMaxOpenConns(maxOpen)
				w.db.SetMaxIdleConns(10)
				w.on("Connect", delay(5*time.Second))
				w.on("Exec", delay(75*time.Millisecond))
				failuresIn := func(d time.Duration) int32 {
					var failures atomic.Int32
					var callers sync.WaitGroup
					for range d / (50 * time.Millisecond) {
						callers.Go(func() {
							if exec(w.db) != nil {
								failures.Add(1)
							}
						})
						time.Sleep(50 * time.Millisecond)
					}
					callers.Wait()
					return failures.Load()
				}
				failuresIn(15 * time.Second)
				assert.Zero(w, failuresIn(time.Second))
				assert.Equal(w, breaker.Closed, w.state())
			})
		})
	}
}

func TestSpareConnectionsAreFewAndDoNotLast(t *testing.T) {
	inWorld(t, func(w *world) {
		w.on("Connect", freeze)
		for range 10 {
			require.ErrorIs(w, exec(w.db), command.ErrTimeout)
		}
		w.thaw()
		assert.Equal(w, []int{12, 0}, []int{w.count("Connect"), w.count("Close")})

		w.on("Ping", fail(driver.ErrBadConn))
		w.db.SetMaxIdleConns(0)
		assert.NoError(w, exec(w.db), "those that went stale are passed over")
		assert.Equal(w, 3, w.count("Close"))
	})
	inWorld(t, func(w *world) {
		w.on("Connect", delay(2*time.Second))
		require.ErrorIs(w, exec(w.db), command.ErrTimeout)
		pass(time.Minute)
		assert.Equal(w, 1, w.count("Close"))
	})
}
