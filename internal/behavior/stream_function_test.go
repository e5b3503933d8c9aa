package behavior

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/subject"
)

func TestStreamFunctionsThatBlockRunAtOnce(t *testing.T) {
	type ids = hystrix.ObservableCommand[int, int]
	eachIsolation(t, func(r *rig) {
		hot := subject.NewPublish[int]()
		blocks := func(int) observable.Observable[int] {
			time.Sleep(500 * ms)
			return hot.Observable().Take(1)
		}
		define := func(name string, options ...command.Option) *ids {
			return hystrix.NewObservableCommand(r.reg, name, blocks, r.options(options)...)
		}
		for name, c := range map[string]*ids{
			"plain":    define("Plain"),
			"cached":   define("Cached").WithCacheKey(func(id int) string { return strconv.Itoa(id / 2) }),
			"hedged":   define("Hedged", command.HedgeAfter(900*ms)),
			"operator": define("Operator").WithOperator(func(_ int, o observable.Observable[int]) observable.Observable[int] { return o.Take(1) }),
			"fallback": define("Open", command.ForceOpen(true)).WithFallback(func(id int, _ error) observable.Observable[int] { return blocks(id) }),
		} {
			merged := observable.Merge(c.ToObservable(0), c.ToObservable(1), c.ToObservable(2))
			var sum *observable.Future[int]
			assert.Equal(r, 500*ms, took(func() { sum = observable.Sum(merged).ToFuture(request.NewScope(r.Context())) }), name)
			hot.OnNext(1) // S6
			got, err := sum.Get(r.Context())
			require.NoError(r, err, name)
			assert.Equal(r, 3, got, name)

			sum = observable.Sum(observable.FlatMap(observable.Range(0, 8), c.ToObservable)).ToFuture(request.NewScope(r.Context()))
			time.Sleep(501 * ms)
			hot.OnNext(1)
			got, err = sum.Get(r.Context())
			require.NoError(r, err, name)
			assert.Equal(r, 8, got, name)
		}
	})
}

func TestAStreamFunctionThatBlocksIsHedged(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		waits := make(chan time.Duration, 2)
		waits <- 900 * ms
		waits <- 0
		c := r.defineStream("K", command.HedgeAfter(100*ms))
		assert.Equal(r, 100*ms, took(func() {
			_, err := r.collect(r.Context(), c, observable.Defer(func() source {
				time.Sleep(<-waits)
				return observable.Just("a")
			}))
			assert.NoError(r, err)
		}))
	})
}

func TestI2DiscardGetsOnlyWhatAStreamWouldHaveSent(t *testing.T) {
	paths := sequence(answer("a"), deafFor(time.Minute, answer("b")), answer("never"))
	thumbnail := func(path string) string { return path + ".small" }
	for name, tc := range map[string]struct {
		src  source
		want []string
	}{
		"Map":          {observable.Map(paths, thumbnail), []string{"b.small"}},
		"another type": {observable.Map(observable.Map(paths, func(p string) []byte { return []byte(p) }), func(p []byte) string { return string(p) }), []string{"b"}},
		"Relay":        {observable.Relay(observable.Map(paths, thumbnail).Run), []string{"b.small"}},
		"Filter":       {paths.Filter(func(path string) bool { return path != "b" }), nil},
		"Take":         {paths.Take(3), []string{"b"}},
		"a stream that only the function reads": {observable.FromFunc(func(ctx context.Context) (string, error) {
			_, err := paths.ToSlice(ctx)
			return "", err
		}), nil},
	} {
		t.Run(name, func(t *testing.T) {
			eachStreamWay(t, func(r *rig) {
				discarded := subject.NewReplay[string]()
				_, err := r.collect(r.Context(), r.defineStream("K").WithDiscard(discarded.OnNext), tc.src)
				require.ErrorIs(r, err, command.ErrTimeout)
				time.Sleep(time.Hour)
				synctest.Wait()
				discarded.OnCompleted()
				got, _ := discarded.Observable().ToSlice(r.Context())
				assert.Equal(r, tc.want, got)
			})
		})
	}
}
