package behavior

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

type blob [1 << 10]byte

// A keeper makes inputs and results, and keeps every context and hook's view that it is given.
type keeper struct {
	mu    sync.Mutex
	blobs []weak.Pointer[blob]
	kept  []any
}

func newKeeper(r *rig) *keeper {
	k := new(keeper)
	r.reg.Use(func(ctx context.Context, call command.Call) (context.Context, func(command.Report)) {
		k.keep(ctx, call)
		return nil, nil
	})
	return k
}

func (k *keeper) blob() *blob {
	k.mu.Lock()
	defer k.mu.Unlock()
	b := new(blob)
	k.blobs = append(k.blobs, weak.Make(b))
	return b
}

func (k *keeper) keep(things ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kept = append(k.kept, things...)
}

func (k *keeper) wantNoneAlive(r *rig, name string) {
	r.Helper()
	time.Sleep(time.Minute)
	synctest.Wait()
	runtime.GC()
	k.mu.Lock()
	defer k.mu.Unlock()
	require.NotEmpty(r, k.blobs)
	for i, b := range k.blobs {
		assert.True(r, b.Value() == nil, "%s: blob %d of %d is alive", name, i, len(k.blobs))
	}
	k.blobs = nil
}

func TestAKeptContextKeepsNoInputOrResult(t *testing.T) {
	eachOf(t, []string{"Execute", "Queue", "Observe", "ToObservable", "Hold"}, func(r *rig) {
		k, ctx := newKeeper(r), request.NewScope(r.Context())
		for name, c := range map[string]struct {
			takes   time.Duration
			err     error
			options []command.Option
		}{
			"success": {},
			"failure": {err: errBoom},
			"late":    {takes: 2 * time.Second},
			"retried": {err: errBoom, options: []command.Option{command.Retries(2)}},
			"hedged":  {takes: 100 * ms, options: []command.Option{command.HedgeAfter(ms)}},
			"refused": {options: []command.Option{command.ForceOpen(true)}},
		} {
			plain := hystrix.NewCommand(r.reg, name, func(ctx context.Context, _ *blob) (*blob, error) {
				k.keep(ctx)
				time.Sleep(c.takes)
				return k.blob(), c.err
			}, r.options(c.options)...)
			guarded := plain.WithFallback(func(context.Context, *blob, error) (*blob, error) { return k.blob(), nil })
			for _, cmd := range []*hystrix.Command[*blob, *blob]{plain, guarded} {
				switch r.mode {
				case "Execute":
					_, _ = cmd.Execute(ctx, k.blob())
				case "Queue":
					_, _ = cmd.Queue(ctx, k.blob()).Get(ctx)
				case "Observe":
					_, _ = cmd.Observe(ctx, k.blob()).Single(ctx)
				case "ToObservable":
					_, _ = cmd.ToObservable(k.blob()).Single(ctx)
				default:
					_, lease, _ := cmd.Hold(ctx, k.blob())
					lease.Release(nil)
					k.keep(lease)
				}
			}
			k.wantNoneAlive(r, name)
		}
	})
}

func TestAKeptContextKeepsNothingOfAStreamOrABatch(t *testing.T) {
	eachIsolation(t, func(r *rig) {
		k, ctx := newKeeper(r), request.NewScope(r.Context())
		_, err := hystrix.NewObservableCommand(r.reg, "Stream", func(*blob) observable.Observable[*blob] {
			return observable.FromFunc(func(ctx context.Context) (*blob, error) {
				k.keep(ctx)
				return k.blob(), nil
			})
		}, r.options(nil)...).ToObservable(k.blob()).Single(ctx)
		require.NoError(r, err)
		k.wantNoneAlive(r, "stream")

		batch := hystrix.NewCommand(r.reg, "Batch", func(ctx context.Context, keys []*blob) (map[*blob]*blob, error) {
			k.keep(ctx)
			return map[*blob]*blob{keys[0]: k.blob()}, nil
		}, r.options(nil)...)
		collapser := hystrix.NewCollapser(r.reg, "C", batch)
		_, err = collapser.Execute(ctx, k.blob())
		require.NoError(r, err)
		k.wantNoneAlive(r, "batch")
		runtime.KeepAlive(collapser)
	})
}

func TestAScopeKeepsNothingOfTheCallersOfACachedCall(t *testing.T) {
	type note struct{}
	eachIsolation(t, func(r *rig) {
		k, ctx := new(keeper), request.NewScope(r.Context())
		single := hystrix.NewCommand(r.reg, "Single", func(context.Context, *blob) (int, error) { return 1, nil }).
			WithCacheKey(sameCacheKey)
		stream := r.defineStream("Stream").WithCacheKey(sameCacheKey)
		collapser := hystrix.NewCollapser(r.reg, "C", hystrix.NewCommand(r.reg, "Batch", spellKeys)).WithCacheKey(strconv.Itoa)
		outer := hystrix.NewCommand(r.reg, "Outer", func(ctx context.Context, _ *blob) (*blob, error) {
			ctx = context.WithValue(ctx, note{}, k.blob())
			_, _ = single.Execute(ctx, k.blob())
			_, _ = stream.ToObservable(observable.Just("a")).Single(ctx)
			_, _ = collapser.Execute(ctx, 1)
			return k.blob(), nil
		}, r.options(nil)...)
		wrapped := outer.WithOperator(func(_ *blob, o observable.Observable[*blob]) observable.Observable[*blob] { return o })
		for _, cmd := range []*hystrix.Command[*blob, *blob]{outer, wrapped} {
			ctx := request.NewScope(ctx)
			_, err := cmd.Execute(ctx, k.blob())
			require.NoError(r, err)
			k.wantNoneAlive(r, "outer")
			assert.Len(r, request.LogOf(ctx).Calls, 4)
		}
	})
}

func TestAnOperatorMaySubscribeAfterTheCallIsOver(t *testing.T) {
	eachWay(t, func(r *rig) {
		var rest source
		r.value(r.define("K").WithOperator(func(_ script, o source) source {
			rest = o
			return observable.Just("stale")
		}), answer("fresh"))
		v, err := rest.Single(r.Context())
		require.NoError(r, err)
		assert.Equal(r, "fresh", v)
	})
}
