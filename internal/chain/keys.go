package chain

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/stream"
)

// maxKey keeps the names of listed commands short enough for a property to address.
const maxKey = 512

// keys defines a command for each key, on demand. Their number is capped, and idle
// ones are evicted. It has no goroutine, and needs no closing.
type keys struct {
	*definition
	registry.KeyOptions
	keyOf   func(frame any) string
	entries sync.Map // of *keyEntry by key; changed only under mu

	mu       sync.Mutex
	listed   []*keyEntry // those that count toward the cap
	hand     int         // where in listed the search for room goes on
	host     *keyEntry   // a template's command for its guests' metrics, while it has had any lately
	sweeping bool        // a sweep is scheduled
}

// A keyEntry is one key's command. It is not evicted while it has calls.
type keyEntry struct {
	keys       *keys
	key        string
	state      *registry.Command
	predicates registry.Predicates
	guest      bool // it found no room, and goes with its last call
	released   bool // the registry no longer has its definition; the keys' mutex guards it

	calls    atomic.Int64             // negative once evicted
	lastCall atomic.Int64             // a clock.Instant
	plans    atomic.Pointer[[4]*plan] // the latest, since copies of a command share their keys
}

// WithKey returns a copy of the chain in which each key has a command of its own.
func (ch *Chain) WithKey(keyOf func(frame any) string, options []command.KeyOption) *Chain {
	ch.need(keyOf != nil, "WithKey")
	k := &keys{definition: ch.definition, keyOf: keyOf, KeyOptions: registry.CollectKeyOptions(options)}
	ch.keysMu.Lock()
	defer ch.keysMu.Unlock()
	ch.allKeys = append(ch.allKeys, k)
	return &Chain{definition: ch.definition, functions: ch.functions, keys: k}
}

// plan returns how ch runs a call. Unless the entry is nil, the call must tell it when it is done.
func (k *keys) plan(ch *Chain, frame any) (p *plan, e *keyEntry, err error) {
	panicked := stream.Try(func() {
		if key := k.keyOf(frame); key != "" || k.options.Template {
			e, err = k.enter(key)
		}
	})
	switch {
	case panicked != nil:
		stream.LogLost(context.Background(), panicked, slog.String("command", k.state.Name()))
		return nil, nil, fmt.Errorf("hystrix: command %q: finding the call's key: %w", k.state.Name(), panicked)
	case err != nil:
		return nil, nil, err
	case e == nil:
		return ch.current(), nil, nil
	}
	return e.plan(ch), e, nil
}

func (e *keyEntry) plan(ch *Chain) *plan {
	var latest [4]*plan
	if known := e.plans.Load(); known != nil {
		for _, p := range known {
			if p != nil && p.chain == ch && p.Version == e.state.Current() {
				return p
			}
		}
		copy(latest[1:], known[:])
	}
	latest[0] = ch.newPlan(e.state, e.predicates)
	e.plans.Store(new(latest))
	return latest[0]
}

// enter fails if the key's options are invalid, or disagree with another definition.
func (k *keys) enter(key string) (*keyEntry, error) {
	if e := k.join(key); e != nil {
		return e, nil
	}
	key = strings.Clone(key) // it may be a slice of something large
	o := k.optionsOf(key)
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.join(key); e != nil {
		return e, nil
	}
	e := &keyEntry{keys: k, key: key, predicates: o.Predicates}
	e.guest = key == "" || len(key) > maxKey || len(k.listed) >= k.Max && !k.makeRoomLocked()
	if err := k.defineLocked(e, o); err != nil {
		return nil, fmt.Errorf("hystrix: command %.100q: %w", k.nameOf(key), err)
	}
	if k.retired.Load() {
		k.releaseLocked(e)
		k.releaseLocked(k.host)
	}
	e.calls.Store(1)
	k.entries.Store(key, e)
	if !e.guest {
		k.listed = append(k.listed, e)
	}
	k.scheduleLocked()
	return e, nil
}

func (k *keys) join(key string) *keyEntry {
	if v, ok := k.entries.Load(key); ok {
		if e := v.(*keyEntry); e.calls.Add(1) > 0 {
			return e
		}
	}
	return nil
}

func (k *keys) nameOf(key string) string {
	if k.options.Template && key != "" {
		return key
	}
	return k.state.Name() + "/" + key
}

func (k *keys) optionsOf(key string) *registry.Options {
	o := registry.Collect[registry.Option](nil)
	if k.options.Template {
		o = k.options.Clone()
	}
	if k.For != nil {
		k.For(key, o)
	}
	return o
}

func (k *keys) defineLocked(e *keyEntry, o *registry.Options) (err error) {
	var family, host *registry.Command
	if !k.options.Template {
		family = k.state
	}
	if e.guest {
		if host, err = k.hostLocked(); err != nil {
			return err
		}
	}
	e.state, err = k.registry.DefineKey(k.nameOf(e.key), o, family, host)
	if err != nil && e.guest {
		k.host.done()
		k.scheduleLocked()
	}
	return err
}

// hostLocked returns the command that counts a new guest's calls. A template has to define one.
func (k *keys) hostLocked() (*registry.Command, error) {
	if !k.options.Template {
		return k.state, nil
	}
	if k.host == nil {
		state, err := k.registry.Define(k.state.Name(), registry.Collect([]command.Option{command.Defaults(command.BreakerEnabled(false))}))
		if err != nil {
			return nil, err
		}
		k.host = &keyEntry{state: state}
	}
	k.host.calls.Add(1)
	return k.host.state, nil
}

// done ends a call that enter began. It does nothing on a nil entry.
func (e *keyEntry) done() {
	if e == nil {
		return
	}
	e.lastCall.Store(int64(clock.Now()))
	if e.calls.Add(-1) > 0 || !e.guest {
		return
	}
	k := e.keys
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.evictLocked(e) {
		k.host.done()
	}
}
