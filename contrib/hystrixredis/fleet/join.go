package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
)

const (
	pollInterval    = 500 * time.Millisecond
	publishInterval = time.Second
	// longestWait is how long Join and Leave hold up their caller.
	longestWait = time.Second
)

// An Option configures [Join].
type Option func(*Member)

// Name is what operators see the instance as. The default is its host and process ID, as in "web-7:4242".
func Name(name string) Option { return func(m *Member) { m.name = name } }

// PublishErrors adds the text of each command's latest error to what is published, and so to
// Redis and the fleet's page. It is off by default, since errors may hold personal data.
func PublishErrors() Option { return func(m *Member) { m.publishErrors = true } }

// A Member is a process's place in its service's fleet.
type Member struct {
	store         store
	reg           *command.Registry
	replica       *replica
	log           *slog.Logger
	bad           *badData
	id, name      string
	started       time.Time
	publishErrors bool

	stop context.CancelFunc
	done chan struct{}
}

// Join keeps reg in step with the service's properties, and publishes its snapshot each
// second, until ctx ends or the member leaves.
//
// It waits up to a second for the properties, so that they hold from the first call. If
// Redis is away it returns all the same, and catches up later: only a bad argument is an error.
//
// The properties are loaded under the source "fleet SERVICE". They beat the sources that were
// loaded before Join, so load files and the environment first. [command.Registry.Set] beats them.
// Leave before joining the same service again. The properties then stay until the next member
// finds some in Redis.
//
// No circuit may stand between the client and Redis: forcing it open would block its own release.
// A client that reads from replicas learns of a change when they do, or after 30 seconds.
func Join(ctx context.Context, reg *command.Registry, client redis.UniversalClient, service string, options ...Option) (*Member, error) {
	host, _ := os.Hostname() // without it, the ID must do
	m := &Member{reg: reg, log: slog.Default(), id: rand.Text(), name: fmt.Sprintf("%.180s:%d", host, os.Getpid()), started: time.Now()}
	for _, option := range options {
		option(m)
	}
	if reg == nil {
		return nil, errors.New("fleet: the registry is nil")
	}
	var err error
	m.store, err = newStore(client, service)
	if err = errors.Join(err, checkName("the instance's name", m.name)); err != nil {
		return nil, err
	}
	m.log = m.log.With("service", service)
	m.replica, m.bad = newReplica(reg, "fleet "+service, m.log), newBadData(m.log)

	ctx, m.stop = context.WithCancel(ctx)
	m.done = make(chan struct{})
	tried := make(chan struct{})
	go func() {
		defer close(m.done)
		var loops sync.WaitGroup
		loops.Go(func() { m.follow(ctx, sync.OnceFunc(func() { close(tried) })) })
		loops.Go(func() { m.publish(ctx) })
		loops.Wait()
	}()
	waitBriefly(tried)
	return m, nil
}

// Leave takes the instance off the service's list at once, where one that just ends would
// show as silent. Call it before the client is closed. It waits for Redis up to a second.
// The properties stay in force, each until its expiry.
func (m *Member) Leave() {
	m.stop()
	waitBriefly(m.done)
}

// waitBriefly exists because go-redis, by default, lets no context cut a read short.
func waitBriefly(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(longestWait):
	}
}

// follow polls, where a subscription would need polling too: to notice a flush, a
// message that was missed, and a connection that has died without a word.
func (m *Member) follow(ctx context.Context, tried func()) {
	defer tried()
	var last settings
	trouble := outage{log: m.log,
		began: "hystrix: the fleet's properties are out of reach, and those in force stay",
		ended: "hystrix: the fleet's properties are in reach again"}
	repeat(ctx, pollInterval, func() {
		defer tried()
		stale, err := m.store.isStale(ctx, last)
		if err == nil && (stale || m.replica.ahead(last)) {
			last, err = m.exchange(ctx)
		}
		if ctx.Err() == nil && !errors.Is(err, redis.ErrClosed) { // one that is done mustn't undo what its successor loads
			m.replica.reload()
		}
		if err != nil {
			last = settings{} // the next Redis to answer may have the same revision, and another clock
		}
		m.note(ctx, &trouble, err)
	})
}

// note logs how an exchange with Redis went, and clears the way for the next if it can.
func (m *Member) note(ctx context.Context, trouble *outage, err error) {
	trouble.note(ctx, err)
	if err != nil && strings.Contains(err.Error(), "WRONGTYPE") { // before Redis 7, a script's error has it in the middle
		_ = m.store.repair(ctx, m.bad) // the same error will come again
	}
}

// exchange merges both ways. It returns what Redis holds, or nothing if that must be read again.
func (m *Member) exchange(ctx context.Context) (settings, error) {
	stored, err := m.store.settings(ctx, m.bad)
	if err != nil {
		return settings{}, err
	}
	lacking := m.replica.merge(stored)
	if len(lacking) == 0 {
		return stored, nil
	}
	_, err = m.store.write(ctx, stored, lacking) // if another instance came first, the next read shows it
	return settings{}, err
}
