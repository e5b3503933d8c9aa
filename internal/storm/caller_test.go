package storm

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/observable"
)

// A sighting is what a caller saw of its call.
type sighting struct {
	values []result
	err    error
	whole  bool // the caller stayed for the end
	// leaseOutcome is what the end of its lease stands for, if it had one.
	leaseOutcome command.Outcome
}

// A mode is a way to make a call and wait for it.
type mode func(ctx context.Context, t *target, j *job, pause time.Duration) sighting

func one(t *target, v result, err error) sighting {
	if t.claim(v); v != (result{}) && v.besideError != (err != nil) {
		t.misplaced.Add(1)
	}
	if err != nil {
		return sighting{err: err, whole: true}
	}
	return sighting{values: []result{v}, whole: true}
}

func all(values []result, err error) sighting { return sighting{values: values, err: err, whole: true} }

func claiming(ctx context.Context) context.Context { return context.WithValue(ctx, mustClaim{}, true) }

var singleModes = []mode{
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		v, err := t.single.Execute(claiming(ctx), j)
		return one(t, v, err)
	},
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		v, err := t.single.Queue(claiming(ctx), j).Get(context.Background())
		return one(t, v, err)
	},
	func(ctx context.Context, t *target, j *job, pause time.Duration) sighting {
		future := t.single.Queue(claiming(ctx), j)
		time.Sleep(pause)
		future.Cancel()
		v, err := future.Get(context.Background())
		one(t, v, err)
		return sighting{}
	},
}

var streamModes = []mode{
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		return all(t.cold(j).ToSlice(ctx))
	},
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		return all(t.hot(ctx, j).ToSlice(context.Background()))
	},
	func(ctx context.Context, t *target, j *job, pause time.Duration) sighting { // a subscriber that stalls
		return all(t.cold(j).DoOnNext(func(result) { time.Sleep(4 * pause) }).ToSlice(ctx))
	},
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		_, _ = t.cold(j).Take(1).ToSlice(ctx)
		return sighting{}
	},
	func(ctx context.Context, t *target, j *job, pause time.Duration) sighting {
		_, _ = observable.TakeUntil(t.cold(j), observable.Timer(pause+1)).ToSlice(ctx)
		return sighting{}
	},
	func(ctx context.Context, t *target, j *job, pause time.Duration) sighting {
		sub := t.cold(j).Subscribe(ctx, observable.Observer[result]{OnError: func(error) {}})
		time.Sleep(pause)
		sub.Unsubscribe()
		_ = sub.Wait()
		return sighting{}
	},
	func(ctx context.Context, t *target, j *job, _ time.Duration) sighting {
		_ = t.cold(j).Subscribe(ctx, observable.Observer[result]{OnNext: func(result) { panic("subscriber") }, OnError: func(error) {}}).Wait()
		return sighting{}
	},
}

// request makes a few calls side by side, in one scope or none.
func (s *storm) request(r *rand.Rand) (calls int) {
	ctx := s.Context()
	if r.IntN(2) == 0 {
		ctx = request.NewScope(ctx)
	}
	t, done := pick(r, s.targets...), make(chan struct{})
	calls = 1 + r.IntN(3)
	for range calls {
		j, pause := randomJob(r, s.tick, t.sick.Load()), time.Duration(r.IntN(5))*s.tick
		how, patience, collapsed := pick(r, streamModes...), r.IntN(6), r.IntN(12) == 0
		priority := pick(r, command.Low, command.Normal, command.High)
		switch n := r.IntN(300); {
		case t.single == nil:
		case n == 0: // seldom, since it takes a garbage collection
			how = s.holding(dropping)
		case n < 80:
			how = pick(r, s.holdModes...)
		case n < 190:
			how = pick(r, singleModes...)
		}
		go func() {
			defer func() { done <- struct{}{} }()
			ctx, release := withPatience(command.WithPriority(ctx, priority), patience, pause)
			defer release()
			if collapsed {
				s.collapse(ctx, j.key)
			} else {
				s.call(ctx, t, j, how, pause)
			}
		}()
	}
	for range calls {
		<-done
	}
	time.Sleep(time.Duration(r.IntN(2)) * s.tick)
	return calls
}

func withPatience(ctx context.Context, kind int, pause time.Duration) (context.Context, func()) {
	switch kind {
	case 0:
		return context.WithTimeout(ctx, 2*pause)
	case 1:
		ctx, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(max(pause, 1), cancel)
		return ctx, func() { timer.Stop(); cancel() }
	}
	return ctx, func() {}
}

const outcomeEvents = 1<<command.EventSuccess | 1<<command.EventFailure | 1<<command.EventTimeout | 1<<command.EventBadRequest |
	1<<command.EventShortCircuited | 1<<command.EventPoolRejected | 1<<command.EventSemaphoreRejected | 1<<command.EventRateLimited |
	1<<command.EventRejected

// longestCall is far more than any call takes.
const longestCall = 20 * time.Second

// call makes one call and tallies it, even if that ends this goroutine. A caller
// that stayed knows the outcome from what it got; one that left takes the hook's word.
func (s *storm) call(ctx context.Context, t *target, j *job, how mode, pause time.Duration) {
	var seen sighting
	defer func() {
		if j.begun.Load() == 0 {
			assert.Error(s, ctx.Err(), "a call never began")
			return
		}
		var report command.Report
		overdue := time.NewTimer(longestCall)
		defer overdue.Stop()
		select {
		case report = <-j.report:
		case <-overdue.C:
		}
		outcome := report.Outcome()
		if outcome == command.OutcomePending || bits.OnesCount32(uint32(report.Events&outcomeEvents)) > 1 {
			s.Errorf("not one outcome: %+v", report)
		}
		if own := seen.outcome(); seen.whole && own != command.OutcomePending && own != outcome {
			s.Errorf("the caller saw %v (%+v), and the hook %+v", own, seen, report)
		}
		s.tallyRefusal(report)
		if report.Events.Has(command.EventFromCache) {
			t.hits.Add(1)
		} else {
			t.tally[outcome].Add(1)
		}
	}()
	seen = how(context.WithValue(ctx, jobKey{}, j), t, j, pause)
}

func (s sighting) outcome() command.Outcome {
	switch n := len(s.values); {
	case s.leaseOutcome != command.OutcomePending:
		return s.leaseOutcome
	case s.err != nil:
		return outcomeOf(s.err)
	case n > 0 && s.values[n-1].fallbackFor != command.OutcomePending:
		return s.values[n-1].fallbackFor
	}
	return command.OutcomeSuccess
}

func (s *storm) collapse(ctx context.Context, key int) {
	s.collapsed.Add(1)
	if v, err := s.collapser.Execute(ctx, key); err == nil && v != -key {
		s.Errorf("key %d got the answer for %d", key, -v)
	}
}
