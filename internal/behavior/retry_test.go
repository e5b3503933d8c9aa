package behavior

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// A trial is a rig with one command, "K", that is of either kind and has no fallback.
type trial struct {
	*rig
	try func(context.Context, script) (string, error)

	once      bool // whether its inputs are not repeatable
	discarded chan string
}

// eachKind runs test on a command and on a stream of one value, each in all its ways.
func eachKind(t *testing.T, options []command.Option, test func(*trial)) {
	newTrial := func(r *rig) *trial { return &trial{rig: r, discarded: make(chan string, 1000)} }
	t.Run("value", func(t *testing.T) {
		eachWay(t, func(r *rig) {
			k := newTrial(r)
			c := r.define("K", options...).WithDiscard(k.discard).WithRepeatable(func(script) bool { return !k.once })
			k.try = func(ctx context.Context, s script) (string, error) { return r.call(ctx, c, s) }
			test(k)
		})
	})
	t.Run("stream", func(t *testing.T) {
		eachStreamWay(t, func(r *rig) {
			k := newTrial(r)
			c := r.defineStream("K", options...).WithDiscard(k.discard).WithRepeatable(func(source) bool { return !k.once })
			k.try = func(ctx context.Context, s script) (string, error) {
				values, err := r.collect(ctx, c, sequence(s))
				return strings.Join(values, "+"), err
			}
			test(k)
		})
	})
}

func with(options ...command.Option) []command.Option { return options }

func (k *trial) discard(v string) { k.discarded <- v }

// thrownAway waits for functions that were abandoned, and returns what was discarded, sorted.
func (k *trial) thrownAway() (values []string) {
	time.Sleep(time.Hour)
	for len(k.discarded) > 0 {
		values = append(values, <-k.discarded)
	}
	slices.Sort(values)
	return values
}

// A series gives each attempt of one call the next of its scripts, and then the last again.
type series struct {
	scripts []script
	made    time.Time

	mu       sync.Mutex
	starts   []int // in milliseconds
	contexts []context.Context
}

func inTurn(scripts ...script) *series { return &series{scripts: scripts, made: time.Now()} }

func (s *series) run(ctx context.Context) (string, error) {
	s.mu.Lock()
	next := s.scripts[min(len(s.starts), len(s.scripts)-1)]
	s.starts, s.contexts = append(s.starts, int(time.Since(s.made)/ms)), append(s.contexts, ctx)
	s.mu.Unlock()
	return next(ctx)
}

func (s *series) started() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.starts)
}

// A tried is how a call went.
type tried struct {
	*series
	k     *trial
	value string
	err   error
	took  time.Duration
}

// attempt makes one call, whose attempts run scripts in turn.
func (k *trial) attempt(scripts ...script) tried { return k.attemptUnder(k.Context(), scripts...) }

func (k *trial) attemptUnder(ctx context.Context, scripts ...script) tried {
	got := tried{series: inTurn(scripts...), k: k}
	got.took = took(func() { got.value, got.err = k.try(ctx, got.run) })
	synctest.Wait() // for attempts that were cancelled to return their slots
	return got
}

// gave checks the call's value, and the millisecond at which each attempt began.
func (got tried) gave(value string, starts ...int) tried {
	got.k.Helper()
	require.NoError(got.k, got.err)
	assert.Equal(got.k, value, got.value)
	assert.Equal(got.k, starts, got.started())
	return got
}

// failed is gave for an error.
func (got tried) failed(err error, starts ...int) tried {
	got.k.Helper()
	require.ErrorIs(got.k, got.err, err)
	assert.Equal(got.k, starts, got.started())
	return got
}

func (got tried) in(d time.Duration) tried {
	got.k.Helper()
	assert.Equal(got.k, d, got.took)
	return got
}

// noting checks the call's events, but for those that only tell its kind or lack of a fallback.
func (got tried) noting(want string) {
	got.k.Helper()
	events := strings.NewReplacer("EMIT, ", "", ", FALLBACK_MISSING", "").Replace(got.k.last().Events.String())
	assert.Equal(got.k, want, events)
}

// aside makes a call on another goroutine, and returns once that can get no further.
func (k *trial) aside(ctx context.Context, s script) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := k.try(ctx, s)
		done <- err
	}()
	synctest.Wait()
	return func() error { return <-done }
}

func (k *trial) update(options ...command.Option) {
	k.Helper()
	require.NoError(k, k.reg.Update("K", options...))
}

func (k *trial) health() breaker.Health { return k.reg.Breaker("K").Health() }

var errReset = errors.New("connection reset")

// slowDown is an error that asks for a wait.
type slowDown time.Duration

func (slowDown) Error() string               { return "slow down" }
func (d slowDown) RetryAfter() time.Duration { return time.Duration(d) }

// steadyRetries waits 100, 200, 400, 400... milliseconds.
func steadyRetries(n int, more ...command.Option) []command.Option {
	return append(with(command.Retries(n), command.Backoff(100*ms, 400*ms), command.Jitter(0)), more...)
}

func TestRetryHedgingAndTheRateLimitAreOffByDefault(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.attempt(after(999*ms, fail(command.Unsent(errBoom)))).failed(errBoom, 0).noting("FAILURE")
		for range 50 {
			k.attempt(answer("a")).gave("a", 0).in(0)
		}
		k.attempt(after(999*ms, answer("a"))).gave("a", 0).noting("SUCCESS")
	})
}

func TestRetriesMakeOneOutcome(t *testing.T) {
	eachKind(t, steadyRetries(4, command.Timeout(time.Minute)), func(k *trial) {
		k.attempt(fail(errBoom), fail(errBoom), answer("a")).gave("a", 0, 100, 300).noting("SUCCESS, RETRIED")
		assert.Equal(k, 2, k.last().Retries)
		k.attempt(fail(errReset), fail(errBoom)).failed(errBoom, 0, 100, 300, 700, 1100).noting("FAILURE, RETRIED")
		assert.Equal(k, breaker.Health{Calls: 2, Errors: 1, ErrorsInARow: 1}, k.health())
		assert.Len(k, k.finished(), 2)
	})
}

func TestTheFallbackRunsOnceAfterTheLastRetry(t *testing.T) {
	eachWay(t, func(r *rig) {
		attempts := inTurn(fail(errBoom))
		assert.Equal(r, "fallback", r.value(r.guarded("K", steadyRetries(2)...), attempts.run))
		assert.Equal(r, []int{0, 100, 300}, attempts.started())
		r.wantEvents("FAILURE, FALLBACK_SUCCESS, RETRIED")
	})
}

func TestTheDefaultBackoffHasJitterAndACap(t *testing.T) {
	eachKind(t, with(command.Retries(8), command.Timeout(time.Minute)), func(k *trial) {
		starts, most := k.attempt(fail(errBoom)).started(), []int{25, 50, 100, 200, 400, 800, 1000, 1000}
		require.Len(k, starts, 9)
		for i, limit := range most {
			assert.InDelta(k, 0.75*float64(limit), starts[i+1]-starts[i], 0.25*float64(limit)+1)
		}
		assert.Less(k, starts[8], 3575)
	})
}

func TestRetriesShareTheTimeout(t *testing.T) {
	eachKind(t, steadyRetries(9), func(k *trial) {
		k.attempt(after(600*ms, fail(errBoom))).failed(command.ErrTimeout, 0, 700).in(time.Second).noting("TIMEOUT, RETRIED")
		k.attempt(hang).failed(command.ErrTimeout, 0).noting("TIMEOUT")
		late := k.attempt(deafFor(time.Minute, fail(errBoom))).failed(command.ErrTimeout, 0)
		k.thrownAway()
		assert.Len(k, late.started(), 1, "an abandoned function is not retried")
	})
}

func TestRetriesShareOneSlot(t *testing.T) {
	eachKind(t, steadyRetries(1, command.MaxConcurrent(1)), func(k *trial) {
		wait := k.aside(k.Context(), inTurn(fail(errBoom), answer("a")).run)
		k.attempt(answer("b")).failed(command.ErrRejected).in(0)
		require.NoError(k, wait())
		k.attempt(answer("b")).gave("b", 0)
	})
}

func TestARetryNeverStartsAWaitThatTheDeadlineWontOutlast(t *testing.T) {
	eachKind(t, steadyRetries(9), func(k *trial) {
		k.attempt(fail(errBoom)).failed(errBoom, 0, 100, 300, 700).in(700 * ms).noting("FAILURE, RETRIED")
		k.attemptUnder(k.deadlineAfter(300*ms), fail(errBoom)).failed(errBoom, 0, 100).in(100 * ms)
		k.attempt(fail(slowDown(time.Second))).failed(slowDown(time.Second), 0).in(0).noting("FAILURE")
		k.attempt(fail(slowDown(999*ms)), answer("a")).gave("a", 0, 999)
	})
}

func TestABadRequestOrACancelledCallIsNeverRetried(t *testing.T) {
	errTheirs := errors.New("not found")
	isTheirs := command.BadRequestIf(func(err error) bool { return errors.Is(err, errTheirs) })
	eachKind(t, steadyRetries(9, isTheirs), func(k *trial) {
		k.attempt(fail(command.BadRequest(errBoom))).failed(errBoom, 0).noting("BAD_REQUEST")
		k.attempt(fail(errBoom), fail(errTheirs)).failed(errTheirs, 0, 100).noting("BAD_REQUEST, RETRIED")
		for _, s := range []script{hang, fail(errBoom)} {
			got := k.attemptUnder(k.cancelledAfter(50*ms), s).in(50 * ms)
			assert.Zero(k, k.health())
			time.Sleep(time.Second)
			got.failed(context.Canceled, 0).noting("CANCELLED")
			assert.Zero(k, k.last().Retries)
		}
	})
}

func TestAStreamThatHasSentAValueIsNeverRetried(t *testing.T) {
	eachStreamWay(t, func(r *rig) {
		for name, hedge := range map[string]time.Duration{"plain": 0, "hedged": 10 * ms} {
			c := r.guardedStream(name, steadyRetries(9, command.HedgeAfter(hedge))...)
			got, err := r.collect(r.Context(), c, sequence(answer("a"), after(50*ms, fail(command.Unsent(errBoom)))))
			require.NoError(r, err)
			assert.Equal(r, []string{"a", "f1", "f2"}, got)
			r.wantEvents("EMIT, FAILURE, FALLBACK_EMIT, FALLBACK_SUCCESS")
		}
	})
}

func TestRetryIfChoosesTheErrorsAndItsPanicMeansNo(t *testing.T) {
	log := captureLog(t)
	eachKind(t, steadyRetries(9, command.RetryIf(func(err error) bool { return errors.Is(err, errBoom) })), func(k *trial) {
		k.attempt(fail(errBoom), fail(errReset)).failed(errReset, 0, 100)
		k.update(command.RetryIf(func(error) bool { panic("broken predicate") }))
		k.attempt(fail(errBoom)).failed(errBoom, 0).noting("FAILURE")
	})
	assert.Contains(t, log(), "broken predicate")
}

func TestAnInputThatIsNotRepeatableRunsOnceUnlessItWasNeverSent(t *testing.T) {
	eachKind(t, steadyRetries(9), func(k *trial) {
		k.once = true
		for _, hedge := range []time.Duration{0, 10 * ms} {
			k.update(command.HedgeAfter(hedge))
			k.attempt(after(500*ms, answer("a"))).gave("a", 0).noting("SUCCESS")
			k.attempt(after(50*ms, fail(errBoom))).failed(errBoom, 0).noting("FAILURE")
			k.attempt(fail(command.Unsent(errBoom)), after(50*ms, answer("a"))).gave("a", 0, 100).noting("SUCCESS, RETRIED")
			k.attempt(deafFor(2*time.Second, answer("late"))).failed(command.ErrTimeout, 0)
			assert.Equal(k, []string{"late"}, k.thrownAway())
		}
	})
}

func TestAnAttemptsPanicIsLoggedAndRetried(t *testing.T) {
	eachKind(t, steadyRetries(1), func(k *trial) {
		log := captureLog(k)
		k.attempt(func(context.Context) (string, error) { panic("first attempt") }, answer("a")).gave("a", 0, 100)
		assert.Equal(k, 1, strings.Count(log(), `panic="first attempt"`))
	})
}

func exitGoroutine(context.Context) (string, error) {
	runtime.Goexit()
	return "", nil
}

func TestGoexitInARetryFailsTheCallAndFreesItsSlot(t *testing.T) {
	captureLog(t)
	eachKind(t, steadyRetries(3, command.MaxConcurrent(1)), func(k *trial) {
		attempts := inTurn(fail(errBoom), exitGoroutine)
		k.aside(k.Context(), attempts.run) // under a semaphore, it may be the caller's goroutine that exits
		time.Sleep(time.Second)
		assert.Equal(k, []int{0, 100}, attempts.started())
		assert.Equal(k, command.OutcomeFailure, k.last().Outcome())
		k.attempt(answer("a")).gave("a", 0)
	})
}

func TestAnEmptyBudgetStopsRetriesAndNeverTheFirstAttempt(t *testing.T) {
	eachKind(t, steadyRetries(2, command.Budget(0, 3)), func(k *trial) {
		k.attempt(fail(errBoom)).failed(errBoom, 0, 100, 300).noting("FAILURE, RETRIED")
		k.attempt(fail(errBoom)).failed(errBoom, 0, 100).noting("FAILURE, RETRIED, BUDGET_EXHAUSTED")
		k.attempt(fail(errBoom)).failed(errBoom, 0).in(0).noting("FAILURE, BUDGET_EXHAUSTED")
		k.attempt(answer("a")).gave("a", 0).noting("SUCCESS")
		time.Sleep(time.Minute)
		k.attempt(fail(errBoom), answer("a")).gave("a", 0, 100)
	})
}

func TestEachCallEarnsItsShareOfTheBudgetOnce(t *testing.T) {
	eachKind(t, with(command.Retries(9), command.Backoff(0, ms), command.Budget(25, 0), command.BreakerEnabled(false)), func(k *trial) {
		for _, hedge := range []time.Duration{0, 500 * ms} {
			for _, k.once = range []bool{false, true} {
				k.update(command.HedgeAfter(hedge))
				attempts := 0
				for range 8 {
					attempts += len(k.attempt(fail(command.Unsent(errBoom))).started())
				}
				assert.Equal(k, 10, attempts, "hedge %v, once %v", hedge, k.once)
			}
		}
	})
}

func TestRetrySettingsChangeFromTheNextCall(t *testing.T) {
	eachKind(t, nil, func(k *trial) {
		k.update(steadyRetries(2)...)
		time.AfterFunc(50*ms, func() { k.update(command.Retries(0)) })
		k.attempt(fail(errBoom)).failed(errBoom, 0, 100, 300)
		k.attempt(fail(errBoom)).failed(errBoom, 0)

		require.NoError(k, k.reg.Set("hystrix.command.K.retry.maxRetries", "3"))
		k.update(command.Backoff(10*ms, 15*ms))
		k.attempt(fail(errBoom)).failed(errBoom, 0, 10, 25, 40)
		k.update(command.Jitter(1))
		assert.Less(k, k.attempt(fail(errBoom)).took, 40*ms)

		k.update(command.Jitter(0))
		k.attempt(fail(errBoom)).failed(errBoom, 0, 10, 25) // the last two of the reserve: changes refill nothing
		k.update(command.Budget(10, 11))
		k.attempt(fail(errBoom)).failed(errBoom, 0, 10)
	})
}
