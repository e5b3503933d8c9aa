package command_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
)

func TestBatchWithoutAScopeMayOpenItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg, runs := command.NewRegistry(), 0
		rate := hystrix.NewCommand(reg, "Rate", func(context.Context, int) (int, error) { runs++; return 10, nil }).
			WithCacheKey(func(int) string { return "today" })
		prices := hystrix.NewCommand(reg, "Prices", func(ctx context.Context, keys []int) (map[int]int, error) {
			ctx = request.NewScope(ctx)
			if _, err := rate.Execute(ctx, 0); err != nil {
				return nil, err
			}
			r, err := rate.Execute(ctx, 0)
			return map[int]int{keys[0]: keys[0] * r}, err
		})

		price, err := hystrix.NewCollapser(reg, "Price", prices).Execute(t.Context(), 7)
		require.NoError(t, err)
		assert.Equal(t, 70, price)
		assert.Equal(t, 1, runs)
	})
}
