package observable

import (
	"context"
	"errors"
	"fmt"
)

// ErrOverflow says that a [Sum] left the range of its integer type.
var ErrOverflow = errors.New("observable: the sum overflows")

// A Number is an integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64
}

// Reduce folds the values into seed with f, and sends the result when o completes. Every
// subscription starts from the same seed, so one that f modifies, such as a map, belongs
// inside [Defer]. If o is empty, the result is seed.
func Reduce[T, S any](o Observable[T], seed S, f func(S, T) S) Observable[S] {
	required("Reduce", "f", f != nil)
	return Scan(o, seed, f).TakeLast(1).DefaultIfEmpty(seed)
}

// Collect sends one slice of all the values when o completes. If there were none, it is
// nil.
func Collect[T any](o Observable[T]) Observable[[]T] {
	return Reduce(o, nil, func(all []T, v T) []T { return append(all, v) })
}

// Count sends the number of values when o completes.
func Count[T any](o Observable[T]) Observable[int] {
	return Reduce(o, 0, func(n int, _ T) int { return n + 1 })
}

// Sum sends the total when o completes, 0 if there were no values. It fails with
// [ErrOverflow] where an integer total would wrap around.
func Sum[N Number](o Observable[N]) Observable[N] {
	return of(func(ctx context.Context, next func(N) bool) error {
		var sum N
		err := runFallible(ctx, o, func(v N) (bool, error) {
			if (v > 0 && sum+v < sum) || (v < 0 && sum+v > sum) {
				return false, fmt.Errorf("%w %T at %v + %v", ErrOverflow, sum, sum, v)
			}
			sum += v
			return true, nil
		})
		if err != nil {
			return err
		}
		return sendAll(ctx, []N{sum}, next)
	})
}

// Average sends the mean, worked out in float64, when o completes. If there
// were no values it fails with [ErrEmpty].
func Average[N Number](o Observable[N]) Observable[float64] {
	type total struct{ sum, count float64 }
	totals := Scan(o, total{}, func(t total, v N) total { return total{t.sum + float64(v), t.count + 1} })
	return Map(totals.Last(), func(t total) float64 { return t.sum / t.count })
}

// Min sends the least value by compare, such as cmp.Compare, when o completes.
// Of equal values it is the first. If there is none it fails with [ErrEmpty].
func (o Observable[T]) Min(compare func(a, b T) int) Observable[T] {
	required("Min", "compare", compare != nil)
	return o.best(func(v, best T) bool { return compare(v, best) < 0 })
}

// Max is [Observable.Min] for the greatest value.
func (o Observable[T]) Max(compare func(a, b T) int) Observable[T] {
	required("Max", "compare", compare != nil)
	return o.best(func(v, best T) bool { return compare(v, best) > 0 })
}

//go:noinline
func (o Observable[T]) best(beats func(v, best T) bool) Observable[T] {
	return perSubscriber(func() Observable[T] {
		var best T
		first := true
		return Map(o, func(v T) T {
			if first || beats(v, best) {
				best, first = v, false
			}
			return best
		}).Last()
	})
}

// Any sends true at the first value that matches, or false when o completes.
func Any[T any](o Observable[T], match func(T) bool) Observable[bool] {
	required("Any", "match", match != nil)
	return firstAnswer(Map(o, match), true)
}

// All sends false at the first value that doesn't match, or true when o completes.
func All[T any](o Observable[T], match func(T) bool) Observable[bool] {
	required("All", "match", match != nil)
	return firstAnswer(Map(o, match), false)
}

// firstAnswer sends decisive as soon as answers does, and otherwise its opposite.
func firstAnswer(answers Observable[bool], decisive bool) Observable[bool] {
	return answers.Filter(func(b bool) bool { return b == decisive }).Take(1).DefaultIfEmpty(!decisive)
}

// SequenceEqual runs a and b at once. It sends false at their first difference
// in a value or in length, or true when both have completed.
func SequenceEqual[T comparable](a, b Observable[T]) Observable[bool] {
	type step struct {
		value T
		end   bool
	}
	steps := func(o Observable[T]) Observable[step] {
		return Concat(Map(o, func(v T) step { return step{value: v} }), Just(step{end: true}))
	}
	return firstAnswer(Zip(steps(a), steps(b), func(x, y step) bool { return x == y }), false)
}
