package behavior

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// A part is a cue as it is played: a command's input, and what became of it.
type part struct {
	cue
	number int
	start  time.Time

	mu       sync.Mutex
	attempts []time.Duration   // when each began
	made     []string          // the single values that its functions gave
	beside   map[string]string // those of them that came with an attempt's error, by its text
	cause    error             // that its fallback was given
	report   command.Report

	values []string
	err    error
}

type partKey struct{}

type incomparableError []string

func (e incomparableError) Error() string { return e[0] }

// beginAttempt picks an act by the clock, so that an attempt which loses a race to
// start makes no difference to the next. The name is in its values and its error.
func (p *part) beginAttempt() (a act, name string) {
	at := time.Since(p.start)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempts = append(p.attempts, at)
	a = p.Acts[int(at)%len(p.Acts)]
	// An act that is played twice gets new dust, or start+hedge+wait would meet start+wait+hedge.
	dust := at % 99_991 * (at % 9_973) % 99_991
	a.Wait, a.Gaps = a.Wait+dust, slices.Clone(a.Gaps)
	for i := range a.Gaps {
		a.Gaps[i] += dust
	}
	return a, fmt.Sprintf("call %d at %v", p.number, at)
}

func (p *part) beginFallback(cause error) (a act, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cause = cause
	return p.Fallback, fmt.Sprintf("fallback %d", p.number)
}

func (p *part) run(ctx context.Context) (string, error) {
	a, name := p.beginAttempt()
	v, err := p.give(ctx, a, name)
	if v != "" && err != nil && ctx.Err() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.beside[err.Error()] = v
	}
	return v, err
}

func (p *part) fallBack(ctx context.Context, cause error) (string, error) {
	a, name := p.beginFallback(cause)
	return p.give(ctx, a, name)
}

func (p *part) give(ctx context.Context, a act, name string) (string, error) {
	err := a.finish(ctx, name)
	if err != nil && !a.Beside {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.made = append(p.made, name)
	return name, err
}

// bare is the function, with no protection.
func (p *part) bare(stream bool) source {
	if !stream {
		return observable.FromFunc(p.run)
	}
	return observable.Create(func(ctx context.Context, next func(string) bool) error {
		a, name := p.beginAttempt()
		return a.send(ctx, name, next)
	})
}

// bareFallback is bare for the fallback.
func (p *part) bareFallback(stream bool, cause error) source {
	if !stream {
		return observable.FromFunc(func(ctx context.Context) (string, error) { return p.fallBack(ctx, cause) })
	}
	return observable.Create(func(ctx context.Context, next func(string) bool) error {
		a, name := p.beginFallback(cause)
		return a.send(ctx, name, next)
	})
}

func (a act) send(ctx context.Context, name string, next func(string) bool) error {
	for i, gap := range a.Gaps {
		if err := a.pause(ctx, gap); err != nil || !next(fmt.Sprintf("%s #%d", name, i)) {
			return err
		}
	}
	return a.finish(ctx, name)
}

func (a act) finish(ctx context.Context, name string) error {
	if err := a.pause(ctx, a.Wait); err != nil {
		return err
	}
	err := errors.New(name + " ended " + a.End)
	switch a.End {
	case endsWell:
		return nil
	case endsBad:
		return command.BadRequest(err)
	case endsRefusing:
		return command.Reject(err)
	case endsPanicking:
		panic(err)
	case endsIncomparable:
		return incomparableError{err.Error()}
	}
	return err
}

func (a act) pause(ctx context.Context, d time.Duration) error {
	if a.Deaf {
		ctx = context.Background()
	}
	_, err := after(d, answer(""))(ctx)
	return err
}
