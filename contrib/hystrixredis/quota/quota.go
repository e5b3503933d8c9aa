package quota

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// A Quota is one process's hold on a rate limit that its fleet shares. It is safe for concurrent use.
type Quota struct {
	share   *share
	maxWait time.Duration
	line    chan struct{} // holds the call that is next, while others wait to send
	refusal error
	close   func() error
}

// Open joins the processes that share a quota, until [Quota.Close]. Only a bad argument is an error.
//
// It waits until this process has a turn, Redis has failed, or ctx ends, and for six seconds at
// most. That is usually under one, but takes over four if Redis knows nothing of the quota,
// since it may have forgotten processes that still use their shares.
//
// A share starts with no burst saved up. While Redis is away a process keeps to its last
// share, and one that has none gets [Config.Unshared].
//
// A process that alone loses Redis can't tell that from an outage, and after 4 s the others
// can't tell it from a dead one. They take the share that it still uses, so the fleet can be over
// the quota by that share until it is back. [Config.Strict] rules that out. A full pool of
// connections cuts it off too, so a busy service should give the quota a client of its own.
func Open(ctx context.Context, client redis.UniversalClient, config Config) (*Quota, error) {
	if client == nil {
		return nil, errors.New("quota: Open needs a client, got nil")
	}
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	return open(ctx, redisStore{client, config.key()}, config, rand.Text()), nil
}

func open(ctx context.Context, store store, c Config, id string) *Quota {
	m := newMember(c, store, id)
	ctx, ready := context.WithTimeout(ctx, lease+2*time.Second)
	defer ready()
	life, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { m.run(life, ready) })
	<-ctx.Done()
	return newQuota(m, func() error {
		stop()
		running.Wait()
		return m.leave()
	})
}

func newQuota(m *member, leave func() error) *Quota {
	refusal := fmt.Errorf("%w: this process has used its share of the quota %q, of %v a second", command.ErrRateLimited, m.Name, m.PerSecond)
	return &Quota{m.share, m.MaxWait, make(chan struct{}, 1), command.Reject(refusal), sync.OnceValue(leave)}
}

// Close gives this process's share back to the others, and refuses all later calls. It takes two
// seconds at most. After an error they get the share a few seconds later, as if the process had died.
func (q *Quota) Close() error { return q.close() }

// Take uses one call of the quota. If there is none, its error is marked by command.Reject
// and matches command.ErrRateLimited. If ctx has ended, it is the context's.
//
// Call it within a command's function, or beneath an adapter, to count each retry and hedge.
func (q *Quota) Take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	q.share.calls.Add(1)
	if q.maxWait > 0 {
		return q.await(ctx)
	}
	if q.share.take() > 0 {
		return q.refusal
	}
	return nil
}

// await lets calls wait in line. None is promised a turn, since its slot may change hands.
func (q *Quota) await(ctx context.Context) error {
	allowed := q.maxWait
	if deadline, ok := ctx.Deadline(); ok {
		allowed = min(allowed, time.Until(deadline)/2)
	}
	giveUp := time.Now().Add(allowed)
	select {
	case q.line <- struct{}{}:
		defer func() { <-q.line }()
	case <-time.After(allowed):
		return q.refusal
	case <-ctx.Done():
		return ctx.Err()
	}
	for wait := q.share.take(); wait > 0; wait = q.share.take() {
		if wait > time.Until(giveUp) {
			return q.refusal
		}
		select {
		case <-time.After(min(wait, interval)): // by when the share may have grown
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Operator returns an operator for a command's WithOperator, which takes one call of q for
// each of the command's. Retries and hedges are within that call; see [Quota.Take].
func Operator[In, Out any](q *Quota) func(In, observable.Observable[Out]) observable.Observable[Out] {
	if q == nil {
		panic("quota: Operator needs a quota, got nil")
	}
	stream := observable.Relay[Out]
	if q.maxWait > 0 {
		stream = observable.Create[Out] // so that Subscribe doesn't wait in line
	}
	return func(_ In, rest observable.Observable[Out]) observable.Observable[Out] {
		return stream(func(ctx context.Context, next func(Out) bool) error {
			if err := q.Take(ctx); err != nil {
				return err
			}
			return rest.Run(ctx, next)
		})
	}
}
