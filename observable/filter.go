package observable

import "context"

// Filter sends the values for which keep is true.
func (o Observable[T]) Filter(keep func(T) bool) Observable[T] {
	required("Filter", "keep", keep != nil)
	return of(func(ctx context.Context, next func(T) bool) error {
		return o.run(ctx, func(v T) bool { return !keep(v) || next(v) })
	})
}

// Distinct sends the first value of each key. It remembers every key.
func Distinct[T any, K comparable](o Observable[T], key func(T) K) Observable[T] {
	required("Distinct", "key", key != nil)
	return perSubscriber(func() Observable[T] {
		seen := map[K]bool{}
		return o.Filter(func(v T) bool {
			k := key(v)
			fresh := !seen[k]
			seen[k] = true
			return fresh
		})
	})
}

// DistinctUntilChanged leaves out each value whose key equals that of the one before.
func DistinctUntilChanged[T any, K comparable](o Observable[T], key func(T) K) Observable[T] {
	required("DistinctUntilChanged", "key", key != nil)
	return perSubscriber(func() Observable[T] {
		var last K
		first := true
		return o.Filter(func(v T) bool {
			k := key(v)
			changed := first || k != last
			last, first = k, false
			return changed
		})
	})
}
