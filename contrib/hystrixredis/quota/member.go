package quota

import (
	"context"
	"errors"
	"time"
)

const (
	interval = 250 * time.Millisecond // between rounds
	patience = time.Second            // for one exchange with Redis
	// lease is how long a process may be silent before others take its slots. It is also how
	// long processes have to claim theirs again after Redis has lost them.
	lease = 4 * time.Second
	// maxSilence is how long a process may be silent, and be sure that its slots are its own.
	maxSilence = 3 * time.Second
)

// A member keeps a quota's share in step with the fleet. It belongs to one goroutine.
type member struct {
	Config
	share *share
	store store
	id    string

	own       record // its claim is what the share holds, except during an exchange
	confirmed uint64
	peers     peers
	read      time.Time     // when the peers were
	since     time.Duration // as in the latest view
	settled   bool          // every process has had time to put its claim in the store
	failing   bool
	recovered time.Time // from the last failure
	demand    demand
}

func newMember(c Config, store store, id string) *member {
	return &member{Config: c, share: newShare(c), store: store, id: id, demand: demand{measured: time.Now()}}
}

// run makes rounds until ctx ends. It calls ready once there is nothing more to wait for.
func (m *member) run(ctx context.Context, ready func()) {
	for ctx.Err() == nil {
		if m.round(ctx); m.failing || m.share.hasTurn() {
			ready()
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}

// round says that we are alive, and moves our claim toward our due. A move is told at once,
// so that few slots lie idle and two processes seldom go for the same.
func (m *member) round(ctx context.Context) {
	m.demand.measure(m.share.calls.Swap(0), m.PerSecond)
	m.own.demand = m.demand.told()
	if !m.claim(ctx, m.own.claim) || !m.settled {
		return
	}
	if plan := m.peers.plan(m.id, m.own); plan != m.own.claim {
		m.claim(ctx, plan)
	}
}

// claim asks for slots, and reports whether Redis answered. It takes back at once its claim to
// any that another process has, or that one would yield them too.
func (m *member) claim(ctx context.Context, slots slotSet) bool {
	return m.tell(ctx, slots) && (m.own.claim == slots || m.tell(ctx, m.own.claim))
}

// tell says to the fleet that we want these slots and no others, and reports whether Redis answered.
// We let go before we say so, and take hold only after reading that nobody else claims a slot.
func (m *member) tell(ctx context.Context, slots slotSet) bool {
	if m.noticeLapse() {
		slots = slotSet{}
	}
	held := m.own.claim.without(m.own.claim.without(slots))
	m.share.hold(held, 0)
	m.own.serial++
	m.own.claim = slots
	u, sent := update{m.id, m.own, m.confirmed, m.peers.silent(m.read)}, time.Now()
	v, err := m.exchange(ctx, u)
	if m.own.claim = held; m.noticeLapse() || ctx.Err() != nil {
		return false
	}
	if err == nil && v.records[m.id] != u.record.String() {
		err = errors.New("this process's record has been changed")
		m.id, m.confirmed = m.id+"+", 0 // Redis may take it for a later write, and ignore ours for good
	}
	if err != nil {
		m.fail(err)
		return false
	}
	m.learn(v, sent)
	if m.settled {
		held = slots
	}
	m.own.claim = held.without(m.peers.claimed())
	m.share.hold(m.own.claim, v.now)
	return true
}

// exchange gives up at patience, though go-redis by default waits for longer. It outlasts ctx,
// or its write could arrive after we have left, and hold our slots for a lease.
func (m *member) exchange(ctx context.Context, u update) (view, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return within(ctx, func() (view, error) { return m.store.exchange(ctx, u) })
}

func (m *member) learn(v view, sent time.Time) {
	now := time.Now()
	m.share.renew(sent, now, v.now)
	if m.failing {
		m.Logger.Info("hystrix: a quota has reached Redis again")
		m.recovered = now
	}
	if m.failing || now.Sub(m.read) > 2*patience {
		m.peers.excuse(now)
	}
	if m.settled && v.since != m.since {
		m.Logger.Warn("hystrix: a quota's data in Redis was lost or damaged, so shares stay as they are for a moment")
		m.settled = false
	}
	// Time for which Redis was away has given nobody the chance.
	m.settled = m.settled || v.now-v.since >= lease && now.Sub(m.recovered) >= lease
	delete(v.records, m.id)
	m.peers, m.read = m.peers.updated(v.records, now, m.Logger), now
	if m.confirmed == 0 { // a first guess, so that a newcomer isn't left with the share of an idle process
		m.demand.guess(m.peers.meanDemand())
	}
	m.confirmed, m.since, m.failing = m.own.serial, v.since, false
}

func (m *member) fail(err error) {
	if !m.failing {
		m.Logger.Warn("hystrix: a quota can't use Redis, and keeps to its last share", "share", float64(m.own.claim.count())/slotCount, "error", err)
	}
	m.failing = true
	m.share.cutOff()
}

// noticeLapse reports whether the process has been silent for too long, as when frozen, and so has lost its share.
func (m *member) noticeLapse() bool {
	lapsed := m.share.beat()
	if lapsed {
		m.Logger.Warn("hystrix: the process stood still or was out of touch, so it gives up its share of a quota and asks anew")
		m.own.claim, m.confirmed = slotSet{}, 0
	}
	return lapsed
}

// leave gives the share back. The rounds must be over.
func (m *member) leave() error {
	m.share.close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := within(ctx, func() (struct{}, error) { return struct{}{}, m.store.remove(ctx, m.id) })
	return err
}
