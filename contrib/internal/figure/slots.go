package figure

import (
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/scheduler"
)

func ofSemaphores() []Figure {
	return []Figure{
		commands.split(Level, Name{"hystrix_command_semaphore_limit", "hystrix.command.semaphore.limit"}, "{slot}",
			"How many functions may run at once, as set or found, under semaphore isolation.",
			ofSemaphore(func(s *scheduler.PoolStats, emit Emit) { emit(float64(s.Limit)) })),
		commands.split(Level, Name{"hystrix_command_semaphore_queue_length", "hystrix.command.semaphore.queue.usage"}, "{call}",
			"Calls that are waiting for a slot, under semaphore isolation.",
			ofSemaphore(func(s *scheduler.PoolStats, emit Emit) { emit(float64(s.Queued)) })),
		commands.split(Level, Name{"hystrix_command_semaphore_ceiling", "hystrix.command.semaphore.ceiling"}, "{slot}",
			"The most that a semaphore's adaptive limit may rise to.", ofSemaphore(ceiling)),
		commands.split(Level, Name{"hystrix_command_semaphore_limit_reason", "hystrix.command.semaphore.limit_reason"}, "1",
			"1 for the reason that a semaphore's adaptive limit last moved, and 0 for the others.", ofSemaphore(lastMove), reason),
	}
}

func ofPools() []Figure {
	pools := subject[metrics.Pool]{
		Pool,
		func(s *metrics.Snapshot) []metrics.Pool { return s.Pools },
		func(p *metrics.Pool) string { return p.Name },
	}
	return []Figure{
		pools.count(Counter, Name{"hystrix_pool_starts_total", "hystrix.pool.starts"}, "{start}",
			"Slots given out.", func(p *metrics.Pool) int64 { return p.Total.Started }),
		pools.count(Counter, Name{"hystrix_pool_rejections_total", "hystrix.pool.rejections"}, "{rejection}",
			"Work turned away for want of a slot.", func(p *metrics.Pool) int64 { return p.Total.Rejected }),
		pools.count(Level, Name{"hystrix_pool_slots_in_use", "hystrix.pool.slot.usage"}, "{slot}",
			"Slots that are taken.", func(p *metrics.Pool) int64 { return int64(p.InUse) }),
		pools.count(Gauge, Name{"hystrix_pool_peak_slots_in_use", "hystrix.pool.slot.peak_usage"}, "{slot}",
			"The most slots that were taken at once in the rolling window.", func(p *metrics.Pool) int64 { return int64(p.Recent.PeakInUse) }),
		pools.count(Level, Name{"hystrix_pool_slots_limit", "hystrix.pool.slot.limit"}, "{slot}",
			"Slots in the pool, as set or found.", func(p *metrics.Pool) int64 { return int64(p.Limit) }),
		pools.count(Level, Name{"hystrix_pool_queue_length", "hystrix.pool.queue.usage"}, "{call}",
			"Calls that are waiting for a slot.", func(p *metrics.Pool) int64 { return int64(p.Queued) }),
		pools.split(Level, Name{"hystrix_pool_queue_limit", "hystrix.pool.queue.limit"}, "{call}",
			"How many calls may wait for a slot of a fixed pool.", ofPool(queueLimit)),
		pools.split(Level, Name{"hystrix_pool_slots_ceiling", "hystrix.pool.slot.ceiling"}, "{slot}",
			"The most that an adaptive limit may rise to.", ofPool(ceiling)),
		pools.split(Level, Name{"hystrix_pool_limit_reason", "hystrix.pool.limit_reason"}, "1",
			"1 for the reason that an adaptive limit last moved, and 0 for the others.", ofPool(lastMove), reason),
	}
}

func ofSemaphore(read func(*scheduler.PoolStats, Emit)) func(*metrics.Command, Emit) {
	return func(c *metrics.Command, emit Emit) {
		if c.Settings.Semaphore {
			read(&c.Slots, emit)
		}
	}
}

func ofPool(read func(*scheduler.PoolStats, Emit)) func(*metrics.Pool, Emit) {
	return func(p *metrics.Pool, emit Emit) { read(&p.PoolStats, emit) }
}

// queueLimit has no series for an adaptive limit, whose queue is bounded by time and not by number.
func queueLimit(s *scheduler.PoolStats, emit Emit) {
	if !s.Adaptive {
		emit(float64(s.MaxQueue))
	}
}

func ceiling(s *scheduler.PoolStats, emit Emit) {
	if s.Adaptive {
		emit(float64(s.Ceiling))
	}
}

var reasons = []scheduler.LimitReason{
	scheduler.LimitInitial, scheduler.LimitAnswers, scheduler.LimitIdle,
	scheduler.LimitMeasuring, scheduler.LimitCongested, scheduler.LimitSlower,
}

func lastMove(s *scheduler.PoolStats, emit Emit) {
	if s.Adaptive {
		for _, why := range reasons {
			emit(oneIf(s.Reason == why), string(why))
		}
	}
}
