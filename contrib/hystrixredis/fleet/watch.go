package fleet

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

const (
	watchInterval = 50 * time.Millisecond
	// lateAfter is when a Redis that gives no error, and no answer either, is said to be out of reach.
	lateAfter = 3 * time.Second
)

// Watch follows the service until ctx ends, for [dashboard.NewFleet]. It only reads Redis,
// until a circuit is forced or released from the page. Then author says who made the request.
func (s *Service) Watch(ctx context.Context, author func(*http.Request) string) dashboard.Fleet {
	w := &watch{service: s, author: author, roster: newRoster(s)}
	trouble := outage{log: s.bad.log, began: "hystrix: the fleet is out of reach", ended: "hystrix: the fleet is in reach again"}
	tried := make(chan struct{})
	markTried := sync.OnceFunc(func() { close(tried) })
	go repeat(ctx, watchInterval, func() {
		trouble.note(ctx, w.refresh(ctx))
		markTried()
	})
	waitBriefly(tried)
	return w
}

type watch struct {
	service *Service
	author  func(*http.Request) string
	roster  *roster

	refreshing sync.Mutex // its holder alone writes settings, and so reads them without mu

	mu       sync.Mutex
	settings settings
	shown    []revision // the latest, oldest first
	err      error
}

// A revision is the ID of each property's latest change, as a page has shown them.
type revision struct {
	name    string
	changes map[string]string
}

func (w *watch) refresh(ctx context.Context) error {
	err := w.roster.refresh(ctx)
	if err == nil {
		err = w.refreshSettings(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = err
	return err
}

func (w *watch) refreshSettings(ctx context.Context) error {
	w.refreshing.Lock()
	defer w.refreshing.Unlock()
	if stale, err := w.service.store.isStale(ctx, w.settings); !stale {
		return err
	}
	stored, err := w.service.store.settings(ctx, w.service.bad)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.settings = stored
	}
	return err
}

func (w *watch) Instances() ([]dashboard.Instance, error) {
	w.mu.Lock()
	err := w.err
	w.mu.Unlock()
	if err == nil && w.roster.unansweredFor() > lateAfter {
		err = errors.New("fleet: Redis is not answering")
	}
	var instances []dashboard.Instance
	for _, in := range w.roster.list(time.Now()) {
		instances = append(instances, dashboard.Instance{Name: in.Name, Snapshot: in.Snapshot, Silent: in.Silent})
	}
	return instances, err
}

func (w *watch) Properties() (properties []dashboard.Property, revision string) {
	w.mu.Lock()
	stored := w.settings
	stored.now = stored.now.Add(time.Since(stored.received))
	revision = w.revisionLocked(stored)
	w.mu.Unlock()

	notes := Notes(w.roster.list(time.Now()))
	for _, c := range stored.inForce() {
		properties = append(properties, dashboard.Property{
			Name: c.Property, Value: c.Value, Author: c.Author, Time: c.Time, Expires: c.Expires, Note: notes[c.Property],
		})
	}
	return properties, revision
}

func (w *watch) revisionLocked(stored settings) string {
	const remembered = 64
	changes := make(map[string]string, len(stored.records))
	for property, r := range stored.records {
		changes[property] = r.at(stored.now).ID
	}
	if n := len(w.shown); n == 0 || !maps.Equal(changes, w.shown[n-1].changes) {
		w.shown = append(w.shown[max(n-remembered, 0):], revision{newID(), changes})
	}
	return w.shown[len(w.shown)-1].name
}

func (w *watch) Change(r *http.Request, change dashboard.Change) error {
	if w.author == nil {
		return errors.New("fleet: Watch was given no way to name the author of a change")
	}
	w.mu.Lock()
	shown := w.shown
	w.mu.Unlock()
	var seen revision
	if i := slices.IndexFunc(shown, func(r revision) bool { return r.name == change.Revision }); i >= 0 {
		seen = shown[i]
	} else if change.Revision != "" {
		return errors.New("fleet: the page is out of date; look again, and then repeat the change")
	}

	var edits []Edit
	for _, property := range slices.Sorted(maps.Keys(change.Set)) {
		edits = append(edits, Edit{Property: property, Value: change.Set[property], For: change.For})
	}
	for _, property := range change.Unset {
		edits = append(edits, Edit{Property: property, Unset: true})
	}
	for i := range edits {
		edits[i].Replaces, edits[i].strict = seen.changes[edits[i].Property], change.Revision != ""
	}
	_, err := w.service.Apply(r.Context(), w.author(r), edits...)
	if _, conflict := errors.AsType[*ConflictError](err); err == nil || conflict {
		_ = w.refreshSettings(r.Context()) // so that the page shows it at once, or else with the next refresh
	}
	return err
}
