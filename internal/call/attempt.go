package call

import (
	"context"
	"errors"

	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// The causes with which a hedge cancels its losers.
var (
	ErrOvertaken = errors.New("hystrix: an attempt that started later answered first")
	ErrOutrun    = errors.New("hystrix: an attempt that started earlier answered first")
)

// HedgeAttempt returns the record for one of several attempts that run side by side.
// It is never settled: ctx, derived from [Call.Run], is how it ends.
func (c *Call) HedgeAttempt(ctx context.Context) *Call {
	own := c.relatives()
	return &Call{Context: ctx, Frame: c.Frame, link: c.link, related: true, detail: &detail{
		relations: relations{hedged: c, commandTop: own.commandTop, holder: own.holder},
	}}
}

func (c *Call) isHedgeAttempt() bool { return c.related && c.hedged != nil }

// Root returns the call that c is a hedge attempt of, or else c.
func (c *Call) Root() *Call {
	if c.isHedgeAttempt() {
		return c.hedged
	}
	return c
}

// Retries returns how many retries the call has made, in all its hedge attempts.
func (c *Call) Retries() int {
	c = c.Root()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ownRetries
}

// NoteRetry counts a retry that is about to start, unless the call has made limit of them.
func (c *Call) NoteRetry(limit int) bool {
	root := c.Root()
	root.mu.Lock()
	allowed := root.ownRetries < limit
	if allowed {
		root.detailLocked().ownRetries++
		root.retriedAt = scope.Now()
	}
	root.mu.Unlock()
	if allowed {
		c.NoteAttempt(event.Retried)
	}
	return allowed
}

// RetryBegan returns when the latest retry began that a call under ctx is a part of,
// whether a stream or a command made it. It is zero if there is none.
func RetryBegan(ctx context.Context) scope.Moment {
	latest := scope.RetryBegan(ctx)
	for c := recordIn(ctx); c != nil; c = recordIn(c.Context) {
		c = c.Root()
		c.mu.Lock()
		latest = max(latest, c.retriedAt)
		c.mu.Unlock()
	}
	return latest
}

// NoteAttempt reports a retry, a hedge, one that the budget refused, or an injected fault.
func (c *Call) NoteAttempt(e event.Event) {
	c = c.top()
	c.Note(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e {
	case event.Retried:
		c.detailLocked().retries++
	case event.Hedged:
		c.detailLocked().hedges++
	}
}

// BackOff keeps hedges from starting before t.
func (c *Call) BackOff(t clock.Instant) {
	c = c.Root()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detailLocked().quietUntil = max(c.quietUntil, t)
}

// QuietUntil returns the latest time given to BackOff.
func (c *Call) QuietUntil() clock.Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quietUntil
}
