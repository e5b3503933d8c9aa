package scheduler_test

import (
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/scheduler"
)

func ExamplePool_Usage() {
	pool := scheduler.NewPool(4, 0)
	pool.SetWindow(time.Minute, 6)
	pool.TryAcquire()
	pool.TryAcquire()
	pool.Release()

	s := pool.Stats()
	fmt.Printf("%d of %d slots, %d of %d queued\n", s.InUse, s.Limit, s.Queued, s.MaxQueue)
	fmt.Printf("%+v\n", pool.Usage().Recent)
	// Output:
	// 1 of 4 slots, 0 of 0 queued
	// {Started:2 Rejected:0 PeakInUse:2}
}
