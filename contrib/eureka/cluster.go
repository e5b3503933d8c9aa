package eureka

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

const (
	serverTimeout = 10 * time.Second
	firstBackOff  = time.Second
)

// A cluster is the servers, and which of them to ask first. It belongs to one goroutine.
type cluster struct {
	servers []*server
	current int // the one that last answered
}

// An attempt is how asking one server ended.
type attempt[T any] struct {
	server int
	value  T
	err    error
}

// ask tries the servers in turn until one succeeds, or returns all their errors.
// Each starts when the one before has failed, or has had headStart to itself.
func ask[T any](ctx context.Context, c *cluster, headStart time.Duration, try func(context.Context, *server) (T, error)) (value T, err error) {
	var attempts []observable.Observable[attempt[T]]
	turn := make(chan struct{})
	close(turn)
	for step := range c.servers {
		n, mine, next := (c.current+step)%len(c.servers), turn, make(chan struct{})
		turn = next
		attempts = append(attempts, observable.FromFunc(func(ctx context.Context) (attempt[T], error) {
			select {
			case <-mine:
			case <-ctx.Done():
				return attempt[T]{}, ctx.Err()
			}
			handOver := time.AfterFunc(headStart, func() { close(next) })
			ctx, cancel := context.WithTimeout(ctx, serverTimeout)
			defer cancel()
			value, err := try(ctx, c.servers[n])
			if handOver.Stop() && err != nil {
				close(next)
			}
			return attempt[T]{n, value, err}, nil
		}))
	}
	var failures []error
	for a, err := range observable.Merge(attempts...).Values(ctx) {
		if err != nil {
			return value, err
		}
		if a.err == nil {
			c.current = a.server
			return a.value, nil
		}
		failures = append(failures, c.servers[a.server].blame(a.err))
	}
	return value, errors.Join(failures...)
}

// A pacer spaces out rounds of requests, and logs each run of failures once.
type pacer struct {
	app, trouble string
	refresh      time.Duration
	backOff      time.Duration // zero while rounds succeed
}

// record notes how a round ended.
func (p *pacer) record(ctx context.Context, err error) {
	switch failing := p.backOff > 0; {
	case ctx.Err() != nil:
	case err != nil:
		if !failing {
			slog.WarnContext(ctx, p.trouble, "app", p.app, "error", err)
		}
		p.backOff = min(max(2*p.backOff, firstBackOff), p.refresh)
	case failing:
		slog.InfoContext(ctx, "eureka: a server answers again", "app", p.app)
		p.backOff = 0
	}
}

// wait reports false if ctx ends before the next round is due. The jitter keeps
// a fleet from coming back to a recovering server all at once.
func (p *pacer) wait(ctx context.Context) bool {
	delay := p.refresh - p.refresh/10 + rand.N(p.refresh/5+1)
	if p.backOff > 0 {
		delay = p.backOff - rand.N(p.backOff/2+1)
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
