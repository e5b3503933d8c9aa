package behavior

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
)

func TestMetricsLogEachChangeOfStateUntilTheContextEnds(t *testing.T) {
	log := captureLog(t)
	inPools(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		logging := r.reg.LogChanges(ctx, nil)
		cmd := r.guarded("a\nlevel=ERROR", command.VolumeThreshold(1), command.SlowCalls(ms, 50))
		r.value(cmd, after(5*ms, answer("v")))
		time.Sleep(time.Minute)
		r.value(cmd, answer("v"))
		synctest.Wait()
		cancel()
		require.ErrorIs(r, logging.Wait(), context.Canceled)
		r.value(cmd, fail(errBoom))
	})
	var lines []string
	for line := range strings.Lines(log()) {
		_, line, _ = strings.Cut(line, " level=")
		lines = append(lines, strings.Replace(line, `msg="hystrix: a circuit changed its state" command="a\nlevel=ERROR" `, "", 1))
	}
	require.Len(t, lines, 3)
	assert.Equal(t, "WARN from=closed to=open reason=\"too many slow calls\" calls=1 errors=0 slow=1\n", lines[0])
	assert.Contains(t, lines[1], `INFO from=open to=half-open reason="probe due"`)
	assert.Contains(t, lines[2], `INFO from=half-open to=closed reason="probe succeeded"`)
}

// changesLogged returns the lines that LogChanges writes during story, from their levels on.
func (r *rig) changesLogged(story func()) (lines []string) {
	logging := r.reg.LogChanges(r.Context(), slog.New(slog.NewTextHandler(logFunc(func(line string) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), " level=")
		lines = append(lines, strings.Replace(line, `msg="hystrix: a circuit changed its state" command=K `, "", 1))
	}), nil)))
	defer logging.Unsubscribe()
	story()
	synctest.Wait()
	return lines
}

func TestH5ARunOfFailedProbesIsOneLineInTheLog(t *testing.T) {
	inPools(t, func(r *rig) {
		c := r.guarded("K")
		for range 2 {
			assert.Equal(r, []string{
				`WARN from=closed to=open reason="too many errors" calls=20 errors=20`,
				`INFO from=open to=half-open reason="probe due" calls=20 errors=20`,
				`WARN from=half-open to=open reason="probe failed" calls=1 errors=1`,
				`INFO from=half-open to=closed reason="probe succeeded" calls=1 errors=0 failed_probes=100`,
			}, r.changesLogged(func() {
				r.awaitProbe()
				for range 100 {
					r.value(c, fail(errBoom))
					time.Sleep(defaultSleep)
				}
				r.value(c, answer("a"))
			}))
		}
	})
}

func TestMetricsLogGivesTheCountsOfARunAndOfSilence(t *testing.T) {
	inPools(t, func(r *rig) {
		c := r.guarded("K", command.Timeout(time.Hour))
		assert.Equal(r, []string{
			`WARN from=closed to=open reason="too many errors in a row" calls=1 errors=1 in_a_row=20 unanswered=1`,
		}, r.changesLogged(func() {
			for range 20 {
				_, _ = c.Execute(r.deadlineAfter(time.Minute), hang)
			}
		}))
	})
}

// A logFunc is where a log's lines go.
type logFunc func(line string)

func (f logFunc) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

func TestMetricsLogThatIsStuckHoldsUpNothingAndSaysWhatItMissed(t *testing.T) {
	inPools(t, func(r *rig) {
		release := make(chan struct{})
		var lines []string
		r.reg.LogChanges(r.Context(), slog.New(slog.NewTextHandler(logFunc(func(line string) {
			<-release
			lines = append(lines, line)
		}), nil)))
		cmd := r.guarded("K", command.VolumeThreshold(1))
		for range 550 {
			r.value(cmd, fail(errBoom))
			synctest.Wait()
			r.reg.Breaker("K").Reset()
		}
		close(release)
		synctest.Wait()
		require.Len(r, lines, 1025)
		assert.Contains(r, lines[1], "missed=75")
	})
}

func TestMetricsLogGoesOnAfterItsHandlerPanics(t *testing.T) {
	lost := captureLog(t)
	inPools(t, func(r *rig) {
		tries := 0
		r.reg.LogChanges(r.Context(), slog.New(slog.NewTextHandler(logFunc(func(string) {
			tries++
			panic("the disk is on fire")
		}), nil)))
		r.value(r.guarded("K", command.VolumeThreshold(1)), fail(errBoom))
		r.reg.Breaker("K").Reset()
		synctest.Wait()
		assert.Equal(r, 2, tries)
	})
	assert.Contains(t, lost(), "the disk is on fire")
}
