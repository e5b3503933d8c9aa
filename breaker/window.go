package breaker

import (
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/internal/clock"
)

// Health is what a breaker knows of recent calls. Those that showed nothing of the
// dependency, such as refusals and bad requests, are left out.
type Health struct {
	Calls        int // answers and errors in the window
	Errors       int // failures and timeouts, with the unanswered
	Unanswered   int // calls that were left, hung or crowded out while nobody got an answer
	Slow         int // calls that were slow, with the abandoned ones
	Abandoned    int // calls that were cancelled after they had become slow
	ErrorsInARow int // errors since the last answer, however long ago
}

// String gives the counts that aren't zero, as in "12 errors in 20 calls, 5 in a row".
func (h Health) String() string {
	text := fmt.Sprintf("%d errors in %d calls", h.Errors, h.Calls)
	for _, part := range []struct {
		n    int
		what string
	}{{h.ErrorsInARow, "in a row"}, {h.Unanswered, "unanswered"}, {h.Slow, "slow"}} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.what)
		}
	}
	return text
}

// ErrorPercent returns the share of errors, rounded down.
func (h Health) ErrorPercent() int {
	if h.Calls == 0 {
		return 0
	}
	return h.Errors * 100 / h.Calls
}

// A tally counts one call, or a bucket of them.
type tally struct {
	calls                               int
	errors, unanswered, slow, abandoned int32
}

func (t *tally) add(u tally, sign int) {
	t.calls += sign * u.calls
	t.errors += int32(sign) * u.errors
	t.unanswered += int32(sign) * u.unanswered
	t.slow += int32(sign) * u.slow
	t.abandoned += int32(sign) * u.abandoned
}

// A window is a ring of buckets, each a span of time or, if width is zero, one call.
type window struct {
	total   tally
	closes  clock.Instant // when the newest bucket's span ends
	newest  int
	width   time.Duration
	buckets []tally
}

// reshape fits the window to s. What it has counted is kept, as if it were new.
func (w *window) reshape(s *Settings, now clock.Instant) {
	width, size := s.Window/time.Duration(s.Buckets), s.Buckets
	if s.LastCalls > 0 {
		width, size = 0, s.LastCalls
	}
	if width == w.width && size == len(w.buckets) {
		return
	}
	w.roll(now)
	old := *w
	*w = window{width: width, buckets: make([]tally, size), closes: now.Add(width)}
	for i := range old.buckets {
		if t := old.buckets[(old.newest+1+i)%len(old.buckets)]; t != (tally{}) {
			w.add(now, t)
		}
	}
}

func (w *window) add(now clock.Instant, t tally) {
	if w.width == 0 {
		w.step()
	} else {
		w.roll(now)
	}
	w.buckets[w.newest].add(t, 1)
	w.total.add(t, 1)
}

// addEach adds n calls that are alike.
func (w *window) addEach(now clock.Instant, n int, t tally) {
	if w.width == 0 {
		n = min(n, len(w.buckets))
	}
	for range n {
		w.add(now, t)
	}
}

// roll drops the buckets that time has left behind.
func (w *window) roll(now clock.Instant) {
	if w.width == 0 || now < w.closes {
		return
	}
	steps := now.Sub(w.closes)/w.width + 1
	w.closes = w.closes.Add(steps * w.width)
	for range min(steps, time.Duration(len(w.buckets))) {
		w.step()
	}
}

func (w *window) step() {
	w.newest = (w.newest + 1) % len(w.buckets)
	w.total.add(w.buckets[w.newest], -1)
	w.buckets[w.newest] = tally{}
}

func (w *window) clear() {
	clear(w.buckets)
	w.total = tally{}
}
