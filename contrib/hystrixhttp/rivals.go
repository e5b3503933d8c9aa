package hystrixhttp

import (
	"context"
	"sync"
)

// rivals are the attempts of one write that a hedge runs side by side. A server may refuse
// one just because it has another, as with 409 for a key in use or 404 for what is deleted.
// So a refusal isn't the call's answer while another attempt may yet succeed.
type rivals struct {
	mu        sync.Mutex
	running   int
	succeeded bool
	allFailed chan struct{} // nil unless a refusal is waiting
}

// A verdict is what came of an attempt.
type verdict int

const (
	failed verdict = iota
	refused
	succeeded
)

func (r *rivals) enter() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running++
}

// leave holds a refusal back until the others have failed, or one has answered and so ended ctx.
func (r *rivals) leave(ctx context.Context, v verdict) {
	r.mu.Lock()
	r.running--
	r.succeeded = r.succeeded || v == succeeded
	undecided := r.running > 0 || r.succeeded
	switch {
	case v == refused && undecided && r.allFailed == nil:
		r.allFailed = make(chan struct{})
	case v == failed && !undecided && r.allFailed != nil:
		close(r.allFailed)
		r.allFailed = nil
	}
	allFailed := r.allFailed
	r.mu.Unlock()
	if v == refused && undecided {
		select {
		case <-allFailed:
		case <-ctx.Done():
		}
	}
}
