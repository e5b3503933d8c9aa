package breaker_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errDown = errors.New("down")
	errBad  = command.BadRequest(errors.New("no such user"))
)

// The default sleep, and the least that traffic can cut it to.
const sleepWindow, earlySleep = 5 * time.Second, 250 * time.Millisecond

// A circuit is a breaker in a bubble, with ways to make calls through it.
type circuit struct {
	*breaker.Breaker
	t *testing.T
}

// inBubble runs test on a breaker with the default settings, as edit leaves them.
func inBubble(t *testing.T, edit func(*breaker.Settings), test func(*testing.T, circuit)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := circuit{breaker.New(breaker.Defaults()), t}
		if edit != nil {
			c.change(edit)
		}
		test(t, c)
	})
}

func (c circuit) change(edit func(*breaker.Settings)) {
	s := c.Settings()
	edit(&s)
	require.NoError(c.t, c.Configure(s))
}

// take makes a call that lasts d and ends with result.
func (c circuit) take(d time.Duration, result error) error {
	_, err := breaker.Protect(observable.FromFunc(func(context.Context) (int, error) {
		time.Sleep(d)
		return 1, result
	}), c.Breaker).Single(c.t.Context())
	return err
}

// calls makes n calls, which must be admitted, that end at once with result.
func (c circuit) calls(n int, result error) {
	c.t.Helper()
	for range n {
		require.Equal(c.t, result, c.take(0, result))
	}
}

// failEvery makes n calls in turn, which must be admitted, that each fail after d.
func (c circuit) failEvery(d time.Duration, n int) {
	c.t.Helper()
	for range n {
		require.Equal(c.t, errDown, c.take(d, errDown))
	}
}

// leaveAfter starts n calls at once, and cancels them after d.
func (c circuit) leaveAfter(d time.Duration, n int) {
	c.t.Helper()
	var flights []*flight
	for range n {
		flights = append(flights, c.hold())
	}
	time.Sleep(d)
	for _, f := range flights {
		f.cancel()
	}
}

func (c circuit) is(want breaker.State) {
	c.t.Helper()
	require.Equal(c.t, want.String(), c.State().String())
}

// refuses checks that a call is refused, and returns how far off the next probe is.
func (c circuit) refuses() time.Duration {
	c.t.Helper()
	var open *breaker.OpenError
	require.ErrorAs(c.t, c.take(0, nil), &open)
	return time.Until(open.NextProbe)
}

func (c circuit) refusesMany(n int) {
	c.t.Helper()
	for range n {
		c.refuses()
	}
}

func (c circuit) trip() {
	c.t.Helper()
	c.calls(20, errDown)
	c.is(breaker.Open)
}

func (c circuit) tripAndSleep() {
	c.t.Helper()
	c.trip()
	time.Sleep(sleepWindow)
}

// hold starts a call, which must be admitted, and leaves it in flight.
func (c circuit) hold() *flight {
	c.t.Helper()
	f, refusal := launch(c.t.Context(), c.Breaker)
	require.NoError(c.t, refusal)
	return f
}

// A flight is a call that lasts until it is told to end.
type flight struct {
	result chan error
	stop   context.CancelFunc
}

func launch(ctx context.Context, b *breaker.Breaker) (_ *flight, refusal error) {
	ctx, stop := context.WithCancel(ctx)
	f, done := &flight{make(chan error), stop}, make(chan error, 1)
	go func() {
		defer stop()
		_, err := breaker.Protect(observable.FromFunc(func(ctx context.Context) (int, error) {
			select {
			case err := <-f.result:
				return 1, err
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}), b).Single(ctx)
		done <- err
	}()
	synctest.Wait()
	select {
	case err := <-done:
		return nil, err
	default:
		return f, nil
	}
}

func (f *flight) end(result error) {
	f.result <- result
	synctest.Wait()
}

func (f *flight) cancel() {
	f.stop()
	synctest.Wait()
}
