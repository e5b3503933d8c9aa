package call

import (
	"container/heap"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// An Alarm keeps the timeouts of one command's calls on one timer. Setting a timer
// would be the slowest step of a call, so this one is rarely touched: it is left
// running when a call ends, and finds out what is due when it fires.
// The zero Alarm is ready.
type Alarm struct {
	mu      sync.Mutex
	queue   queue
	timer   *time.Timer
	firesAt clock.Instant // zero while the timer is idle
	single  bool          // it serves one call, and must not outlive it
}

// An appointment is its owner's place in an alarm's queue. The alarm's mutex guards
// place, and the owner's guards armed. To change due takes both.
type appointment struct {
	owner interface{ ring() } // must not block, and clears armed
	due   clock.Instant
	place int32 // from 1
	armed bool
}

// ringBy makes sure that w's owner is rung no later than at. An appointment that is
// earlier is left alone, so that most values of a stream don't touch the alarm.
func (a *Alarm) ringBy(w *appointment, at clock.Instant) {
	if at == clock.Never || w.armed && w.due <= at {
		return
	}
	w.armed = true
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.due = at; w.place == 0 {
		heap.Push(&a.queue, w)
	} else {
		heap.Fix(&a.queue, int(w.place-1))
	}
	a.windLocked()
}

func (a *Alarm) cancel(w *appointment) {
	if w.due == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.place != 0 {
		heap.Remove(&a.queue, int(w.place-1))
	}
	if a.single {
		a.timer.Stop()
	}
}

func (a *Alarm) windLocked() {
	if len(a.queue) == 0 || a.firesAt != 0 && a.firesAt <= a.queue[0].due {
		return
	}
	a.firesAt = a.queue[0].due
	if wait := max(1, a.firesAt.Sub(clock.Now())); a.timer == nil {
		a.timer = time.AfterFunc(wait, a.ring)
	} else {
		a.timer.Reset(wait)
	}
}

func (a *Alarm) ring() {
	now := clock.Now()
	var due []*appointment
	a.mu.Lock()
	for len(a.queue) > 0 && a.queue[0].due <= now {
		due = append(due, heap.Pop(&a.queue).(*appointment))
	}
	if len(a.queue) == 0 {
		a.queue = nil // an idle command doesn't keep the room that a burst needed
	}
	a.firesAt = 0
	a.windLocked()
	a.mu.Unlock()
	for _, w := range due {
		w.owner.ring()
	}
}

// A queue is a heap of appointments, the first due on top.
type queue []*appointment

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due < q[j].due }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = int32(i+1), int32(j+1)
}

func (q *queue) Push(v any) {
	w := v.(*appointment)
	*q = append(*q, w)
	w.place = int32(len(*q))
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	w := (*q)[last]
	(*q)[last], *q, w.place = nil, (*q)[:last], 0
	return w
}
