package observable_test

import (
	"cmp"
	"context"
	"time"

	rx "github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

// A rig is what a catalog entry builds its stream from.
type rig struct {
	input func() ints // 1, 2, 3 and so on up to count
	inner func() ints // a few values
	call  func()      // the work of a user's function, which may panic
	try   func() error
	count int
	gap   time.Duration // about the time between an input's values
}

func (r rig) early(v int) bool { r.call(); return v < r.count-1 }

func (r rig) add(a, b int) int { r.call(); return a + b }

func (r rig) compare(a, b int) int { r.call(); return cmp.Compare(a, b) }

func (r rig) double(_ context.Context, v int) (int, error) { return 2 * v, r.try() }

func (r rig) expand(int) ints { r.call(); return r.inner() }

func (r rig) sum(part ints) ints { r.call(); return rx.Sum(part) }

func (r rig) late() ints { return r.input().Skip(r.count - 2) }

// An entry is one use of a source or an operator. The contract test and the
// memory test run them all.
type entry struct {
	name   string
	build  func(rig) rx.Observable[any]
	traits []observabletest.Trait
}

func use[T any](name string, build func(rig) rx.Observable[T], traits ...observabletest.Trait) entry {
	return entry{name, func(r rig) rx.Observable[any] { return rx.Map(build(r), func(v T) any { return v }) }, traits}
}

var (
	recovers = observabletest.Recovers()
	later    = observabletest.AttachesLater()
)

var catalog = []entry{
	use("Just", func(rig) ints { return rx.Just(1, 2, 3) }),
	use("Range", func(r rig) ints { return rx.Range(1, r.count) }),
	use("Empty", func(rig) ints { return rx.Empty[int]() }),
	use("Never", func(rig) ints { return rx.Never[int]() }),
	use("Throw", func(rig) ints { return rx.Throw[int](errBoom) }),
	use("Timer", func(r rig) ints { return rx.Timer(r.gap) }),
	use("Interval", func(r rig) ints { return rx.Interval(r.gap).Take(r.count) }),
	use("Create", func(r rig) ints { return rx.Create(r.input().DoOnNext(func(int) { r.call() }).Run) }, later),
	use("Relay", func(r rig) ints { return rx.Relay(r.input().DoOnNext(func(int) { r.call() }).Run) }),
	use("Defer", func(r rig) ints { return rx.Defer(func() ints { r.call(); return r.input() }) }),
	use("Using", func(r rig) ints {
		return rx.Using(func(context.Context) (int, error) { return 0, r.try() },
			func(int) ints { r.call(); return r.input() }, func(int) error { return r.try() })
	}),
	use("FromFunc", func(r rig) ints {
		return rx.FromFunc(func(ctx context.Context) (int, error) { return r.double(ctx, 1) })
	}),
	use("FromChannel", func(r rig) ints {
		return rx.Defer(func() ints {
			c := make(chan int, 1)
			c <- 0
			return rx.FromChannel(c).DoOnNext(func(v int) { c <- v + 1 }).Take(r.count)
		})
	}),
	use("FromSeq", func(r rig) ints {
		return rx.FromSeq(func(yield func(int) bool) {
			for v := 0; v < r.count && yield(r.add(v, 1)); {
				v++
			}
		})
	}),
	use("FromSeq2", func(r rig) ints {
		return rx.FromSeq2(func(yield func(int, error) bool) {
			for v := 0; v < r.count && yield(v, r.try()); {
				v++
			}
		})
	}),

	use("Map", func(r rig) ints { return rx.Map(r.input(), func(v int) int { return r.add(v, 1) }) }),
	use("TryMap", func(r rig) ints { return rx.TryMap(r.input(), r.double) }),
	use("ParallelMap", func(r rig) ints { return rx.ParallelMap(r.input(), r.double, rx.MaxConcurrent(2)) }),
	use("Scan", func(r rig) ints { return rx.Scan(r.input(), 0, r.add) }),
	use("FlatMap", func(r rig) ints { return rx.FlatMap(r.input(), r.expand, rx.MaxConcurrent(2)) }),
	use("ConcatMap", func(r rig) ints { return rx.ConcatMap(r.input(), r.expand) }),
	use("SwitchMap", func(r rig) ints { return rx.SwitchMap(r.input(), r.expand) }),
	use("Buffer", func(r rig) rx.Observable[[]int] { return rx.Buffer(r.input(), 3) }),
	use("BufferTime", func(r rig) rx.Observable[[]int] { return rx.BufferTime(r.input(), 3*r.gap) }),
	use("Window", func(r rig) ints { return rx.Window(r.input(), 3, r.sum) }),
	use("WindowTime", func(r rig) ints { return rx.WindowTime(r.input(), 3*r.gap, r.sum) }),
	use("GroupBy", func(r rig) ints {
		return rx.GroupBy(r.input(), func(v int) int { return r.add(v, 0) % 3 },
			func(_ int, group ints) ints { r.call(); return rx.Scan(group, 0, r.add) })
	}),
	use("Reorder", func(r rig) ints { return r.input().Reorder(0, func(v int) int { return r.add(v, -1) ^ 1 }) }),
	use("Timestamp", func(r rig) ints {
		return rx.Map(rx.Timestamp(r.input()), func(v rx.Timestamped[int]) int { return v.Value })
	}),
	use("TimeInterval", func(r rig) rx.Observable[rx.Timed[int]] { return rx.TimeInterval(r.input()) }),

	use("Filter", func(r rig) ints { return r.input().Filter(r.early) }),
	use("Distinct", func(r rig) ints { return rx.Distinct(r.input(), func(v int) int { return r.add(v, 0) / 2 }) }),
	use("DistinctUntilChanged", func(r rig) ints {
		return rx.DistinctUntilChanged(r.input(), func(v int) int { return r.add(v, 0) / 2 })
	}),
	use("Take", func(r rig) ints { return r.input().Take(r.count - 1) }),
	use("TakeWhile", func(r rig) ints { return r.input().TakeWhile(r.early) }),
	use("TakeThrough", func(r rig) ints { return r.input().TakeThrough(func(v int) bool { return !r.early(v) }) }),
	use("TakeLast", func(r rig) ints { return r.input().TakeLast(3) }),
	use("TakeUntil", func(r rig) ints { return rx.TakeUntil(r.input(), r.late()) }),
	use("First", func(r rig) ints { return r.late().First() }),
	use("Last", func(r rig) ints { return r.input().Last() }),
	use("Skip", func(r rig) ints { return r.input().Skip(2) }),
	use("SkipWhile", func(r rig) ints { return r.input().SkipWhile(r.early) }),
	use("SkipLast", func(r rig) ints { return r.input().SkipLast(2) }),
	use("SkipUntil", func(r rig) ints { return rx.SkipUntil(r.input(), r.input().Skip(1)) }),
	use("Debounce", func(r rig) ints { return r.input().Debounce(r.gap / 2) }),
	use("Throttle", func(r rig) ints { return r.input().Throttle(2 * r.gap) }),
	use("Sample", func(r rig) ints { return rx.Sample(r.input(), r.input()) }),
	use("Delay", func(r rig) ints { return r.input().Delay(2 * r.gap) }),

	use("Merge", func(r rig) ints { return rx.Merge(r.input(), r.input()) }),
	use("Concat", func(r rig) ints { return rx.Concat(r.input(), r.input()) }),
	use("Amb", func(r rig) ints { return rx.Amb(r.input().Skip(1), r.input()) }),
	use("Zip", func(r rig) ints { return rx.Zip(r.input(), r.input(), r.add) }),
	use("Zip3", func(r rig) ints {
		return rx.Zip3(r.input(), r.input(), r.input(), func(a, b, c int) int { return r.add(a+b, c) })
	}),
	use("Zip4", func(r rig) ints {
		return rx.Zip4(r.input(), r.input(), r.input(), r.input(), func(a, b, c, d int) int { return r.add(a+b, c+d) })
	}),
	use("CombineLatest", func(r rig) ints { return rx.CombineLatest(r.input(), r.input(), r.add) }),
	use("WithLatestFrom", func(r rig) ints { return rx.WithLatestFrom(r.input(), r.input(), r.add) }),
	use("Join", func(r rig) ints { return rx.Join(stamped(r.input()), stamped(r.input()), time.Second, r.add) }),
	use("StartWith", func(r rig) ints { return r.input().StartWith(-1, 0) }),
	use("Repeat", func(r rig) ints { return r.input().Repeat(2) }),
	use("DefaultIfEmpty", func(r rig) ints { return r.input().DefaultIfEmpty(0) }),
	use("SwitchIfEmpty", func(r rig) ints { return r.input().SwitchIfEmpty(r.input()) }),

	use("Reduce", func(r rig) ints { return rx.Reduce(r.input(), 0, r.add) }),
	use("Collect", func(r rig) rx.Observable[[]int] { return rx.Collect(r.input()) }),
	use("Count", func(r rig) ints { return rx.Count(r.input()) }),
	use("Sum", func(r rig) ints { return rx.Sum(r.input()) }),
	use("Average", func(r rig) rx.Observable[float64] { return rx.Average(r.input()) }),
	use("Min", func(r rig) ints { return r.input().Min(r.compare) }),
	use("Max", func(r rig) ints { return r.input().Max(r.compare) }),
	use("All", func(r rig) rx.Observable[bool] { return rx.All(r.input(), r.early) }),
	use("Any", func(r rig) rx.Observable[bool] { return rx.Any(r.input(), func(v int) bool { return !r.early(v) }) }),
	use("SequenceEqual", func(r rig) rx.Observable[bool] { return rx.SequenceEqual(r.input(), r.input()) }),

	use("Retry", func(r rig) ints {
		return rx.Concat(r.input(), failing()).Retry(1, rx.RetryIf(func(error) bool { r.call(); return true }))
	}, recovers),
	use("OnErrorResumeNext", func(r rig) ints {
		return rx.Concat(r.input(), failing()).OnErrorResumeNext(func(error) ints { return r.expand(0) })
	}, recovers),
	use("OnErrorReturn", func(r rig) ints {
		return rx.Concat(r.input(), failing()).OnErrorReturn(func(error) int { return r.add(0, 0) })
	}, recovers),
	use("Timeout", func(r rig) ints { return r.input().Timeout(3 * r.gap) }),
	use("Timeout/expiring", func(r rig) ints {
		return rx.Concat(r.input(), rx.Never[int]()).Timeout(3*r.gap, rx.Idle(2*r.gap))
	}),
	use("DoOnNext", func(r rig) ints { return r.input().DoOnNext(func(int) { r.call() }) }),
	use("DoOnError", func(r rig) ints { return rx.Concat(r.input(), failing()).DoOnError(func(error) { r.call() }) }),
	use("DoOnCompleted", func(r rig) ints { return r.input().DoOnCompleted(r.call) }),
	use("Finally", func(r rig) ints { return r.input().Finally(r.call) }),
}

// stamped gives the value v the time of v seconds.
func stamped(o ints) rx.Observable[rx.Timestamped[int]] {
	return rx.Map(o, func(v int) rx.Timestamped[int] { return rx.Timestamped[int]{Value: v, Time: time.Unix(int64(v), 0)} })
}
