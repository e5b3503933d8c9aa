package limit

import (
	"context"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// longestStall is how long a call waits in a line that doesn't move, while nothing is known
// of the dependency, or it has been slower than ever before.
const longestStall = 10 * time.Second

func (g *Gate) lineLocked(p Priority) *line { return &g.lines[High-p] }

func (g *Gate) joinLocked(now clock.Instant, caller Caller) *Waiter {
	w := &Waiter{caller: caller, since: now, until: clock.Never, decided: make(chan struct{})}
	if t := g.tuner; t == nil {
		w.caller.Priority = Normal // a fixed queue is first in, first out
	} else if caller.Deadline != clock.Never {
		allowance := caller.Deadline.Sub(now)
		needed := allowance / 2
		if t.normal > 0 {
			needed = duration(1.5 * min(t.quick, t.last.latency))
		}
		w.until = caller.Deadline.Add(-min(max(needed, allowance/5), allowance/5*3))
	}
	if g.lines == nil {
		g.lines = new([3]line)
	}
	w.place = g.lineLocked(w.caller.Priority).waiters.PushBack(w)
	g.waiting.Add(1)
	return w
}

func (g *Gate) leaveLocked(w *Waiter) {
	g.lineLocked(w.caller.Priority).waiters.Remove(w.place)
	g.waiting.Add(-1)
	w.place = nil
	close(w.decided)
}

// dispatchLocked gives the free slots to those who wait, and refuses those who have waited too long.
func (g *Gate) dispatchLocked(now clock.Instant) {
	t := g.tuner
	for i := range g.lines {
		l := &g.lines[i]
		if t != nil {
			l.look(now, g.inFlight(), t.congested())
			for l.waiters.Len() > 0 && now >= l.due(l.oldest(), t.stall()) {
				g.refuseLocked(now, l.oldest())
			}
		}
		for l.waiters.Len() > 0 && g.take(g.limit.Load()) {
			w := l.oldest()
			if t != nil {
				w = l.next(now)
			}
			w.ticket = g.ticketLocked(now, w.since, w.caller)
			g.leaveLocked(w)
		}
	}
	if t != nil && g.waiting.Load() > 0 {
		t.round.pressed, t.pressedAt = true, now
	}
}

func (g *Gate) refuseLocked(now clock.Instant, w *Waiter) {
	g.lineLocked(w.caller.Priority).lose(now)
	w.refusal = g.refusalLocked()
	g.leaveLocked(w)
}

func (g *Gate) refusingLocked(now clock.Instant) bool {
	return g.lines != nil && now.Sub(max(g.lines[0].lostAt, g.lines[1].lostAt, g.lines[2].lostAt)) < 2*time.Second
}

// trimLocked refuses the calls that a fixed queue has no room for, the least deserving first.
func (g *Gate) trimLocked() {
	for p := Low; p <= High && g.lines != nil; p++ {
		for l := g.lineLocked(p); l.waiters.Len() > 0 && g.waiting.Load() > g.maxQueue; {
			w := l.newest()
			w.refusal = g.refusalLocked()
			g.leaveLocked(w)
		}
	}
}

func (g *Gate) retryLocked() {
	if g.lines != nil {
		for i := range g.lines {
			g.lines[i].retry()
		}
	}
}

// stall is how long a call waits in a line that doesn't move.
func (t *tuner) stall() time.Duration {
	if t.normal == 0 {
		return longestStall
	}
	return min(max(time.Second, duration(4*t.last.latency)), max(longestStall, duration(4*t.normal)))
}

// Await waits until w has a slot, or is refused, or ctx ends.
func (g *Gate) Await(ctx context.Context, w *Waiter) (Ticket, error) {
	for due, waiting := g.review(w); waiting && ctx.Err() == nil; due, waiting = g.review(w) {
		select {
		case <-w.decided:
		case <-due:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		g.giveUp(w)
		return Ticket{}, err
	}
	return w.ticket, w.refusal
}

// review refuses w if it is due, and otherwise returns when to look again. With no goroutine
// of the gate's own, this is also what ends a round in which no call ends.
func (g *Gate) review(w *Waiter) (again <-chan time.Time, waiting bool) {
	select {
	case <-w.decided:
		return nil, false
	default:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now := clock.Now()
	g.settleLocked(now)
	if w.place == nil || g.tuner == nil {
		return nil, w.place != nil
	}
	due := g.lineLocked(w.caller.Priority).due(w, g.tuner.stall())
	if now >= due {
		g.refuseLocked(now, w)
		return nil, false
	}
	return time.After(min(due.Sub(now), time.Second/2)), true
}

// giveUp takes w out of its line, or returns the slot that it got just now.
func (g *Gate) giveUp(w *Waiter) {
	g.mu.Lock()
	admitted := w.place == nil && w.refusal == nil
	if w.place != nil {
		if g.tuner != nil { // a server sees no deadlines, only clients who leave
			g.lineLocked(w.caller.Priority).lose(clock.Now())
		}
		g.leaveLocked(w)
	}
	g.mu.Unlock()
	if admitted {
		g.Return(w.ticket)
	}
}

// Return gives back a slot whose call never began.
func (g *Gate) Return(ticket Ticket) {
	g.Release()
	g.End(ticket, 0, Failed)
}
