package hystrixhttp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestStatusOfACommandsError(t *testing.T) {
	inWorld(t, "HTTP1", func(w *world) {
		captureLog(w.T)
		type work = func(context.Context) (int, error)
		failing := func(err error) work { return func(context.Context) (int, error) { return 0, err } }
		hanging := func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}
		protected := func(run work, fallback func(context.Context, error) (int, error), options ...command.Option) work {
			c := hystrix.NewCircuit(command.NewRegistry(options...), "c")
			return func(ctx context.Context) (int, error) { return hystrix.Do(ctx, c, run, fallback) }
		}
		status := func(ctx context.Context, run work) int {
			_, err := run(ctx)
			if err != nil {
				assert.Equal(w, hystrixhttp.Status(err), hystrixhttp.Status(fmt.Errorf("wrapped: %w", err)))
			}
			return hystrixhttp.Status(err)
		}
		boom, shut := errors.New("boom"), protected(failing(nil), nil, command.ForceOpen(true))
		w.serve("hung", hang)

		for i, c := range []struct {
			want int
			run  work
		}{
			{http.StatusOK, protected(failing(nil), nil)},
			{http.StatusBadGateway, protected(failing(boom), nil)},
			{http.StatusBadGateway, protected(failing(context.Canceled), nil)},
			{http.StatusBadGateway, protected(failing(boom), func(ctx context.Context, _ error) (int, error) { return shut(ctx) })},
			{http.StatusServiceUnavailable, shut},
			{http.StatusServiceUnavailable, protected(shut, nil)},
			{http.StatusServiceUnavailable, protected(failing(command.Reject(boom)), nil)},
			{http.StatusGatewayTimeout, protected(hanging, nil)},
			{http.StatusGatewayTimeout, func(context.Context) (int, error) { return 0, w.get(w.client(), "http://hung").err }},
			{http.StatusInternalServerError, protected(func(context.Context) (int, error) { panic("ours") }, nil)},
			{http.StatusInternalServerError, protected(failing(command.Answer(boom)), nil)},
			{http.StatusInternalServerError, failing(boom)},
		} {
			assert.Equal(w, c.want, status(w.Context(), c.run), "case %d", i)
		}

		hurried, cancel := context.WithTimeout(w.Context(), time.Millisecond)
		defer cancel()
		assert.Equal(w, http.StatusGatewayTimeout, status(hurried, protected(hanging, nil)))
		left, leave := context.WithCancel(w.Context())
		leave()
		assert.Equal(w, 499, status(left, protected(hanging, nil)))
	})
}
