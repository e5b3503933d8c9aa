package quota

import (
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"
)

// peers has the other processes' records, by id.
type peers map[string]peer

type peer struct {
	record
	text    string
	bad     bool      // it can't be read, so it has no demand, and claims only what it last did
	changed time.Time // when it was last seen to, or was first watched
}

// updated returns the peers that records show.
func (all peers) updated(records map[string]string, now time.Time, log *slog.Logger) peers {
	next := make(peers, len(records))
	for id, text := range records {
		if p, known := all[id]; known && p.text == text {
			next[id] = p
			continue
		}
		r, err := parseRecord(text)
		if err != nil {
			if r = (record{claim: all[id].claim}); !all[id].bad {
				log.Warn("hystrix: skipped bad data in a quota", "field", id[:min(len(id), 40)], "error", err)
			}
		}
		next[id] = peer{r, text, err != nil, now}
	}
	return next
}

// excuse starts each peer's lease anew. While we couldn't reach Redis, perhaps they couldn't either.
func (all peers) excuse(now time.Time) {
	for id, p := range all {
		p.changed = now
		all[id] = p
	}
}

// silent returns the records that had gone unchanged for a lease when they were read.
func (all peers) silent(read time.Time) map[string]string {
	silent := map[string]string{}
	for id, p := range all {
		if read.Sub(p.changed) > lease && len(silent) < 100 { // or the script could grow without bound
			silent[id] = p.text
		}
	}
	return silent
}

func (all peers) claimed() (slots slotSet) {
	for _, p := range all {
		slots = slots.with(p.claim)
	}
	return slots
}

func (all peers) meanDemand() (mean float64) {
	for _, p := range all {
		mean += p.demand / float64(len(all))
	}
	return min(mean, maxDemand)
}

// plan returns the slots that a process should claim next.
func (all peers) plan(id string, own record) slotSet {
	records := map[string]record{id: own}
	for id, p := range all {
		if !p.bad {
			records[id] = p.record
		}
	}
	due, free := apportion(records), allSlots().without(all.claimed()).without(own.claim)
	surplus := own.claim.count() - due[id]
	if surplus <= 0 {
		return own.claim.with(free.first(-surplus))
	}
	// A slot that changes hands loses the turns that it had saved, so none moves for a small difference.
	for other, r := range records {
		if surplus > 1+due[id]/4 || r.claim.count() < due[other]-due[other]/8 {
			return own.claim.first(due[id])
		}
	}
	return own.claim
}

// apportion divides the slots in proportion to demand, so that every call has the same chance.
// Half of any room to spare is spread evenly first, and at least 1%, for processes that wake up.
// Before all that, each process that has calls gets one slot, however few they are.
func apportion(records map[string]record) map[string]int {
	ids, demand, due := slices.Sorted(maps.Keys(records)), 0.0, map[string]int{}
	for _, id := range ids {
		if demand += records[id].demand; records[id].demand >= minDemand && len(due) < slotCount {
			due[id] = 1
		}
	}
	spread, rest := max((1-demand)/2, 0.01), float64(slotCount-len(due))
	sum, given := 0.0, 0
	for _, id := range ids {
		sum += records[id].demand + spread/float64(len(ids))
		upTo := int(math.Round(sum / (demand + spread) * rest))
		due[id], given = due[id]+upTo-given, upTo
	}
	return due
}
