package behavior

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

func BenchmarkCache(b *testing.B) {
	c := hystrix.NewCommand(command.NewRegistry(), "K", func(_ context.Context, n int) (int, error) { return n, nil }).
		WithCacheKey(strconv.Itoa)
	shared := request.NewScope(b.Context())
	for _, bc := range []struct {
		name  string
		scope func() context.Context
	}{
		{"hit", func() context.Context { return shared }},
		{"miss", func() context.Context { return request.NewScope(b.Context()) }}, // with the cost of a scope
	} {
		b.Run(bc.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if got, err := c.Execute(bc.scope(), 1); got != 1 || err != nil {
					b.Fatalf("got %d, %v", got, err)
				}
			}
		})
	}
}

// One operation is one caller's key, with its share of a batch of 64.
func BenchmarkCollapser(b *testing.B) {
	const size = 64
	reg := command.NewRegistry()
	batch := hystrix.NewCommand(reg, "Batch", func(_ context.Context, keys []int64) (map[int64]int64, error) {
		answers := make(map[int64]int64, len(keys))
		for _, key := range keys {
			answers[key] = key
		}
		return answers, nil
	}, command.MaxConcurrent(1<<20))
	c := hystrix.NewCollapser(reg, "C", batch, command.MaxBatch(size))
	var keys atomic.Int64
	b.ReportAllocs()
	b.SetParallelism(size)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			key := keys.Add(1)
			if got, err := c.Execute(b.Context(), key); got != key || err != nil {
				b.Errorf("got %d, %v", got, err)
				return
			}
		}
	})
}
