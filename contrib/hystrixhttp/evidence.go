package hystrixhttp

import (
	"context"
	"errors"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// An evidence is what a visit showed of its tier.
type evidence int

const (
	noEvidence evidence = iota
	finished            // its response ended well
	erred
	unreached // the request was never sent, and moves on
	abandoned // its caller left, or a hedge won, before it had an answer
)

// firstUsual stands for the usual wait until answers have shown it.
const firstUsual = 50 * time.Millisecond

// hear counts an answer as soon as it begins, since a stream may never end.
func (b *Balancer) hear(v *visit) {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	v.heard, v.tier.lastAnswer = true, now
	v.tier.add(-1)
	b.usual += (now.Sub(v.began) - b.usual) / 8
}

func (b *Balancer) learnLocked(v *visit, e evidence) {
	switch t := v.tier; {
	case e == erred && v.heard:
		t.add(errorCost + 1) // it was no answer after all
	case e == erred:
		t.add(errorCost)
	case e == unreached:
		t.add(1) // no call is lost, so only a tier that is mostly out of reach passes calls on
	case e == abandoned && !t.lastAnswer.After(v.began) && time.Since(v.began) > 2*b.usual:
		t.add(errorCost) // the tier is silent, and the caller was in no hurry
	}
}

// isExcused reports whether Hold's error is no failure, as by command.AnswerIf.
func (v *visit) isExcused(err error) bool {
	if v.unjudged {
		return command.IsBadRequest(err)
	}
	failed, wrapped := err.(*command.Error) //nolint:errorlint // one further in is another command's
	return !wrapped || failed.Outcome() == command.OutcomeRejected
}

// evidenceBefore is for a visit that ended in err before its response could be used.
func (v *visit) evidenceBefore(err error) evidence {
	switch {
	case v.timedOut():
		return erred
	case v.service.Err() != nil:
		return abandoned
	case v.isExcused(err):
		return noEvidence
	case command.IsUnsent(ownCause(err)):
		return unreached
	}
	return erred
}

// evidenceOfLeaving is for a response whose context has ended. A caller's own deadline shows
// nothing, since it also ends streams that are well, and bodies that nobody has closed.
func (v *visit) evidenceOfLeaving() evidence {
	if v.timedOut() {
		return erred
	}
	return noEvidence
}

func (v *visit) timedOut() bool {
	return errors.Is(v.service.Err(), context.DeadlineExceeded) && errors.Is(context.Cause(v.service), command.ErrTimeout)
}

// endLease releases the instance's call with the error that ended its response. Only the command
// knows which errors the service excuses, so a closed circuit's health tells whether this one counts.
func (v *visit) endLease(err error) evidence {
	switch {
	case v.ctx.Err() != nil:
		v.lease.Release(err)
		return v.evidenceOfLeaving()
	case err == nil:
		v.lease.Release(nil)
		return finished
	}
	circuit := v.instance.breaker
	before := circuit.Health().Errors
	v.lease.Release(err)
	if command.IsBadRequest(err) || circuit.State() == breaker.Closed && circuit.Health().Errors <= before {
		return noEvidence
	}
	return erred
}
