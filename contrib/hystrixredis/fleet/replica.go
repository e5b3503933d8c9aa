package fleet

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// A replica is an instance's own copy of the settings. It only ever moves on to a later
// change of a property, so nothing that Redis forgets or goes back to is lost or undone.
type replica struct {
	reg    *command.Registry
	source string
	log    *slog.Logger

	mu      sync.Mutex
	latest  map[string]held
	applied map[string]held   // the same, except where the registry refused the latest
	skipped map[string]string // why it did, by property
	loaded  map[string]string
	alarm   *time.Timer // for the next expiry; it needs neither Redis nor a goroutine
}

func newReplica(reg *command.Registry, source string, log *slog.Logger) *replica {
	// This gives the source its rank now, whenever Redis first answers. One that an earlier
	// member has filled has its rank already.
	if reg.Loaded(source) == nil {
		_ = reg.Load(source, nil) // there is nothing to refuse
	}
	return &replica{reg: reg, source: source, log: log, latest: map[string]held{}, applied: map[string]held{}, skipped: map[string]string{}}
}

// merge takes in what is later in Redis. It returns what is later here, and what has the
// wrong expiry there because Redis's clock has jumped.
func (r *replica) merge(stored settings) (lacking []record) {
	r.update(func(lines *logLines) {
		for property, theirs := range stored.records {
			// Where one change has two texts, as after an edit by hand, all take the one in Redis.
			if ours := r.latest[property]; !ours.after(theirs) && ours.text != theirs.text {
				r.acceptLocked(hold(theirs, stored), lines)
			}
		}
		for property, ours := range r.latest {
			if (ours.after(stored.records[property]) || ours.misdated(stored)) && !stored.later[property] {
				lacking = append(lacking, ours.onClockOf(stored))
			}
		}
	})
	return lacking
}

func (r *replica) acceptLocked(h held, lines *logLines) {
	r.latest[h.Property] = h
	delete(r.skipped, h.Property)
	if !h.Unset {
		if err := r.reg.Check(h.Property, h.Value); err != nil {
			r.skipped[h.Property] = strings.TrimPrefix(err.Error(), "hystrix: ")
			lines.add(func() {
				r.log.Warn("hystrix: a fleet property was skipped, and the rest apply", "property", h.Property, "author", h.Author, "error", err)
			})
			return
		}
	}
	if _, was := r.applied[h.Property]; was || !h.Unset {
		lines.add(func() { r.logChange(h.Change) })
	}
	if r.applied[h.Property] = h; h.Unset {
		delete(r.applied, h.Property)
	}
}

func (r *replica) logChange(c Change) {
	attrs := []any{"property", c.Property, "value", c.Value, "author", c.Author}
	if c.Unset {
		attrs[2], attrs[3] = "unset", true
	}
	if c.Expired {
		attrs = append(attrs, "expired", true)
	}
	if !c.Expires.IsZero() {
		attrs = append(attrs, "expires", c.Expires)
	}
	r.log.Info("hystrix: a fleet property changed", attrs...)
}

// update runs change, ends what is due, and loads the result in one step.
func (r *replica) update(change func(*logLines)) {
	var lines logLines
	defer lines.write()
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&lines)
	r.expireLocked(&lines)
	r.setAlarmLocked()

	values := make(map[string]string, len(r.applied))
	for property, h := range r.applied {
		values[property] = h.Value
	}
	if !maps.Equal(values, r.loaded) && r.holdsSourceLocked() {
		if err := r.reg.Load(r.source, values); err != nil {
			lines.add(func() { r.log.Error("hystrix: the fleet's properties were not loaded", "error", err) })
			return
		}
	}
	r.loaded = values
}

// holdsSourceLocked reports whether the source has what this replica put there. If not, another
// member has joined with this registry, and an expiry here must not undo what that one loaded.
func (r *replica) holdsSourceLocked() bool {
	own := command.NewRegistry(command.AllowFaults()) // it spells values as r.reg does
	_ = own.Load(r.source, r.loaded)                  // they have been checked
	return slices.EqualFunc(r.reg.Loaded(r.source), own.Loaded(r.source), func(found, ours command.Setting) bool {
		overridden := found.Source != r.source
		return found.Property == ours.Property && (overridden || found.Value == ours.Value)
	})
}

// reload takes the source from a member that has left this registry, and takes it back if that
// one has ended a change which was since renewed. That member's properties stay until this one
// knows of a change, since an empty Redis may only have been flushed.
func (r *replica) reload() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.latest) > 0 {
		_ = r.reg.Load(r.source, r.loaded) // they have been checked
	}
}

func (r *replica) expireLocked(lines *logLines) {
	now := time.Now()
	for _, h := range r.latest {
		if h.due(now) {
			r.acceptLocked(held{record: h.expiry()}, lines)
		}
	}
	// One that outlived a change which was skipped still ends on time.
	for property, h := range r.applied {
		if !h.due(now) {
			continue
		}
		end := h.expiry()
		if r.applied[property] = (held{record: end}); end.Unset || r.reg.Check(property, end.Value) != nil {
			delete(r.applied, property)
		}
		lines.add(func() { r.logChange(end.Change) })
	}
}

func (r *replica) setAlarmLocked() {
	if r.alarm != nil {
		r.alarm.Stop()
	}
	var next time.Time
	for _, changes := range []map[string]held{r.latest, r.applied} {
		for _, h := range changes {
			if h.temporary() && (next.IsZero() || h.deadline.Before(next)) {
				next = h.deadline
			}
		}
	}
	if !next.IsZero() {
		r.alarm = time.AfterFunc(time.Until(next), func() { r.update(func(*logLines) {}) })
	}
}

// ahead reports whether a change has expired here that Redis still held when it was last read.
func (r *replica) ahead(stored settings) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for property, theirs := range stored.records {
		if theirs.temporary() && r.latest[property].after(theirs) {
			return true
		}
	}
	return false
}

// ineffective returns the properties that do nothing here, with the reasons.
func (r *replica) ineffective() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	reasons := maps.Clone(r.skipped)
	if len(r.loaded) == 0 {
		return reasons
	}
	for _, s := range r.reg.Loaded(r.source) {
		if s.Source != r.source && reasons[s.Property] == "" {
			reasons[s.Property] = cmp.Or(s.Source, "Registry.Set") + " overrides it"
		}
	}
	for _, property := range r.reg.Unmatched() {
		if _, ours := r.loaded[property]; ours && reasons[property] == "" {
			reasons[property] = "no command, pool or collapser has its key"
		}
	}
	return reasons
}
