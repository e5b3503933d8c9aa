package dashboard

import (
	"context"
	"net/http"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// A Fleet is the processes of one service. Its methods are called concurrently.
type Fleet interface {
	// Instances returns what was last heard from each process, sorted by name. It is
	// called four times a second, and must not wait. An error says that the fleet's source is
	// out of reach: the page shows its text, and marks its own figures as stale.
	Instances() ([]Instance, error)

	// Properties returns those that are set for the whole service, and a revision that
	// stands for them as they are now. It must not wait.
	Properties() (properties []Property, revision string)

	// Change makes all of a change or none of it, for a request that [Controls] has
	// accepted. The page shows an error's text.
	Change(r *http.Request, change Change) error
}

// An Instance is one process of a [Fleet].
//
// The page keeps its Snapshot and never writes to it, so the fleet mustn't either. Its lists
// must be sorted by name, as a registry's are. The page reads Time, and all of Commands and
// Pools except these: TotalTimeHistogram, the Buckets of RunTimeHistogram, and a pool's Calls,
// RunTime and TotalTime. Of Settings it reads Semaphore, Timeout, Faults, and the breaker's
// LastCalls, ForceOpen, ForceClosed and Disabled. A snapshot's times are compared only with
// each other, so clocks needn't agree.
type Instance struct {
	Name     string // unique in the fleet
	Snapshot metrics.Snapshot
	// Silent says that the snapshot is out of date, so that it counts toward no figure.
	// The page also takes an instance for silent once its Time has stood for ten seconds.
	Silent bool
}

// A Property is a setting for every instance of a [Fleet]. All but Name and Value may be zero.
type Property struct {
	Name, Value string
	Author      string
	Time        time.Time // when it was set
	Expires     time.Time
	Note        string // a warning, such as that some instances have skipped it
}

// A Change forces or releases a circuit in every instance of a [Fleet].
type Change struct {
	Set   map[string]string // values by property name
	Unset []string          // these needn't be set
	For   time.Duration     // how long until those of Set expire; zero is never
	// Revision is that of the properties that the operator saw. If one that is named here
	// has changed since, the fleet should refuse. It is empty if the request gave none.
	Revision string
}

// NewFleet is [New] for a whole service. Counts are summed, percentiles come from the
// merged distributions, and each circuit says on which instances it is in trouble.
// [Controls] force and release a circuit everywhere. Breakers are local, so there is no reset.
func NewFleet(ctx context.Context, fleet Fleet, options ...Option) http.Handler {
	return newDashboard(ctx, fleetSource{fleet}, newRecorder(fleet.Instances, true), options)
}
