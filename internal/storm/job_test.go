package storm

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

var (
	errDown = errors.New("down")
	errBad  = command.BadRequest(errors.New("bad"))
)

// A deed is what one attempt, or a fallback, does.
type deed struct {
	values int // sent by a stream before its end
	delay  time.Duration
	deaf   bool
	beside bool // it gives a value with its error
	end    func() error
}

func succeed() error { return nil }

func randomDeed(r *rand.Rand, tick time.Duration, sick bool) deed {
	d := deed{values: r.IntN(4), delay: time.Duration(r.IntN(3)) * tick, deaf: r.IntN(4) == 0, beside: r.IntN(3) == 0, end: succeed}
	odds := 100
	if sick {
		odds = 25
	}
	switch n := r.IntN(odds); {
	case n < 10:
		d.end = func() error { return errDown }
	case n < 17:
		d.delay = time.Duration(3+r.IntN(20)) * tick
	case n < 19:
		d.end = func() error { return errBad }
	case n < 20:
		d.end = func() error { panic(errDown) }
	case n < 21:
		d.end = func() error { runtime.Goexit(); return nil }
	case n < 22:
		d.end = func() error { return errRefused }
	}
	return d
}

func (d deed) wait(ctx context.Context) error {
	if d.deaf || d.delay == 0 {
		time.Sleep(d.delay)
		return nil
	}
	select {
	case <-time.After(d.delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d deed) value(ctx context.Context) error {
	if err := d.wait(ctx); err != nil {
		return err
	}
	return d.end()
}

func (d deed) stream(ctx context.Context, next func() bool) error {
	for range d.values {
		if err := d.wait(ctx); err != nil || !next() {
			return err
		}
	}
	return d.value(ctx)
}

// A job is one call: its input, and what the registry's hook learns of it.
type job struct {
	key, tenant int
	attempts    [3]deed
	fallback    deed
	// These count only if the target has operators.
	operator      operator
	operatorPause time.Duration

	tries    atomic.Int32
	bulkhead *gauge // set as the call begins
	begun    atomic.Int32
	report   chan command.Report
}

type jobKey struct{}

func randomJob(r *rand.Rand, tick time.Duration, sick bool) *job {
	j := &job{key: r.IntN(8), fallback: randomDeed(r, tick, false), report: make(chan command.Report, 1)}
	j.tenant, j.operator, j.operatorPause = r.IntN(tenants), pick(r, operators...), time.Duration(1+r.IntN(3))*tick
	for i := range j.attempts {
		j.attempts[i] = randomDeed(r, tick, sick)
	}
	return j
}

// steadyJob always does the same.
func steadyJob(tenant int, attempt, fallback func() error) *job {
	d := deed{end: attempt}
	return &job{
		tenant: tenant, attempts: [...]deed{d, d, d}, fallback: deed{end: fallback},
		operator: operator{apply: unchanged}, report: make(chan command.Report, 1),
	}
}

func (j *job) nextAttempt() deed { return j.attempts[int(j.tries.Add(1)-1)%len(j.attempts)] }

// A result is a value. One from a fallback says why that ran.
type result struct {
	fallbackFor command.Outcome
	besideError bool
	ctx         context.Context // of the function that made it
	fate        *atomic.Int32   // times delivered or discarded
}

// A gauge counts those who are inside, and the times that they were too many.
type gauge struct {
	limit          int32
	inside, excess atomic.Int32
}

func (g *gauge) enter() (exit func()) {
	if g.inside.Add(1) > g.limit {
		g.excess.Add(1)
	}
	return func() { g.inside.Add(-1) }
}
