package storm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// No setting ever allows more than these.
const (
	poolLimit      = 6
	semaphoreLimit = 3
	fallbackLimit  = 4
	queueLimit     = 5
)

// A target is one command, with what its callers have seen.
type target struct {
	name   string
	single *hystrix.Command[*job, result] // it has this or stream
	stream *hystrix.ObservableCommand[*job, result]

	cached, operated, keyed bool
	evicts                  bool // its keys are few and short-lived
	ownPools                bool // for each key

	sick         atomic.Bool
	limits       [tenants]limits
	tally        [command.OutcomeCancelled + 1]atomic.Int64
	hits         atomic.Int64
	unclaimed    atomic.Int64 // single values that were made, and neither delivered nor discarded
	claimedTwice atomic.Int64
	misplaced    atomic.Int64 // values that came with an error or without, and were returned the other way
}

func (s *storm) newTarget(i int) *target {
	t := &target{name: fmt.Sprint("command", i), cached: i%4 == 3, operated: i%7 < 3, keyed: i >= 16, evicts: i >= 18}
	t.ownPools = t.keyed && i%2 == 0
	for i := range t.limits {
		l := &t.limits[i]
		l.pool.limit, l.semaphore.limit, l.fallbacks.limit = poolLimit, semaphoreLimit, fallbackLimit
	}
	options := []command.Option{command.MaxFallbacks(fallbackLimit), command.Timeout(10 * s.tick), command.IdleTimeout(10 * s.tick)}
	if !t.ownPools {
		options = append(options, command.Pool(fmt.Sprint("pool", i%len(s.pools))))
	}
	key := func(j *job) string { return strconv.Itoa(j.key) }
	repeatable := func(j *job) bool { return j.key > 0 }
	hasFallback := i%5 != 0

	if i%3 == 0 {
		t.stream = hystrix.NewObservableCommand(s.reg, t.name, t.runStream, options...).WithRepeatable(repeatable)
		if hasFallback {
			t.stream = t.stream.WithFallback(t.fallBackStream)
		}
		if t.cached {
			t.stream = t.stream.WithCacheKey(key)
		}
		if t.operated {
			t.stream = t.stream.WithOperator(operate)
		}
		if t.keyed {
			t.stream = t.stream.WithKey(tenantKey, s.keyOptions(t)...)
		}
		return t
	}
	t.single = hystrix.NewCommand(s.reg, t.name, t.run, options...).WithRepeatable(repeatable).WithDiscard(t.claim)
	if hasFallback {
		t.single = t.single.WithFallback(t.fallBack)
	}
	if t.cached {
		t.single = t.single.WithCacheKey(key)
	}
	if t.operated {
		t.single = t.single.WithOperator(operate)
	}
	if t.keyed {
		t.single = t.single.WithKey(tenantKey, s.keyOptions(t)...)
	}
	return t
}

func (t *target) cold(j *job) observable.Observable[result] {
	if t.single != nil {
		return t.single.ToObservable(j)
	}
	return t.stream.ToObservable(j)
}

func (t *target) hot(ctx context.Context, j *job) observable.Observable[result] {
	if t.single != nil {
		return t.single.Observe(ctx, j)
	}
	return t.stream.Observe(ctx, j)
}

// produce makes a value. That is followed up if it comes with an error, or if its
// caller is one that must get it.
func (t *target) produce(ctx context.Context, j *job, d deed, why command.Outcome) (result, error) {
	err := d.value(ctx)
	if err != nil && !d.beside {
		return result{}, err
	}
	v := result{fallbackFor: why, besideError: err != nil}
	if why == command.OutcomePending {
		v.ctx = ctx
	}
	mustArrive := ctx.Value(mustClaim{}) != nil && (!t.operated || !j.operator.lossy)
	if (v.besideError || mustArrive) && !t.cached {
		v.fate = new(atomic.Int32)
		t.unclaimed.Add(1)
	}
	return v, err
}

// mustClaim marks a call with no operator or subject that could drop its value.
type mustClaim struct{}

func (t *target) claim(v result) {
	if v.fate != nil {
		t.unclaimed.Add(-1)
		if v.fate.Add(1) > 1 {
			t.claimedTwice.Add(1)
		}
	}
}

func (t *target) run(ctx context.Context, j *job) (result, error) {
	defer j.bulkhead.enter()()
	return t.produce(ctx, j, j.nextAttempt(), command.OutcomePending)
}

func (t *target) fallBack(ctx context.Context, j *job, cause error) (result, error) {
	defer t.limitsOf(j).fallbacks.enter()()
	return t.produce(ctx, j, j.fallback, outcomeOf(cause))
}

func (t *target) runStream(j *job) observable.Observable[result] {
	return observable.Create(func(ctx context.Context, next func(result) bool) error {
		defer j.bulkhead.enter()()
		return j.nextAttempt().stream(ctx, func() bool { return next(result{}) })
	})
}

func (t *target) fallBackStream(j *job, cause error) observable.Observable[result] {
	return observable.Create(func(ctx context.Context, next func(result) bool) error {
		defer t.limitsOf(j).fallbacks.enter()()
		d := j.fallback
		d.values++ // so that its caller can tell
		return d.stream(ctx, func() bool { return next(result{fallbackFor: outcomeOf(cause)}) })
	})
}

// outcomeOf returns the outcome that an error tells of, or pending if it doesn't.
func outcomeOf(err error) command.Outcome {
	if e, ok := errors.AsType[*command.Error](err); ok {
		return e.Outcome()
	}
	if command.IsBadRequest(err) {
		return command.OutcomeBadRequest
	}
	return command.OutcomePending
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomOption(r *rand.Rand, tick time.Duration) command.Option {
	ticks := func(n int) time.Duration { return time.Duration(r.IntN(n)) * tick }
	seldom := r.IntN(8) == 0
	return pick(r,
		command.Isolation(pick(r, command.Goroutine, command.Semaphore)),
		command.Timeout(tick+ticks(12)), command.IdleTimeout(tick+ticks(12)),
		command.MaxQueue(r.IntN(queueLimit+1)), command.MaxFallbacks(1+r.IntN(fallbackLimit)),
		command.FallbackEnabled(!seldom), command.CacheEnabled(!seldom), command.BreakerEnabled(!seldom),
		command.ForceOpen(seldom), command.ForceClosed(seldom),
		command.VolumeThreshold(5+r.IntN(30)), command.ErrorPercent(40+r.IntN(50)),
		command.SleepWindow(ticks(30)), command.MaxSleepWindow(ticks(60)), command.Probes(1+r.IntN(3)),
		command.LastCalls(pick(r, 0, 0, 30)), command.ConsecutiveFailures(pick(r, 0, 0, 8)),
		command.SlowCalls(pick(r, 0, 5*tick), 60),
		command.RollingWindow(time.Millisecond+ticks(300), 1+r.IntN(10)), command.LatencyWindow(time.Millisecond+ticks(300), 1+r.IntN(6)),
		command.Retries(r.IntN(3)), command.Backoff(ticks(3), 4*tick), command.Jitter(pick(r, 0, 0.5)), command.AttemptTimeout(pick(r, 0, tick+ticks(6))),
		command.HedgeAfter(ticks(3)), command.HedgeAtPercentile(pick(r, 0, 0, 70.0)), command.MaxHedges(1+r.IntN(2)),
		command.Budget(pick(r, 0, 10, 200), 10),
		command.RateLimit(pick(r, 0, 0, 0, 0, 1/tick.Seconds(), 0.02/tick.Seconds()), 3), command.RateLimitWait(ticks(4)),
	)
}
