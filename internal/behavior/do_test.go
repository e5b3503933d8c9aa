package behavior

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

func (r *rig) circuit(name string, options ...command.Option) *hystrix.Circuit {
	return hystrix.NewCircuit(r.reg, name, r.options(options)...)
}

func gives[T any](v T, err error) func(context.Context) (T, error) {
	return func(context.Context) (T, error) { return v, err }
}

func fallsBackTo[T any](v T) func(context.Context, error) (T, error) {
	return func(context.Context, error) (T, error) { return v, nil }
}

func TestDoGivesWhatExecuteGives(t *testing.T) {
	scripts := map[string]script{
		"success": answer("v"), "failure": fail(errBoom), "hang": hang, "deaf": deafFor(2*time.Second, answer("late")),
		"answer": fail(command.Answer(errBoom)), "rejection": fail(command.Reject(errBoom)), "partial": valueBeside("half", errBoom),
		"slow": after(700*ms, answer("v")),
	}
	fallbacks := map[string]func(context.Context, error) (string, error){
		"none": nil, "answers": func(_ context.Context, cause error) (string, error) { return cause.Error(), nil },
		"fails": func(context.Context, error) (string, error) { return "", errFallback },
	}
	type result struct {
		value  string
		err    error
		report command.Report
		took   time.Duration
	}
	eachIsolation(t, func(r *rig) {
		observe := func(deadline time.Duration, call func(context.Context) (string, error)) (got result) {
			defer r.reg.Remove("c")
			got.took = took(func() { got.value, got.err = call(r.deadlineAfter(deadline)) })
			got.report = r.last()
			return got
		}
		for name, s := range scripts {
			for kind, fallback := range fallbacks {
				for _, deadline := range []time.Duration{500 * ms, time.Hour} {
					c := r.define("c")
					if fallback != nil {
						c = c.WithFallback(func(ctx context.Context, _ script, cause error) (string, error) { return fallback(ctx, cause) })
					}
					want := observe(deadline, func(ctx context.Context) (string, error) { return c.Execute(ctx, s) })
					got := observe(deadline, func(ctx context.Context) (string, error) { return hystrix.Do(ctx, r.circuit("c"), s, fallback) })
					assert.Equal(r, want, got, "%s, fallback %s, deadline %v", name, kind, deadline)
				}
			}
		}
	})
}

func TestClosuresOfAnyTypeShareACircuit(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.circuit("c")
		for range 10 {
			_, _ = hystrix.Do(r.Context(), c, gives(0, errBoom), nil)
			_, _ = hystrix.Do(r.Context(), c, gives(struct{}{}, errBoom), fallsBackTo(struct{}{}))
		}
		_, err := r.define("c").Execute(r.Context(), answer("v"))
		require.ErrorIs(r, err, breaker.ErrOpen, "and so does a command of that name")

		c = hystrix.NewCircuit(command.NewRegistry(command.ForceOpen(true)), "c") // with no hook, so that frames are used again
		var callers sync.WaitGroup
		for i := range 100 {
			callers.Go(func() {
				n, _ := hystrix.Do(r.Context(), c, gives(-1, nil), fallsBackTo(i))
				text, _ := hystrix.Do(r.Context(), c, gives("ran", nil), fallsBackTo(strconv.Itoa(i)))
				none, _ := hystrix.Do(r.Context(), c, gives[error](errBoom, nil), fallsBackTo[error](nil))
				assert.Equal(r, []any{i, strconv.Itoa(i), nil}, []any{n, text, none})
			})
		}
		callers.Wait()
	})
}

func TestForGivesEachKeyACircuit(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.circuit("c", command.Timeout(50*ms))
		for range 20 {
			assert.Equal(r, 50*ms, took(func() { _, _ = hystrix.Do(r.Context(), c.For("sick"), hang, nil) }))
		}
		for circuit, want := range map[*hystrix.Circuit]string{c.For("sick"): "fallback", c.For("sick").For("well"): "v", c.For(""): "v", c: "v"} {
			got, _ := hystrix.Do(r.Context(), circuit, answer("v"), fallsBackTo("fallback"))
			assert.Equal(r, want, got)
		}
		assert.Equal(r, []string{"c", "c/sick", "c/well"}, r.reg.Commands())
		sleepAndSettle(time.Hour)
		assert.Equal(r, []string{"c"}, r.reg.Commands())
	})
}

func TestACircuitsKeysTakeOptions(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		c := r.circuit("c").WithKeyOptions(command.OptionsFor(func(key string) []command.Option { return with(command.ForceOpen(key == "shut")) }))
		_, err := hystrix.Do(r.Context(), c.For("shut"), answer("v"), nil)
		assert.ErrorIs(r, err, breaker.ErrOpen)
		_, err = hystrix.Do(r.Context(), c.For("other"), answer("v"), nil)
		assert.NoError(r, err)

		shut := command.OptionsFor(func(string) []command.Option { return with(command.ForceOpen(true)) })
		_, err = hystrix.Do(r.Context(), r.circuit("d").For("key").WithKeyOptions(shut), answer("v"), nil)
		assert.ErrorIs(r, err, breaker.ErrOpen, "the key may come before the options")
	})
}

func TestDoRetriesAndHedges(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		runs := runsOf(fail(errBoom), deafFor(200*ms, answer("late")), answer("hedge"))
		got, err := hystrix.Do(r.Context(), r.circuit("c", command.Retries(1), command.HedgeAfter(50*ms)), runs.run, nil)
		require.NoError(r, err)
		assert.Equal(r, "hedge", got)
	})
}

func TestDoNeedsAFunction(t *testing.T) {
	assert.PanicsWithValue(t, `hystrix: command "c": Do needs a function, got nil`, func() {
		_, _ = hystrix.Do[int](t.Context(), hystrix.NewCircuit(command.NewRegistry(), "c"), nil, nil)
	})
}

func TestAContextKeepsNoClosureAlive(t *testing.T) {
	for _, options := range [][]command.Option{nil, timedAttempts(1)} {
		eachIsolation(t, func(r *rig) {
			k, c := newKeeper(r), r.circuit("c", options...)
			func() {
				captured := k.blob()
				_, err := hystrix.Do(r.Context(), c, func(ctx context.Context) (*blob, error) {
					k.keep(ctx)
					runtime.KeepAlive(captured)
					return k.blob(), nil
				}, fallsBackTo(k.blob()))
				require.NoError(r, err)
			}()
			k.wantNoneAlive(r, "Do")
		})
	}
}
