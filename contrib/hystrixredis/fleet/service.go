package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/redis/go-redis/v9"
)

// A Service is an operator's view of a fleet. It is safe for concurrent use, and needs no closing.
// Its methods give up on a Redis that hasn't answered in 5 seconds. A context cuts a read shorter
// only if the client has ContextTimeoutEnabled.
type Service struct {
	store store
	bad   *badData
}

// Open returns the service of that name, without contacting Redis. The name is up to 200
// bytes of text, without braces.
func Open(client redis.UniversalClient, service string) (*Service, error) {
	store, err := newStore(client, service)
	if err != nil {
		return nil, err
	}
	return &Service{store, newBadData(slog.Default().With("service", service))}, nil
}

// Properties returns the change that gave each property in force its value, sorted by property.
func (s *Service) Properties(ctx context.Context) ([]Change, error) {
	stored, err := s.store.settings(ctx, s.bad)
	return stored.inForce(), err
}

func (s *settings) inForce() (changes []Change) {
	for _, r := range s.records {
		if r = r.at(s.now); !r.Unset {
			changes = append(changes, r.Change)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Property, b.Property) })
	return changes
}

// History returns the last 1,000 changes, oldest first. If Redis has lost its data, what
// is left from before is the latest change of each property.
func (s *Service) History(ctx context.Context) ([]Change, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	key := s.store.key("history")
	texts, err := s.store.client.ZRange(ctx, key, -historyLength, -1).Result()
	if err != nil {
		return nil, failed("reading the history", err)
	}
	var changes []Change
	listed := map[string]bool{} // one that was written back may differ in its expiry
	for _, text := range texts {
		if r, err := parseRecord(text); err != nil {
			s.bad.skip(key, text, err)
		} else if !listed[r.ID] {
			changes, listed[r.ID] = append(changes, r.Change), true
		}
	}
	return changes, nil
}
