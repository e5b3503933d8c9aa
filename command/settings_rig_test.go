package command_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

const (
	timeoutSetting  = "execution.isolation.thread.timeoutInMilliseconds"
	strategySetting = "execution.isolation.strategy"
)

var errSettingsJob = errors.New("the job failed")

// A settingsJob tells a settingsRig's command what to do.
type settingsJob struct {
	takes time.Duration
	fails bool
}

// A settingsRig is a command whose function does as each call says.
type settingsRig struct {
	*testing.T
	*hystrix.Command[settingsJob, string]
	reg  *command.Registry
	runs atomic.Int64
}

func newSettingsRig(t *testing.T, reg *command.Registry, name string, options ...command.Option) *settingsRig {
	r := &settingsRig{T: t, reg: reg}
	r.Command = hystrix.NewCommand(reg, name, func(ctx context.Context, job settingsJob) (string, error) {
		r.runs.Add(1)
		select {
		case <-time.After(job.takes):
		case <-ctx.Done():
			return "", ctx.Err()
		}
		if job.fails {
			return "", errSettingsJob
		}
		return "ok", nil
	}, options...)
	return r
}

// withSettingsRig runs test in virtual time, on a command called K.
func withSettingsRig(t *testing.T, test func(*settingsRig), options ...command.Option) {
	synctest.Test(t, func(t *testing.T) {
		test(newSettingsRig(t, command.NewRegistry(command.AllowFaults()), "K", options...))
	})
}

func (r *settingsRig) set(property, value string) {
	r.Helper()
	require.NoError(r, r.reg.Set("hystrix."+property, value))
}

func (r *settingsRig) update(options ...command.Option) {
	r.Helper()
	require.NoError(r, r.reg.Update("K", options...))
}

// call makes n calls in turn, and returns the error of the last.
func (r *settingsRig) call(n int, job settingsJob) (err error) {
	for range n {
		_, err = r.Execute(r.Context(), job)
	}
	return err
}

func (r *settingsRig) succeed(n int) error { return r.call(n, settingsJob{}) }
func (r *settingsRig) fail(n int) error    { return r.call(n, settingsJob{fails: true}) }

func (r *settingsRig) start(n int, job settingsJob) []*observable.Future[string] {
	var calls []*observable.Future[string]
	for range n {
		calls = append(calls, r.Queue(r.Context(), job))
	}
	synctest.Wait()
	return calls
}

func (r *settingsRig) answered(calls []*observable.Future[string]) (n int) {
	for _, call := range calls {
		if _, err := call.Get(r.Context()); err == nil {
			n++
		}
	}
	return n
}

// admitted makes n calls at once, and returns how many of them get an answer.
func (r *settingsRig) admitted(n int) int {
	return r.answered(r.start(n, settingsJob{takes: time.Millisecond}))
}

// atOnce makes n calls at once, and returns how many of them start without waiting.
func (r *settingsRig) atOnce(n int) int {
	before := r.runs.Load()
	calls := r.start(n, settingsJob{takes: time.Millisecond})
	defer r.answered(calls)
	return int(r.runs.Load() - before)
}

func settingOf(t *testing.T, reg *command.Registry, name, property string) command.Setting {
	t.Helper()
	for _, s := range reg.Settings(name) {
		if s.Property == "hystrix."+property {
			return s
		}
	}
	require.Fail(t, "no such setting", property)
	return command.Setting{}
}
