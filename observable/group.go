package observable

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// GroupBy divides o by key. At the first value of each key it calls each with
// the stream of that key's values, and it merges the streams that each returns.
// All of these run at once, and none buffers: o waits for the group of its latest value.
//
// A group takes one subscription, from within the stream that each returns. Once
// either of them has ended, the next value of that key starts a new group. An error
// of o's reaches every open group after its values, and the subscriber after their
// results. Any other error in a group ends everything at once.
//
// More than 65,536 open groups, or [MaxGroups], fail with [ErrLimit]. The stream made of a
// group that has ended keeps its place until it ends too, and o waits for that. Each open
// group has a goroutine.
func GroupBy[T any, K comparable, R any](o Observable[T], key func(T) K, each func(K, Observable[T]) Observable[R], options ...GroupOption) Observable[R] {
	required("GroupBy", "key", key != nil)
	required("GroupBy", "each", each != nil)
	limit := limitOf(options, defaultGroups)
	return of(func(ctx context.Context, next func(R) bool) error {
		g := &grouping[T, K, R]{source: o, key: key, each: each, limit: limit, groups: map[K]*part[T]{}}
		more, err := stream.Guard(ctx, flatten(limit, g.run).run, next)
		if more && err == nil {
			return g.failure()
		}
		stream.LogLost(ctx, g.failure())
		return err
	})
}

// A grouping is one subscription to [GroupBy].
type grouping[T any, K comparable, R any] struct {
	source Observable[T]
	key    func(T) K
	each   func(K, Observable[T]) Observable[R]
	limit  int

	ended atomic.Pointer[error] // how the source ended, once it has

	mu     sync.Mutex
	groups map[K]*part[T] // the open ones: the source adds them, and each removes itself
}

// run sends the results of each new group. It keeps the source's error for
// failure, because in a merge that would overtake values still in the groups.
func (g *grouping[T, K, R]) run(ctx context.Context, next func(Observable[R]) bool) error {
	more, err := stream.Guard(ctx, func(ctx context.Context, next func(Observable[R]) bool) error {
		return runFallible(ctx, g.source, func(v T) (bool, error) { return g.route(ctx, v, next) })
	}, next)
	if !more || ctx.Err() != nil {
		return err
	}
	g.ended.Store(&err)
	for _, group := range g.open() {
		group.end(err)
	}
	return nil
}

func (g *grouping[T, K, R]) route(ctx context.Context, v T, next func(Observable[R]) bool) (more bool, err error) {
	k, value := g.key(v), piece[T]{value: v, has: true}
	if group := g.find(k); group != nil && group.offer(ctx, value) {
		return ctx.Err() == nil, nil
	}
	switch room := g.hasRoom(ctx); {
	case ctx.Err() != nil:
		return false, nil
	case !room:
		return false, fmt.Errorf("%w: GroupBy has open groups for more than %d keys; MaxGroups raises it", ErrLimit, g.limit)
	}
	group, results := newPart(func(values Observable[T]) Observable[R] { return g.each(k, values) }, func() { g.remove(k) })
	g.add(k, group)
	if !next(results.OnErrorResumeNext(g.unlessPassedOn)) {
		return false, nil
	}
	group.offer(ctx, value) // a group that ends without its first value doesn't want it
	return ctx.Err() == nil, nil
}

// hasRoom reports whether another group may open. A group that is busy with a
// value may be about to end, so at the limit it waits for each to ask for more.
func (g *grouping[T, K, R]) hasRoom(ctx context.Context) bool {
	if g.count() < g.limit {
		return true
	}
	for _, group := range g.open() {
		if !group.offer(ctx, piece[T]{}) {
			break
		}
	}
	return g.count() < g.limit
}

func (g *grouping[T, K, R]) find(k K) *part[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.groups[k]
}

func (g *grouping[T, K, R]) add(k K, group *part[T]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.groups[k] = group
}

func (g *grouping[T, K, R]) remove(k K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.groups, k)
}

func (g *grouping[T, K, R]) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.groups)
}

func (g *grouping[T, K, R]) open() []*part[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.groups))
}

// unlessPassedOn fails with a group's error, unless that is only the source's.
func (g *grouping[T, K, R]) unlessPassedOn(err error) Observable[R] {
	if errors.Is(err, g.failure()) {
		return Empty[R]()
	}
	return Throw[R](err)
}

func (g *grouping[T, K, R]) failure() error {
	if err := g.ended.Load(); err != nil {
		return *err
	}
	return nil
}
