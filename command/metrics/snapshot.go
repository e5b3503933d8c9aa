package metrics

import (
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A Snapshot is a registry at one moment. Each list is sorted by name.
type Snapshot struct {
	Time       time.Time
	Commands   []Command
	Pools      []Pool
	Collapsers []Collapser
}

// A Command is the state of one command. A call is counted when it is over.
type Command struct {
	Name, Group string
	Pool        string // the pool that it runs in, unless Settings.Semaphore is set
	Settings    Settings
	// Serial changes when the name is removed or evicted and then comes back, with its totals at zero.
	Serial uint64
	// KeyOf names the command that this is one key of, whose counts leave out this one's calls.
	// InstanceOf names the service that this is a balancer's instance of, whose commands count
	// those calls too. At most one is set.
	KeyOf, InstanceOf string

	// Slots is the limit that its calls run under, its pool's or its semaphore's, with
	// the calls that wait for a slot, and why the limit last moved.
	Slots scheduler.PoolStats

	State  breaker.State
	Health breaker.Health // what the breaker judges by; closing the circuit clears it

	Window        time.Duration // the span of Recent and PeakRunning
	Recent, Total Counts
	// Fading estimates the calls that are within the last Window but not in Recent,
	// which drops a whole step of it at a time. Rate uses it.
	Fading float64

	// LastFailure is the cause of the latest call whose outcome was a failure, however
	// long ago, or nil. Its text may quote a caller's input.
	LastFailure   error
	LastFailureAt time.Time

	// Running counts functions that have yet to return, with hedges and those
	// whose callers have left.
	Running, PeakRunning int
	// Waiting counts the calls among those that have yet to hear from the dependency.
	Waiting int

	// Latency is that of the calls whose function ran. RunTime is from its start
	// to the outcome; TotalTime also has the wait for a turn, and the fallback.
	RunTime, TotalTime                   Distribution[time.Duration] // recent
	RunTimeHistogram, TotalTimeHistogram Histogram                   // total
}

// Rate returns the calls a second over the last Window. Steady traffic gives a steady
// rate, and a burst of 100 in a window of ten seconds gives 10.
func (c *Command) Rate() float64 {
	if c.Window == 0 {
		return 0
	}
	return (float64(c.Recent.Calls) + c.Fading) / c.Window.Seconds()
}

// Settings are the ones that a command's figures are read against. The registry's
// Settings method has them all, with their origins.
type Settings struct {
	Semaphore      bool          // whether that is its isolation
	SemaphoreLimit int           // as set or found; holds only under that isolation
	PoolOverride   string        // the pool that it was moved to after its definition, if any
	Timeout        time.Duration // command.Forever if it is off
	MaxFallbacks   int
	CacheEnabled   bool
	LogEnabled     bool
	Breaker        breaker.Settings
	Faults         scheduler.Faults // those that are being injected; zero if none
}

// A Pool is the state of one pool.
type Pool struct {
	Name   string
	Serial uint64 // as for a [Command]
	scheduler.PoolStats
	scheduler.PoolUsage

	// These add up the recent figures of the commands that run in it.
	Calls              Counts
	RunTime, TotalTime Distribution[time.Duration]
}

// A Collapser is the state of one collapser. Its batches are calls of a command,
// which has their outcomes.
type Collapser struct {
	Name         string
	Serial       uint64 // as for a [Command]
	MaxBatch     int
	BatchWindow  time.Duration
	CacheEnabled bool

	Window        time.Duration // the span of Recent
	Recent, Total CollapserCounts

	Waiting   int                         // callers who have yet to get their answer
	BatchSize Distribution[float64]       // keys in recent batches
	TotalTime Distribution[time.Duration] // how long recent callers waited

	TotalTimeHistogram Histogram // how long all callers waited
}

// CollapserCounts say how much a collapser has saved.
type CollapserCounts struct {
	Calls     int64 // calls that are over
	FromCache int64 // those of them that the request cache answered
	Batches   int64 // batches sent
	Keys      int64 // keys in those batches
}

// A Call is one finished call, as the registry's Calls stream tells of it.
type Call struct {
	event.Report           // this is command.Report
	Time         time.Time // when it ended
	Missed       int       // calls just before this one that the subscriber was too slow for
}
