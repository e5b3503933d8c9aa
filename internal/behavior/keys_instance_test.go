package behavior

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
)

// onInstance returns a script that runs s as a call of the instance name.
func (r *rig) onInstance(name string, s script) script {
	c := r.define(name, command.Instance(), command.Timeout(command.Forever))
	return func(ctx context.Context) (string, error) { return c.Execute(ctx, s) }
}

// instanceOutcome returns how the only call of a command ended.
func (r *rig) instanceOutcome(name string) command.Outcome {
	r.Helper()
	synctest.Wait()
	var outcomes []command.Outcome
	for _, report := range r.finished() {
		if report.Command == name {
			outcomes = append(outcomes, report.Outcome())
		}
	}
	require.Len(r, outcomes, 1)
	return outcomes[0]
}

func TestInstanceSharesItsServicesBadRequests(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		service := r.define("service", command.BadRequestIf(func(err error) bool { return errors.Is(err, errReset) }))
		plain := r.define("plain")
		for _, s := range []script{
			r.onInstance("a", fail(errReset)), r.onInstance("b", fail(errBoom)),
			func(ctx context.Context) (string, error) { return plain.Execute(ctx, fail(errReset)) },
		} {
			_, _ = service.Execute(r.Context(), s)
		}
		_, _ = r.onInstance("alone", fail(errReset))(r.Context())
		assert.Equal(r, command.OutcomeBadRequest, r.instanceOutcome("a"))
		for _, name := range []string{"b", "plain", "alone"} {
			assert.Equal(r, command.OutcomeFailure, r.instanceOutcome(name), name)
		}
	})
}

func TestH3AnInstanceTimesOutWithItsServiceButIsBlamedOnlyOnEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		elsewhere, deadline time.Duration // the first is spent on another instance
		want                command.Outcome
		errors              int
	}{
		"the whole timeout":      {0, time.Hour, command.OutcomeTimeout, 1},
		"far more than it needs": {750 * ms, time.Hour, command.OutcomeTimeout, 1},
		"less than it needs":     {950 * ms, time.Hour, command.OutcomeTimeout, 0},
		"a single deadline":      {0, 999 * ms, command.OutcomeCancelled, 0},
	} {
		for _, attempt := range []time.Duration{0, time.Hour} {
			t.Run(name+"/"+attempt.String(), func(t *testing.T) {
				eachIsolation(t, func(r *rig) {
					service := r.define("service", command.AttemptTimeout(attempt))
					r.value(service, r.onInstance("a", after(100*ms, answer("v"))))
					r.reports = nil
					_, err := service.Execute(r.deadlineAfter(c.deadline), func(ctx context.Context) (string, error) {
						if c.elsewhere > 0 {
							_, _ = r.onInstance("b", after(c.elsewhere, fail(errBoom)))(ctx)
						}
						return r.onInstance("a", hang)(ctx)
					})
					require.Error(r, err)
					assert.Equal(r, c.want, r.instanceOutcome("a"))
					assert.Equal(r, c.errors, r.reg.Breaker("a").Health().Errors)
				})
			})
		}
	}
}

func TestInstanceTimesOutIfALaterHedgeBeatsIt(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(r.onInstance("earlier", hang), r.onInstance("winner", after(150*ms, answer("v"))), r.onInstance("later", hang))
		r.value(r.define("service", command.HedgeAfter(100*ms), command.MaxHedges(2)), runs.run)
		assert.Equal(r, command.OutcomeTimeout, r.instanceOutcome("earlier"))
		assert.Equal(r, command.OutcomeSuccess, r.instanceOutcome("winner"))
		assert.Equal(r, command.OutcomeCancelled, r.instanceOutcome("later"))
	})
}

func TestInstanceThatIsHeldEndsWithItsServicesLease(t *testing.T) {
	for want, end := range map[command.Outcome]func(*command.Lease){
		command.OutcomeTimeout:   func(l *command.Lease) { l.BeginWait(); time.Sleep(time.Second) },
		command.OutcomeCancelled: func(l *command.Lease) { l.Release(nil) },
	} {
		eachIsolation(t, func(r *rig) {
			instance := r.define("a", command.Instance(), command.Timeout(command.Forever))
			var inner *command.Lease
			lease := r.mustHold(r.Context(), r.define("service"), func(ctx context.Context) (v string, err error) {
				v, inner, err = instance.Hold(ctx, answer("v"))
				return v, err
			}, "v")
			sleepAndSettle(time.Hour)
			require.Empty(r, r.finished())
			end(lease)
			assert.Equal(r, want, r.instanceOutcome("a"))
			assert.Error(r, inner.Err())
			lease.Release(nil)
		})
	}
}
