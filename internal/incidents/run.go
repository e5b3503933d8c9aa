package incidents

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// A Caller makes one call. It must hand its context, or one derived from it, to the Caller that it wraps.
type Caller func(context.Context) error

// A Contender wraps the call to the dependency in a protection. It is called once for each client, in the bubble.
type Contender func(Caller) Caller

// Unprotected is the contender that does nothing.
func Unprotected(next Caller) Caller { return next }

// A gauge counts things in progress, and remembers the most.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

// A trip is one call on its way through a contender, which finds it in the context.
type trip struct {
	*call
	ownCommand bool
	answer     func() // tells the caller of a stream's first value
}

type tripKey struct{}

func tripIn(ctx context.Context) trip { return ctx.Value(tripKey{}).(trip) }

// Run plays the incident against the contender.
func (in Incident) Run(t *testing.T, who Contender, seed uint64) Score {
	calls := in.draw(seed)
	var inFlight, held gauge
	synctest.Test(t, func(*testing.T) {
		// A policy that goes by the wall clock must not find the phases lined up with it.
		time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, 1)).Int64N(int64(time.Minute))))

		dep := &dependency{phase: in.phases[0]}
		var end time.Duration
		for _, p := range in.phases {
			time.AfterFunc(end, func() { dep.enter(p) })
			end += p.length
		}
		clients := make([]Caller, max(in.clients, 1))
		for i := range clients {
			clients[i] = who(func(ctx context.Context) error { return send(ctx, dep, &inFlight) })
		}

		var callers sync.WaitGroup
		start := time.Now()
		for _, c := range calls {
			time.Sleep(c.at - time.Since(start))
			callers.Go(func() {
				held.add(1)
				defer held.add(-1)
				in.play(c, clients[c.client])
			})
		}
		callers.Wait()
	})
	s := in.score(calls)
	s.InFlight, s.Held = inFlight.peak, held.peak
	return s
}

// send is the call to the dependency itself.
func send(ctx context.Context, dep *dependency, inFlight *gauge) error {
	trip := tripIn(ctx)
	trip.sent = true
	inFlight.add(1)
	err := dep.serve(ctx, trip.call)
	inFlight.add(-1)
	if err != nil || !trip.stream {
		return err
	}
	trip.answer()
	select {
	case <-time.After(streamFor):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// play is what one caller does.
func (in Incident) play(c *call, client Caller) {
	// The deadline is not patience itself, since a tie with a timeout as long would be broken at random.
	start, hangUp := time.Now(), in.Patience()+ms
	if c.stream {
		hangUp += streamFor
	}
	ctx, cancel := context.WithTimeout(context.Background(), hangUp)
	defer cancel()
	if c.leaves > 0 {
		defer time.AfterFunc(c.leaves, cancel).Stop()
	}
	if c.high {
		ctx = command.WithPriority(ctx, command.High)
	}
	answer := func() { c.took = cmp.Or(c.took, time.Since(start)) }
	ctx = context.WithValue(ctx, tripKey{}, trip{c, in.twoKinds && c.slow, answer})

	err := client(ctx)
	for try := 0; try < in.retries && err != nil && ctx.Err() == nil; try++ {
		err = client(ctx)
	}
	answer()
	c.answered = err == nil && c.sent && c.took <= in.Patience()
}
