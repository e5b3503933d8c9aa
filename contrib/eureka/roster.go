package eureka

import (
	"maps"
	"slices"
	"time"
)

// How long instances stay after they vanish from the registry, when that looks wrong.
const (
	// Instances return to a lost registry at their next heartbeat, and Netflix's client
	// may have backed off to one in five minutes.
	holdAfterLoss = 5 * time.Minute
	// The registry is intact, but most of a service left at once. It may have been cut off.
	holdAfterExodus = time.Minute
)

// A roster tells a service that has shrunk from a registry that has forgotten it.
type roster struct {
	listed []instance                 // Eureka's last list
	usable []instance                 // those of them that can be called
	held   map[instance]time.Duration // vanished ones, and the time that each has left
	size   int                        // how many usable instances make the service whole
}

// update takes the instances that Eureka lists, and those of them that are usable. It
// returns the vanished ones to keep. elapsed is the time for which Eureka has been
// answering since the last update: instances can't return while it is down.
func (r *roster) update(listed, usable []instance, elapsed time.Duration) []instance {
	held := map[instance]time.Duration{}
	// With as many instances as before, any that vanished have been replaced.
	if len(usable) < r.size {
		for _, i := range vanished(slices.Collect(maps.Keys(r.held)), listed) {
			held[i] = r.held[i] - elapsed
		}
		gone := vanished(r.usable, listed)
		hold := r.holdFor(len(gone), listed)
		for _, i := range gone {
			held[i] = hold
		}
		maps.DeleteFunc(held, func(_ instance, left time.Duration) bool { return left <= 0 })
	}
	r.size = max(len(usable), min(r.size, len(usable)+len(held)))
	r.listed, r.usable, r.held = listed, usable, held
	return slices.Collect(maps.Keys(held))
}

func (r *roster) holdFor(gone int, listed []instance) time.Duration {
	switch {
	case !sharesALease(r.listed, listed):
		return holdAfterLoss
	case 2*gone > len(r.usable):
		return holdAfterExodus
	}
	return 0
}

// vanished returns those of known that listed says nothing of, by their id or their address.
func vanished(known, listed []instance) []instance {
	ids, addresses := map[scalar]bool{}, map[string]bool{}
	for _, i := range listed {
		if i.readable() {
			ids[i.id()], addresses[i.address()] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(known), func(i instance) bool { return ids[i.id()] || addresses[i.address()] })
}

// sharesALease reports whether two lists come from one unbroken registry. A server stamps
// each lease as it creates it, so none keeps its stamp through a restart.
func sharesALease(before, after []instance) bool {
	stamps := map[scalar]scalar{}
	for _, i := range before {
		stamps[i.id()] = i.Lease.Registered
	}
	return slices.ContainsFunc(after, func(i instance) bool {
		return i.Lease.Registered != "" && i.Lease.Registered == stamps[i.id()]
	})
}
