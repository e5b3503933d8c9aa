package hystrixsql_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
	"github.com/rxhystrix/hystrix/scheduler"
)

func TestARegistrysSettingsForAttemptsChangeNothing(t *testing.T) {
	for name, option := range map[string]command.Option{
		"AttemptTimeout": command.AttemptTimeout(100 * time.Millisecond),
		"HedgeAfter":     command.HedgeAfter(100 * time.Millisecond),
	} {
		t.Run(name, func(t *testing.T) {
			inEachWorld(t, func(w *world) {
				for _, step := range []string{"Exec", "Query", "Next", "Begin", "Commit"} {
					w.on(step, delay(500*time.Millisecond))
				}
				assert.NoError(w, exec(w.db))
				assert.NoError(w, w.db.QueryRow("").Scan(new(int)))
				assert.NoError(w, w.begin().Commit())
				w.on("Exec", delay(30*time.Second))
				_, err := w.db.ExecContext(hystrixsql.WithCommand(w.Context(), "report"), "")
				assert.NoError(w, err)
				assert.Equal(w, []int{2, 1, 1}, []int{w.count("Exec"), w.count("Query"), w.count("Commit")})
			}, option, command.Retries(2))
		})
	}
}

func TestAnInjectedFaultSendsNothingAndSparesOpenTransactions(t *testing.T) {
	for _, test := range []struct {
		property, value string
		want            error
	}{{"failurePercentage", "100", scheduler.ErrInjected}, {"delayInMilliseconds", "2000", command.ErrTimeout}} {
		inWorld(t, func(w *world) {
			w.fillPool(2)
			tx := w.begin()
			require.NoError(w, w.reg.Set("hystrix.command.db.fault."+test.property, test.value))
			err := exec(w.db)
			assert.ErrorIs(w, err, test.want)
			assert.NotErrorIs(w, err, hystrixsql.ErrResultUnknown)
			assert.Equal(w, []int{0, 0}, []int{w.count("Exec"), w.count("Close")})
			assert.NoError(w, exec(tx))
			assert.NoError(w, tx.Commit())
		}, command.AllowFaults(), command.Retries(2))
	}
}
