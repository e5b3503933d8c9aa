package scheduler_test

import (
	"context"
	"fmt"

	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

func ExampleBulkhead() {
	ctx := context.Background()
	pool := scheduler.NewPool(1, 1)
	replies := make(chan string)
	request := scheduler.Bulkhead(observable.FromChannel(replies).Take(1), pool)

	running, queued := request.ToFuture(ctx), request.ToFuture(ctx)
	_, err := request.Single(ctx)
	fmt.Println(err)

	replies <- "first"
	replies <- "second"
	fmt.Println(running.Get(ctx))
	fmt.Println(queued.Get(ctx))
	// Output:
	// rejected: the pool's limit of 1 at once, with 1 queued, is reached; it was set
	// first <nil>
	// second <nil>
}

func ExampleNewPool() {
	pool := scheduler.NewPool(2, 0)
	if pool.TryAcquire() {
		defer pool.Release()
	}
	pool.Resize(5, 20)
	s := pool.Stats()
	fmt.Printf("%d of %d slots, %d of %d queued\n", s.InUse, s.Limit, s.Queued, s.MaxQueue)
	// Output: 1 of 5 slots, 0 of 20 queued
}

func ExampleLimit() {
	ctx := context.Background()
	slots := scheduler.NewSemaphore(1)
	watcher := scheduler.Limit(observable.Never[string](), slots).Subscribe(ctx, observable.Observer[string]{})

	_, err := scheduler.Limit(observable.Just("second"), slots).Single(ctx)
	fmt.Println(err)

	watcher.Unsubscribe()
	fmt.Println(watcher.Wait(), slots.InUse())
	// Output:
	// rejected: the semaphore's limit of 1 at once is reached; it was set
	// <nil> 0
}

func ExampleNewSemaphore() {
	slots := scheduler.NewSemaphore(1)
	fmt.Println(slots.TryAcquire(), slots.TryAcquire())
	slots.Release()
	fmt.Println(slots.TryAcquire())
	// Output:
	// true false
	// true
}
