package breaker

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/feed"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// A Reason says why a circuit changed its state.
type Reason string

// The reasons.
const (
	TooManyErrors    Reason = "too many errors"
	TooManyInARow    Reason = "too many errors in a row"
	TooManySlowCalls Reason = "too many slow calls"
	ProbeDue         Reason = "probe due"
	ProbeSucceeded   Reason = "probe succeeded"
	ProbeFailed      Reason = "probe failed"
	LateAnswer       Reason = "an earlier call was answered" // after the circuit had opened for want of answers
	WasReset         Reason = "reset"
	Forced           Reason = "settings changed" // ForceOpen, ForceClosed or Disabled, on or off
)

// A Change is a move of [Breaker.State].
type Change struct {
	Name     string // the breaker's name on its [Board], if it has one
	From, To State
	At       time.Time
	Reason   Reason
	// Health is what caused the change: the counts of the probes alone if they
	// decided it, and otherwise those of the window just before.
	Health Health
	// FailedProbes is how many probes have failed since the circuit was last closed.
	FailedProbes int
	// Missed is how many changes the subscriber lost just before this one, by
	// falling more than 1,024 behind.
	Missed int
}

// Changes is a hot stream of the changes of state, in order, that never ends. A
// subscriber never holds up a call, and may use the breaker. Each change starts
// where the one before ended, even if some were missed between them.
func (b *Breaker) Changes() observable.Observable[Change] {
	b.mustExist()
	return observable.Observable[Change](stream.Of(func(ctx context.Context, next func(Change) bool) error {
		state := b.State() // as the subscriber knows it
		return b.changes.Stream(func(c *Change, missed int) {
			if c.Missed = missed; missed > 0 {
				c.From = state
			}
			state = c.To
		})(ctx, next)
	}))
}

// A Board gives many breakers one stream of changes. It is safe for concurrent
// use, and the zero Board is ready.
type Board struct{ changes feed.Feed[Change] }

// New is [New] for a breaker whose changes also appear on the board, under name.
// The board doesn't keep the breaker alive.
func (b *Board) New(name string, s Settings) *Breaker {
	made := New(s)
	made.name, made.board = name, b
	return made
}

// Changes is a hot stream of the changes of all the board's breakers, each one's
// in order. It never ends, and a subscriber never holds up a call.
func (b *Board) Changes() observable.Observable[Change] {
	return observable.Observable[Change](stream.Of(b.changes.Stream(func(c *Change, missed int) { c.Missed = missed })))
}

func (b *Breaker) announceLocked(c Change) {
	c.Name = b.name
	b.changes.Publish(c)
	if b.board != nil {
		b.board.changes.Publish(c)
	}
}
