package batch

import (
	"context"
	"sync"

	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Cache keeps the places of one scope by cache key. The zero Cache is empty, and
// safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[string]*Entry[K, V]
}

// An Entry holds a place for the calls with one cache key, as if they were one caller.
type Entry[K comparable, V any] struct {
	*Place[K, V]
	Failure scope.Failure
	cache   *Cache[K, V]
	key     string
	callers int // guarded by the cache's mutex
}

// Join adds a caller to the entry for key, or makes one by adding r to q if there is none
// or it failed before retry. It returns nil to a caller that the entry's own batch is waiting for.
func (c *Cache[K, V]) Join(ctx context.Context, key string, retry scope.Moment, q *Queue[K, V], r *Request[K]) (e *Entry[K, V], hit bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e, hit = c.entries[key]; {
	case !hit || e.Failure.Before(retry):
		e, hit = &Entry[K, V]{Place: q.Add(ctx, r), cache: c, key: key}, false
		if c.entries == nil {
			c.entries = map[string]*Entry[K, V]{}
		}
		c.entries[key] = e
	case !r.Inside.Await(e.batch.work):
		return nil, false
	}
	e.callers++
	return e, hit
}

// Leave is [Place.Leave]. If the last caller leaves, nothing is cached.
func (e *Entry[K, V]) Leave(err, cause error) (left bool) {
	c := e.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.callers == 1 {
		if !e.Place.Leave(err, cause) {
			return false
		}
		if c.entries[e.key] == e {
			delete(c.entries, e.key)
		}
	}
	e.callers--
	return true
}

// Clear drops the entry for key, if there is one. Its callers are not disturbed.
func (c *Cache[K, V]) Clear(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}
